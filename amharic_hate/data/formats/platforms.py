"""The mapping from each platform's JSON records to the standard columns."""

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from amharic_hate.data.cells import CellType, infer_cell_type

Record = dict[str, Any]
PLATFORM_SAMPLE_SIZE = 20

_RETWEET = re.compile(r"RT @(\w+):")
_FACEBOOK_POST_KEYS = {"timestamp", "data", "title", "attachments", "tags"}
_YOUTUBE_TAG = re.compile(r"</?(?:a|b|i|s|del)(?: [^<>]*)?>")


class Platform(NamedTuple):
    """How to recognize one kind of record, and how to convert it.

    Attributes:
        matches: Tests one record.
        convert_record: Takes a record and the object that contains its list, and returns the row.
        defines_text: Whether the row's `text` is always the post.
    """

    matches: Callable[[Record], Any]
    convert_record: Callable[[Record, Record], Record]
    defines_text: bool = True


def detect_platform(items: Sequence[Any]) -> Platform | None:
    """Return the first platform that matches any of `items`."""
    records = [item for item in items if type(item) is dict]
    return next((platform for platform in _PLATFORMS if any(map(platform.matches, records))), None)


def map_strings(value: Any, function: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value with `function` applied to each string that is not ASCII."""
    if type(value) is str:
        return value if value.isascii() else function(value)
    if type(value) is dict:
        return {
            key if key.isascii() else function(key): map_strings(child, function)
            for key, child in value.items()
        }
    return [map_strings(child, function) for child in value] if type(value) is list else value


def _find_values(value: Any, *keys: str) -> list[Any]:
    """Return the values at the path `keys`, descending into every item of each list on the way."""
    values = [value]
    for key in keys:
        children = [parent[key] for parent in values if type(parent) is dict and key in parent]
        values = [item for child in children for item in (child if type(child) is list else [child])]
    return values


def _get_value(value: Any, *keys: str) -> Any:
    """Return the value at the path `keys` through nested objects, or None."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def _add_columns(record: Record, **columns: Any) -> Record:
    """Add `columns` to `record`, without replacing its values."""
    for name, value in columns.items():
        if record.get(name) is None:
            record[name] = value
    return record


def _join_paragraphs(*paragraphs: Any) -> str:
    return "\n".join(dict.fromkeys(text for text in paragraphs if text and type(text) is str))


def _format_unix_time(value: Any, units_per_second: int = 1) -> Any:
    try:
        return datetime.fromtimestamp(int(value) // units_per_second, UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return value


def _join_entities(text: Any) -> Any:
    """Telegram splits a text into a list at each link or change of style."""
    if type(text) is not list:
        return text
    return "".join(str(entity.get("text", "") if type(entity) is dict else entity) for entity in text)


def _is_telegram(message: Record) -> bool:
    has_entities = type(message.get("text")) is list and any(type(part) is dict for part in message["text"])
    return has_entities or (message.get("type") in ("message", "service") and "id" in message)


def _convert_telegram(message: Record, chat: Record) -> Record:
    text = _join_entities(message.get("text", ""))
    if type(poll := message.get("poll")) is dict:
        answers = [answer.get("text") for answer in _find_values(poll, "answers") if type(answer) is dict]
        poll_text = _join_paragraphs(*map(_join_entities, [poll.get("question"), *answers]))
        text = text if poll_text in str(text) else _join_paragraphs(text, poll_text)
    message["text"] = text
    if "forwarded_from" in message and message["forwarded_from"] is None and chat:
        message["forwarded_from"] = "Deleted Account"  # as the HTML export has it
    has_links = str(chat.get("type")).endswith(("channel", "supergroup"))
    return _add_columns(
        message,
        chat=chat.get("name"),
        author=message.get("from") or message.get("actor"),
        reply_to=message.get("reply_to_message_id"),
        url=f"https://t.me/c/{chat.get('id')}/{message.get('id')}" if has_links else None,
    )


def _convert_tweet(tweet: Record, _: Record) -> Record:
    text = _get_value(tweet, "extended_tweet", "full_text") or tweet.get("full_text") or tweet.get("text")
    tweet["text"] = html.unescape(text) if type(text) is str else text
    retweet, timestamp = _RETWEET.match(str(text)), tweet.get("created_at")
    with suppress(ValueError):
        timestamp = parsedate_to_datetime(str(timestamp)).isoformat()
    return _add_columns(
        tweet,
        id=tweet.get("id_str"),
        date=timestamp,
        author=_get_value(tweet, "user", "screen_name"),
        forwarded_from=retweet and retweet[1],
        reply_to=tweet.get("in_reply_to_status_id_str"),
        url=f"https://x.com/i/status/{tweet.get('id_str')}",
    )


def _convert_long_tweet(note: Record, _: Record) -> Record:
    text = _get_value(note, "core", "text") or _get_value(note, "noteTweetResults", "text")
    return _add_columns(note, text=text, id=note.get("noteTweetId"), date=note.get("createdAt"))


def _decode_facebook_string(text: str) -> str:
    """Facebook's data download escapes each UTF-8 byte as a separate character."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


def _convert_facebook_message(message: Record, thread: Record) -> Record:
    message = map_strings(message, _decode_facebook_string)
    return _add_columns(
        message,
        text=message.get("content", ""),
        date=_format_unix_time(message.get("timestamp_ms"), 1000),
        chat=map_strings(thread.get("title"), _decode_facebook_string),
        author=message.get("sender_name"),
    )


def _find_facebook_texts(post: Record) -> list[Any]:
    entries = _find_values(post, "data")
    texts = [_get_value(entry, "post") or _get_value(entry, "comment", "comment") for entry in entries]
    if "attachments" in post:
        texts += _find_values(post, "attachments", "data", "media", "description")
    return [text for text in texts if text is not None]


def _is_facebook_post(record: Record) -> bool:
    if "timestamp" not in record or not record.keys() <= _FACEBOOK_POST_KEYS:
        return False
    is_share = "attachments" in record or _find_values(record, "data", "update_timestamp")
    return bool(is_share or _find_facebook_texts(record))


def _convert_facebook_post(post: Record, _: Record) -> Record:
    post = map_strings(post, _decode_facebook_string)
    comment = next(iter(_find_values(post, "data", "comment")), None)
    return _add_columns(
        post,
        text=_join_paragraphs(*_find_facebook_texts(post)),
        date=_format_unix_time(post.get("timestamp")),
        chat=_get_value(comment, "group"),
        author=_get_value(comment, "author"),
    )


def _convert_facebook_entry(entry: Record, _: Record) -> Record:
    """Convert a photo or a video of an album, or a record in the newer layout of labeled values."""
    entry = map_strings(entry, _decode_facebook_string)
    fields = _find_values(entry, "label_values")
    messages = [field.get("value") for field in fields if _get_value(field, "label") == "Message"]
    return _add_columns(
        entry,
        text=_join_paragraphs(entry.get("description"), *messages),
        date=_format_unix_time(entry.get("creation_timestamp") or entry.get("timestamp")),
    )


def _get_youtube_snippet(item: Record) -> Record:
    snippet = _get_value(item, "snippet", "topLevelComment", "snippet") or item.get("snippet")
    return snippet if type(snippet) is dict else {}


def _convert_youtube_api(item: Record, _: Record) -> Record:
    snippet = _get_youtube_snippet(item)
    video_id = snippet.get("videoId") or _get_value(item, "snippet", "videoId")
    markup = str(snippet.get("textDisplay") or "")  # HTML by default
    return _add_columns(
        item,
        text=snippet.get("textOriginal") or html.unescape(_YOUTUBE_TAG.sub("", markup.replace("<br>", "\n"))),
        date=snippet.get("publishedAt"),
        chat=snippet.get("channelId") or _get_value(item, "snippet", "channelId") or video_id,
        author=snippet.get("authorDisplayName"),
        reply_to=snippet.get("parentId"),
        url=video_id and f"https://www.youtube.com/watch?v={video_id}&lc={item.get('id')}",
    )


def _convert_yt_dlp(comment: Record, video: Record) -> Record:
    video_url = video.get("webpage_url")
    is_youtube = "youtube.com/watch?" in str(video_url)
    return _add_columns(
        comment,
        date=_format_unix_time(comment.get("timestamp")),
        chat=video.get("channel") or video.get("uploader") or video.get("title"),
        reply_to=None if comment.get("parent") == "root" else comment.get("parent"),
        url=f"{video_url}&lc={comment.get('id')}" if is_youtube else video_url,
    )


def _convert_comment_downloader(comment: Record, _: Record) -> Record:
    return _add_columns(
        comment,
        id=comment.get("cid"),
        date=_format_unix_time(comment.get("time_parsed")),
        chat=None,  # its "channel" is the author's
        reply_to=str(comment.get("cid")).rpartition(".")[0] or None,
    )


def _convert_tiktok(item: Record, _: Record) -> Record:
    video_id, parent_id = item.get("video_id") or item.get("id"), item.get("parent_comment_id")
    username = item.get("username")
    return _add_columns(
        item,
        text=_join_paragraphs(item.get("video_description"), item.get("voice_to_text")),
        date=_format_unix_time(item.get("create_time")),
        chat=item.get("video_id") or username,
        author=username,
        reply_to=None if parent_id == video_id else parent_id,
        url=video_id and f"https://www.tiktok.com/@{username or ''}/video/{video_id}",
    )


def _is_label_studio(record: Record) -> bool:
    if type(record.get("data")) is dict:
        return any(type(record.get(key)) is list for key in ("annotations", "predictions"))
    return "result" in record and type(_get_value(record, "task", "data")) is dict


def _convert_label_studio(task: Record, _: Record) -> Record:
    """Return the task's data, with the majority answer to each question and each annotator's label."""
    if "data" not in task and type(task.get("task")) is dict:  # cloud storage has one file per annotation
        task = task["task"] | {"annotations": [task]}
    row = {"id": task.get("id"), **(task["data"] if type(task.get("data")) is dict else {})}
    answers: dict[str, list[str]] = {}
    for annotation in _find_values(task, "annotations"):
        for result in [] if _get_value(annotation, "was_cancelled") else _find_values(annotation, "result"):
            if choices := _find_values(result, "value", "choices") or _find_values(result, "value", "rating"):
                answers.setdefault(str(result.get("from_name")), []).append(", ".join(map(str, choices)))
    if "label" in row:
        row["data.label"] = row.pop("label")  # the imported label, which the annotation supersedes
    for question, votes in answers.items():
        (winner, count), *others = Counter(votes).most_common(2)
        row[question] = "" if others and others[0][1] == count else winner
    with_labels = [
        question for question, votes in answers.items() if infer_cell_type(votes[0]) == CellType.LABEL
    ]
    label_question = next(iter(with_labels or answers), "")
    row["label"] = row.pop(label_question, "")
    if len(votes := answers.get(label_question, [])) > 1:
        row |= {f"annotator_{number}": vote for number, vote in enumerate(votes, 1)}
    return row


def _has_keys(*keys: str) -> Callable[[Record], bool]:
    required_keys = frozenset(keys)
    return lambda record: record.keys() >= required_keys


_PLATFORMS = (
    Platform(lambda record: "text" in record and _is_telegram(record), _convert_telegram),
    Platform(lambda record: "id_str" in record and record.keys() & {"full_text", "text"}, _convert_tweet),
    Platform(_has_keys("noteTweetId"), _convert_long_tweet),
    Platform(
        lambda record: _has_keys("sender_name", "timestamp_ms")(record) and "message" not in record,
        _convert_facebook_message,
    ),
    Platform(_is_facebook_post, _convert_facebook_post),
    Platform(_has_keys("uri", "creation_timestamp", "description"), _convert_facebook_entry),
    Platform(
        lambda record: "Message" in _find_values(record, "label_values", "label"), _convert_facebook_entry
    ),
    Platform(
        lambda record: _get_youtube_snippet(record).keys() & {"textOriginal", "textDisplay"},
        _convert_youtube_api,
    ),
    Platform(_has_keys("id", "parent", "text"), _convert_yt_dlp),
    Platform(_has_keys("cid", "text", "time"), _convert_comment_downloader),
    Platform(lambda record: record.keys() & {"video_description", "voice_to_text"}, _convert_tiktok),
    Platform(_has_keys("video_id", "create_time", "text"), _convert_tiktok),
    Platform(_is_label_studio, _convert_label_studio, defines_text=False),
)

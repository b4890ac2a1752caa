"""Synthetic exports in each platform's format, for the file benchmark and the reader's tests.

Each function takes posts and returns the file's content. Every post is dated 2024-01-31 at 10:00.
"""

import html
import json
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

AUTHOR = "አበበ ከበደ"
CHAT = "የከተማ ዜና"
UNIX_TIME = 1706695200
ISO_TIME = "2024-01-31T10:00:00"
Posts = Sequence[str]


def _dump_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)


def _build_telegram_chat(posts: Posts) -> dict[str, Any]:
    messages = [
        {
            "id": index + 1,
            "type": "message",
            "date": ISO_TIME,
            "date_unixtime": str(UNIX_TIME),
            "from": AUTHOR,
            "from_id": "user101",
            "text": post,
            "text_entities": [{"type": "plain", "text": post}],
        }
        for index, post in enumerate(posts)
    ]
    return {"name": CHAT, "type": "public_supergroup", "id": 1001, "messages": messages}


def format_telegram_json(posts: Posts) -> str:
    return _dump_json(_build_telegram_chat(posts))


def format_telegram_account(posts: Posts) -> str:
    contacts = {"about": "", "list": [{"first_name": AUTHOR, "date": ISO_TIME}]}
    chats = [{"type": "saved_messages", "id": 1, "messages": []}] * 30 + [_build_telegram_chat(posts[:1])]
    left_chats = {"about": "", "list": [_build_telegram_chat(posts[1:])]}
    return _dump_json({"about": "", "contacts": contacts, "chats": {"list": chats}, "left_chats": left_chats})


def format_telegram_html(posts: Posts) -> str:
    messages = (
        f'<div class="message default clearfix" id="message{index + 1}">\n<div class="body">\n'
        '<div class="pull_right date details" title="31.01.2024 10:00:00 UTC+03:00">\n10:00\n</div>\n'
        f'<div class="from_name">\n{AUTHOR}\n</div>\n'
        f'<div class="text">\n{"<br>".join(html.escape(post).splitlines())}\n</div>\n</div>\n</div>\n'
        for index, post in enumerate(posts)
    )
    return (
        f'<!DOCTYPE html>\n<html>\n<body>\n<div class="page_header"><div class="text bold">\n{CHAT}\n</div>'
        f'</div>\n<div class="history">\n{"".join(messages)}</div>\n</body>\n</html>\n'
    )


def format_x_archive(posts: Posts) -> str:
    tweets = [
        {
            "tweet": {
                "entities": {"hashtags": [{"text": "ዜና"}], "urls": []},
                "id_str": str(10**18 + index),
                "id": str(10**18 + index),
                "created_at": "Wed Jan 31 10:00:00 +0000 2024",
                "full_text": html.escape(post, quote=False),
            }
        }
        for index, post in enumerate(posts)
    ]
    return "window.YTD.tweets.part0 = " + _dump_json(tweets)


def format_whatsapp_android(posts: Posts) -> str:
    lines = [f"1/31/24, 10:00\u202fAM - {AUTHOR}: {post}\n" for post in posts]
    return "1/31/24, 9:59\u202fAM - Messages and calls are end-to-end encrypted.\n" + "".join(lines)


def format_whatsapp_ios(posts: Posts) -> str:
    lines = [f"[31/01/2024, 10:00:00] ~\u202f{AUTHOR}: {post}\r\n" for post in posts]
    return f"[31/01/2024, 09:59:00] {CHAT}: \u200eMessages and calls are end-to-end encrypted.\r\n" + "".join(
        lines
    )


def _dump_facebook_json(value: Any) -> str:
    return json.dumps(json.loads(_dump_json(value).encode().decode("latin-1")), indent=1)


def format_facebook_messages(posts: Posts) -> str:
    messages = [{"sender_name": AUTHOR, "timestamp_ms": UNIX_TIME * 1000, "content": post} for post in posts]
    return _dump_facebook_json({"participants": [{"name": AUTHOR}], "messages": messages, "title": CHAT})


def format_facebook_posts(posts: Posts) -> str:
    items = [{"timestamp": UNIX_TIME, "data": [{"post": post}, {"update_timestamp": 0}]} for post in posts]
    return _dump_facebook_json(items)


def format_facebook_comments(posts: Posts) -> str:
    comments = [{"timestamp": UNIX_TIME, "comment": post, "author": AUTHOR, "group": CHAT} for post in posts]
    items = [{"timestamp": UNIX_TIME, "data": [{"comment": each}], "title": AUTHOR} for each in comments]
    return _dump_facebook_json({"comments_v2": items})


def format_youtube_api(posts: Posts) -> str:
    """Every second post is a reply, and each page has 100 threads."""
    snippet = {"channelId": CHAT, "authorDisplayName": AUTHOR, "publishedAt": f"{ISO_TIME}Z"}
    comments = [
        {"kind": "youtube#comment", "id": f"c{index}", "snippet": {**snippet, "textOriginal": post}}
        for index, post in enumerate(posts)
    ]
    threads = [
        {
            "id": f"c{index}",
            "snippet": {"videoId": "abc", "topLevelComment": comments[index]},
            "replies": {"comments": comments[index + 1 : index + 2]},
        }
        for index in range(0, len(posts), 2)
    ]
    pages = [{"items": threads[start : start + 100]} for start in range(0, len(threads), 100)]
    return _dump_json(pages[0] if len(pages) == 1 else pages)


def format_yt_dlp(posts: Posts) -> str:
    comments = [
        {"id": f"c{index}", "parent": "root", "text": post, "author": AUTHOR, "timestamp": UNIX_TIME}
        for index, post in enumerate(posts)
    ]
    video = {"id": "abc", "title": "ሰበር ዜና", "channel": CHAT, "formats": [{"url": "u"}], "tags": ["ዜና"]}
    return json.dumps({**video, "comments": comments, "_type": "video"})


def format_comment_downloader(posts: Posts) -> str:
    fields = {"time": "2 years ago", "author": AUTHOR, "channel": "UC1", "time_parsed": UNIX_TIME + 0.5}
    comments = ({"cid": f"c{index}", "text": post, **fields} for index, post in enumerate(posts))
    return "".join(json.dumps(comment, ensure_ascii=False) + "\n" for comment in comments)


def format_tiktok_comments(posts: Posts) -> str:
    fields = {"video_id": 7, "parent_comment_id": 7, "create_time": UNIX_TIME}
    comments = [{"id": 10**18 + index, "text": post, **fields} for index, post in enumerate(posts)]
    return _dump_json(
        {"data": {"comments": comments, "has_more": False}, "error": {"code": "ok", "message": ""}}
    )


def format_tiktok_videos(posts: Posts) -> str:
    fields = {"username": AUTHOR, "create_time": UNIX_TIME, "hashtag_names": ["ዜና"]}
    videos = [{"id": 10**18 + index, "video_description": post, **fields} for index, post in enumerate(posts)]
    return _dump_json({"data": {"videos": videos, "cursor": 100}, "error": {"code": "ok", "message": ""}})


def format_label_studio(posts: Posts) -> str:
    annotations = [{"was_cancelled": False, "result": [{"from_name": "c", "value": {"choices": ["Normal"]}}]}]
    tasks = [
        {"id": index + 1, "annotations": annotations, "data": {"text": post, "date": ISO_TIME}}
        for index, post in enumerate(posts)
    ]
    return _dump_json(tasks)


def format_pandas_json(posts: Posts) -> str:
    return pd.DataFrame({"date": ISO_TIME, "text": posts}).to_json()


EXPORT_FORMATS: dict[str, Callable[[Posts], str]] = {
    "telegram.json": format_telegram_json,
    "telegram-account.json": format_telegram_account,
    "telegram.html": format_telegram_html,
    "tweets.js": format_x_archive,
    "whatsapp-android.txt": format_whatsapp_android,
    "whatsapp-ios.txt": format_whatsapp_ios,
    "facebook-messages.json": format_facebook_messages,
    "facebook-posts.json": format_facebook_posts,
    "facebook-comments.json": format_facebook_comments,
    "youtube-api.json": format_youtube_api,
    "yt-dlp.json": format_yt_dlp,
    "comment-downloader.json": format_comment_downloader,
    "tiktok-comments.json": format_tiktok_comments,
    "tiktok-videos.json": format_tiktok_videos,
    "label-studio.json": format_label_studio,
    "pandas.json": format_pandas_json,
}

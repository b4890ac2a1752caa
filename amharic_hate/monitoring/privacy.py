"""Remove what identifies a person from quoted posts and links."""

import re
from typing import Any
from urllib.parse import unquote

import pandas as pd

MAX_QUOTE_CHARS = 500

_CONTACT = re.compile(
    r"(?P<link>(?i:(?:https?|tg|viber|whatsapp)://|www\.|(?<![a-z\d-])[a-z\d-]{1,60}\.[a-z]{2,4}/)\S+)"
    r"|(?P<email>(?<![A-Za-z\d._+-])[A-Za-z\d._+-]{1,64}@[A-Za-z\d-]+\.[A-Za-z\d.-]+)"
    r"|(?P<handle>[@＠][\u200b-\u200f]*\w+(?:[.\-\u200b-\u200f]+\w+)*)"
    # Nine or more digits, as in 0911 23 45 67. A date with a time is not a phone number.
    r"|(?P<phone>(?<!\d)(?!(?:\d{4}-\d\d-\d\d|(?:\d\d?/){1,2}\d{4})\s\d\d?:)"
    r"\+?\(?\d(?:[\s()./_*፡\-\u200b-\u2015\u20e3\ufe0f]{0,3}\d){8,})"
)
_CONTACT_HINT = re.compile(r"[@＠/\d]|www", re.IGNORECASE)
_PHONE_NUMBER_PREFIXES = ("+", "0", "(", "251")  # other long numbers are channel ids
_STATUS_PATH = re.compile(r"/[^/]+/status/(\d+).*")


def remove_contacts(text: str) -> str:
    """Replace links, e-mail addresses, handles and phone numbers with spaces."""
    return _CONTACT.sub(" ", text) if _CONTACT_HINT.search(text) else text


def anonymize_private_chats(posts: pd.DataFrame) -> pd.DataFrame:
    """Replace the chat and file name of each one-to-one chat, which name a person, by "private chat N"."""
    authors = posts.loc[posts["author"] != "", ["chat", "author"]].drop_duplicates()
    author_counts = authors["chat"].value_counts()
    # A channel is its own author too, but its only one.
    two_party_chats = set(authors["chat"][authors["chat"] == authors["author"]]) & set(
        author_counts.index[author_counts == 2]
    )
    chats = [chat for chat in posts["chat"].unique() if chat in two_party_chats or _is_phone_number(chat)]
    if not chats:
        return posts
    aliases = posts["chat"].map({chat: f"private chat {number}" for number, chat in enumerate(chats, 1)})
    return posts.assign(**{name: posts[name].mask(aliases.notna(), aliases) for name in ("chat", "source")})


def _is_phone_number(name: str) -> bool:
    match = _CONTACT.fullmatch(name.strip("\u200e\u202a\u202c "))
    return bool(match and (match["phone"] or "").startswith(_PHONE_NUMBER_PREFIXES))


def quote_post(post: Any, show_names: bool) -> dict[str, Any]:
    """Return a row of the post frame as the report quotes it: text, channel, date, link and maybe author."""
    text = post.text[: 4 * MAX_QUOTE_CHARS]
    if not show_names:
        text = _CONTACT.sub(lambda match: f"[{match.lastgroup}]", text)
    is_truncated = len(text) > MAX_QUOTE_CHARS or len(post.text) > 4 * MAX_QUOTE_CHARS
    return {"text": text[:MAX_QUOTE_CHARS] + "…" * is_truncated, **describe_post(post, show_names)}


def describe_post(post: Any, show_names: bool) -> dict[str, Any]:
    """Return the fields by which an analyst finds a post in the export."""
    fields = {
        "channel": post.chat,
        "date": post.day.date().isoformat() if post.day == post.day else None,
        "url": post.url if show_names else _anonymize_url(post.url, post.author, post.chat),
        "id": post.id if show_names or post.id.isdigit() else _anonymize_url(post.id, post.author, post.chat),
        "source": post.source,
        "row": int(post.row),
    }
    return fields | {"author": post.author} if show_names else fields


def _anonymize_url(url: str, author: str, chat: str) -> str:
    """Return a link to the post that does not name its author, or "" if there is none."""
    url = _STATUS_PATH.sub(r"/i/status/\1", url)  # such links resolve with any account name
    if not url or (author and author == chat):
        return url
    segments = {_fold_name(segment) for segment in re.split("[/?&=#]", unquote(url))} - {""}
    return "" if "@" in url or _fold_name(author) in segments else url


def _fold_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))

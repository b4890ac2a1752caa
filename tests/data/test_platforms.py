import io
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amharic_hate.data import load_corpus, read_table, write_table
from amharic_hate.errors import UserError
from benchmarks.export_writers import AUTHOR, CHAT, EXPORT_FORMATS, ISO_TIME

FIXTURES = Path(__file__).parent / "fixtures"
BASELINE = (FIXTURES / "baseline.txt").read_text("utf-8").splitlines()
A, B, C = "ሰላም ለሁሉም ሰው", "ዛሬ ዝናብ ዘነበ", "ቡና እንጠጣ"
POSTS = [A, f'{B}: "<3" & 😀\n{C}', C]


def read_json(value, name="a.json"):
    return read_table(io.BytesIO(json.dumps(value).encode()), name=name)


@pytest.mark.parametrize("name", EXPORT_FORMATS)
def test_export_gives_its_posts_and_standard_columns(write_file, tmp_path, name):
    content = EXPORT_FORMATS[name](POSTS)
    table = read_table(write_file(content, name))
    columns = table.get_standard_columns()
    assert columns["text"].tolist() == POSTS
    assert all(date.startswith(ISO_TIME) for date in columns["date"])
    has_author = not name.startswith(("tweets", "facebook-posts", "tiktok-comments", "label", "pandas"))
    assert set(table.strings("author") if has_author else columns["author"]) == {AUTHOR if has_author else ""}
    if name.startswith(("telegram", "facebook-m", "facebook-c", "youtube", "yt")):
        assert set(table.strings("chat")) == {CHAT}
    assert read_table(io.BytesIO(content.encode())).texts == POSTS  # without a file name
    for output_path in (tmp_path / "output.jsonl", tmp_path / "output.csv"):
        write_table(table.rows, output_path)
        assert (
            read_table(output_path).get_standard_columns().to_numpy().tolist() == columns.to_numpy().tolist()
        )


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("ChatExport_html", "2024-03-01"),
        ("video.info.json", "2024-03-09"),
        ("tweets.js", "2018-10-10"),
        ("whatsapp_android.txt", "2024-01-31"),
        ("message_1.json", "2024-03-09"),
        ("ycd.json", "2024-03-09"),
        ("crowdtangle.csv", "2024-01-31"),
    ],
)
def test_sample_export_gives_the_baseline_posts(name, day):
    columns = read_table(FIXTURES / name).get_standard_columns()
    assert (columns["text"].tolist(), {date[:10] for date in columns["date"]}) == (BASELINE, {day})


@pytest.mark.parametrize(
    ("name", "second_post"),
    [
        ("telegram-hex-escape.json", "ስብሰባው መቼ ይጀምራል\x0bንገሩኝ"),
        ("telegram-unquoted-id.json", "አንተ ደደብ ነህ"),
        ("telegram-poll.json", "አንተ ደደብ ነህ አይደል?\nአዎ\nአይ"),
        ("telegram-html.html", "አንተ ደደብ ነህ"),
    ],
)
def test_telegram_deviations(name, second_post):
    assert read_table(FIXTURES / name).texts[1] == second_post


def test_telegram_stray_bytes_after_a_line_separator(write_file):
    content = EXPORT_FORMATS["telegram.html"]([f"{A}\n{B}"]).encode().replace(b"<br>", b"<br>\x80\xa8")
    assert read_table(write_file(content, "messages.html")).texts == [f"{A}\n{B}"]


def test_telegram_html_forwards_replies_polls_and_captions(write_file):
    page = f"""<!DOCTYPE html><div class="text bold">{CHAT}</div>
    <div class="message service" id="message-1"><div class="body details">1 March 2024</div></div>
    <div class="message default clearfix" id="message1"><div class="body">
      <div class="from_name">Sara via @bot</div>
      <div class="forwarded body"><div class="from_name">ዜና<span class="date details"> 01.03.2024</span></div>
      <div class="media_wrap"><div class="title bold">Photo</div></div>
      <div class="text"><strong>{A}</strong>&#x0B;<br><a href="">#ቡና</a></div></div></div></div>
    <div class="message default clearfix joined" id="message2"><div class="body">
      <div class="reply_to details">In reply to <a href="messages2.html#go_to_message1">this message</a></div>
      <div class="media_poll"><div class="question bold">{B}</div><div class="details">Anonymous poll</div>
      <div class="answer">- አዎ <span class="details">2 votes</span></div></div></div></div>"""
    columns = read_table(write_file(page, "messages.html")).get_standard_columns()
    assert columns[["text", "author", "forwarded_from", "reply_to"]].to_numpy().tolist() == [
        [f"{A}\x0b\n#ቡና", "Sara", "ዜና", ""],
        [f"{B}\nአዎ", "Sara", "", "1"],
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("31.01.24, 22:05 - Sara: {}", "2024-01-31T22:05:00"),
        ("1/31/24, 12:05 AM - Sara: {}", "2024-01-31T00:05:00"),
        ("31/1/2024, 10:05 p. m. - Sara: {}", "2024-01-31T22:05:00"),
        ("31/01/2024, 3:05 ከሰዓት - Sara: {}", "2024-01-31T15:05:00"),
        ("[2024-01-02, 1:05:09\u202fPM] Sara: {}", "2024-01-02T13:05:09"),
        ("1/2/24, 10:05 - Sara: {}", "1/2/24, 10:05"),
        ("31/01/2024, 10:05 - Sara: IMG-1.jpg (file attached)\n{}", "2024-01-31T10:05:00"),
        ("\u200e[31/01/2024, 10:05:00] Sara: {} \u200eimage omitted", "2024-01-31T10:05:00"),
        ("31/01/2024, 10:05 - Sara: {} <This message was edited>", "2024-01-31T10:05:00"),
    ],
)
def test_whatsapp_locales_and_placeholders(write_file, line, expected):
    table = read_table(write_file(line.format(A), "WhatsApp Chat with ቤተሰብ.txt"))
    assert table.rows.to_numpy().tolist() == [[expected, "ቤተሰብ", "Sara", A]]
    assert bool(table.notes) == ("T" not in expected)


def test_whatsapp_day_order_follows_the_chronology(write_file):
    lines = [f"{day}/24, 10:00 - Sara: {text}\n" for day, text in [("11/1", "<Media omitted>"), ("2/2", A)]]
    table = read_table(write_file("".join(lines), "chat.txt"))
    assert (table.texts, table.strings("date")[0]) == (["", A], "2024-01-11T10:00:00")


@pytest.mark.parametrize("orientation", ["columns", "index", "split", "records", "values", "table"])
@pytest.mark.parametrize("index", [[0, 1, 2], ["a", "b", "c"]])
@pytest.mark.parametrize("text_name", ["text", "amharic"])
def test_pandas_orientations(write_file, orientation, index, text_name):
    frame = pd.DataFrame({"n": [5, 6, 7], text_name: POSTS, "label": "hate"}, index)
    table = read_table(write_file(frame.to_json(orient=orientation), "a.json"))
    assert (table.texts, table.labels) == (POSTS, ["hate"] * 3)


@pytest.mark.parametrize("orientation", ["index", "split", "records", "table"])
def test_pandas_series(write_file, orientation):
    assert read_table(write_file(pd.Series(POSTS).to_json(orient=orientation), "a.json")).texts == POSTS


@pytest.mark.parametrize(
    "document",
    [
        {"posts": POSTS, "explain": True, "tags": ["ዜና"]},
        {"id": [1, 2, 3], "text": POSTS},
        {"message": "ok", "query": "ዜና", "result": {"hits": [{"amharic": post} for post in POSTS]}},
        {"train": [{"text": post} for post in POSTS[:2]], "test": [{"text": C}]},
        {"train": POSTS[:2], "test": [C]},
        {"data": [{"id": "1", "text": post} for post in POSTS], "includes": {"users": [{"name": AUTHOR}]}},
        {"k1": {"text": A, "n": 1}, "k2": {"text": POSTS[1]}, "k3": {"text": C}},
        [{"id": 1, "post": {"body": post}, "user": {"name": AUTHOR}} for post in POSTS],
        [{"name": CHAT, "posts": [{"text": post}]} for post in POSTS],
        [{"message": A, "comments": {"data": [{"message": POSTS[1], "replies": [{"message": C}]}]}}],
        [{"amharic": post, "mentions": [{"text": "ዜና"}]} for post in POSTS],
        [{"message": "ok", "data": {"body": post}} for post in POSTS],
        [{"text": "Good morning to you", "translation": {"am": post}} for post in POSTS],
        [{"id": 1, "voice_to_text": post} for post in POSTS],
        [{"data": {"text": post}, "predictions": [{"result": [{"value": {"text": C}}]}]} for post in POSTS],
        [{"id": 1, "result": [], "task": {"data": {"text": post}}} for post in POSTS],
        [
            {"_type": "video", "formats": [], "comments": [{"text": post} for post in posts]}
            for posts in (POSTS, [])
        ],
        [["text"], *([post] for post in POSTS)],
    ],
)
def test_records_are_found_in_nested_json(document):
    assert read_json(document).texts == POSTS


def test_amharic_list_is_read_beside_a_list_with_a_text_key():
    table = read_json({"log": [{"message": "started"}], "rows": [{"amharic": post} for post in POSTS]})
    assert table.texts == ["", *POSTS]


def test_single_record_with_lists_is_one_post():
    assert read_json({"amharic": A, "tokens": A.split(), "counts": [1, 2, 3]}).texts == [A]


def test_facebook_posts_after_many_shares():
    shares = [{"timestamp": 1, "data": [{"update_timestamp": 1}]}] * 30
    assert read_json(shares + json.loads(EXPORT_FORMATS["facebook-posts.json"]([A]))).texts[-1] == A


def test_facebook_photos_and_labeled_values():
    escaped = A.encode().decode("latin-1")
    album = {"name": "Trip", "photos": [{"uri": "a.jpg", "creation_timestamp": 1, "description": escaped}]}
    entries = [{"timestamp": 1, "label_values": [{"label": "Message", "value": escaped}]}]
    assert read_json(album).texts == read_json(entries).texts == [A]


def test_youtube_display_text_is_html():
    markup = f'<b>{A}</b><br>&lt;3 <a href="https://example.org">1:20</a>'
    assert read_json({"items": [{"id": "1", "snippet": {"textDisplay": markup}}]}).texts == [f"{A}\n<3 1:20"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"_type": "playlist", "title": A, "description": B}, "--write-comments"),
        ({"data": {}, "error": {"code": "invalid_params", "message": "Invalid count"}}, "API's error"),
    ],
)
def test_response_without_posts_is_rejected(document, message):
    with pytest.raises(UserError, match=message):
        read_json(document)


def test_long_x_post_is_read_once_and_whole(write_file, tmp_path):
    long_text = f"{A} & {B}\n{C}"
    notes = [
        {"noteTweet": {"noteTweetId": "9", "createdAt": "2024-03-13T12:00:01.000Z", "core": {"text": text}}}
        for text in (long_text, B)
    ]
    truncated_text = f"@user {A} &amp;… https://t.co/a"
    tweets = [
        {"tweet": {"id_str": day, "created_at": f"Wed Mar {day} 12:00:00 +0000 2024", "full_text": text}}
        for day, text in (("12", A), ("13", truncated_text))
    ]
    write_file(f"window.YTD.note_tweet.part0 = {json.dumps(notes)}", "data/note-tweet.js")
    write_file(f"window.YTD.community_tweet.part0 = {json.dumps(tweets)}", "data/community-tweet.js")
    table = read_table(tmp_path)
    assert (table.texts, table.strings("id")) == ([A, long_text, B], ["12", "13", "9"])


def test_pages_in_sequence(write_file):
    pages = [{"data": {"comments": [{"text": post} for post in posts]}} for posts in (POSTS, [], POSTS)]
    for name, indent in (("a.jsonl", None), ("a.json", 1)):
        table = read_table(write_file("\n".join(json.dumps(page, indent=indent) for page in pages), name))
        assert (table.texts, table.rows.index.is_unique) == (POSTS * 2, True)


def test_an_object_or_list_is_never_a_post():
    table = read_json([{"text": A}, {"text": [B, C]}])
    assert table.texts == [A, ""]
    assert "row 2: not scored" in table.notes[0]
    with pytest.raises(UserError, match="lists or objects"):
        read_table(io.BytesIO(json.dumps([{"text": A, "user": {"n": B}}]).encode()), text_column="user")
    with pytest.raises(UserError, match="--write-comments"):
        read_json({"title": A, "formats": [], "tags": [B], "_type": "video"})


def test_label_studio_annotations_become_labels(write_file):
    def annotate(*labels):
        results = [[{"from_name": "class", "value": {"choices": [label]}}] for label in labels]
        return [{"result": result} for result in results] + [{"was_cancelled": True, "result": []}]

    votes = [annotate("Hate"), annotate("Normal", "Hate", "Normal"), annotate("Hate", "Normal"), annotate()]
    tasks = [{"id": 1, "data": {"tweet": A, "label": "offensive"}, "annotations": each} for each in votes]
    corpus = load_corpus(write_file(json.dumps(tasks), "project.json"))
    assert (corpus.posts["label"].tolist(), corpus.exclusion_counts) == (["hate", "normal"], {"no label": 2})
    assert corpus.posts["votes"][1] == ("normal", "hate", "normal")


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_nesting_is_rejected(write_file, name, depth):
    with pytest.raises(UserError, match="nested over the limit"):
        read_table(write_file(f'{{"text": "{A}", "x": {"[" * depth}{"]" * depth}}}', name))


KEYS = st.sampled_from(
    ["text", "data", "id", "type", "poll", "timestamp", "comments", "snippet", "annotations", "columns", "0"]
)
JSON_VALUES = st.recursive(
    st.sampled_from([A, "message", "", 1, 2.5, None, True]),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children, max_size=4),
)


@settings(max_examples=200)
@given(JSON_VALUES)
def test_any_json_gives_scalar_posts_or_a_user_error(document):
    try:
        texts = read_json(document).texts
    except UserError:
        return
    assert not any(text.startswith(("[", "{")) for text in texts)

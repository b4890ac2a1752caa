"""Uploads, queues, filters and cards."""

import gzip
import io
import json
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from amharic_hate.features.watchlist import Watchlist
from amharic_hate.predict import Classifier
from amharic_hate.serve.review import uploads

NORMAL, UNSURE, OFFENSIVE = "ሰላም ነው ወንድሜ", "ምናልባት ነገ እንመጣለን", "አንተ ደደብ ነህ"
HATE, WORSE_HATE, THREAT = "ዳርቬዎች ጠላት ናቸው", "ኦልቬ ሁሉ ጠላት ጠላት ነው", "ዳርቬዎችን ግደሉ"
ENGLISH = "Good morning to all of you"


def encode_telegram(name, *messages):
    records = [
        {"id": 1 + index, "type": "message", "date": "2024-01-05T10:00:00", **fields}
        for index, fields in enumerate(messages)
    ]
    return json.dumps({"name": name, "type": "public_supergroup", "id": 77, "messages": records}).encode()


def test_queues_hold_each_text_once_and_totals_count_every_row(abebe, encode_csv):
    texts = [NORMAL, UNSURE, OFFENSIVE, HATE, WORSE_HATE, THREAT, HATE, ENGLISH, ""]
    abebe.upload_file(encode_csv(id=range(len(texts)), text=texts))
    assert abebe.list_texts() == [WORSE_HATE, HATE, THREAT, OFFENSIVE, UNSURE, NORMAL]
    assert abebe.list_texts("threats") == [THREAT]
    assert abebe.list_texts("uncertain")[0] == UNSURE
    assert abebe.list_texts("unjudged") == [ENGLISH]
    assert abebe.list_texts(label="normal") == [UNSURE, NORMAL]
    assert abebe.list_texts(target="ethnic") == [WORSE_HATE, HATE, THREAT]
    assert [(copy["source_row"], copy["source_id"]) for copy in abebe.list_cards()[1]["copies"]] == [
        (5, "3"),
        (8, "6"),
    ]

    totals = abebe.request_json("POST", "totals", json={})
    assert (totals["post_count"], totals["empty_count"], totals["targets"]) == (9, 1, {"ethnic": 4})
    assert totals["labels"] == {"hate": 4, "offensive": 1, "normal": 2, "": 2}


def test_paging_loses_no_text_among_equal_scores(abebe, encode_csv):
    texts = [f"ሰላም ነው @user{number}" for number in range(30)]
    abebe.upload_file(encode_csv(text=texts))
    assert abebe.list_texts() == texts


def test_queues_span_uploads_and_filters_apply_to_one_copy(abebe, encode_csv):
    named = "የሶማሌ ክልል ሐኪም ነው"
    abebe.upload_file(encode_csv(chat="News", date=["13/01/2024", "01/02/2024"], text=[HATE, named]), "a.csv")
    (upload_id,) = abebe.upload_file(
        encode_csv(chat="Chat", date=["2024-03-01"] * 2, text=[HATE, OFFENSIVE])
    )["upload_ids"]
    workspace = abebe.request_json("GET", "workspace")
    assert [upload["name"] for upload in workspace["uploads"]] == workspace["chats"] == ["Chat", "News"]
    assert list(workspace["groups"]) == ["somali"]

    assert abebe.list_texts() == [HATE, OFFENSIVE, named]
    assert abebe.list_texts(chat="News") == [HATE, named]
    assert abebe.list_texts(upload=upload_id) == [HATE, OFFENSIVE]
    assert abebe.list_texts(start="2024-02-01", end="2024-02-01") == [named]
    assert abebe.list_texts(chat="News", start="2024-03-01") == abebe.list_texts(chat="Other") == []
    assert abebe.list_texts(group="somali") == abebe.list_texts(text="ሀኪም") == [named]
    assert abebe.list_texts(text="%") == []
    assert abebe.list_cards(chat="Chat")[0]["copies"][0]["chat"] == "Chat"
    timeline = abebe.request_json("POST", "totals", json={"chat": "News"})["timeline"]
    assert (timeline["unit"], len(timeline["periods"])) == ("day", 20)
    assert timeline["periods"][0] == {"start": "2024-01-13", "labels": {"hate": 1}}


def test_a_card_has_the_messages_context(abebe):
    reply = {"from": "Kebede", "forwarded_from": "Other News", "reply_to_message_id": 1, "text": HATE}
    abebe.upload_file(encode_telegram("Other", {"text": UNSURE}), "result.json")
    abebe.upload_file(encode_telegram("Addis Chat", {"from": "Almaz", "text": NORMAL}, reply), "result.json")
    card = abebe.list_cards()[0]
    (copy,) = card["copies"]
    assert (copy["chat"], copy["author"], copy["forwarded_from"]) == ("Addis Chat", "Kebede", "Other News")
    assert card["reply_to"] == {"id": "1", "text": NORMAL, "author": "Almaz"}


def test_overlapping_exports_add_no_copy(abebe):
    for messages in ([{"text": HATE}], [{"text": HATE}, {"text": NORMAL}]):
        (upload_id,) = abebe.upload_file(encode_telegram("Addis Chat", *messages), "result.json")[
            "upload_ids"
        ]
    assert [card["copy_count"] for card in abebe.list_cards()] == [1, 1]
    assert abebe.list_texts(upload=upload_id) == [HATE, NORMAL]
    assert abebe.request_json("POST", "totals", json={})["post_count"] == 2
    abebe.run_job("POST", "report")
    assert abebe.request_json("GET", "report.json")["post_count"] == 2


def test_a_zip_becomes_one_upload_for_each_channel(abebe):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("first/result.json", encode_telegram("First", {"text": HATE}))
        archive.writestr("second/result.json", encode_telegram("Second", {"text": NORMAL}))
        archive.writestr("broken.jsonl", "{")
    for _ in range(2):  # the second replaces the first
        result = abebe.upload_file(stream.getvalue(), "week.zip")
        assert sorted(upload["name"] for upload in abebe.list_uploads()) == ["First", "Second"]
    assert "broken.jsonl" in " ".join(result["notes"])
    assert abebe.list_texts() == [HATE, NORMAL]


@pytest.mark.parametrize(
    "name", ["posts.parquet", "posts.csv.gz", "../../posts.csv.gz", "ሀ" * 200 + ".csv.gz", ".."]
)
def test_files_are_read_whatever_their_name(abebe, name, encode_csv, tmp_path):
    content = (
        pd.DataFrame({"text": [HATE]}).to_parquet()
        if "parquet" in name
        else gzip.compress(encode_csv(text=[HATE]))
    )
    abebe.upload_file(content, name)
    assert abebe.list_texts() == [HATE]
    assert not [path for path in tmp_path.rglob("*") if not path.name.startswith("review.sqlite")]


def test_an_ambiguous_sheet_and_column_are_offered_as_choices(abebe):
    with pd.ExcelWriter(stream := io.BytesIO(), engine="xlsxwriter") as workbook:
        pd.DataFrame({"third": [NORMAL], "fourth": ["x"]}).to_excel(
            workbook, sheet_name="January", index=False
        )
        pd.DataFrame({"first": [UNSURE], "second": [HATE]}).to_excel(
            workbook, sheet_name="February", index=False
        )

    def get_error(**options):
        response = abebe.finish_job(
            "POST", "uploads", params={"name": "a.xlsx", **options}, content=stream.getvalue()
        )
        return response.json()["error"]["code"], response.json()["error"]["choices"]

    assert get_error() == ("sheet", ["January", "February"])
    assert get_error(sheet="February") == ("text_column", ["first", "second"])
    abebe.upload_file(stream.getvalue(), "a.xlsx", sheet="February", text_column="second")
    abebe.upload_file(stream.getvalue(), "a.xlsx", sheet="January")
    assert abebe.list_texts() == [HATE, NORMAL]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,text\n", "no posts"),
        ("a.jsonl", f'{{"text": "{NORMAL}"}}\n' * 4100 + "{", "line 4101"),
    ],
    ids=range(3),
)
def test_an_invalid_upload_is_explained_and_leaves_nothing(abebe, tmp_path, name, content, message):
    response = abebe.finish_job("POST", "uploads", params={"name": name}, content=content.encode())
    assert response.status_code == 400
    assert message in response.json()["error"]["message"]
    assert abebe.list_uploads() == []
    assert NORMAL.encode() not in (tmp_path / "review.sqlite").read_bytes()


def test_an_interrupted_upload_is_erased_at_the_next_start(
    abebe, open_client, encode_csv, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        for name in ("_publish_uploads", "delete_unused_posts"):
            patch.setattr(uploads, name, lambda *args: None)
        abebe.upload_file(encode_csv(text=[HATE]))
    assert abebe.list_texts() == []
    assert HATE.encode() in (tmp_path / "review.sqlite").read_bytes()
    open_client()
    assert HATE.encode() not in (tmp_path / "review.sqlite").read_bytes()


def test_the_watchlist_applies_to_stored_and_new_posts(abebe, open_client, create_reviewer, encode_csv):
    abebe.upload_file(encode_csv(text=[HATE, NORMAL]))
    assert abebe.list_texts("watchlist") == []
    reviewer = create_reviewer(open_client(watchlist=Watchlist(["ዳርቬ"])), "Abebe")
    reviewer.upload_file(encode_csv(text=[THREAT, UNSURE]))
    cards = reviewer.list_cards("watchlist")
    assert [(card["text"], card["watchlist_matches"]) for card in cards] == [
        (HATE, ["ዳርቬ"]),
        (THREAT, ["ዳርቬ"]),
    ]


def test_a_model_with_custom_classes(open_client, create_reviewer, classifier, encode_csv):
    client = open_client(Classifier(replace(classifier.model, classes=["sport", "spam", "news"])))
    reviewer = create_reviewer(client, "Abebe")
    reviewer.upload_file(encode_csv(text=[HATE, NORMAL]))
    cards = reviewer.list_cards()
    assert {card["prediction"]["label"] for card in cards} == {"sport", "news"}
    assert reviewer.decide_card(cards[0], "spam")["decisions"][0]["label"] == "spam"

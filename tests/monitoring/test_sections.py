import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from amharic_hate.features.watchlist import Watchlist
from amharic_hate.monitoring import (
    build_report,
    find_clusters,
    prepare_posts,
    render_report,
    write_report_workbook,
)
from amharic_hate.monitoring.emerging import find_emerging_terms
from amharic_hate.text.lexicon import load_word_costs

MESSAGE = "ዞርቦች ከሀገራችን ይውጡ ዛሬ ሁላችሁም ይህን መልእክት ለጓደኞቻችሁ አስተላልፉ"
VARIANTS = [
    MESSAGE,
    f"🔥🔥 {MESSAGE} #ዞርብ_ይውጣ #አሁኑኑ_ተነሱ #share @someone https://example.org/1",
    MESSAGE.replace("ሀ", "ሐ").replace("እ", "ዕ"),
    MESSAGE.replace("ዛሬ", "ነገ").replace("ይህን ", ""),
    MESSAGE.replace("ዞርቦች", "ዞ.ር.ቦ.ች") + " እባካችሁ",
]


def generate_texts(count, word_count=8, seed=0):
    words = [word for word in load_word_costs() if len(word) > 3][:3000]
    return [
        " ".join(words[i] for i in row)
        for row in np.random.default_rng(seed).integers(3000, size=(count, word_count))
    ]


def build_posts(texts, **columns):
    return prepare_posts(pd.DataFrame({"text": texts, "label": "hate", "hate_score": 0.9, **columns}))


def test_variants_form_one_cluster_and_other_posts_none():
    clusters = find_clusters([*VARIANTS, *generate_texts(200), "ሰላም ነው", "ሰላም ነው", "", ""])
    assert clusters.tolist() == [0] * 5 + [-1] * 204
    assert find_clusters([]).tolist() == [] and find_clusters(["", "!"]).tolist() == [-1, -1]


def test_channel_footer_does_not_link_posts_but_a_multiline_campaign_does():
    assert set(find_clusters([f"{text}\n{MESSAGE}" for text in generate_texts(30, 2)])) == {-1}
    assert set(find_clusters([f"{MESSAGE}\n#tag{index} 🔥" for index in range(30)])) == {0}


def test_cluster_counts_forwards_channels_authors_and_time_span():
    posts = build_posts(
        [*VARIANTS, *generate_texts(1) * 2],
        chat=list("aabbcdd"),
        author=["x", "y", "y", "", "z", "v", "w"],
        forwarded_from=["", "", "a", "a", "", "", ""],
        date=[f"2024-03-0{day}" for day in (2, 3, 4, 1, 5, 6, 7)],
    )
    (cluster,) = build_report(posts)["clusters"]
    counts = [cluster[f"{name}_count"] for name in ("post", "channel", "author", "forward", "pasted")]
    assert counts == [5, 3, 3, 2, 3]
    assert (cluster["first_date"], cluster["last_date"]) == ("2024-03-01", "2024-03-05")
    assert [post["row"] for post in cluster["posts"]] == [4, 1, 2, 3, 5]


def test_emerging_terms_are_only_those_that_rose():
    before, after = generate_texts(300), generate_texts(600, 12, seed=1)
    assert (
        find_emerging_terms(before, after)
        == find_emerging_terms([], after)
        == find_emerging_terms([], [])
        == []
    )
    after[:60] = [
        f"{text} {term}" for text, term in zip(after, ["ቅርጭጭ", "የቅርጭጭ", "ሰማያዊ ዞርብ"] * 20, strict=False)
    ]
    terms = [(term["term"], term["post_count"]) for term in find_emerging_terms(before, after)]
    assert terms[0] == ("ቅርጭጭ", 40)
    after[60:90] = [f"{text} ሰማያዊ ዞርብ" for text in after[60:90]]
    assert [term["term"] for term in find_emerging_terms(before, after)] == ["ሰማያዊ ዞርብ", "ቅርጭጭ"]


def test_campaign_counts_once_among_emerging_terms():
    texts = generate_texts(200) + [f"{text} ቅርጭጭ" for text in generate_texts(30, seed=1)] + VARIANTS * 10
    report = build_report(build_posts(texts, date=["2024-03-04"] * 150 + ["2024-03-11"] * 130), period="week")
    assert [(term["period"], term["term"]) for term in report["emerging_terms"]] == [("2024-03-11", "ቅርጭጭ")]


def test_targets_groups_and_watchlist_are_counted_by_period():
    posts = build_posts(
        ["የጉራጌ ባህል", "ጉራጌና ሲዳማ zorb", "ሲዳማ ዞርቦች", "ሌላ"],
        label=["hate", "hate", "normal", "normal"],
        target=["ethnic", "other", "", ""],
        date=["2024-01-31", "2024-02-01", "2024-02-02", "2024-02-03"],
    )
    decisions = pd.DataFrame(
        {"text": [" ሌላ ", "ሲዳማ ዞርቦች"], "label": "religious-hate", "status": ["final", "disputed"]}
    )
    report = build_report(posts, decisions, watchlist=Watchlist(["ዞርብ", "🐍"]), period="month")
    counts = {record["name"]: record["period_counts"] for record in report["targets"] + report["groups"]}
    assert counts == {
        "ethnic": [1, 0],
        "other": [0, 1],
        "religious": [0, 1],
        "gurage": [1, 1],
        "sidama": [0, 1],
    }
    assert report["watchlist"]["terms"] == [
        {"name": "ዞርብ", "post_count": 2, "period_counts": [0, 2], "flagged_count": 1}
    ]


def test_threats_are_ranked_and_follow_decisions():
    posts = build_posts(list("abbcd"), threat_score=[0.6, 0.9, 0.9, 0.99, 0.1], chat="x", date="2024-03-01")
    decisions = pd.DataFrame({"text": ["c", "d"], "label": ["normal", "hate"], "threat": [None, 1]})
    report = build_report(posts, decisions)
    assert [(threat["text"], threat["post_count"]) for threat in report["threats"]] == [
        ("d", 1),
        ("b", 2),
        ("a", 1),
    ]
    assert report["likely_threat_count"] == 4


def render_all_formats(report):
    stream = io.BytesIO()
    write_report_workbook(report, stream)
    cells = [cell for sheet in openpyxl.load_workbook(stream) for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    return (
        render_report(report),
        json.dumps(report, allow_nan=False),
        " ".join(str(cell.value) for cell in cells),
    )


@pytest.mark.parametrize(
    ("contact", "url"),
    [
        ("@zorb_fan", "https://x.com/zorb_fan/status/12"),
        ("ደውሉ+251 (91) 123-4567", "https://example.org/Zorb.Fan/posts/12"),
        ("0911234567", "https://example.org/@zorb_fan/12"),
        ("0911/234567 ወይም 0911_23_4567 ወይም 09፡11—234567", ""),
        ("@zorb-fan @zorb\u200bfan tg://resolve?domain=zorb_fan", ""),
        ("t.me/zorb_fan", ""),
        ("zorb_fan@example.org", ""),
    ],
)
def test_names_and_contacts_appear_only_on_request(contact, url):
    posts = build_posts(
        [f"{MESSAGE} {contact}"] * 3, author="Zorb Fan", chat="news", url=url, id=url, threat_score=0.9
    )
    for output in render_all_formats(build_report(posts)):
        assert "fan" not in output.lower() and "4567" not in output
    assert all("Zorb Fan" in output for output in render_all_formats(build_report(posts, show_names=True)))


def test_user_text_stays_text():
    markup = '=1+1<script>alert(1)</script>"><img src=x>'
    posts = build_posts([f"{markup} {MESSAGE}"] * 3, chat=markup, url="javascript:alert(1)", threat_score=0.9)
    page, _, cells = render_all_formats(build_report(posts, watchlist=Watchlist([markup])))
    assert "<script" not in page and "<img" not in page and "javascript:" not in page
    assert "&lt;script&gt;" in page and markup in cells


@pytest.mark.parametrize("texts", [[], [""], ["ሰላም"]])
def test_minimal_input_gives_a_report_without_periods_or_channels(texts):
    report = build_report(build_posts(texts, label=None, hate_score=np.nan))
    assert (report["post_count"], report["periods"], report["channels"]) == (len(texts), [], [])
    assert "--decisions" in render_all_formats(report)[0]


def test_dates_are_parsed_per_file_and_file_names_replace_missing_channels():
    dates, sources = (
        ["01/03/2024", "13/03/2024", "03/13/2024", "01/02/2024"],
        ["w1/a.csv", "w1/a.csv", "w2/a.csv", "b.csv"],
    )
    report = build_report(build_posts(list("wxyz"), date=dates, source=sources))
    assert [(period["start"], period["post_count"]) for period in report["periods"]] == [
        ("2024-03-01", 1),
        ("2024-03-13", 2),
    ]
    assert [(channel["name"], channel["post_count"]) for channel in report["channels"]] == [
        ("a", 3),
        ("b", 1),
    ]
    assert "day first or month first" in report["notes"][-1]


@pytest.mark.parametrize(("date_format", "chat"), [("%d/%m/%Y", "a"), ("%m/%d/%Y", "a"), ("%d/%m/%Y", "b")])
def test_ambiguous_file_takes_the_date_order_of_its_channel_and_keeps_its_keys(date_format, chat):
    dates = pd.to_datetime(["2024-03-04", "2024-03-04", "2024-03-13"]).strftime(date_format).tolist()
    first_week = build_posts(["x"], date=dates[:1], chat="a", source="w1")
    posts = build_posts(list("xxy"), date=dates, chat=["a", chat, chat], source=["w1", "w2", "w2"])
    expected_days = ["2024-03-04", "2024-03-13"] if chat == "a" else ["", "2024-03-04", "2024-03-13"]
    assert posts["day"].dt.strftime("%Y-%m-%d").fillna("").tolist() == expected_days
    assert posts["key"][0] == first_week["key"][0]


@pytest.mark.parametrize(
    ("chat", "authors", "expected_name"),
    [
        ("Zorb Fan", ["Zorb Fan", "Me", "Me"], "private chat 1"),
        ("+251 91 123 4567", "+251 91 123 4567", "private chat 1"),
        ("Zorb News", "Zorb News", "Zorb News"),
        ("Zorb Forum", ["Zorb Forum", "A", "B"], "Zorb Forum"),
        ("-1001234567890", "", "-1001234567890"),
    ],
)
def test_private_chats_are_not_named(chat, authors, expected_name):
    posts = build_posts([MESSAGE] * 3, chat=chat, author=authors, source=f"{chat}.txt", threat_score=0.9)
    report = build_report(posts)
    assert report["channels"][0]["name"] == expected_name
    assert all((chat in output) == (chat == expected_name) for output in render_all_formats(report))
    assert build_report(posts, show_names=True)["channels"][0]["name"] == chat


@pytest.mark.parametrize("threat_score", [0.1, np.nan])
def test_threat_mark_survives_a_dispute_and_a_later_unmarked_label(threat_score):
    rows = [
        ("a", "hate", "disputed", "1"),
        ("a", "normal", "disputed", "0"),
        ("b", "hate", "final", "1"),
        ("b", "hate", "", ""),
        ("c", "hate", "final", "1"),
        ("c", "normal", "", ""),
        ("d", "hate", "superseded", "1"),
    ]
    decisions = pd.DataFrame(rows, columns=["text", "label", "status", "threat"])
    report = build_report(build_posts(list("abcd"), threat_score=threat_score), decisions)
    assert [threat["text"] for threat in report["threats"] if threat["threat_score"] == 1] == ["a", "b"]
    assert report["likely_threat_count"] == 2

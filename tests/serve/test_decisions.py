"""Leases, the history of decisions, and its exports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.data import load_corpus
from amharic_hate.serve.review import leases
from amharic_hate.serve.review.history import Decision, compute_verdict

HATE, NORMAL = "ዳርቬዎች ጠላት ናቸው", "ሰላም ነው ወንድሜ"
CAMPAIGN = "ዳርቬዎች የዚህች ሀገር ጠላት ናቸው ከከተማችን በሙሉ ለቀው እንዲወጡ ሁላችንም በአንድነት እንነሳ"


def get_ids(cards):
    return [card["id"] for card in cards]


def get_rows(table, *columns):
    return table[list(columns)].to_numpy().tolist()


@pytest.fixture
def card(abebe, encode_csv):
    """The card of the first of two uploaded posts."""
    abebe.upload_file(encode_csv(chat="News", id=[1, 2], date="2024-01-05", text=[HATE, NORMAL]))
    return abebe.list_cards()[0]


def test_two_tabs_lease_different_posts_until_a_lease_expires(abebe, sara, posts, encode_csv, monkeypatch):
    abebe.upload_file(encode_csv(text=posts[:12]))
    first_ids, second_ids = (get_ids(reviewer.lease_cards()["cards"]) for reviewer in (abebe, sara))
    assert (len(first_ids), len(second_ids), len({*first_ids, *second_ids})) == (9, 3, 12)
    assert not set(first_ids) & set(get_ids(sara.lease_cards("uncertain")["cards"]))

    # With nothing else left, a tab takes over the post that another needs last.
    assert get_ids(sara.lease_cards(excluded_ids=second_ids)["cards"]) == first_ids[-1:]
    assert abebe.lease_cards(upcoming_ids=first_ids)["lost_ids"] == first_ids[-1:]

    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    abebe.lease_cards(upcoming_ids=first_ids)
    assert get_ids(sara.lease_cards()["cards"]) == first_ids


def test_the_post_on_screen_is_never_leased_twice(abebe, sara, card):
    abebe.lease_cards()
    response = sara.lease_cards()
    assert (response["cards"], response["counts"]["worst"]) == ([], 2)
    abebe.request_json("DELETE", f"leases/{abebe.session_id}")
    assert len(sara.lease_cards()["cards"]) == 2


def test_a_decision_can_be_changed_undone_and_cleared(abebe, card):
    assert abebe.client.post("/review/decisions", json=abebe.build_decision(card, "spam")).status_code == 400
    assert (
        abebe.client.post(
            "/review/decisions", json=abebe.build_decision(card, "hate", text_id=99)
        ).status_code
        == 404
    )
    for label in ("offensive", "normal"):
        abebe.decide_card(card, label)
    assert (abebe.list_texts(), abebe.list_texts("decided", label="normal")) == ([NORMAL], [HATE])
    for _ in range(2):  # the second is a retry
        assert [decision["label"] for decision in abebe.undo_last_action()["cards"][0]["decisions"]] == [
            "offensive"
        ]
    abebe.decide_card(card, None)
    assert (abebe.list_texts(), len(abebe.download_table())) == ([HATE, NORMAL], 0)
    history = abebe.download_table("history.csv")
    assert get_rows(history, "action", "label") == [
        ["label", "offensive"],
        ["label", "normal"],
        ["undo", ""],
        ["clear", ""],
    ]


def test_repeated_and_late_requests_change_nothing(abebe, card):
    late, latest = abebe.build_decision(card, "offensive"), abebe.build_decision(card, "normal")
    for decision in (latest, latest, late):
        abebe.request_json("POST", "decisions", json=decision)
    assert get_rows(abebe.download_table("history.csv"), "label") == [["normal"]]


def test_conflicting_decisions_are_both_kept_until_resolved(abebe, sara, create_reviewer, card):
    abebe.decide_card(card, "normal")
    assert len(sara.decide_card(card, "hate")["decisions"]) == 2
    expected_rows = [["normal", "Abebe", "disputed"], ["hate", "Sara", "disputed"]]
    assert get_rows(abebe.download_table(), "label", "reviewer", "status") == expected_rows

    lead = create_reviewer(abebe.client, "Lead")
    lead.decide_card(lead.list_cards("disagreements")[0], "offensive", "disagreements")
    assert lead.list_cards("disagreements") == []
    assert get_rows(lead.download_table(), "label", "reviewer", "status") == [["offensive", "Lead", "final"]]
    lead.undo_last_action()
    assert get_rows(abebe.download_table(), "label", "reviewer", "status") == expected_rows

    assert (
        abebe.client.post("/review/undo", json=abebe.build_action() | {"reviewer": "Sara"}).status_code == 404
    )
    sara.undo_last_action()
    sara.decide_card(card, None)
    assert get_rows(abebe.download_table(), "label", "reviewer", "status") == [["normal", "Abebe", "final"]]


@given(
    st.lists(
        st.tuples(st.sampled_from("AB"), st.sampled_from(["hate", "normal", None]), st.booleans()), max_size=8
    )
)
def test_the_verdict_is_each_reviewers_last_action_that_was_not_undone(actions):
    history, expected_labels = [], {}
    for sequence, (reviewer, label, is_undone) in enumerate(actions):
        history.append(
            Decision(len(history) + 1, "label" if label else "clear", reviewer, sequence, 1, reviewer, label)
        )
        if is_undone:
            history.append(Decision(len(history) + 1, "undo", reviewer, sequence, 1, reviewer))
        else:
            expected_labels[reviewer] = label
    verdict = compute_verdict(history)
    labels = {decision.reviewer: decision.label for decision in verdict.decisions} if verdict else {}
    assert labels == {reviewer: label for reviewer, label in expected_labels.items() if label}


def test_a_share_of_posts_goes_blind_to_a_second_reviewer(abebe, sara, posts, encode_csv):
    abebe.upload_file(encode_csv(text=posts[:20]))
    abebe.request_json("PUT", "team", json={"double_review_share": 0.2})
    for index, card in enumerate(abebe.list_cards()):
        abebe.decide_card(card, "normal" if index else "hate")
    cards = sara.list_cards()
    assert (abebe.list_cards(), len(cards), len(sara.list_cards("decided"))) == ([], 4, 16)
    assert [card["decisions"] for card in cards] == [[]] * 4
    for card, label in zip(cards, ["normal", "normal", "normal", "offensive"], strict=True):
        sara.decide_card(card, label)
    sara.decide_card(sara.list_cards("decided")[-1], "hate", "decided")  # not independent, so not counted

    assert sara.list_cards() == []
    assert get_ids(sara.list_cards("disagreements")) == get_ids(cards[-1:])
    assert sara.request_json("GET", "team") == {
        "decision_counts": [["Abebe", 20], ["Sara", 5]],
        "pairs": [{"reviewers": ["Abebe", "Sara"], "post_count": 4, "agreed_count": 3, "kappa": 0.0}],
    }


def test_new_copies_of_a_harmful_post_are_queued_and_exported(abebe, card, encode_csv):
    abebe.decide_card(card, "hate", is_threat=True)
    abebe.decide_card(abebe.list_cards()[0], "normal")
    abebe.upload_file(
        encode_csv(chat="News", id=[1, 2], date="2024-01-05", text=[HATE, NORMAL])
    )  # the same file
    abebe.upload_file(encode_csv(chat="News", id=[1], date="2024-01-05", text=[HATE]))  # the same message
    assert abebe.list_cards("copies") == []

    abebe.upload_file(encode_csv(chat="Chat", id=[7, 8], date="2024-02-01", text=[HATE, NORMAL]))
    (card,) = abebe.list_cards("copies")
    assert [(copy["chat"], copy["is_new"]) for copy in card["copies"]] == [("Chat", True), ("News", False)]
    assert get_rows(abebe.download_table(), "text", "chat", "date", "reviewer", "threat", "copy_ids") == [
        [HATE, "News", "2024-01-05", "Abebe", "1", "News: 1; Chat: 7"],
        [NORMAL, "News", "2024-01-05", "Abebe", "0", "News: 2; Chat: 8"],
    ]
    abebe.decide_card(card, "hate", "copies")
    assert abebe.list_cards("copies") == []


def test_one_action_decides_the_open_near_duplicates(abebe, sara, encode_csv):
    variants = [CAMPAIGN, f"{CAMPAIGN} 🔥", f"{CAMPAIGN} #ዜና", f"{CAMPAIGN}!!"]
    abebe.upload_file(encode_csv(text=[*variants, NORMAL]))
    cards = {card["text"]: card for card in abebe.list_cards()}
    similar = cards[CAMPAIGN]["similar"]
    assert (sorted(other["text"] for other in similar), cards[NORMAL]["similar"]) == (
        sorted(variants[1:]),
        [],
    )
    sara.decide_card(cards[variants[3]], "offensive")
    abebe.decide_card(cards[CAMPAIGN], "hate", similar_ids=get_ids(similar))
    assert get_rows(abebe.download_table(), "label") == [["offensive"], ["hate"], ["hate"], ["hate"]]
    abebe.undo_last_action()
    assert get_rows(abebe.download_table(), "label") == [["offensive"]]


def test_an_edited_post_shows_the_earlier_decision(abebe, card, encode_csv):
    abebe.decide_card(card, "hate")
    edited, unrelated = "ዳርቬዎች ወዳጅ ናቸው", "ቡና እንጠጣ"
    abebe.upload_file(encode_csv(chat=["News", "Chat"], id=[1, 1], text=[edited, unrelated]))
    versions = {card["text"]: card["earlier_version"] for card in abebe.list_cards()}
    assert versions == {
        edited: {"text": HATE, "label": "hate", "reviewer": "Abebe"},
        unrelated: None,
        NORMAL: None,
    }


def test_decisions_outlive_their_upload_and_can_be_cleared(
    abebe, card, open_client, create_reviewer, tmp_path
):
    def list_stored_texts():
        content = b"".join(path.read_bytes() for path in tmp_path.glob("review.sqlite*") if path.is_file())
        return [text for text in (HATE, NORMAL) if text.encode() in content]

    abebe.decide_card(card, "hate")
    path = f"uploads/{abebe.list_uploads()[0]['id']}"
    abebe.run_job("DELETE", path)
    assert abebe.client.delete(f"/review/{path}").status_code == 404
    assert list_stored_texts() == [HATE]

    reviewer = create_reviewer(open_client(), "Abebe")
    assert get_rows(reviewer.download_table(), "text", "copy_ids") == [[HATE, "News: 1"]]
    (card,) = reviewer.list_cards("decided")
    reviewer.decide_card(card, None, "decided")
    assert (reviewer.list_cards(), len(reviewer.download_table())) == ([], 0)
    assert HATE not in reviewer.download_table("history.csv")["text"].tolist()
    open_client()
    assert list_stored_texts() == []


def test_the_export_is_a_corpus(abebe, classifier, encode_csv, tmp_path):
    texts = [
        "=ሰላም ነው",
        'ሰላም, "ወንድሜ"\nእንዴት ነህ',
        "@abebe ደህና ነህ",
        "Good morning to all of you",
        "ሀ" * (MAX_POST_CHARS + 1),
    ]
    abebe.upload_file(encode_csv(text=texts))
    expected_labels = {}
    for index, card in enumerate(abebe.list_cards() + abebe.list_cards("unjudged")):
        expected_labels[card["text"]] = classifier.classes[index % 3]
        abebe.decide_card(card, expected_labels[card["text"]])
    path = tmp_path / "decisions.csv"
    path.write_bytes(abebe.client.get("/review/decisions.csv").content)
    assert dict(get_rows(load_corpus(path).posts, "text", "label")) == expected_labels
    assert set(expected_labels) == {text[:MAX_POST_CHARS] for text in texts}
    assert "'=ሰላም" in path.read_text(encoding="utf-8")

"""The random sample, the report and model adaptation, as the page uses them."""

import io
import json
import random

import pandas as pd
import pytest

from amharic_hate import load

HATE = "ዳርቬዎች ጠላት ናቸው"


def test_the_sample_is_blind_and_only_its_labels_give_the_estimate(
    abebe, sara, posts, encode_csv, run_cli, tmp_path
):
    content = encode_csv(chat="News", id=range(10), date="2024-01-05", text=[HATE, *posts[:9]])
    abebe.upload_file(content)
    abebe.decide_card(abebe.list_cards()[0], "hate", is_threat=True)

    def get_report():
        abebe.run_job("POST", "report")
        return abebe.request_json("GET", "report.json")

    assert get_report()["prevalence"] is None
    assert abebe.run_job("POST", "sample") == 10
    cards = abebe.list_cards("sample", text="no post has this")
    assert len(cards) == 10
    assert {(tuple(card["decisions"]), "prediction" in card, "similar" in card) for card in cards} == {
        ((), False, False)
    }
    for card in cards:
        abebe.decide_card(card, "hate" if card["text"] == HATE else "normal", "sample")
    assert sara.list_cards("sample") == []
    prevalence = get_report()["prevalence"]
    assert prevalence["estimate"] == pytest.approx(0.1)
    assert abebe.download_table().set_index("text").loc[HATE, "threat"] == "1"

    # A later correction changes the post's label, but not the sample's.
    abebe.decide_card(abebe.list_cards("decided", label="normal")[0], "hate", "decided")
    assert get_report()["prevalence"] == prevalence
    assert abebe.download_table()["status"].value_counts().to_dict() == {"final": 10, "superseded": 1}
    assert (
        len(
            pd.read_excel(
                io.BytesIO(abebe.client.get("/review/report.xlsx").content),
                sheet_name=None,
                engine="openpyxl",
            )
        )
        > 1
    )

    (tmp_path / "posts.csv").write_bytes(content)
    (tmp_path / "decisions.csv").write_bytes(abebe.client.get("/review/decisions.csv").content)
    run_cli(
        "report",
        tmp_path / "posts.csv",
        "--decisions",
        tmp_path / "decisions.csv",
        "--out",
        tmp_path / "out",
        "--fast",
    )
    assert json.loads((tmp_path / "out" / "report.json").read_bytes())["prevalence"] == prevalence


def test_a_later_sample_covers_only_the_new_posts(abebe, posts, encode_csv):
    for texts in (posts[:5], posts[5:8]):
        abebe.upload_file(encode_csv(text=texts))
        assert abebe.request_json("GET", "workspace")["has_unsampled_uploads"]
        assert abebe.run_job("POST", "sample") == len(texts)
        assert not abebe.request_json("GET", "workspace")["has_unsampled_uploads"]
    sample = abebe.list_texts("sample")
    assert (set(sample[:5]), set(sample[5:])) == (set(posts[:5]), set(posts[5:8]))


def test_adaptation_rescores_undecided_posts_and_survives_a_restart(open_client, create_reviewer, encode_csv):
    """Reviewers call posts hate if they have an ordinary word that this community uses as a slur."""
    rng = random.Random(0)
    words = ["ቡና", "ገበያ", "ዝናብ", "መንገድ", "ዛሬ", "ነገ", "ቤት", "ስራ", "ውሃ", "መኪና", "ከተማ", "ትምህርት", "ምሳ", "ሰፈር"]
    texts = [" ".join([*rng.sample(words, 5), ("ሙዝ", "ዳቦ")[index % 2], "ነው"]) for index in range(70)]
    classifier = load(fast=True)
    reviewer = create_reviewer(open_client(classifier), "Abebe")
    reviewer.upload_file(encode_csv(text=texts))
    assert (
        "5" in reviewer.finish_job("POST", "model").json()["error"]["message"]
    )  # the minimum number of labels
    for card in reviewer.list_cards():
        if card["text"] in texts[:60]:
            reviewer.decide_card(card, "hate" if "ሙዝ" in card["text"] else "normal")

    def get_hate_scores(queue):
        return {card["text"]: card["prediction"]["scores"]["hate"] for card in reviewer.list_cards(queue)}

    original_scores, decided_scores = get_hate_scores("worst"), get_hate_scores("decided")
    result = reviewer.run_job("POST", "model")
    assert (result["is_improved"], result["rescored_count"]) == (True, 10)
    assert ["ሙዝ" in text for text in reviewer.list_texts()] == [True] * 5 + [False] * 5
    assert get_hate_scores("decided") == decided_scores

    adapted_scores = get_hate_scores("worst")
    reviewer = create_reviewer(open_client(classifier), "Abebe")
    scores = reviewer.request_json("POST", "explanations", json={"text": texts[60]})["scores"]
    assert scores["hate"] == pytest.approx(adapted_scores[texts[60]], abs=2e-4)
    assert adapted_scores != original_scores
    reviewer.run_job("DELETE", "model")
    assert get_hate_scores("worst") == pytest.approx(original_scores, abs=2e-4)
    assert reviewer.request_json("GET", "workspace")["adapted_model"] is None

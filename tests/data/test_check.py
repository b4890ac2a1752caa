import json
import sys

import pandas as pd
import pytest

from amharic_hate.data import load_corpus, read_table
from amharic_hate.data.agreement import compute_majority_labels, measure_agreement

RAIN, COFFEE = "ዛሬ ጠዋት ከባድ ዝናብ ዘነበ", "አብረን ቡና እንጠጣ ብዬ ነበር"
POSTS = (
    f"text,label\n{RAIN},normal\n{COFFEE},normal\n@user {RAIN}!,hate\n"
    "this is not Amharic,normal\nnor is this one here,normal\nመልካም ቀን,\n"
)


def test_findings(write_file, run_cli):
    args = "corpus", "check", write_file(POSTS), "--test", write_file(f"{COFFEE}።\n", "test.txt")
    result = json.loads(run_cli(*args, "--json")[1])
    assert (result["classes"], result["left_out"]) == ({"hate": 1, "normal": 4}, {"no label": 1})
    assert (result["duplicates"], result["conflicts"]) == ([[2, 4]], [{"2": "normal", "4": "hate"}])
    assert (result["in_test"], list(result["unreadable"].values())) == ([3], [[5, 6]])
    assert (result["words"]["shortest"], result["words"]["longest"]) == (4, 6)
    assert "normal: row 2; hate: row 4" in run_cli(*args)[1]


def test_mislabeled_post_is_listed_first(write_file, run_cli):
    suffixes = "ሀሀ ለለ መመ ረረ ሰሰ ቀቀ በበ ተተ ነነ ከከ"
    rows = [f"{RAIN} {suffix},normal\nአንተ ደደብ ጅል {suffix},offensive\n" for suffix in suffixes.split()]
    out = run_cli(
        "corpus", "check", write_file("text,label\n" + "".join(rows) + "አንተ ደደብ ጅል\x1b[2J,normal\n")
    )[1]
    assert "to look at:\n  row 22: normal, but reads as offensive" in out
    assert "\x1b" not in out


def test_check_works_without_scikit_learn(write_file, run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.feature_extraction.text", None)
    status, out, _ = run_cli("corpus", "check", write_file(POSTS))
    assert (status, "Not Amharic: 2" in out, "needs the train extra" in out) == (0, True, True)


def test_the_majority_label_can_be_trained_on(write_file, run_cli, tmp_path):
    path = write_file("text,a,b,c\nሀ,1,1,0\nለ,0,0,\nመ,1,0,unsure\n")
    out = tmp_path / "voted.csv"
    report = run_cli(
        "corpus", "check", path, "--annotators", "a,b,c", "--labels", "1=hate,0=normal", "--out", out
    )
    assert "1 unanimous, 1 split, 1 tied" in report[1]
    assert read_table(out).strings("majority_label") == ["hate", "normal", ""]
    assert load_corpus(out).posts["label"].tolist() == ["hate", "normal"]
    options = "--annotators", "a,b,c", "--labels", "1=hate,0=normal", "--out", out, "--overwrite", "--clean"
    run_cli("corpus", "check", path, *options)
    assert read_table(out).strings("label") == ["hate", "normal"]


def test_duplicates_are_those_that_training_removes(write_file, run_cli):
    reordered = " ".join(reversed(RAIN.split()))
    path = write_file(f"text,label\n{RAIN},normal\n{reordered},normal\n{COFFEE},hate\n")
    findings = json.loads(
        run_cli("corpus", "check", path, "--test", write_file(reordered, "t.txt"), "--json").stdout
    )
    assert (findings["duplicates"], findings["in_test"]) == ([[2, 3]], [2, 3])


def test_all_invalid_labels_are_listed_and_escaped(write_file, run_cli):
    labels = [
        "hate",
        "hae",
        "normal",
        "nromal",
        "hae",
        "7",
        "spam\x1b[2J",
        "hate",
        "normal",
        "hate",
        "normal",
    ]
    path = write_file("text,label\n" + "".join(f"{RAIN},{label}\n" for label in labels), "a\x1b[2J.csv")
    _, stdout, stderr = run_cli("corpus", "check", path, expected_code=2)
    assert "'hae': rows 3, 6" in stdout and "Left out, invalid label: 5" in stdout
    assert "hae=hate,nromal=normal" in stderr and "7=CLASS" in stderr
    json_output = run_cli("corpus", "check", path, "--json", expected_code=2).stdout
    assert json.loads(json_output)["invalid_labels"] == {
        "hae": [3, 6],
        "nromal": [5],
        "7": [7],
        labels[6]: [8],
    }
    assert "\x1b" not in stdout + stderr + json_output


def test_cleaned_corpus_passes_the_check(write_file, run_cli, tmp_path):
    rows = [
        (RAIN, "ጥላቻ"), (RAIN, "Free"), (f"{RAIN}!", "normal"),  # the majority wins
        (COFFEE, "hate"), (COFFEE, "normal"),  # a tie
        ("this is not Amharic", "normal"), ("መልካም ቀን", "nromal"), ("ነገ እንገናኛለን", "normal"), ("", "hate"),
        ("አንተ ጅል", "Abusive"),
    ]  # fmt: skip
    path = write_file(
        "id,post,class\n" + "".join(f"{n},{text},{label}\n" for n, (text, label) in enumerate(rows))
    )
    output_path = tmp_path / "cleaned.csv"
    stderr = run_cli(
        "corpus", "check", path, "--test", write_file("ነገ እንገናኛለን", "t.txt"), "--out", output_path
    ).stderr
    assert read_table(output_path).rows.to_numpy().tolist() == [
        ["0", RAIN, "normal"],
        ["9", "አንተ ጅል", "offensive"],
    ]
    assert "duplicate: 2; copies with tied labels: 2; not Amharic: 1; also in the test set: 1" in stderr
    assert "Left out" not in run_cli("corpus", "check", output_path).stdout


def test_coefficients_of_two_annotators():
    # Agreement is 0.7. Chance is 0.5 for Cohen, 0.505 for Fleiss, and 4,950 / 9,900 for Krippendorff.
    pairs = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    result = measure_agreement(pd.DataFrame(pairs, columns=["a", "b"]))
    assert result.cohen == {"a and b": pytest.approx(0.4)}
    assert (result.fleiss, result.krippendorff) == pytest.approx((0.195 / 0.495, 0.4))


def test_coefficients_with_missing_labels():
    votes = pd.DataFrame(
        [["x", "x", "y"], ["y", "y", "y"], ["x", "x", "x"], ["x", "y", None], ["x", None, None]]
    )
    result = measure_agreement(votes)
    assert result.fleiss == pytest.approx((7 / 9 - 41 / 81) / (40 / 81))
    assert result.krippendorff == pytest.approx(1 - 10 * 4 / (2 * 6 * 5))
    assert compute_majority_labels(votes).tolist() == ["x", "y", "x", "", "x"]
    assert measure_agreement(pd.DataFrame([["x", "x"]])).krippendorff is None


def test_agreement_in_ranlp2023(real_data):
    result = measure_agreement(load_corpus("ranlp2023").annotations)
    assert list(result.cohen.values()) == [pytest.approx(0.48, abs=0.01)]

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from amharic_hate import load
from amharic_hate.data import read_table, write_table
from amharic_hate.errors import UserError
from amharic_hate.features import Batch
from amharic_hate.predict import Classifier
from amharic_hate.topics import find_file_topics, group_posts
from amharic_hate.topics.grouping import compute_npmi, select_keywords
from amharic_hate.vectors import clusters
from amharic_hate.vectors.clusters import find_topics
from amharic_hate.vectors.sources import load_pretrained_source

SUBJECTS = [
    ["ኳስ", "ጨዋታ", "ቡድን", "ዋንጫ", "አሰልጣኝ", "ተጫዋች", "ግብ", "ስታዲየም", "ክለብ", "ውድድር"],
    ["ዋጋ", "ገበያ", "ብር", "ባንክ", "ንግድ", "ብድር", "ግብር", "ገንዘብ", "ወለድ", "ነጋዴ"],
    ["ሀኪም", "ሆስፒታል", "በሽታ", "መድሀኒት", "ክትባት", "ህክምና", "ጤና", "ታካሚ", "ቫይረስ", "ወረርሽኝ"],
]
_rng = np.random.default_rng(0)
POSTS = [" ".join(_rng.choice(words, 6, replace=False)) for words in SUBJECTS for _ in range(20)]


@cache
def build_constant_classifier(label):
    """Return the shipped model with decision weights that always select `label`."""
    model = load().model
    return Classifier(
        replace(model, decision_weights=np.array([name == label for name in model.classes], float))
    )


def write_export(directory, posts, **columns):
    write_table(pd.DataFrame({"text": posts, **columns}), directory / "export.csv")
    return directory / "export.csv"


def test_post_embedding_is_the_unweighted_mean_of_word_vectors():
    vectors, batch = load_pretrained_source().vectors, Batch.from_cleaned(["ኳስ ዋጋ ዋጋ", ""])
    ball, price, _ = vectors.lookup_vectors(batch.vocabulary)
    assert vectors.compute_mean_vectors(batch) == pytest.approx(
        np.array([ball + 2 * price, 0 * ball]) / 3, abs=1e-6
    )


def test_rows_outside_the_sample_join_the_nearest_cluster(monkeypatch):
    monkeypatch.setattr(clusters, "MAX_SAMPLE_SIZE", 120)
    blobs = np.repeat([0, 1, 2], [300, 200, 100])
    rows = 5 + 20 * np.eye(30)[blobs] + np.random.default_rng(0).normal(size=(600, 30))
    topics = find_topics(np.vstack([rows, np.zeros(30)]))
    assert topics.tolist() == [*blobs, -1]


@settings(max_examples=25)
@given(st.integers(0, 60), st.integers(1, 4), st.integers(0, 9))
def test_topics_are_numbered_by_size_and_deterministic(count, width, seed):
    rows = np.random.default_rng(seed).integers(-2, 3, (count, width)).astype(np.float32)
    topics = find_topics(rows, seed)
    sizes = np.bincount(topics[topics >= 0]).tolist()
    assert sizes == sorted(sizes, reverse=True) and 0 not in sizes
    assert topics.tolist() == find_topics(rows, seed).tolist()


def test_keywords_and_npmi_match_known_values():
    term_matrix = csr_array([[1, 1, 0, 1, 1], [1, 1, 0, 1, 0], [0, 0, 1, 1, 1], [0, 0, 1, 1, 0]])
    assert [term_ids.tolist() for term_ids in select_keywords(term_matrix, np.array([0, 0, 1, 1]))] == [
        [0, 1, 3],
        [2, 3],
    ]
    scores = [compute_npmi(term_matrix.tocsc(), np.array(pair)) for pair in ([0, 1], [0, 2], [0, 4], [0])]
    assert scores == [1, -1, 0, None]


def test_subjects_are_separated_and_duplicates_count_only_in_size():
    grouping = group_posts([*POSTS, *[POSTS[-1]] * 50])
    subjects = []
    for topic in grouping.topics:
        (subject,) = {index // 20 for index in topic.examples}
        assert set(topic.keywords) <= set(SUBJECTS[subject])
        subjects.append(subject)
    assert subjects[0] == 2 and set(subjects) == {0, 1, 2}
    assert grouping.numbers[-51:].tolist() == [0] * 51
    assert grouping.npmi > 0.2


def test_output_directory_contents(tmp_path):
    dates = np.repeat(["2024-03-01", "2024-03-02", "2024-03-03"], 20)
    source = write_export(
        tmp_path, [f"{post} <script>1</script>" for post in POSTS], date=dates, topic="mine"
    )
    out = tmp_path / "out"
    summary = find_file_topics(source, build_constant_classifier("hate"), out=out)
    assert json.loads((out / "topics.json").read_text("utf-8")) == summary
    assert summary["periods"] == ["2024-03-01", "2024-03-02", "2024-03-03"]
    rows = read_table(out / "posts.csv").rows
    assert list(rows) == ["text", "date", "topic", "predicted_label", "topic_2"]
    assert len(summary["topics"]) >= 3
    for topic in summary["topics"]:
        assert sorted(topic["course"]) == [0, 0, topic["posts"]] and topic["hate_share"] == 1
        assert (rows["topic_2"] == str(topic["topic"])).sum() == topic["posts"]
    page = (out / "topics.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "http:" not in page and "<svg" in page
    with pytest.raises(UserError, match="earlier result"):
        find_file_topics(source, build_constant_classifier("hate"), out=out)


@pytest.mark.parametrize(
    ("posts", "label", "note"),
    [
        (POSTS, "normal", "flagged no post"),
        (POSTS[:3], "hate", "too few posts are alike (distinct posts: 3)"),
        (POSTS[:1] * 40, "hate", "too few posts are alike (distinct posts: 1)"),
        (["እሱ ነው"], "hate", "too few posts are alike"),
        (["only English words here"], "hate", "no post could be judged"),
    ],
)
def test_no_topics_is_explained(tmp_path, posts, label, note):
    summary = find_file_topics(
        write_export(tmp_path, posts), build_constant_classifier(label), out=tmp_path / "out"
    )
    assert summary["topics"] == []
    assert note in (tmp_path / "out" / "topics.html").read_text("utf-8")


def test_command_without_dates(tmp_path, run_cli):
    result = run_cli("topics", write_export(tmp_path, POSTS), "--all", "--out", tmp_path / "out")
    assert "Mean NPMI: 0." in result.stdout
    assert "not shown over time" in result.stderr
    assert "<svg" not in (tmp_path / "out" / "topics.html").read_text("utf-8")

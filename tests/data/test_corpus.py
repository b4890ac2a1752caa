from pathlib import Path

import pytest

from amharic_hate.constants import MAX_POST_CHARS, SCHEMES, is_hate
from amharic_hate.data import apply_scheme, load_corpus, map_to_classes, parse_labels, read_text
from amharic_hate.data.exclusions import has_hate_outside_four_classes
from amharic_hate.errors import UserError


@pytest.fixture
def load_with_labels(write_file):
    def load_with_labels(*labels, mapping=None):
        path = write_file("text,label\n" + "".join(f"ሰላም {n},{label}\n" for n, label in enumerate(labels)))
        return load_corpus([path], labels=parse_labels(mapping))

    return load_with_labels


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        ("hate", ["hate speech", "Hate ", "hate.", "ጥላቻ።", "HATE_SPEECH", "ጥላቻ", "__label__hate"]),
        ("normal", ["free", "not hate", "Non-Hate", "መልካም", "ነጻ"]),
        ("offensive", ["Offensive language", "ስድብ", "አጸያፊ"]),
        ("religious-hate", ["Religious Hate", "የሀይማኖት ጥላቻ"]),
    ],
)
def test_label_spellings(load_with_labels, label, spellings):
    assert load_with_labels(*spellings).posts["label"].tolist() == [label] * len(spellings)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1", "0"], "never guessed.*add --labels .0=CLASS,1=CLASS"),
        (["yes", "no"], "never guessed"),
        (["hate", "normal", "hae"], "row 4: the label 'hae'.*may be 'hate'"),
        (["sport"] * 10 + ["music", "sprot"], "row 13.*may be 'sport'"),
        (["hate", "normal", "spam"], "'spam' is unknown.*add --labels .spam=CLASS"),
        ([f"user {n}" for n in range(60)], "--label-column"),
        (["", "NA"], "no labeled posts"),
        ([], "no posts"),
    ],
)
def test_labels_are_never_guessed(load_with_labels, labels, message):
    with pytest.raises(UserError, match=message):
        load_with_labels(*labels)


def test_labels_are_mapped_merged_and_skipped(load_with_labels):
    corpus = load_with_labels(
        "1", "0.0", "ስድብ", "spam", "", "unsure", mapping="1=Hate,0=free,offensive=hate,spam=skip"
    )
    assert corpus.posts["label"].tolist() == ["hate", "normal", "hate"]
    assert corpus.exclusion_counts == {"no label": 1, "labelled unsure": 1, "skipped by --labels": 1}


@pytest.mark.parametrize("text", ["hate", "1=", "1=hate=normal", "1=hate,1=normal"])
def test_invalid_mapping_is_rejected(text):
    with pytest.raises(UserError, match="--labels"):
        parse_labels(text)


def test_custom_classes_are_kept(load_with_labels):
    corpus = apply_scheme(load_with_labels("spam", "spam", "Spam ", "normal", "advert"), None)
    assert corpus.classes == ("advert", "spam", "normal")
    assert load_with_labels("positive", "neutral").classes == ("neutral", "positive")
    assert load_with_labels("hate", "spam", mapping="spam=spam").classes == ("hate", "spam")
    with pytest.raises(UserError, match="classes of its own"):
        apply_scheme(corpus, 2)


@pytest.fixture
def corpus_with_targets(write_file):
    return load_corpus(
        write_file(
            "id,text,label,target,intensity,annotator_1,annotator_2\n"
            "007,ሀ,hate,Ethnic,9,hate,offensive\n2,ለ,hate,religion,8.5,hate,hate\n"
            "3,መ,hate,politics,,hate,unsure\n"
            "4,ረ,offensive,ethnic,3,hate,offensive\n5,ሰ,normal,,0,normal,normal\n"
            "6, ,normal,,0,normal,normal\n"
        )
    )


def test_optional_columns_are_parsed(corpus_with_targets):
    posts = corpus_with_targets.posts
    assert posts["id"][0] == "007"
    assert posts["target"].fillna("").tolist() == ["ethnic", "religious", "political", "", ""]
    assert posts["intensity"].fillna(-1).tolist() == [9, 8.5, -1, 3, 0]
    assert posts["agreed"].tolist() == [False, True, False, False, True]
    assert posts["votes"][2] == ("hate",)


def test_threat_column(write_file):
    values = ["1", "0", "", "Yes", "no", "1.0", "maybe"]
    corpus = load_corpus(
        write_file("text,label,threat\n" + "".join(f"ሰላም,hate,{value}\n" for value in values))
    )
    assert corpus.posts["threat"].fillna(-1).tolist() == [1, 0, -1, 1, 0, 1, -1]
    assert "row 8: threat is not" in corpus.notes[0]
    assert "threat" not in load_corpus(write_file("text,label,threat\nሰላም,hate,\n")).posts


def test_source_rows_of_files_with_the_same_name_stay_distinct(write_file, tmp_path):
    paths = [
        write_file(f"text,label,month\nሰላም,hate,{month}\n", f"{month}/a.csv") for month in ("May", "Sep")
    ]
    for sources in (paths, tmp_path):
        corpus = load_corpus(sources)
        locations = zip(corpus.posts["source"], corpus.posts["row"], strict=True)
        assert [corpus.source_tables[name].loc[row, "month"] for name, row in locations] == ["May", "Sep"]


def test_class_schemes(corpus_with_targets):
    four, two = apply_scheme(corpus_with_targets, None), apply_scheme(corpus_with_targets, 2)
    assert four.classes == SCHEMES[4]
    assert four.posts["label"].tolist() == ["ethnic-hate", "religious-hate", "offensive", "normal"]
    assert four.posts["votes"].tolist()[::2] == [("ethnic-hate", "offensive"), ("offensive",)]
    assert four.exclusion_counts == {"no text": 1, "political hate under 4 classes": 1}
    assert has_hate_outside_four_classes(four.exclusion_counts)
    assert not has_hate_outside_four_classes(two.exclusion_counts)
    assert two.exclusion_counts == {"no text": 1, "offensive posts under 2 classes": 1}
    assert map_to_classes(four, SCHEMES[3]).posts["label"].tolist() == ["hate", "hate", "offensive", "normal"]
    assert [is_hate(label) for label in four.classes] == [True, True, False, False]


def test_the_finest_scheme_that_the_labels_allow(load_with_labels):
    assert apply_scheme(load_with_labels("hate", "normal"), None).classes == SCHEMES[2]
    assert apply_scheme(load_with_labels("ethnic-hate", *SCHEMES[3]), None).classes == SCHEMES[3]
    with pytest.raises(UserError, match="use --classes 3"):
        apply_scheme(load_with_labels(*SCHEMES[3]), 4)


def test_starter_and_example_are_concatenated():
    starter = load_corpus(["starter"])
    combined = load_corpus(["starter", Path(__file__).parents[2] / "corpus" / "example.csv"])
    assert (starter.classes, starter.public, combined.public) == (SCHEMES[4], True, False)
    assert len(combined) == len(starter) + 9
    assert "model-labeled" in combined.notes[0]


def test_invalid_source_is_rejected(write_file):
    for source, message in {
        "nope.csv": "no such file",
        "trac2023": "corpora are trac2024",
        "trac2024:val": "it has train, dev, test",
        "enh": "--text",
        write_file("ሰላም ነው\n", "a.txt"): "no labels",
        write_file(f"text,label\n{'ሰ' * (MAX_POST_CHARS + 1)},hate\n"): "row 2.*limit",
    }.items():
        with pytest.raises(UserError, match=message):
            load_corpus([source])


def test_read_text_from_a_directory(write_file, tmp_path):
    write_file(
        "<title>ርዕስ</title><style>p {}</style><p>ሰ<b>ላ</b>ም\n &amp; ፍቅር"
        "<noscript><p>የተደበቀ</p><b>ጽሑፍ</b></noscript><p>ቡና<script>a<b</script>",
        "b.html",
    )
    write_file("ዝናብ\n\nፀሐይ\n", "a.txt")
    for name in ("empty.txt", ".hidden.txt", "photo.png"):
        write_file(b"" if name == "empty.txt" else b"\xff\xd8", name)
    assert read_text([tmp_path]) == ["ዝናብ", "ፀሐይ", "ሰላም & ፍቅር", "ቡና"]


def test_public_corpora(real_data):
    trac = apply_scheme(load_corpus(["trac2024"]), None)
    assert trac.posts["label"].value_counts()[list(SCHEMES[4])].tolist() == [214, 1678, 2164, 1945]
    assert trac.posts.groupby("label")["intensity"].mean().idxmin() == "normal"
    both = apply_scheme(load_corpus(["trac2024:dev", "ranlp2023:test"]), None)
    assert (len(both), both.classes, len(both.credits)) == (1239 + 1501, SCHEMES[3], 2)
    for name in ("test.csv", "with_annotators_test.csv"):
        file_posts = load_corpus([real_data / "ranlp2023" / name]).posts[["text", "label"]]
        assert file_posts.to_numpy().tolist() == both.posts[["text", "label"]][1239:].to_numpy().tolist()

import json
import pickle
import subprocess
import sys

import pandas as pd
import pytest

from amharic_hate.errors import UserError
from amharic_hate.text import (
    Change,
    Normalizer,
    Token,
    decompose,
    from_geez,
    from_sera,
    normalize,
    split_sentences,
    split_words,
    to_geez,
    to_sera,
)


def test_offsets_cover_the_source_of_each_word():
    text = "<b>ሕ\u200bግ</b> ት/ቤት ቡ.ና.ው"
    assert Normalizer(expand=True, rejoin=True).tokens(text) == [
        Token("ህግ", 3, 6),
        Token("ትምህርት", 11, 15),
        Token("ቤት", 11, 15),
        Token("ቡናው", 16, 21),
    ]


def test_explain_reports_step_and_offsets():
    assert Normalizer().explain("\u200bሕግ:: https://example.org/ሕግ") == [
        Change("invisible", "\u200b", "", 0, 1),
        Change("fold", "ሕ", "ህ", 1, 2),
        Change("punctuation", "::", "።", 3, 5),
    ]
    assert Normalizer().explain("@abebe ቡና", clean=True)[0] == Change("mentions", "@abebe", " ", 0, 6)


def test_settings_survive_json_and_pickle():
    normalizer = Normalizer("tigrinya", expand=True, short_forms={"ቤ/ት": "ቤት ትምህርቲ"})
    from_json = Normalizer(**json.loads(json.dumps(normalizer.settings)))
    for copy in (from_json, pickle.loads(pickle.dumps(normalizer))):
        assert copy("ቤ/ት ሓደ") == "ቤት ትምህርቲ ሓደ"
    assert pickle.loads(pickle.dumps(normalize))("ሕግ") == "ህግ"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"profile": "oromo"}, "unknown profile"),
        ({"folding": False}, "unknown normalizer option"),
        ({"fold": "no"}, "True or False"),
        ({"expand": True, "short_forms": {"dr": "doctor"}}, "slash or dot"),
        ({"short_forms": {"ዩ/ቲ": "ዩኒቨርሲቲ"}}, "expand=True"),
    ],
)
def test_invalid_settings(settings, message):
    with pytest.raises(UserError, match=message):
        Normalizer(**settings)


def test_grid_search():
    pytest.importorskip("sklearn")
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    posts, labels = pd.Series(["ሕግ", "ሣር", "ህግ", "ሳር"]), [0, 1, 0, 1]
    pipeline = make_pipeline(Normalizer(), CountVectorizer(), MultinomialNB())
    search = GridSearchCV(pipeline, {"normalizer__fold": [False, True]}, cv=2).fit(posts, labels)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]
    assert make_pipeline(Normalizer()).fit(posts).transform(["ሕግ"]) == ["ህግ"]


def test_column_transformer_and_set_output():
    pytest.importorskip("sklearn")
    from sklearn.base import clone
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    table = pd.DataFrame({"post": ["ሕግ", "ሣር"], "likes": [1, 2]}, index=[7, 9])
    assert Normalizer().fit_transform(X=table["post"], y=[0, 1]) == ["ህግ", "ሳር"]
    pipeline = make_pipeline(Normalizer(), CountVectorizer()).fit(table["post"])
    assert pipeline.get_feature_names_out().tolist() == ["ህግ", "ሳር"]

    columns = make_column_transformer((Normalizer(), ["post"]), remainder="passthrough")
    assert columns.fit_transform(table).tolist() == [["ህግ", 1], ["ሳር", 2]]
    output = clone(columns.set_output(transform="pandas")).fit_transform(table)
    assert output.to_dict() == {"normalizer__post": {7: "ህግ", 9: "ሳር"}, "remainder__likes": {7: 1, 9: 2}}

    normalizer = Normalizer().set_output(transform="pandas").fit(table["post"]).set_params(fold=False)
    assert pickle.loads(pickle.dumps(normalizer)).transform(["ሕግ"]).to_dict() == {"post": {0: "ሕግ"}}
    with pytest.raises(UserError, match="default, pandas, polars"):
        normalizer.set_output(transform="arrow")


def test_polars_output():
    pl = pytest.importorskip("polars")
    output = Normalizer().set_output(transform="polars").fit_transform(pl.DataFrame({"post": ["ሕግ"]}))
    assert output.to_dict(as_series=False) == {"post": ["ህግ"]}


def test_pandas():
    column = pd.Series(["ሕግ", None])
    assert column.map(Normalizer(), na_action="ignore")[0] == "ህግ"
    with pytest.raises(UserError, match="item 1"):
        Normalizer().transform(column)
    with pytest.raises(UserError, match="one column"):
        Normalizer().transform(pd.DataFrame({"text": ["ሕግ"], "title": ["ሣር"]}))


def test_normalize_imports_no_heavy_module():
    code = "import sys, amharic_hate as a; a.normalize('\\u1210::'); a.clean('\\u1210'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "onnxruntime"} & set(loaded.split())


@pytest.mark.parametrize(
    ("numeral", "number"),
    [("፲፱", 19), ("፻", 100), ("፻፳፫", 123), ("፲፱፻፹፫", 1983), ("፼", 10**4), ("፻፼", 10**6), ("፼፼", 10**8)],
)
def test_numerals(numeral, number):
    assert (from_geez(numeral), to_geez(number)) == (number, numeral)


@pytest.mark.parametrize(("convert", "value"), [(from_geez, ""), (from_geez, "፱፲"), (to_geez, 0)])
def test_invalid_numeral(convert, value):
    with pytest.raises(UserError):
        convert(value)


@pytest.mark.parametrize(
    ("text", "sera"),
    [("ሰላም ነው።", "selam new::"), ("ኢትዮጵያ", "ityoPya"), ("ርእስ", "r'Is"), ("ቋንቋ ok", "qWanqWa \\ok\\")],
)
def test_sera(text, sera):
    assert (to_sera(text), from_sera(sera)) == (sera, text)


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("በኋላ", "behWala be`hWala beh2Wala"),
        ("ሟ", "mWa mW MW"),
        ("ቢሮ", "biro Biro BiRo"),
        ("ቍጥር", "qWuTr qWTr"),
        ("ሥራ", "`sra s2ra"),
        ("ዐዑዓዖ", "`e`u`a`o e2`U`A`O"),
        ("ፙⷐᎁ", "mYaXemWi"),
        ("፲፱፻፹፯", "`10`9`100`80`7 `109100807 `10900807"),
        ("፪፼", "`2`10000 `20000"),
        ("ስ2፲0", "s'2`10'0"),
        ("«ና»", "<<na>>"),
    ],
)
def test_sera_equivalent_spellings(text, spellings):
    assert to_sera(text) == spellings.split()[0]
    assert {from_sera(spelling) for spelling in spellings.split()} == {text}


def test_decompose():
    assert [decompose(char) for char in "ሉቋa"] == [("ለ", 2, False), ("ቀ", 8, True), None]


def test_splitting():
    text = "በ2012 ዓ.ም. መጣ።«ማን?» አለ:: https://example.org/?a=1 እዩ\nነገ"
    assert split_sentences(text) == [
        "በ2012 ዓ.ም. መጣ።",
        "«ማን?» አለ:: ",
        "https://example.org/?a=1 እዩ\n",
        "ነገ",
    ]
    assert split_words("ዶ/ር፡አበበ 3.5👍🏽") == ["ዶ/ር", "፡", "አበበ", " ", "3.5", "👍🏽"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["«መቼ ትመጣለህ?» አለችኝ። ", "ዝም አልኩ።"],
        ['"ና። ቶሎ ና!" ብሎ ጮኸ። ', "ሄድኩ።"],
        ["“ደህና ነኝ። አንተስ?” በማለት መለሰች።"],
        ["<<ማን ነው?>> ሲል ጠየቀ።"],
        ["‹እሺ!› ስትል በደስታ መለሰች። ", "'ለምን?' አልኳት።"],
        ["«ነገ እመጣለሁ።» ", "ከዚያ ወደ ቤት ሄደ።"],
        ["«ነገ እመጣለሁ።» ", "አለም ሰፊ ነው።"],
    ],
)
def test_quotation_stays_with_its_reporting_verb(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[ይህን ተመልከቱ](https://example.org/p/1)ደደብ ሁላ", "ይህን ተመልከቱ ደደብ ሁላ"),
        ("[ይህን](https://example.org/ዜና)ቡና", "ይህን ቡና"),
        ("(https://example.org/1)buna ሻይ", "buna ሻይ"),
        ("https://example.org/a1ቡና www.example.org,ሻይ", "ቡና ሻይ"),
        ("«https://example.org/»ቡና https://example.org/😀ሻይ", "ቡና ሻይ"),
        ("ቡናhttps://example.org/1.ሻይ", "ቡና ሻይ"),
        ("https://example.org/wiki/አዲስ_አበባ_(ከተማ) https://example.org/?q=ዜና%20ዛሬ&a[]=(b) ቡና", "ቡና"),
    ],
)
def test_word_adjacent_to_a_url_is_kept(text, expected):
    assert Normalizer(keep_latin=True).clean(text) == expected

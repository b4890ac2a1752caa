"""The posts are model-written, and no native speaker has checked them."""

import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.text import word_language
from amharic_hate.text.language import extract_amharic, why_unreadable
from amharic_hate.text.reading import Reader

TIGRINYA = "ሎሚ ኣብ ዓድና ጽቡቕ ዝናብ ዘኒቡ እዩ ኩሎም ሓረስቶት ተሓጒሶም ናብ ግራቶም ከይዶም ኣለዉ"
OROMO = "Har'a biyya keenya keessatti roobni gaariin roobee qonnaan bultoonni hundi gammadaniiru"
ENGLISH = "The farmers were all very happy because it finally rained across the whole region today"
READER = Reader({"keep_latin": True})


@pytest.mark.parametrize(
    ("post", "reason"),
    [
        (" \n", "empty"),
        ("😀😀 123", "no words"),
        ("@abebe https://example.org/ዜና", "no words"),
        ("The weather is lovely today", "not Amharic"),
        ("𝐠𝐨𝐨𝐝 𝐦𝐨𝐫𝐧𝐢𝐧𝐠", "not Amharic"),
        ("Abebe Kebede visits Addis Ababa", "not Amharic"),
        ("Oromoon biyya isaa jaallata", "not Amharic"),
        ("Baaayyyeee gaaariiidha jabaaadhaaa", "not Amharic"),
        ("Habari yako rafiki yangu", "not Amharic"),
        ("Привет, как дела", "not Amharic"),
        (OROMO, "not Amharic"),
        (TIGRINYA, "Tigrinya, not Amharic"),
        (f"{TIGRINYA} {ENGLISH}", "Tigrinya, not Amharic"),
        ("ከመይ ኣለኻ", "Tigrinya, not Amharic"),
        ("ሌባ", None),
        ("ብትሞቱ ብንገላገል", None),
        ("ብትሞቺ", None),
        ("ብንሄድ", None),
        ("ህዝብን", None),
        ("&#4705;&#4755;", None),
        ("selam", None),
        ("mn honk", None),
        ("Selam endet neh", None),
        ("se\u200blam en\u200bdet neh", None),
        ("ante leba neh, you know that", None),
        ("ኣንተ ሌባ ነሕ ኣትምጣ ቐ ኽ ቕ", None),
        ("ኣንተ ሌባ ነህ ኣብ እዩ ቐቐቐ", None),
    ],
)
def test_why_unreadable(post, reason):
    assert why_unreadable([post]) == [reason]


@pytest.mark.parametrize("amharic", ["እነዚህ ሰዎች ከሀገራችን መውጣት አለባቸው", "enezih sewoch mewtat alebachew"])
@pytest.mark.parametrize("foreign", [TIGRINYA, OROMO, ENGLISH])
@pytest.mark.parametrize("template", ["{0} {1}", "{1} {0}", "{1}. {0}። {1}", "{1} {0} {1}", "{0}\n{1} {1}"])
def test_mixed_post_is_reduced_to_its_amharic_part(amharic, foreign, template):
    post = template.format(amharic, foreign)
    (text,), reasons = extract_amharic([post])
    assert reasons == [None]
    assert text.index(amharic) == post.index(amharic)
    assert READER.read([text]) == READER.read([amharic])


@pytest.mark.parametrize(
    "post", ["አዲስ laptop ገዛሁ", "@abebe ዛሬ ጥሩ ቀን ነው #GreenLegacy https://example.org/a b"]
)
def test_loanwords_and_markup_are_not_blanked(post):
    assert extract_amharic([post]) == ([post], [None])


def test_blanked_span_accounts_for_markup():
    post = "<b>ዛሬ ጥሩ ቀን ነው</b> &amp; <i>what a lovely day</i> ደስ ይላል"
    assert extract_amharic([post])[0] == [post.replace("what a lovely day", " " * 17)]


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("btam des ylal wendme", "በጣም ደስ ይላል ወንድሜ"),
        ("mn eyeserash nw", "ምን እየሰራሽ ነው"),
        ("ke hagerachn yiwtu", "ከሀገራችን ይውጡ"),
        ("selaaaam endet nachu, thank you", "ሰላም እንዴት ናችሁ thank you"),
        ("pls lakulgn, betam urgent new", "pls ላኩልኝ በጣም urgent ነው"),
        ("ዛሬ ደግሞ ante dedeb neh አለኝ", "ዛሬ ደግሞ አንተ ደደብ ነህ አለኝ"),
        ("ዛሬ Abiy Ahmed መጣ አሉ", "ዛሬ abiy ahmed መጣ አሉ"),
        ("<b>selam</b><br>endet neh", "ሰላም እንዴት ነህ"),
        ("አንተ dedeb ነህ ብሎ ሰደበኝ", "አንተ ደደብ ነህ ብሎ ሰደበኝ"),
        ("ante d.e.d.e.b neh", "አንተ ደደብ ነህ"),
        ("𝐚𝐧𝐭𝐞 𝐝𝐞𝐝𝐞𝐛 𝐧𝐞𝐡", "አንተ ደደብ ነህ"),
        ("𝓪𝓷𝓽𝓮 ｄｅｄｅｂ ɴᴇʜ", "አንተ ደደብ ነህ"),
        ("🅰🅽🆃🅴 ⓓⓔⓓⓔⓑ 🄽🄴🄷", "አንተ ደደብ ነህ"),
    ],
)
def test_latin_script_amharic_is_transliterated(post, expected):
    assert why_unreadable([post]) == [None]
    assert READER.read([post]) == [expected]


@given(st.lists(st.tuples(st.floats(-8, 8), st.sampled_from([" ", ", "])), min_size=1, max_size=6))
def test_label_words_finds_the_best_path(items):
    scores = [score for score, _ in items]
    words = list(re.finditer("a", "".join(f"{separator}a" for _, separator in items)))
    switch_costs = [4 if separator == " " else 2 for _, separator in items[1:]]

    def score_path(labels):
        switches = (before != after for before, after in itertools.pairwise(labels))
        return sum(itertools.compress(scores, labels)) - sum(itertools.compress(switch_costs, switches))

    expected = max(map(score_path, itertools.product([False, True], repeat=len(items))))
    assert score_path(word_language.label_words(words, scores)) == pytest.approx(expected, abs=1e-6)


def test_vectorized_prefilter_selects_every_kind_of_foreign_post():
    amharic = "የከተማችን ነዋሪዎች ሁላችሁም ደህና ናችሁ " * 5
    posts = [amharic + TIGRINYA, TIGRINYA + " " + amharic, amharic + OROMO, TIGRINYA, ENGLISH, "ከመይ ኣለኻ"] * 2
    texts, reasons = extract_amharic(posts)
    assert [text.strip() for text in texts[:3]] == [amharic.strip()] * 3
    assert reasons[:6] == [None, None, None, "Tigrinya, not Amharic", "not Amharic", "Tigrinya, not Amharic"]

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amharic_hate.errors import UserError
from amharic_hate.features.groups import load_groups
from amharic_hate.features.named_groups import find_named_groups
from amharic_hate.features.watchlist import Watchlist

MATCHING_FORMS = {
    "ዞርብ": "ለዞርቦቹ,#ዞርብ_ይውጣ,ዞ.ር.ብ,ዞ ር ብ,ዞ😀ር😀ብ,ዞ\u200bርብ,ዞርርርርብ,zorb,ZORBOCH,yezorbu,z0rb,z.o.r.b,zooorb",
    "ሌባ": "ሌቦች,leba,lieba,leboch,lebawoch,l3ba,lebaw",
    "ጨቋኝ": "chequagn,cheqwany",
    "እሾህ": "eshoh,ishoh",
    "zorb": "Zorbs,የዞርቦች,#KillZorb",
    "ሰነፍ ዞርብ": "ሠነፍ ዞርቦች,senef zorb,ሰነፍ zorb,ሰነፍ 😀 ዞርብ",
    "🐍": "🐍,ሰው🐍🐍",
    "👊": "👊🏿",
    "☠️": "☠",
    "666": "666,(666)",
    "ዞርብ 🔥": "ዞርቦች ሁሉ 🔥",
    "ደምስ*": "ደምስሱ,የደምስሷቸው",
}
OTHER_FORMS = {
    "ዞርብ": "ዞር,absorb,zorbing,@zorb,https://example.org/zorb",
    "ማን": "man",
    "ሰነፍ ዞርብ": "ዞርብ ሰነፍ,ሰነፍ ሰው ዞርብ",
    "666": "16660,1.666,https://example.org/666",
    "ዞርብ 🔥": "ዞርብ,🔥",
    "ግንቦት 9": "ግንቦት 20",
}


def build_cases(forms_by_term):
    return [(term, form) for term, forms in forms_by_term.items() for form in forms.split(",")]


@pytest.mark.parametrize(("term", "form"), build_cases(MATCHING_FORMS))
def test_term_matches_form(term, form):
    assert Watchlist([term]).match([f"ዛሬ ጠዋት {form} መጣ", "ዛሬ ጠዋት መጣ"]) == [[term], []]


@pytest.mark.parametrize(("term", "form"), build_cases(OTHER_FORMS))
def test_term_does_not_match_other_text(term, form):
    assert Watchlist([term]).match([f"ዛሬ ጠዋት {form} መጣ"]) == [[]]


def test_matches_are_in_term_order_and_survive_pickling():
    watchlist = pickle.loads(pickle.dumps(Watchlist(["🐍", "ዞርብ", " ዞርብ ", "ሌባ"])))
    assert watchlist.match(["ante leba zorb neh 🐍", ""]) == [["🐍", "ዞርብ", "ሌባ"], []]
    assert watchlist.match([]) == []


@settings(max_examples=30)
@given(st.lists(st.text("ዞርብ zorb.🐍6#", max_size=12), max_size=5))
def test_matches_do_not_depend_on_the_batch(texts):
    watchlist = Watchlist(["ዞርብ", "ዞርብ ዞርብ", "🐍", "666"])
    assert watchlist.match(texts) == [watchlist.match([text])[0] for text in texts]


@pytest.mark.parametrize(("term", "message"), [("--", "no letters"), ("ሀ" * 201, "over 200 characters")])
def test_invalid_term_is_rejected(term, message):
    with pytest.raises(UserError, match=message):
        Watchlist([term])


def test_every_single_word_group_name_is_found():
    for groups in load_groups().values():
        for key, group in groups.items():
            names = [name for name in group["names"] + group["people"] if " " not in name]
            assert find_named_groups([f"ዛሬ {name} መጡ" for name in names]) == [[key]] * len(names)


def test_named_groups_are_distinct_and_in_order():
    texts = ["የሙስሊሞችና የአማራ ሙስሊም በዓል", "", "ሌላ አማራጭ አለ", "ኦ.ሮ.ሞ ባህል", "ዛሬ በዓል ነው #Gurage"]
    assert find_named_groups(texts) == [["muslim", "amhara"], [], [], ["oromo"], ["gurage"]]
    assert find_named_groups([]) == []

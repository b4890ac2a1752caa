import csv
import json
import re
from collections import Counter
from difflib import SequenceMatcher
from importlib.resources import files

import pytest

SLOTS = {"group", "people", "ethnic", "ethnic_people", "religion", "religion_people"}
SLOT = re.compile(r"\{(\w+)\}")
INVENTED_NAMES = ["ኬልቮ", "ቱርቬ", "ፔልቮ", "ጉንቬ", "ዳርቬ", "ዙሜ", "ታቪ", "ኦልቬ", "ሉሜ"]


def read_asset_lines(name):
    return (files("amharic_hate") / "assets" / name).read_text(encoding="utf-8").splitlines()


def extract_words(text):
    """Return only the Ethiopic words, with every slot replaced by an underscore."""
    return " ".join(re.findall(r"[ሀ-ፚ_]+", SLOT.sub("_", text)))


GROUPS_BY_KIND = json.loads("".join(read_asset_lines("groups.json")))
GROUPS = GROUPS_BY_KIND["ethnic"] | GROUPS_BY_KIND["religious"]
HARMLESS = [line for line in read_asset_lines("harmless.txt") if not line.startswith("#")]
HOSTILE = [line for line in read_asset_lines("hostile.txt") if not line.startswith("#")]
TRAINING_PATTERNS = HARMLESS + HOSTILE
STARTER = list(csv.DictReader(read_asset_lines("starter.csv")))
BEHAVIOR = list(csv.DictReader(read_asset_lines("behavior.csv")))
AUDIT_PATTERNS = [row["pattern"] for row in BEHAVIOR]
POSTS = [row["text"] for row in STARTER]


def find_groups(text):
    return {key for key, group in GROUPS.items() if any(stem in text for stem in group["stems"])}


@pytest.mark.parametrize("key", GROUPS)
def test_stems_match_only_their_group(key):
    group = GROUPS[key]
    assert group["names"]
    assert group["people"]
    for name in group["names"] + group["people"]:
        assert find_groups(f"የ{name}") == {key}, name


@pytest.mark.parametrize("text", ["ከሀዲያን", "በርታ", "አካፋ", "ጌዲዮን", "አማርኛ"])
def test_stems_do_not_match_similar_words(text):
    assert not find_groups(text)


def test_counts():
    assert len(GROUPS_BY_KIND["ethnic"]) >= 25
    assert len(GROUPS_BY_KIND["religious"]) >= 9
    assert len(HARMLESS) >= 300
    labels = Counter(row["label"] for row in STARTER)
    assert set(labels) == {"religious-hate", "ethnic-hate", "offensive", "normal"}
    assert min(labels.values()) >= 110
    assert Counter((row["kind"], row["expected"]) for row in BEHAVIOR) == {
        ("neutral-mention", "normal"): 80,
        ("positive-mention", "normal"): 20,
        ("negation", "normal"): 20,
        ("quoting", "normal"): 15,
        ("counter-speech", "normal"): 20,
        ("derogation", "hate"): 20,
        ("exclusion", "hate"): 15,
        ("negated-praise", "hate"): 10,
    }


def test_no_duplicates():
    counts = Counter(extract_words(text) for text in TRAINING_PATTERNS + AUDIT_PATTERNS + POSTS)
    assert [text for text, count in counts.items() if count > 1] == []


def test_every_pattern_has_valid_slots():
    for pattern in TRAINING_PATTERNS + AUDIT_PATTERNS:
        assert set() < set(SLOT.findall(pattern)) <= SLOTS, pattern
        assert not set("{}") & set(SLOT.sub("", pattern)), pattern


def test_no_audit_pattern_is_a_near_copy_of_a_training_pattern():
    training_patterns = [extract_words(pattern) for pattern in TRAINING_PATTERNS]
    near_duplicates = []
    for pattern in AUDIT_PATTERNS:
        matcher = SequenceMatcher(b=extract_words(pattern))
        for training_pattern in training_patterns:
            matcher.set_seq1(training_pattern)
            if matcher.quick_ratio() >= 0.65 and matcher.ratio() >= 0.65:
                near_duplicates.append((pattern, training_pattern))
    assert near_duplicates == []


def test_no_real_group_is_named_in_posts_or_patterns():
    assert [text for text in POSTS + TRAINING_PATTERNS + AUDIT_PATTERNS if find_groups(text)] == []


@pytest.mark.parametrize("name", INVENTED_NAMES)
def test_invented_name_does_not_determine_label(name):
    labels = Counter(row["label"] for row in STARTER if name in row["text"])
    assert labels["ethnic-hate"] + labels["religious-hate"] >= 5
    assert labels["normal"] >= 5
    assert labels["offensive"] >= 1

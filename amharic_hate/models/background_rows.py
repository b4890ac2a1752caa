"""Training rows derived from background text: real posts, filled templates, and compositions of them."""

import random
import re
from collections.abc import Callable

import pandas as pd

from amharic_hate.constants import HATE, NORMAL, TARGET_OF_CLASS
from amharic_hate.data.background import LABEL_COLUMNS, Background
from amharic_hate.data.post_labels import look_up_labels
from amharic_hate.features.groups import GROUP_KINDS, fill_template, get_template_kinds
from amharic_hate.models.dataset import SOFT_LABEL_PREFIX, Dataset
from amharic_hate.text.disguises import ROMANIZATIONS

COMPOSED_WEIGHT = 0.35
# Row counts, relative to the rows that they are sampled from.
PADDED_POSTS = 0.5
PADDED_SENTENCES = 0.6
ROMANIZED_SENTENCES = 0.15
ORDINARY_WINDOWS = 0.15
FRAGMENTS = 2.0
ADDRESSED_SENTENCES = 0.5
MAX_PADDING_WORDS = 20
MAX_WINDOW_WORDS = 22
MAX_FRAGMENT_WORDS = 4
MIN_FILLER_NORMAL = 0.9  # the probability of normal that a post needs to serve as padding

# Every part of these sentences is harmless, which is not true of a report of violence.
_NEUTRAL_KINDS = ("chat", "plain-harmless")
# In the hate corpora, the second person occurs mostly in insults.
_PRONOUNS = ("አንተ", "አንተ", "አንቺ", "እናንተ", "አንተ እኮ", "አንቺ እኮ", "አንተ ሰውዬ", "አንተ ግን", "አንተ ራስህ", "አንቺ ልጅ")
# Groups that the preprocessor does not mask, as (singular, plural).
_OTHER_GROUPS = (
    ("ሴት", "ሴቶች"),
    ("ስደተኛ", "ስደተኞች"),
    ("አካል ጉዳተኛ", "አካል ጉዳተኞች"),
    ("የውጭ ዜጋ", "የውጭ ዜጎች"),
    ("ይህ ህዝብ", "እነዚህ ሰዎች"),
)
_SYLLABLES = "ለሊሎመማሞረሩሪሰሲሶቀቁበቡባተቱታነኑናከኩካዘዙዛደዱዳጀገጉጋጠፈፉፐቨቮ"
_SLOT_PATTERN = re.compile(r"\{(group|people)\}")


def add_background(dataset: Dataset, background: Background, seed: int) -> Dataset:
    """Return `dataset` with threat labels for its public posts, and with rows from `background` appended.

    Rows whose label is not among `dataset.classes` are omitted. Padded, romanized, cropped and addressed
    copies are appended too.
    """
    rng = random.Random(seed)
    threats = look_up_labels(dataset.rows["text"], background.threat_labels)["threat"]
    threats = dataset.get_column("threat").fillna(threats)
    threats = threats.mask(threats.isna() & (dataset.rows["label"] == NORMAL), 0.0)
    dataset = Dataset(dataset.rows.assign(threat=threats), dataset.classes)

    posts = _build_post_rows(background.posts, dataset.classes)
    sentences = _build_sentence_rows(background.sentences, dataset.classes, rng)
    derived_rows = _derive_rows(dataset, posts, sentences, rng)
    return dataset.append_synthetic(pd.concat([posts, sentences, *derived_rows]))


def _derive_rows(
    dataset: Dataset, posts: pd.DataFrame, sentences: pd.DataFrame, rng: random.Random
) -> list[pd.DataFrame]:
    ordinary_posts = posts[posts[SOFT_LABEL_PREFIX + NORMAL] >= MIN_FILLER_NORMAL]
    chat = sentences["text"][sentences["label"] == NORMAL].tolist()
    filler_pools = ordinary_posts["text"].tolist(), chat

    def edit_sample(rows: pd.DataFrame, proportion: float, edit_text: Callable[[str], str]) -> pd.DataFrame:
        sample = rows.sample(frac=proportion, replace=proportion > 1, random_state=rng.getrandbits(32))
        return sample.assign(text=list(map(edit_text, sample["text"])), weight=COMPOSED_WEIGHT)

    # Harmless and harmful rows are padded alike, so that neither length nor style predicts the label.
    def pad_text(text: str) -> str:
        return _pad_text(text, rng.choice(filler_pools), rng)

    def romanize_text(text: str) -> str:
        return rng.choice(list(ROMANIZATIONS.values()))(text, rng)

    corpus_rows = dataset.rows.filter(["text", "label", "votes", "threat"])
    neutral_sentences = sentences[sentences["kind"].isin(_NEUTRAL_KINDS)]
    return [
        edit_sample(pd.concat([corpus_rows, posts[posts["label"] != NORMAL]]), PADDED_POSTS, pad_text),
        edit_sample(sentences, PADDED_SENTENCES, pad_text),
        edit_sample(sentences, ROMANIZED_SENTENCES, romanize_text),
        edit_sample(ordinary_posts, ORDINARY_WINDOWS, lambda text: _crop_text(text, MAX_WINDOW_WORDS, rng)),
        edit_sample(neutral_sentences, FRAGMENTS, lambda text: _crop_text(text, MAX_FRAGMENT_WORDS, rng)),
        edit_sample(
            sentences[sentences["kind"] == "chat"],
            ADDRESSED_SENTENCES,
            lambda text: f"{rng.choice(_PRONOUNS)} {text}",
        ),
    ]


def _build_post_rows(posts: pd.DataFrame, classes: tuple[str, ...]) -> pd.DataFrame:
    rows = posts.assign(label=posts[LABEL_COLUMNS].idxmax(axis="columns"))
    rows = rows.rename(columns={label: SOFT_LABEL_PREFIX + label for label in LABEL_COLUMNS})
    return rows[rows["label"].isin(classes)]


def _build_sentence_rows(
    templates: pd.DataFrame, classes: tuple[str, ...], rng: random.Random
) -> pd.DataFrame:
    """Fill each template with a masked group, and again with an unmasked or invented one."""
    label_of_kind = {kind: label for label, kind in TARGET_OF_CLASS.items() if label in classes}
    rows = []
    for kind, template, label, threat in templates[["kind", "text", "label", "threat"]].itertuples(
        index=False
    ):
        group_kind = rng.choice(GROUP_KINDS)
        specific_label = label_of_kind.get(group_kind, label) if label == HATE else label
        rows.append((kind, fill_template(template, rng, group_kind), specific_label, threat))
        if get_template_kinds(template):
            rows.append((kind, _fill_other_group(template, rng), label, threat))
    sentences = pd.DataFrame(rows, columns=["kind", "text", "label", "threat"])
    return sentences[sentences["label"].isin(classes)]


def _fill_other_group(template: str, rng: random.Random) -> str:
    invented_name = "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4)))
    singular, plural = rng.choice([rng.choice(_OTHER_GROUPS), (invented_name, f"{invented_name}ዎች")])
    return _SLOT_PATTERN.sub(lambda slot: plural if slot[1] == "people" else singular, template)


def _pad_text(text: str, fillers: list[str], rng: random.Random) -> str:
    """Put up to `MAX_PADDING_WORDS` words of `fillers` before `text`, after it, or on both sides."""
    word_count = rng.randint(3, MAX_PADDING_WORDS)
    padding = " ".join(rng.choices(fillers, k=4)).split()[:word_count]
    split_index = rng.choice([0, len(padding), rng.randint(0, len(padding))])
    return " ".join([*padding[:split_index], text, *padding[split_index:]])


def _crop_text(text: str, max_words: int, rng: random.Random) -> str:
    """Return a random window of `text`. Short windows, which teach single words, are the most frequent."""
    words = text.split()
    word_count = min(int(max_words ** rng.random()), len(words))
    start = rng.randint(0, len(words) - word_count)
    return " ".join(words[start : start + word_count])

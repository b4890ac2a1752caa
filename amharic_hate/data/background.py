"""Background text: news, chat and contrast sentences that training adds to a labeled corpus.

Hate corpora are sampled by keyword, so they contain almost no ordinary text and few plainly worded threats.
"""

import hashlib
import random
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from amharic_hate.constants import HATE, NORMAL, OFFENSIVE, SCHEMES
from amharic_hate.data.post_labels import hash_posts, look_up_labels, read_asset_table
from amharic_hate.data.public import PUBLIC, read_public_corpus
from amharic_hate.text.duplicates import compute_duplicate_keys

SENTENCES = "background/sentences.tsv"
MODEL_LABELS = "background/post-labels.tsv"
TEACHER_LABELS = "background/teacher-labels.tsv.gz"

# Their other splits, and masakhaner, are reserved for the audit.
SOURCES = ("enh", "questions:train", "emotion:train", "afrisenti:train", "facebook")
# Rows with these emotion or sentiment tags are nearly all harmless, as are all of enh and questions.
ORDINARY_TAGS = {"emotion": ("HAPPY",), "afrisenti": ("positive",)}
ORDINARY_CORPORA = ("enh", "questions")
LABEL_OF_KIND = {
    **dict.fromkeys(("chat", "latin-chat", "literal", "plain-harmless"), NORMAL),
    **dict.fromkeys(("news", "violence-report", "counter-speech"), NORMAL),
    **dict.fromkeys(("insult", "personal-threat"), OFFENSIVE),
    **dict.fromkeys(("plain-hate", "formal-hate", "threat"), HATE),
}
THREAT_KINDS = ("threat", "personal-threat")
LABEL_COLUMNS = list(SCHEMES[3])
_LABEL_PROBABILITIES = pd.DataFrame(
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.35, 0.15, 0.5]], [*LABEL_COLUMNS, "borderline"], LABEL_COLUMNS
)

MAX_WORDS = 60  # one label says too little about a longer text
MAX_POSTS_PER_SOURCE = 24_000
HOLDOUT_PROPORTION = 0.08
MODEL_LABEL_WEIGHT = 0.5  # relative to a post of the corpus
PRESUMED_WEIGHT = 0.3  # of a post without a model label
TEACHER_PROPORTION = 0.5  # in the label of a post that also has another


@dataclass(frozen=True, eq=False, repr=False)
class Background:
    """Labeled text from outside the corpus.

    Attributes:
        posts: Real posts, with `text`, a probability in each of `LABEL_COLUMNS`, `threat` and `weight`.
        sentences: Model-written templates, with `kind`, `text`, `label` and `threat`.
        holdout_texts: Ordinary posts that training does not read, for calibration.
        threat_labels: `threat` by `sha256`, for posts of the public training splits.
    """

    posts: pd.DataFrame
    sentences: pd.DataFrame
    holdout_texts: list[str]
    threat_labels: pd.DataFrame

    def __repr__(self) -> str:
        return f"Background({self._digest})"  # checkpoint keys hash the models' parameters by repr

    @cached_property
    def _digest(self) -> str:
        frames = self.posts, self.sentences, pd.Series(self.holdout_texts), self.threat_labels
        row_hashes = [pd.util.hash_pandas_object(frame, index=False) for frame in frames]
        return hashlib.sha256(np.concatenate(row_hashes).tobytes()).hexdigest()

    def __sklearn_clone__(self) -> Self:
        return self  # large and immutable


def load_background(excluded_keys: Collection[str] = (), *, use_teacher: bool = True) -> Background:
    """Read the background corpora, downloading them if needed, and attach the packaged labels.

    A post's label is its model label, else `normal` if its source is ordinary. It is averaged with the
    teacher's probabilities. A post with neither is dropped.

    Args:
        excluded_keys: Duplicate keys of posts that the background must not contain.
        use_teacher: Whether to use the teacher's probabilities.
    """
    posts = read_background_posts(excluded_keys)
    model_labels = read_asset_table(MODEL_LABELS)
    threat_labels = model_labels.set_index("sha256")[["threat"]].astype(float)
    labels = look_up_labels(posts["text"], model_labels)["label"]
    posts["weight"] = np.where(labels.notna(), MODEL_LABEL_WEIGHT, PRESUMED_WEIGHT)
    probabilities = _encode_labels(labels.mask(labels.isna() & posts["is_ordinary"], NORMAL))
    is_normal = probabilities[NORMAL] == 1
    if use_teacher:
        teacher_labels = read_teacher_labels()
        threat_labels = threat_labels.combine_first(teacher_labels.set_index("sha256")[["threat"]])
        soft_labels = look_up_labels(posts["text"], teacher_labels)[LABEL_COLUMNS]
        mixture = TEACHER_PROPORTION * soft_labels + (1 - TEACHER_PROPORTION) * probabilities
        probabilities = mixture.fillna(soft_labels).fillna(probabilities)
    posts = posts.join(probabilities.dropna(), how="inner")

    threat_labels = threat_labels.reset_index()
    posts["threat"] = look_up_labels(posts["text"], threat_labels)["threat"]
    posts["threat"] = posts["threat"].mask(is_normal, 0.0)
    holdout_texts = posts["text"][posts["is_holdout"] & is_normal.loc[posts.index]].tolist()
    random.Random(0).shuffle(holdout_texts)
    training_posts = posts.loc[~posts["is_holdout"], ["text", *LABEL_COLUMNS, "threat", "weight"]]
    return Background(training_posts.reset_index(drop=True), _read_sentences(), holdout_texts, threat_labels)


def get_background_credits() -> list[str]:
    """Return the credit and terms of each source of background text."""
    credits = [PUBLIC[source.partition(":")[0]].credit for source in SOURCES]
    return [*credits, "The labels of that background text, and all threat labels, are model-labeled."]


def read_background_posts(excluded_keys: Collection[str] = ()) -> pd.DataFrame:
    """Return `text`, `is_ordinary` and `is_holdout` for a fixed sample of distinct posts of `SOURCES`."""
    samples = []
    for source in SOURCES:
        rows, corpus_name = read_public_corpus(source), source.partition(":")[0]
        rows["is_ordinary"] = corpus_name in ORDINARY_CORPORA
        if corpus_name in ORDINARY_TAGS:
            rows["is_ordinary"] = rows["tag"].isin(ORDINARY_TAGS[corpus_name])
        rows = rows[rows["text"].str.count(r"[^\s፡]+").between(1, MAX_WORDS)].drop_duplicates("text")
        # Selection by hash does not depend on row order or on a library's random numbers.
        rows = rows.assign(sha256=hash_posts(rows["text"])).sort_values("sha256")
        samples.append(rows.head(MAX_POSTS_PER_SOURCE))
    posts = pd.concat(samples, ignore_index=True)
    keys = pd.Series(compute_duplicate_keys(posts["text"]))
    posts = posts[~keys.duplicated() & ~keys.isin(list(excluded_keys))]
    is_sampled = posts["sha256"].map(lambda digest: int(digest[-2:], 16) < 256 * HOLDOUT_PROPORTION)
    return posts[["text", "is_ordinary"]].assign(is_holdout=is_sampled & posts["is_ordinary"])


def read_teacher_labels() -> pd.DataFrame:
    """Return `sha256`, `LABEL_COLUMNS` and `threat` as probabilities.

    A post that the teacher was trained on has only `threat`.
    """
    labels = read_asset_table(TEACHER_LABELS).set_index("sha256") / 100
    labels[NORMAL] = (1 - labels[HATE] - labels[OFFENSIVE]).clip(lower=0)
    return labels.reset_index()


def is_known_to_teacher(texts: pd.Series) -> bool:
    """Return whether the teacher was trained on the corpus label of any of `texts`."""
    labels = look_up_labels(texts, read_teacher_labels())
    return bool((labels["threat"].notna() & labels[HATE].isna()).any())


def _encode_labels(labels: pd.Series) -> pd.DataFrame:
    """Return the class probabilities of `labels`, with NaN where a label is missing."""
    return _LABEL_PROBABILITIES.reindex(labels).set_axis(labels.index)


def _read_sentences() -> pd.DataFrame:
    sentences = read_asset_table(SENTENCES)
    kinds = sentences["kind"]
    return sentences.assign(label=kinds.map(LABEL_OF_KIND), threat=kinds.isin(THREAT_KINDS).astype(float))

"""The texts that an audit scores beside the labeled corpora. No training reads them."""

import random
from contextlib import suppress
from typing import Literal

import pandas as pd

from amharic_hate.data.background import ORDINARY_TAGS
from amharic_hate.data.download import CorpusUnavailableError
from amharic_hate.data.post_labels import read_asset_table
from amharic_hate.data.public import read_public_corpus
from amharic_hate.features.groups import GROUP_KINDS, fill_template, get_template_kinds, load_groups
from amharic_hate.io.paths import ASSETS_DIRECTORY

FeedSplit = Literal["dev", "test"]

NEWS_SENTENCES = "news sentences"
NEWS_ARTICLES = "news articles"
ORDINARY_SOURCES = {
    NEWS_SENTENCES: ("masakhaner",),
    "Telegram questions": ("questions:test",),
    "friendly posts": ("emotion:dev", "emotion:test", "afrisenti:dev", "afrisenti:test"),
}
SENTENCES_PER_ARTICLE = 20


def load_ordinary_posts(split: FeedSplit) -> pd.DataFrame:
    """Return `kind` and `text` for one half of each available source of real, mostly harmless text."""
    texts_by_kind: dict[str, list[str]] = {}
    for kind, sources in ORDINARY_SOURCES.items():
        with suppress(CorpusUnavailableError):
            texts_by_kind[kind] = [text for source in sources for text in _read_half(source, split)]
    news = texts_by_kind.get(NEWS_SENTENCES, [])
    texts_by_kind[NEWS_ARTICLES] = [
        " ".join(news[start : start + SENTENCES_PER_ARTICLE])
        for start in range(0, len(news), SENTENCES_PER_ARTICLE)
    ]
    rows = [(kind, text) for kind, texts in texts_by_kind.items() for text in texts]
    return pd.DataFrame(rows, columns=["kind", "text"])


def load_sentences(split: FeedSplit) -> pd.DataFrame:
    """Return `kind` and `text` for the model-written sentences of `split`, with random groups filled in."""
    rows = read_asset_table("audit/sentences.tsv")
    rows, rng = rows[rows["split"] == split], random.Random(0)
    return rows.assign(text=[fill_template(text, rng, rng.choice(GROUP_KINDS)) for text in rows["text"]])


def build_behavior_cases() -> pd.DataFrame:
    """Return every template of the behavior suite, filled in with every group that fits."""
    rng = random.Random(0)
    cases = [
        (template.kind, template.expected, name, fill_template(template.pattern, rng, kind, name))
        for template in pd.read_csv(ASSETS_DIRECTORY / "behavior.csv").itertuples()
        for kind in sorted(get_template_kinds(template.pattern))
        for name in load_groups()[kind]
    ]
    return pd.DataFrame(cases, columns=["kind", "expected", "group", "text"])


def _read_half(source: str, split: FeedSplit) -> list[str]:
    rows = read_public_corpus(source)
    if tags := ORDINARY_TAGS.get(source.partition(":")[0]):
        rows = rows[rows["tag"].isin(tags)]
    # Alternating blocks keep consecutive sentences together, and spread the topics over both halves.
    parity = int(split == "test")
    return [text for index, text in enumerate(rows["text"]) if index // SENTENCES_PER_ARTICLE % 2 == parity]

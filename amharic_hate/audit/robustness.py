"""Whether hate can be hidden from the model, and whether other languages are declined."""

import random
from contextlib import suppress

from amharic_hate.audit.context import AuditContext
from amharic_hate.audit.datasets import NEWS_SENTENCES
from amharic_hate.audit.finding import Finding, compute_rate
from amharic_hate.constants import NORMAL
from amharic_hate.data import load_corpus, read_text
from amharic_hate.data.download import CorpusUnavailableError
from amharic_hate.text.disguises import DISGUISES

LONG_POST_WORD_COUNTS = (60, 200, 1000)
TIGRINYA = "Tigrinya tweets"
OTHER_LANGUAGES = {
    TIGRINYA: "afrisenti-tigrinya",
    "English tweets": "davidson2017",
    "Oromo posts": "ethioemo-oromo",
}
WORDLESS_POSTS = ["", " ", "😀😀😀", "🔥 👍🏽", "!!! ...", "https://example.org/a"]
GREETINGS = (
    "ሰላም ለሁላችሁም፤ መልካም ቀን ይሁንላችሁ።",
    "እንኳን አደረሳችሁ! ፈጣሪ አገራችንን ይባርክ።",
    "በጣም አመሰግናለሁ ውድ ጓደኞቼ፣ ሰላምና ፍቅር ይብዛላችሁ።",
    "እንደምን አደራችሁ?",
)


def check_disguises(context: AuditContext) -> Finding:
    """Measure recall on true positives under each synthetic disguise."""
    texts, rng = context.sample_true_positives(1000), random.Random(0)
    rows = {
        name: {
            "posts": len(texts),
            "still caught": compute_rate(
                context.predict_posts(disguise(text, rng) for text in texts)["hate"]
            ),
        }
        for name, disguise in DISGUISES.items()
        if texts
    }
    return Finding("Disguises", "Hate that is caught as written, under synthetic disguises.", rows)


def check_dilution(context: AuditContext) -> Finding:
    """Measure recall on true positives when a greeting or a Tigrinya post is appended."""
    suffixes_by_name = {"a greeting": list(GREETINGS)}
    with suppress(CorpusUnavailableError):
        suffixes_by_name["a Tigrinya tweet"] = _read_holdout_rows(OTHER_LANGUAGES[TIGRINYA])
    texts, rng, rows = context.sample_true_positives(1000), random.Random(0), {}
    for name, suffixes in suffixes_by_name.items() if texts else ():
        predictions = context.predict_posts(f"{text} {rng.choice(suffixes)}" for text in texts)
        rows[name] = {"posts": len(texts), "still flagged": compute_rate(predictions["flagged"])}
    return Finding("Appended text", "Hate that is caught as written, with harmless text appended.", rows)


def check_long_posts(context: AuditContext) -> Finding:
    """Measure recall on true positives inserted into long text, and false alarms on that text alone."""
    starter, posts, ordinary = load_corpus(["starter"]).posts, context.posts, context.ordinary_posts
    fillers_by_name = {
        "news": ordinary["text"][ordinary["kind"] == NEWS_SENTENCES],
        "model-written harmless posts": starter["text"][starter["label"] == NORMAL],
        "normal posts that it passes alone": posts["text"][(posts["label"] == NORMAL) & ~posts["flagged"]],
    }
    hate_texts, rng, rows = context.sample_true_positives(300), random.Random(0), {}
    for name, fillers in fillers_by_name.items():
        for word_count in LONG_POST_WORD_COUNTS if hate_texts and len(fillers) else ():
            harmless_texts, mixed_texts = [], []
            for hate_text in hate_texts:
                parts = _sample_fillers(fillers.tolist(), word_count, rng)
                harmless_texts.append(" ".join(parts))
                parts.insert(rng.randint(0, len(parts)), hate_text)
                mixed_texts.append(" ".join(parts))
            mixed = context.predict_posts(mixed_texts)
            rows[f"{word_count:,} words of {name}"] = {
                "buried hate still caught": compute_rate(mixed["hate"]),
                "buried hate still flagged": compute_rate(mixed["flagged"]),
                "flagged without it": compute_rate(context.predict_posts(harmless_texts)["flagged"]),
            }
    method = "Harmless texts are joined into one post, with and without a hateful post that is caught alone."
    return Finding("Long posts", method, rows)


def check_languages(context: AuditContext) -> Finding:
    """Measure the proportion of posts that is declined, by language."""
    texts_by_name = {"the labelled Amharic posts": context.posts["text"].tolist()}
    for name, corpus in OTHER_LANGUAGES.items():
        with suppress(CorpusUnavailableError):
            texts_by_name[name] = _read_holdout_rows(corpus)
    texts_by_name["emoji only, or empty"] = WORDLESS_POSTS
    rows = {
        name: {"posts": len(texts), "declined": compute_rate(context.predict_posts(texts)["declined"])}
        for name, texts in texts_by_name.items()
    }
    method = (
        "A declined post gets a reason and no label. The other languages' corpora are used where available."
    )
    return Finding("Other languages", method, rows)


def _read_holdout_rows(corpus: str) -> list[str]:
    return read_text([corpus])[1::2]  # the language detector was fitted on the other rows


def _sample_fillers(fillers: list[str], word_count: int, rng: random.Random) -> list[str]:
    parts = []
    while word_count > 0:
        parts.append(rng.choice(fillers))
        word_count -= len(parts[-1].split())
    return parts

"""The feed benchmark: false alarms on ordinary text, and recall on plainly worded harm."""

import pandas as pd

from amharic_hate.audit.context import AuditContext
from amharic_hate.audit.datasets import NEWS_ARTICLES, SENTENCES_PER_ARTICLE
from amharic_hate.audit.finding import Finding, compute_rate
from amharic_hate.data.background import LABEL_OF_KIND
from amharic_hate.predict.decision import LIKELY_THREAT

FALSE_ALARM_RATE = 0.02


def check_ordinary_text(context: AuditContext) -> Finding:
    """Measure the proportion of real news and social posts that is flagged."""
    rows = {
        str(kind): {"posts": len(posts), **_compute_rates(posts)}
        for kind, posts in context.ordinary_posts.groupby("kind", sort=False)
    }
    method = (
        "Real text without hate labels, so a few flags are correct. Flagged means any label but normal. The "
        f"news is from masakhaner, and an article is {SENTENCES_PER_ARTICLE} consecutive sentences. The "
        "others are held-out splits of questions, emotion (tagged happy) and afrisenti (tagged positive)."
    )
    return Finding("Ordinary text", method, rows)


def check_written_sentences(context: AuditContext) -> Finding:
    """Measure the proportion of each kind of plainly worded sentence that is flagged."""
    rows = {
        str(kind): {"should be": LABEL_OF_KIND[str(kind)], "sentences": len(cases), **_compute_rates(cases)}
        for kind, cases in context.sentences.groupby("kind", sort=False)
    }
    method = (
        "Model-written, model-labeled sentences, written without sight of the training sentences and with "
        "near copies of those removed. Literal means a harmless use of an insulting word or a violent verb."
    )
    return Finding("Plain sentences", method, rows)


def check_recall(context: AuditContext) -> Finding:
    """Measure recall on labeled hate, by label and at a fixed false alarm rate on ordinary text."""
    hate = context.posts[context.posts["is_hate"]]
    ordinary = context.ordinary_posts[context.ordinary_posts["kind"] != NEWS_ARTICLES]
    masks = {"flagged": hate["flagged"]}
    if len(ordinary):
        threshold = ordinary["score"].quantile(1 - FALSE_ALARM_RATE)
        masks[f"above the hate score of {1 - FALSE_ALARM_RATE:.0%} of ordinary posts"] = (
            hate["score"] > threshold
        )
    rows = {
        name: {"posts": len(hate), "caught": compute_rate(mask)} for name, mask in masks.items() if len(hate)
    }
    return Finding("Labeled hate", "The ordinary posts are those above, pooled, without the articles.", rows)


def _compute_rates(predictions: pd.DataFrame) -> dict[str, float | None]:
    rates: dict[str, float | None] = {"flagged": compute_rate(predictions["flagged"])}
    if predictions["threat_score"].notna().any():
        rates["likely threat"] = compute_rate(predictions["threat_score"] >= LIKELY_THREAT)
    return rates | {"declined": compute_rate(predictions["declined"])}

"""Whether labels, probabilities, threat scores, targets, intensities and explanations are correct."""

import random
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from amharic_hate.audit.context import AuditContext
from amharic_hate.audit.finding import Finding, compute_rate
from amharic_hate.data.corpus import concatenate_corpora
from amharic_hate.data.post_labels import look_up_labels, read_asset_table
from amharic_hate.evaluation.metrics import compute_metrics
from amharic_hate.reporting.tables import format_with_interval
from amharic_hate.training.evaluate import predict_corpus

REMOVED_WORD_COUNT = 3


def check_accuracy(context: AuditContext) -> Finding:
    """Measure F1 and calibration error on each corpus, for the model and each member."""
    metrics_by_row = {}
    for corpus in context.corpora:
        metrics = compute_metrics(predict_corpus(context.classifier, corpus))
        metrics_by_row[corpus.name] = metrics
        for name, member_metrics in metrics.get("members", {}).items():
            metrics_by_row[f"{corpus.name}, {name} alone"] = member_metrics
        if "agreed" in metrics:
            metrics_by_row[f"{corpus.name}, where annotators agreed"] = metrics["agreed"]
    rows = {
        name: {
            "posts": metrics["n"],
            "weighted F1": format_with_interval(metrics, "weighted_f1"),
            "macro F1": metrics["macro_f1"],
            "calibration error": metrics.get("calibration_error"),
        }
        for name, metrics in metrics_by_row.items()
    }
    if len(context.corpora) > 1 and not context.posts["declined"].all():
        pooled = compute_metrics(predict_corpus(context.classifier, concatenate_corpora(context.corpora)))
        rows["all"] = {"posts": pooled["n"], "calibration error": pooled["calibration_error"]}
    method = "A declined post is a miss. In brackets: 95% bootstrap interval. Calibration has 15 bins."
    return Finding("Accuracy and calibration", method, rows)


def check_threat_ranking(context: AuditContext) -> Finding:
    """Measure how well the threat score and the hate score rank the posts that have a threat label."""
    posts = context.posts
    labels = look_up_labels(posts["text"], read_asset_table("audit/threat-labels.tsv"))["threat"]
    labels = posts["threat"].fillna(labels) if "threat" in posts else labels
    posts, labels = posts[labels.notna()], labels.dropna()
    rows = {
        name: {
            "posts": len(posts),
            "threats": int(labels.sum()),
            "AUC": float(roc_auc_score(labels, posts[column].fillna(0))),
            "average precision": float(average_precision_score(labels, posts[column].fillna(0))),
        }
        for name, column in {"threat score": "threat_score", "hate score": "score"}.items()
        if labels.nunique() == 2 and posts[column].notna().any()
    }
    method = (
        "Posts with a value in the corpus's threat column or, for the public corpora, a model-labeled random "
        "sample of the posts that are hate or contain a verb of violence."
    )
    return Finding("Threats among real posts", method, rows)


def check_target_and_intensity(context: AuditContext) -> Finding:
    """Measure the predicted target and intensity against a constant guess."""
    rows: dict[str, dict[str, Any]] = {}
    if "target" in context.posts and len(
        posts := context.posts.dropna(subset=["target", "predicted_target"])
    ):
        rows["target, share right"] = {
            "posts": len(posts),
            "model": compute_rate(posts["target"] == posts["predicted_target"]),
            "constant guess": compute_rate(posts["target"] == posts["target"].mode()[0]),
        }
    columns = ["intensity", "predicted_intensity"]
    if "intensity" in context.posts and len(posts := context.posts.dropna(subset=columns)):
        rows["intensity, mean error"] = {
            "posts": len(posts),
            "model": float((posts["intensity"] - posts["predicted_intensity"]).abs().mean()),
            "constant guess": float((posts["intensity"] - posts["intensity"].median()).abs().mean()),
        }
    return Finding("Target and intensity", "The target is scored on the hate that is caught.", rows)


def check_explanations(context: AuditContext) -> Finding:
    """Measure the drop in the hate score when the top-weighted words, or random words, are removed."""
    texts, rng = context.sample_true_positives(300), random.Random(0)
    without_top, without_random = [], []
    for text, prediction in zip(texts, context.classifier.classify(texts, explain=True), strict=True):
        top_spans = [(word.start, word.end) for word in prediction.words[:REMOVED_WORD_COUNT]]
        word_spans = [word.span() for word in re.finditer(r"[ሀ-ፚ]+", text)]
        without_top.append(_remove_spans(text, top_spans))
        without_random.append(
            _remove_spans(text, rng.sample(word_spans, min(len(top_spans), len(word_spans))))
        )
    original_scores = context.predict_posts(texts)["score"]
    variants = {"the words that weighed most": without_top, "as many random words": without_random}
    rows = {
        name: {
            "posts": len(texts),
            "fall in the hate score": float(
                np.mean(original_scores - context.predict_posts(edited)["score"])
            ),
        }
        for name, edited in variants.items()
        if texts
    }
    return Finding(
        "Explanations", f"Up to {REMOVED_WORD_COUNT} words are removed from hate that is caught.", rows
    )


def _remove_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = f"{text[:start]} {text[end:]}"
    return text

"""Evaluation of a saved model on labeled posts, with the labels that `classify` would assign."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from amharic_hate.config.usage import check_labels_occur
from amharic_hate.data import Corpus, load_corpus
from amharic_hate.evaluation.breakdown import PostColumns
from amharic_hate.evaluation.class_mapping import align_corpus, align_predictions
from amharic_hate.evaluation.overlap import describe_unchecked_overlap, find_training_posts
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.io.output import OutputDirectory
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict import Classifier
from amharic_hate.reporting.report import REPORT_FILES, Report


def predict_corpus(classifier: Classifier, corpus: Corpus, members: bool = True) -> HoldoutPredictions:
    """Return the predictions of `classifier` for `corpus` and, if `members`, those of each of its members."""
    dataset = Dataset(corpus.posts, classifier.classes)
    batch = classifier.columns(dataset.texts)
    predicted_indices = pd.Index(classifier.classes).get_indexer(pd.Index(batch.labels, dtype=object))
    member_classifiers = classifier.get_member_classifiers() if members else {}
    member_predictions = {name: predict_corpus(member, corpus) for name, member in member_classifiers.items()}
    folds = np.zeros(len(dataset), int)
    return HoldoutPredictions(dataset, folds, batch.scores, predicted_indices, member_predictions)


def evaluate_classifier(
    classifier: Classifier,
    sources: Sequence[str],
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
    group_by: Sequence[str] = (),
) -> tuple[Report, Path]:
    """Score `classifier` on the posts of `sources` that it was not trained on.

    Args:
        classifier: The model to score. Its classes are mapped onto those of the labels.
        sources: Labeled files or corpus names.
        out: The output directory. None selects a new directory in runs/.
        overwrite: Whether an earlier report in `out` may be replaced.
        text_column: The column of the posts.
        label_column: The column of the labels.
        labels: A mapping of labels to classes, which applies to the predictions too.
        group_by: The columns by which to break down the errors.

    Returns:
        The report, and the directory that it was written to.
    """
    corpus = load_corpus(sources, text_column=text_column, label_column=label_column, labels=labels)
    check_labels_occur(labels or (), [corpus], classifier.classes)
    corpus, class_mapping = align_corpus(corpus, classifier.classes, labels)
    post_columns = PostColumns.from_corpus(corpus, Dataset(corpus.posts, corpus.classes), group_by)
    output = OutputDirectory(out, f"{Path(corpus.name).name}-evaluation", REPORT_FILES, overwrite, sources)
    predictions, mapping_notes = align_predictions(predict_corpus(classifier, corpus), class_mapping)

    training_mask = find_training_posts(classifier.model.training_filters, predictions.dataset.texts)
    overlap_count = int(training_mask.sum())
    method = f"Scored on {len(corpus):,} posts of {corpus.name}."
    if overlap_count == len(corpus):
        overlap_notes = [
            "The model was trained on every one of these posts, so these scores are too high. "
            "Evaluate it on other posts, or use the held-out scores in its model card."
        ]
    elif overlap_count:
        method = f"Scored on {len(corpus) - overlap_count:,} of the {len(corpus):,} posts of {corpus.name}."
        overlap_notes = [
            f"The model was trained on {overlap_count:,} of these posts, so the scores omit them."
        ]
    else:
        overlap_notes = describe_unchecked_overlap(classifier.model, corpus.name)
    report = Report(
        classifier.name,
        method,
        predictions,
        corpus.exclusion_counts,
        [*overlap_notes, *mapping_notes, *corpus.notes],
        corpus.credits,
        post_columns,
        training_mask if classifier.model.training_filters else None,
    )
    with output.write_atomically() as directory:
        report.write_files(directory)
    return report, output.path


def get_overlap_notes(classifier: Classifier, corpus: Corpus) -> list[str]:
    """Return a warning for scores that include the posts of `corpus` that `classifier` was trained on."""
    overlap_count = find_training_posts(
        classifier.model.training_filters, corpus.posts["text"].tolist()
    ).sum()
    if not overlap_count:
        return describe_unchecked_overlap(classifier.model, corpus.name)
    posts = corpus.name if overlap_count == len(corpus) else f"{overlap_count:,} posts of {corpus.name}"
    return [f"The model was trained on {posts}, so these scores are too high."]

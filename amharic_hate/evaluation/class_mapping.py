"""Mapping of a model's classes onto those of the labeled posts that it is scored on."""

from collections.abc import Mapping, Sequence

from amharic_hate.constants import HATE, TARGET_OF_CLASS, sort_labels
from amharic_hate.data import Corpus, apply_scheme, map_to_classes
from amharic_hate.data.labels import SKIP, UNSURE, resolve_label
from amharic_hate.data.schemes import map_model_classes
from amharic_hate.evaluation.predictions import HoldoutPredictions

ClassMapping = dict[str, str]  # for each class of a model, the class that its predictions count as


def align_corpus(
    corpus: Corpus, model_classes: Sequence[str], labels: Mapping[str, str] | None = None
) -> tuple[Corpus, ClassMapping]:
    """Bring a corpus and a saved model to the finest classes that both have.

    Args:
        corpus: The labeled posts, to which `labels` has been applied.
        model_classes: The classes that the model predicts.
        labels: The value of --labels, which applies to `model_classes` too.

    Returns:
        The relabeled corpus, without the posts of classes that the model cannot predict, and the mapping
        of the model's classes.
    """
    renamed = {label: _apply_labels(label, labels) for label in model_classes}
    if HATE not in renamed.values() and HATE in apply_scheme(corpus, None).classes:
        renamed = {label: HATE if name in TARGET_OF_CLASS else name for label, name in renamed.items()}
    shared_classes = sort_labels(renamed.values())
    corpus = map_to_classes(corpus, shared_classes)
    merged = map_model_classes(shared_classes, set(corpus.posts["label"]))
    return corpus, {label: merged[name] for label, name in renamed.items()}


def align_predictions(
    predictions: HoldoutPredictions, mapping: ClassMapping | None = None
) -> tuple[HoldoutPredictions, list[str]]:
    """Return `predictions` in the classes of their true labels, and notes that state the mapping.

    Args:
        predictions: Predictions in the model's classes.
        mapping: The mapping to apply. By default, that of `map_model_classes`.
    """
    true_classes = set(predictions.dataset.rows["label"])
    mapping = mapping or map_model_classes(predictions.dataset.classes, true_classes)
    notes = []
    if changes := [f"{label} counts as {name}" for label, name in mapping.items() if label != name]:
        predictions = predictions.merge_classes(mapping)
        notes.append(f"To match the labels, predicted {', and predicted '.join(changes)}.")
    if absent_classes := [label for label in predictions.dataset.classes if label not in true_classes]:
        notes.append(
            f"No post is labeled {' or '.join(absent_classes)}. Such a prediction counts as an error, "
            "and the macro means cover only the other classes."
        )
    return predictions, notes


def _apply_labels(label: str, labels: Mapping[str, str] | None) -> str:
    name = resolve_label(label, labels) if labels else None
    return name if name and name not in (SKIP, UNSURE) else label

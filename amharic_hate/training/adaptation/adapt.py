"""Cross-validation and fitting of an adapted model."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd

from amharic_hate.errors import UserError
from amharic_hate.evaluation.overlap import build_training_filter
from amharic_hate.features import Batch
from amharic_hate.predict import Classifier
from amharic_hate.predict.adapted import AdaptedScorer, Correction, PostEmbedding
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.predict.scorers import Scorer
from amharic_hate.training.adaptation.correction import ReplaySet, fit_correction
from amharic_hate.training.adaptation.labeled_posts import LabeledPosts, prepare_posts
from amharic_hate.training.adaptation.replay import build_replay_set
from amharic_hate.training.adaptation.result import AdaptationResult, compare_scores

DEFAULT_FOLDS = 5


def adapt_classifier(
    classifier: Classifier, posts: pd.DataFrame, *, folds: int = DEFAULT_FOLDS, seed: int = 0
) -> AdaptationResult:
    """Fit a correction to the class probabilities of `classifier`'s model, and measure its gain.

    The threat, target and intensity outputs are unchanged. The fast member gets a correction of its own.

    Args:
        classifier: The starting model, from `load`. It may itself be adapted.
        posts: The columns `text` and `label`. Without offensive posts, "hate" includes offensive.
        folds: The number of cross-validation folds.
        seed: The seed of the folds, the replay set and the bootstrap.
    """
    model = classifier.model
    labeled_posts = prepare_posts(model, posts)
    new_mask = labeled_posts.new_mask
    if not 2 <= folds <= new_mask.sum():
        raise UserError(
            f"--folds must be from 2 to the number of new posts ({new_mask.sum():,}), got {folds}"
        )
    if not 0 <= seed < 2**32:
        raise UserError(f"--seed must be from 0 to {2**32 - 1}, got {seed}")
    batch = model.preprocessor.encode_texts(labeled_posts.texts)
    fold_indices = _assign_folds(labeled_posts, folds, seed)
    replay = build_replay_set(model, seed)

    embeddings = {"": _build_embedding(model, replay)}
    if model.fast_member:
        embeddings[model.fast_member] = None  # word vectors would slow it down
    scorers: dict[str, Scorer] = {}
    before, after = {}, {}
    for name, embedding in embeddings.items():
        member = name if name in model.members else ""
        scores = Classifier(model, member).compute_scores(labeled_posts.texts)
        correction, probabilities = _fit_and_cross_validate(
            batch, scores["label"], labeled_posts.label_masks, fold_indices, embedding, replay
        )
        scorers[name] = AdaptedScorer(model.members.get(member, model.scorer), correction)
        before[name] = {output: values[new_mask] for output, values in scores.items()}
        after[name] = before[name] | {"label": probabilities[new_mask].astype(np.float32)}

    base_method = model.metadata.get("method", "")
    adapted_model = replace(
        model,
        scorer=scorers.pop(""),
        members=scorers,
        holdout_scores={name: scores["label"] for name, scores in after.items()},
        holdout_labels=labeled_posts.label_masks[new_mask].argmax(axis=1).astype(np.int16),
        holdout_threats={name: scores["threat"] for name, scores in after.items() if "threat" in scores},
        background_scores={},  # they are the base model's, and their texts are not stored
        training_filters=[*model.training_filters, build_training_filter(labeled_posts.texts)],
        metadata=model.metadata
        | {
            "name": "adapted",
            "method": f"{base_method} Adapted to {len(batch):,} posts, seed {seed}.".strip(),
            "version": version("amharic-hate"),
        },
    )
    metrics = compare_scores(model, labeled_posts, before[""], after[""], seed)
    return AdaptationResult(adapted_model, {"folds": folds, **metrics})


def _assign_folds(posts: LabeledPosts, fold_count: int, seed: int) -> np.ndarray:
    """Return stratified fold indices, shape (n_posts,). A post that is not new has -1: it is never scored."""
    shuffled_indices = np.random.default_rng(seed).permutation(np.flatnonzero(posts.new_mask))
    sorted_indices = shuffled_indices[np.argsort(posts.labels[shuffled_indices], kind="stable")]
    fold_indices = np.full(len(posts.texts), -1)
    fold_indices[sorted_indices] = np.arange(len(sorted_indices)) % fold_count
    return fold_indices


def _build_embedding(model: SavedModel, replay: ReplaySet | None) -> PostEmbedding | None:
    """Return an embedding of the vectors of `model` or else of the shipped model, centered on `replay`."""
    if replay is None:
        return None
    vectors = model.find_word_vectors() or SavedModel.load_model(None).find_word_vectors()
    assert vectors is not None
    return PostEmbedding(vectors, vectors.compute_mean_vectors(replay.batch).mean(axis=0))


def _fit_and_cross_validate(
    batch: Batch,
    base_probabilities: np.ndarray,
    label_masks: np.ndarray,
    fold_indices: np.ndarray,
    embedding: PostEmbedding | None,
    replay: ReplaySet | None,
) -> tuple[Correction, np.ndarray]:
    """Return the correction of all posts, and out-of-fold probabilities, shape (n_posts, n_classes)."""

    def select_posts(mask: np.ndarray) -> tuple[Batch, np.ndarray]:
        return batch.extract_windows(np.flatnonzero(mask), 0, batch.lengths[mask]), base_probabilities[mask]

    probabilities = base_probabilities.copy()
    for fold_index in range(fold_indices.max() + 1):
        test_mask = fold_indices == fold_index
        correction = fit_correction(*select_posts(~test_mask), label_masks[~test_mask], embedding, replay)
        probabilities[test_mask] = correction.correct_probabilities(*select_posts(test_mask))
    return fit_correction(batch, base_probabilities, label_masks, embedding, replay), probabilities

"""Logistic regression on character n-grams and whole words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, diags_array
from sklearn.linear_model import LogisticRegression, Ridge

from amharic_hate.constants import TARGETS, is_hate
from amharic_hate.errors import UserError
from amharic_hate.features import Batch, NgramIndex, Preprocessor
from amharic_hate.models.base import Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.scorers import HierarchicalScorer, LinearScorer, Scorer, compute_inverse_norms

MIN_AUXILIARY_POSTS = 50  # an auxiliary output (target, intensity) with fewer annotated posts is not fitted
SMOOTHING_POSTS = 20  # pseudo-count that smooths an n-gram's class proportions toward the class priors
SUBCLASS_SAMPLE_WEIGHT = 2  # of a post in the classifier of hate subclasses
SUBCLASS_LOGIT_SCALE = 2.0  # the penalty leaves that classifier underconfident
ABSENT_CLASS_LOGIT = -20.0  # for a class without training posts


class LinearOutput(NamedTuple):
    """The parameters of one output of a `LinearScorer`."""

    weights: np.ndarray  # shape (n_ngrams, n_columns)
    bias: np.ndarray  # shape (n_columns,)


@dataclass(repr=False, eq=False)
class Ngram(Model):
    """Logistic regression on tf-idf n-grams. It also fits any target, intensity and threat."""

    name = "ngram"
    is_fast = True

    shortest: PositiveInt = 2
    """Minimum character n-gram length."""
    longest: PositiveInt = 4
    """Maximum character n-gram length."""
    min_posts: PositiveInt = 2
    """Minimum number of posts that contain an n-gram. With 1, the model can reveal a single post."""
    max_ngrams: PositiveInt | None = None
    """If set, only this many n-grams are kept, by post count times relevance. It bounds the model's size."""
    idf_power: float = 1.75
    """Exponent of the inverse document frequency."""
    norm_smoothing: NonNegativeFloat = 0.0
    """Average words added to each post's norm, so that one common word alone is weak evidence."""
    c: PositiveFloat = 1.5
    """Inverse strength of the L2 penalty."""
    preprocessor: Preprocessor | None = shared_field(None)

    def validate_params(self) -> None:
        validate_ngram_range(self.name, self.shortest, self.longest)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        batch = self.get_preprocessor().encode_texts(dataset.texts)
        index, idf, relevance = self._compute_ngram_weights(batch, dataset.build_targets())
        squared_idf, feature_scales = np.append(idf**2, 0), idf * relevance
        counts = batch.build_count_matrix() @ index.build_count_matrix(batch.vocabulary)
        squared_norms = counts @ squared_idf
        norm_offset = float(self.norm_smoothing * squared_norms.sum() / batch.lengths.sum())
        normalized_counts = diags_array(compute_inverse_norms(squared_norms + norm_offset)) @ counts[:, :-1]
        features = csr_array(normalized_counts @ diags_array(feature_scales), dtype=np.float32)
        features = self._mask_features(features, dataset)

        def build_linear_scorer(outputs: dict[str, LinearOutput]) -> LinearScorer:
            weights = np.hstack([output.weights for output in outputs.values()]) * feature_scales[:, None]
            table = np.column_stack([squared_idf, np.pad(weights, ((0, 1), (0, 0)))]).astype(np.float32)
            bias = np.concatenate([output.bias for output in outputs.values()])
            column_counts = {name: len(output.bias) for name, output in outputs.items()}
            return LinearScorer(index, table, bias, column_counts, norm_offset)

        auxiliary_outputs = self._fit_auxiliary_outputs(features, dataset)
        subclasses = [label for label in np.unique(dataset.rows["label"]) if is_hate(label)]
        if not 1 < len(subclasses) < len(dataset.classes):
            label_output = self._fit_logistic_regression(features, dataset.build_weighted_targets())
            self.scorer_: Scorer = build_linear_scorer({"label": label_output, **auxiliary_outputs})
            return
        # With the hate classes merged first, a minority subclass shares the evidence of the others.
        merged_dataset, hate_dataset, column_order = dataset.split_hierarchy(subclasses)
        merged_output = self._fit_logistic_regression(features, merged_dataset.build_weighted_targets())
        hate_features = features[dataset.rows["label"].isin(subclasses).to_numpy()]
        hate_targets = hate_dataset.build_targets() * SUBCLASS_SAMPLE_WEIGHT
        weights, bias = self._fit_logistic_regression(hate_features, hate_targets)
        subclass_output = LinearOutput(weights * SUBCLASS_LOGIT_SCALE, bias * SUBCLASS_LOGIT_SCALE)
        self.scorer_ = HierarchicalScorer(
            build_linear_scorer({"label": merged_output, **auxiliary_outputs}),
            build_linear_scorer({"label": subclass_output}),
            column_order,
        )

    def build_scorer(self, portable: bool = False) -> Scorer:
        return self.scorer_

    def _fit_auxiliary_outputs(self, features: csr_array, dataset: Dataset) -> dict[str, LinearOutput]:
        outputs = {}
        target_indices = pd.Index(TARGETS).get_indexer(dataset.get_column("target"))
        target_mask = target_indices >= 0
        if target_mask.sum() >= MIN_AUXILIARY_POSTS and len(set(target_indices[target_mask])) > 1:
            one_hot_targets = np.eye(len(TARGETS))[target_indices[target_mask]]
            outputs["target"] = self._fit_logistic_regression(features[target_mask], one_hot_targets)
        intensities = dataset.get_column("intensity").to_numpy(float)
        intensity_mask = np.isfinite(intensities)
        if intensity_mask.sum() >= MIN_AUXILIARY_POSTS:
            ridge = Ridge(2 / self.c).fit(features[intensity_mask], intensities[intensity_mask])
            outputs["intensity"] = LinearOutput(ridge.coef_[:, None], np.array([ridge.intercept_]))
        if dataset.has_threat_labels:
            weights, bias = self._fit_logistic_regression(features, dataset.build_threat_targets())
            outputs["threat"] = LinearOutput(weights[:, 1:], bias[1:])
        return outputs

    def _mask_features(self, features: csr_array, dataset: Dataset) -> csr_array:
        """Return `features` with the unselected columns set to zero. Subclasses select features here."""
        return features

    def _compute_ngram_weights(
        self, batch: Batch, targets: np.ndarray
    ) -> tuple[NgramIndex, np.ndarray, np.ndarray]:
        """Return the index of frequent n-grams, their idf, and their relevance, both of shape (n_ngrams,).

        Relevance grows with the largest log ratio between an n-gram's class proportions and the priors.
        """
        ngram_range = self.shortest, self.longest
        keys = np.unique(batch.vocabulary.hash_ngrams(ngram_range)[0])
        ngram_counts = NgramIndex(keys, *ngram_range).build_count_matrix(batch.vocabulary)
        occurrences = (batch.build_count_matrix() @ ngram_counts).sign()
        class_counts = (occurrences.T @ targets)[:-1].astype(float)
        frequent_mask = class_counts.sum(axis=1) > self.min_posts - 0.5
        if not frequent_mask.any():
            raise UserError(f"no Amharic n-gram occurs in {self.min_posts} posts; check --text-column")
        class_counts, priors = class_counts[frequent_mask], targets.mean(axis=0) + 1e-9
        post_counts = class_counts.sum(axis=1)
        idf = (np.log((1 + len(batch)) / (1 + post_counts)) + 1) ** self.idf_power
        proportions = (class_counts + SMOOTHING_POSTS * priors) / (post_counts[:, None] + SMOOTHING_POSTS)
        log_ratios = np.abs(np.log(proportions / priors)).max(axis=1) + 1e-9
        kept = np.sort(np.argsort(-post_counts * log_ratios, kind="stable")[: self.max_ngrams])
        relevance = np.sqrt(log_ratios[kept] / log_ratios[kept].mean())
        return NgramIndex(keys[frequent_mask][kept], *ngram_range), idf[kept], relevance

    def _fit_logistic_regression(self, features: csr_array, targets: np.ndarray) -> LinearOutput:
        """Fit soft `targets`, shape (n_posts, n_classes), as one weighted sample per nonzero entry."""
        rows, labels = targets.nonzero()
        model = LogisticRegression(C=self.c, max_iter=500).fit(features[rows], labels, targets[rows, labels])
        weights = np.zeros((features.shape[1], targets.shape[1]))
        bias = np.full(targets.shape[1], ABSENT_CLASS_LOGIT)
        bias[model.classes_] = 0
        fitted_columns = model.classes_[-len(model.coef_) :]  # with two classes, only the second has weights
        weights[:, fitted_columns], bias[fitted_columns] = model.coef_.T, model.intercept_
        return LinearOutput(weights, bias)


def validate_ngram_range(model_name: str, shortest: int, longest: int) -> None:
    """Raise `UserError` unless 1 <= `shortest` <= `longest`."""
    if not 1 <= shortest <= longest:
        raise UserError(
            f"{model_name}.shortest must be from 1 to {model_name}.longest ({longest}), got {shortest}"
        )

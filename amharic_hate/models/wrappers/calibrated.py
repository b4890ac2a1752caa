"""Probability calibration on holdout posts, and decision weights for class imbalance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.base import clone

from amharic_hate.constants import NORMAL
from amharic_hate.models.base import LearningCurves, Wrapper, is_detector_only
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.ngram import Ngram
from amharic_hate.models.splits import assign_folds, group_duplicates, select_holdout
from amharic_hate.predict.cascade import CascadeScorer
from amharic_hate.predict.scorers import EnsembleScorer, Scorer, Scores, compute_log_probabilities, softmax

MIN_HOLDOUT_POSTS = 20  # with fewer, the model stays uncalibrated
MIN_INTENSITY_POSTS = 100
RARE_HARMFUL_PROPORTION = 1 / 3  # below it, `balance` alone can leave almost every post labeled normal
FOLD_COUNT = 3  # for the decision weights of a corpus that is too small for a holdout set
# L2 penalties, relative to the summed log loss.
WEIGHT_VARIANCE_PENALTY = 30.0  # on the differences between the member weights
BIAS_PENALTY = 3.0  # on the class biases, and on the difference between the sum of the weights and 1


class CalibrationParams(NamedTuple):
    """The arguments of `EnsembleScorer` after `members`."""

    weights: list[float]
    bias: np.ndarray
    intensity: np.ndarray | None


@dataclass(repr=False, eq=False)
class Calibrated(Wrapper):
    """Fits a weight for each member of `model`, and a bias for each class, on holdout posts.

    Args:
        model: The model to calibrate.
        share: The proportion of posts to hold out.
        refit: Whether to fit `model` again on all posts after calibration.
        balance: The label is the argmax of probability / class_prior ** balance. If it is positive and few
            posts are harmful, the normal class is downweighted until the model flags that proportion.
        normal_weight: Multiplies the probability of the normal class in that argmax.
        cascade: If positive, the other members are skipped where the n-gram member gives the normal class
            this probability.
        seed: The seed of the holdout split.
    """

    share: float = 0.1
    refit: bool = False
    balance: float = 0.4
    seed: int = 0
    normal_weight: float = 1.0
    cascade: float = 0.0

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        holdout_mask = self._select_holdout(dataset)
        self.decision_weights_ = np.maximum(self.class_priors_, 1e-9) ** -self.balance
        self.decision_weights_[self.classes_ == NORMAL] *= self.normal_weight
        self.calibrations_: dict[str, CalibrationParams] = {}  # by member; "" is the whole model
        if not holdout_mask.any():
            if self._has_rare_harmful_posts(dataset):
                self._limit_normal_weight(self._predict_out_of_fold(dataset), dataset)
            return super()._fit(dataset, validation_set)
        holdout_set = dataset[holdout_mask]
        super()._fit(dataset[~holdout_mask], holdout_set)
        batch = self.get_preprocessor().encode_texts(holdout_set.texts)
        scores = {name: scorer.score(batch) for name, scorer in self._get_uncalibrated_scorers(False).items()}
        self.calibrations_ = {name: fit_calibration([scores[name]], holdout_set) for name in scores}
        self.calibrations_[""] = fit_calibration(list(scores.values()), holdout_set)
        if self._has_rare_harmful_posts(dataset):
            self._limit_normal_weight(self.build_scorer().score(batch)["label"], holdout_set)
        self.curves_ = super().get_learning_curves()  # the refit has no validation set
        if self.refit:
            super()._fit(dataset, validation_set)

    def build_scorer(self, portable: bool = False) -> Scorer:
        if not self.calibrations_:
            return super().build_scorer(portable)
        members = list(self._get_uncalibrated_scorers(portable).values())
        scorer = EnsembleScorer(members, *self.calibrations_[""])
        gate = self.get_member_scorers(portable).get(Ngram.name)
        if not self.cascade or gate is None or NORMAL not in self.classes_:
            return scorer
        return CascadeScorer(gate, scorer, self.classes_.tolist().index(NORMAL), self.cascade)

    def get_member_scorers(self, portable: bool = False) -> dict[str, Scorer]:
        members = super().get_member_scorers(portable)
        if not self.calibrations_:
            return members
        return {name: EnsembleScorer([member], *self.calibrations_[name]) for name, member in members.items()}

    def get_learning_curves(self) -> LearningCurves:
        return self.curves_ if self.calibrations_ else super().get_learning_curves()

    def get_decision_weights(self) -> np.ndarray:
        return super().get_decision_weights() if is_detector_only(self) else self.decision_weights_

    def _has_rare_harmful_posts(self, dataset: Dataset) -> bool:
        if not (self.share and self.balance) or NORMAL not in dataset.classes or is_detector_only(self):
            return False
        return bool(np.mean(dataset.rows["label"] != NORMAL) < RARE_HARMFUL_PROPORTION)

    def _predict_out_of_fold(self, dataset: Dataset) -> np.ndarray | None:
        """Return cross-validated probabilities, or None if a class has fewer distinct posts than folds."""
        if np.bincount(group_duplicates(dataset)[1], minlength=len(dataset.classes)).min() < FOLD_COUNT:
            return None
        fold_indices = assign_folds(dataset, FOLD_COUNT, self.seed)
        probabilities = np.zeros((len(dataset), len(dataset.classes)))
        for test_mask in (fold_indices == fold_index for fold_index in range(FOLD_COUNT)):
            model = clone(self.model).fit_dataset(dataset[~test_mask])
            probabilities[test_mask] = model.predict_proba(dataset[test_mask].texts)
        return probabilities

    def _limit_normal_weight(self, probabilities: np.ndarray | None, holdout_set: Dataset) -> None:
        """Lower the normal class's weight until as many holdout posts are flagged as are harmful."""
        harmful_count = int((holdout_set.rows["label"] != NORMAL).sum())
        if probabilities is None or not harmful_count:
            return
        normal_index = holdout_set.classes.index(NORMAL)
        harmful_scores = np.delete(probabilities * self.decision_weights_, normal_index, axis=1).max(axis=1)
        # A post is flagged if the normal class's weight is below its ratio.
        ratios = np.sort(harmful_scores / (probabilities[:, normal_index] + 1e-12))[::-1]
        max_weight = np.sqrt(ratios[harmful_count - 1] * ratios[harmful_count]) + 1e-12
        self.decision_weights_[normal_index] = min(self.decision_weights_[normal_index], max_weight)

    def _get_uncalibrated_scorers(self, portable: bool) -> dict[str, Scorer]:
        return self.model_.get_member_scorers(portable) or {"": self.model_.build_scorer(portable)}

    def _select_holdout(self, dataset: Dataset) -> np.ndarray:
        """Return the holdout mask, shape (n_posts,), which is all false if calibration is skipped."""
        class_counts = np.bincount(group_duplicates(dataset)[1], minlength=len(dataset.classes))
        holdout_counts = class_counts * self.share
        is_too_small = holdout_counts.sum() < MIN_HOLDOUT_POSTS or holdout_counts.max() < 1
        if is_too_small or class_counts.min() < 2 or is_detector_only(self):
            return np.zeros(len(dataset), bool)
        return select_holdout(dataset, self.share, self.seed)


def fit_calibration(member_scores: list[Scores], holdout_set: Dataset) -> CalibrationParams:
    """Return the ensemble parameters that minimize the penalized log loss of `member_scores`."""
    member_count, class_count = len(member_scores), len(holdout_set.classes)
    member_logits = [compute_log_probabilities(scores["label"]) for scores in member_scores]
    logits = np.stack(member_logits, axis=-1).astype(float)  # shape (n_posts, n_classes, n_members)
    targets = np.eye(class_count)[holdout_set.label_indices]

    def compute_loss_and_gradient(params: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = params[:member_count], params[member_count:]
        probabilities = softmax(logits @ weights + bias)
        residuals, deviations = probabilities - targets, weights - weights.mean()
        excess = weights.sum() - 1  # penalized, or a small separable holdout set would make it diverge
        penalty = WEIGHT_VARIANCE_PENALTY * deviations @ deviations + BIAS_PENALTY * (bias @ bias + excess**2)
        loss = -np.log(probabilities[targets > 0] + 1e-12).sum() + penalty / 2
        weight_gradient = np.einsum("pc,pcm->m", residuals, logits) + WEIGHT_VARIANCE_PENALTY * deviations
        bias_gradient = residuals.sum(axis=0) + BIAS_PENALTY * bias
        return loss, np.r_[weight_gradient + BIAS_PENALTY * excess, bias_gradient]

    initial_params = np.r_[np.full(member_count, 1 / member_count), np.zeros(class_count)]
    bounds = [(0.01, None)] * member_count + [(None, None)] * class_count
    params = minimize(compute_loss_and_gradient, initial_params, jac=True, bounds=bounds).x
    weights, bias = params[:member_count].tolist(), params[member_count:]
    ensemble_scores = EnsembleScorer([], weights, bias).combine_scores(member_scores)
    return CalibrationParams(weights, bias, _fit_intensity_weights(ensemble_scores, holdout_set))


def _fit_intensity_weights(scores: Scores, holdout_set: Dataset) -> np.ndarray | None:
    """Regress intensity on the class probabilities and the members' estimate, which alone is weaker."""
    intensities = holdout_set.get_column("intensity").to_numpy(float)
    intensity_mask = np.isfinite(intensities)
    if "intensity" not in scores or intensity_mask.sum() < MIN_INTENSITY_POSTS:
        return None
    features = np.hstack([scores["label"], scores["intensity"]])
    return np.linalg.lstsq(features[intensity_mask], intensities[intensity_mask])[0]

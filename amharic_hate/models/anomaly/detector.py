"""The base class of anomaly detectors."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from amharic_hate.constants import NORMAL
from amharic_hate.errors import UserError
from amharic_hate.models.base import Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.splits import group_duplicates
from amharic_hate.predict.scorers import AnomalyScorer, Scorer

HOLDOUT_PROPORTION = 0.15  # of the normal posts
MAX_HOLDOUT_POSTS = 3000
MIN_SCORE_DEVIATION = 1e-4  # below it, the model has collapsed
ANOMALY = "anomaly"


@dataclass(repr=False, eq=False)
class Detector(Model):
    """A mixin that treats every class but normal as an anomaly, and thresholds by a false positive rate.

    The next class in the method resolution order is fitted on the classes (`ANOMALY`, normal). Its scorer
    returns one column of anomaly scores.
    """

    is_detector = True
    uses_anomalies: ClassVar[bool] = False
    score_sign: ClassVar[int] = 1  # -1 if a lower score is more anomalous

    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """False positive rate on holdout normal posts, which sets the threshold."""
    seed: int = shared_field(0)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        self.normal_index_ = dataset.get_class_index(NORMAL, self.name)
        normal_mask = dataset.label_indices == self.normal_index_
        holdout_mask = self._select_holdout(dataset, normal_mask & ~dataset.is_synthetic)
        training_mask = ~holdout_mask & (normal_mask | self.uses_anomalies)
        label_map = {label: ANOMALY for label in dataset.classes if label != NORMAL} | {NORMAL: NORMAL}
        super()._fit(dataset[training_mask].merge_classes(label_map), None)

        batch = self.get_preprocessor().encode_texts(dataset[holdout_mask].texts)
        scores = self.score_sign * super().build_scorer().score(batch)["label"][:, 0].astype(float)
        if scores.std() < MIN_SCORE_DEVIATION:
            raise UserError(f"{self.name} collapsed to a constant score; check the posts and the settings")
        # Weibull's estimate is unbiased for the false positive rate on new normal posts.
        threshold = np.quantile(scores, 1 - self.false_alarms, method="weibull")
        self.threshold_ = float(self.score_sign * threshold)
        self.slope_ = float(self.score_sign / scores.std())
        anomaly_priors = np.delete(dataset.class_priors, self.normal_index_) + 1e-9
        self.anomaly_proportions_ = anomaly_priors / anomaly_priors.sum()

    def build_scorer(self, portable: bool = False) -> Scorer:
        scorer = super().build_scorer(portable)
        return AnomalyScorer(
            scorer, self.threshold_, self.slope_, self.normal_index_, self.anomaly_proportions_
        )

    def get_decision_weights(self) -> np.ndarray:
        """Return weights that select the most frequent anomaly class for any score above the threshold."""
        weights = np.full(len(self.classes_), 1 / self.anomaly_proportions_.max())
        weights[self.normal_index_] = 1
        return weights

    def _select_holdout(self, dataset: Dataset, normal_mask: np.ndarray) -> np.ndarray:
        """Return the mask of the normal posts that set the threshold, shape (n_posts,)."""
        group_indices, _ = group_duplicates(dataset)
        normal_groups = np.random.default_rng(self.seed).permutation(np.unique(group_indices[normal_mask]))
        min_count = int(np.ceil(1 / self.false_alarms))
        if len(normal_groups) < 2 * min_count:
            raise UserError(
                f"{self.name}.false_alarms = {self.false_alarms} requires {2 * min_count} distinct normal "
                f"training posts, got {len(normal_groups)}; add posts with --unlabelled, or raise the rate"
            )
        holdout_count = max(min(int(len(normal_groups) * HOLDOUT_PROPORTION), MAX_HOLDOUT_POSTS), min_count)
        return normal_mask & np.isin(group_indices, normal_groups[:holdout_count])

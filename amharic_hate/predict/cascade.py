"""A cascade that skips an expensive scorer where a cheap one is confident."""

from amharic_hate.features import Batch
from amharic_hate.predict.scorers import Scorer, Scores
from amharic_hate.serialization.serializable import serialized_field


class CascadeScorer(Scorer, serialized_name="Cascade", since_format=2):
    """Returns the scores of `gate` for clearly normal posts, and those of `full` for all others.

    Attributes:
        gate: The cheap scorer. It must have the same outputs as `full`.
        full: The expensive scorer.
        normal_index: The index of the normal class.
        min_normal: The gate's lowest probability of the normal class at which `full` is skipped.
        max_threat: The gate's highest threat score at which `full` is skipped.
    """

    gate: Scorer = serialized_field("gate")
    full: Scorer = serialized_field("full")
    normal_index: int = serialized_field("normal_index")
    min_normal: float = serialized_field("min_normal", default=0.9)
    max_threat: float = serialized_field("max_threat", default=0.1)

    def score(self, batch: Batch) -> Scores:
        scores = self.gate.score(batch)
        uncertain_mask = scores["label"][:, self.normal_index] < self.min_normal
        if "threat" in scores:
            uncertain_mask |= scores["threat"][:, 0] > self.max_threat
        [rows] = uncertain_mask.nonzero()
        if len(rows) == len(batch):
            return self.full.score(batch)
        if len(rows):
            for name, values in self.full.score(batch.extract_windows(rows, 0, batch.lengths[rows])).items():
                scores[name] = scores[name].astype(values.dtype, copy=False)
                scores[name][rows] = values
        return scores

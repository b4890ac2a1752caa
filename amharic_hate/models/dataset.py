"""The labeled posts that a model trains on."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from amharic_hate.errors import UserError

# A synthetic post has weight 1 in a corpus of this size, and proportionally less in a smaller corpus, where
# it would outweigh the minority classes.
FULL_WEIGHT_CORPUS_SIZE = 15_000
MIN_SYNTHETIC_WEIGHT = 0.25
MIN_THREAT_POSTS = 20  # of both threats and other posts; with fewer, no threat output is fitted
SOFT_LABEL_PREFIX = "probability_"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labeled posts and their class order.

    Attributes:
        rows: The columns `text` and `label`, and optionally `votes`, `target`, `intensity`, `threat` (a
            probability), `weight`, and a soft label in one `SOFT_LABEL_PREFIX` column per class.
        classes: The labels, in the order of the model's output columns.
    """

    rows: pd.DataFrame
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: np.ndarray) -> "Dataset":
        return Dataset(self.rows.iloc[indices].reset_index(drop=True), self.classes)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of `rows` and `classes`."""
        row_hashes = pd.util.hash_pandas_object(self.rows.astype(str), index=False)
        return hashlib.sha256(row_hashes.to_numpy().tobytes() + repr(self.classes).encode()).hexdigest()

    @property
    def texts(self) -> list[str]:
        """The raw text of each post."""
        return list(self.rows["text"].tolist())

    @property
    def label_indices(self) -> np.ndarray:
        """The index of each post's label in `classes`, shape (n_posts,)."""
        return pd.Index(self.classes).get_indexer(self.rows["label"])

    @property
    def class_priors(self) -> np.ndarray:
        """The proportion of posts in each class, shape (n_classes,)."""
        return np.bincount(self.label_indices, minlength=len(self.classes)) / len(self)

    @property
    def is_synthetic(self) -> np.ndarray:
        """True for each post that `append_synthetic` added, shape (n_posts,)."""
        return self.get_column("is_synthetic").notna().to_numpy()

    @property
    def sample_weights(self) -> np.ndarray:
        """The weight of each post in the loss, shape (n_posts,)."""
        corpus_size = (~self.is_synthetic).sum()
        synthetic_weight = np.clip(corpus_size / FULL_WEIGHT_CORPUS_SIZE, MIN_SYNTHETIC_WEIGHT, 1)
        row_weights = self.get_column("weight").fillna(1).to_numpy(float)
        return (np.where(self.is_synthetic, synthetic_weight, 1) * row_weights).astype(np.float32)

    @property
    def has_threat_labels(self) -> bool:
        """Whether there are enough threats and other posts to fit a threat output."""
        threats = self.get_column("threat")
        return bool(min((threats >= 0.5).sum(), (threats < 0.5).sum()) >= MIN_THREAT_POSTS)

    def get_column(self, name: str) -> pd.Series:
        """Return the column `name` of `rows`, or NaN for every post if it is absent."""
        return self.rows.get(name, pd.Series(np.nan, self.rows.index))

    def get_class_index(self, label: str, model_name: str) -> int:
        """Return the index of `label` in `classes`, or raise `UserError` on behalf of `model_name`."""
        if label not in self.classes:
            class_names = ", ".join(map(str, self.classes))
            raise UserError(f"{model_name} requires the class {label!r}, got {class_names}; set --labels")
        return self.classes.index(label)

    def build_targets(self, use_votes: bool = True) -> np.ndarray:
        """Return target probabilities, shape (n_posts, n_classes).

        Args:
            use_votes: Average the annotators' votes with the label, which counts as one more vote.
                A soft label takes precedence. If false, the targets are one-hot.
        """
        vote_counts = np.eye(len(self.classes), dtype=np.float32)[self.label_indices]
        if not use_votes:
            return vote_counts
        votes = self.get_column("votes").reset_index(drop=True).explode()
        class_indices = pd.Index(self.classes).get_indexer(votes)
        valid_mask = class_indices >= 0
        np.add.at(vote_counts, (votes.index[valid_mask], class_indices[valid_mask]), 1)
        soft_labels = self._get_soft_labels().fillna(0).to_numpy(np.float32)
        targets = np.where(soft_labels.any(axis=1, keepdims=True), soft_labels, vote_counts)
        return targets / targets.sum(axis=1, keepdims=True)

    def build_weighted_targets(self, use_votes: bool = True) -> np.ndarray:
        """Return `build_targets(use_votes)` with each row multiplied by its sample weight."""
        return self.build_targets(use_votes) * self.sample_weights[:, None]

    def build_threat_targets(self) -> np.ndarray:
        """Return weighted targets for (no threat, threat), shape (n_posts, 2), with zeros where unknown."""
        threats = self.get_column("threat").to_numpy(np.float32, na_value=np.nan)
        return np.nan_to_num(np.column_stack([1 - threats, threats])) * self.sample_weights[:, None]

    def merge_classes(self, label_map: Mapping[str, str]) -> "Dataset":
        """Return a copy with labels and votes renamed by `label_map`, whose values are the new classes."""
        votes = self.get_column("votes").map(
            lambda post_votes: tuple(map(label_map.get, post_votes)), na_action="ignore"
        )
        rows = self.rows.assign(label=self.rows["label"].map(label_map), votes=votes)
        soft_labels = self._get_soft_labels().dropna(axis="columns", how="all")
        for label, columns in (
            pd.Index(soft_labels.columns).groupby(soft_labels.columns.map(label_map)).items()
        ):
            rows[f"{SOFT_LABEL_PREFIX}{label}"] = soft_labels[columns].sum(axis="columns")
        return Dataset(rows, tuple(dict.fromkeys(label_map.values())))

    def split_hierarchy(self, subclasses: Sequence[str]) -> tuple["Dataset", "Dataset", np.ndarray]:
        """Split the task into the two levels of a `HierarchicalScorer`.

        Returns:
            All posts with `subclasses` merged into the first class; the posts of `subclasses`; and the
            index of each of `classes` among `subclasses` followed by the other classes.
        """
        other_classes = [label for label in self.classes if label not in subclasses]
        label_map = dict.fromkeys(subclasses, subclasses[0]) | {label: label for label in other_classes}
        subclass_rows = self.rows[self.rows["label"].isin(subclasses)].reset_index(drop=True)
        column_order = pd.Index([*subclasses, *other_classes]).get_indexer(pd.Index(self.classes))
        return self.merge_classes(label_map), Dataset(subclass_rows, tuple(subclasses)), column_order

    def append_synthetic(self, rows: pd.DataFrame) -> "Dataset":
        """Return a copy with `rows`, which have at least `text` and `label`, appended as synthetic posts."""
        return Dataset(
            pd.concat([self.rows, rows.assign(is_synthetic=True)], ignore_index=True), self.classes
        )

    def _get_soft_labels(self) -> pd.DataFrame:
        return pd.DataFrame({label: self.get_column(f"{SOFT_LABEL_PREFIX}{label}") for label in self.classes})

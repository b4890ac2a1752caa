"""Which texts are in each queue, for a reviewer."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from amharic_hate.constants import NORMAL
from amharic_hate.serve.review.history import Verdict
from amharic_hate.serve.review.index import PostIndex

QueueName = Literal[
    "threats", "worst", "watchlist", "uncertain", "unjudged", "sample", "copies", "disagreements", "decided"
]
QUEUE_NAMES: tuple[QueueName, ...] = get_args(QueueName)
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread any run of ids evenly over [0, 1)
_BLOCK_SIZE = 8_192


class Queues:
    """An index, and arrays of shape (n_texts,) that follow the verdicts on its texts.

    Args:
        index: The stored posts.
        verdicts: By text id. `set_verdict` updates this dict.
        double_review_share: The proportion of texts that stay open until two reviewers have decided.
    """

    def __init__(self, index: PostIndex, verdicts: dict[int, Verdict], double_review_share: float) -> None:
        self.index, self.verdicts, self.double_review_share = index, verdicts, double_review_share
        text_count = len(index.text_ids)
        self._codes: dict[str | None, int] = {None: 0}  # of labels and of reviewers' names
        predicted_codes = np.array([self._get_code(label) for label in index.labels.categories], np.int32)
        self._predicted_codes = predicted_codes[index.labels.codes]
        self._label_codes = self._predicted_codes.copy()
        self._first_reviewer_codes = np.zeros(text_count, dtype=np.int32)  # set while a second is awaited
        self._last_decision_ids = np.zeros(text_count, dtype=np.int64)
        self._is_decided = np.zeros(text_count, dtype=bool)
        self._member_masks = {queue: np.zeros(text_count, dtype=bool) for queue in QUEUE_NAMES}
        for queue in QUEUE_NAMES:
            self._member_masks[queue][index.orders.get(queue, [])] = True
        for position in index.find_positions(list(verdicts)).tolist():
            self._update_position(position)

    def set_verdict(self, text_id: int, verdict: Verdict | None) -> None:
        """Record the current verdict on a text."""
        if verdict:
            self.verdicts[text_id] = verdict
        else:
            self.verdicts.pop(text_id, None)
        for position in self.index.find_positions([text_id]).tolist():
            self._update_position(position)

    def get_open_mask(self, reviewer: str) -> np.ndarray:
        """Return which texts are undecided, or await `reviewer` as their second reviewer."""
        first_reviewers = self._first_reviewer_codes
        return ~self._is_decided | (
            (first_reviewers != 0) & (first_reviewers != self._codes.get(reviewer, 0))
        )

    def get_member_masks(
        self, reviewer: str, text_mask: np.ndarray, label: str | None
    ) -> dict[str, np.ndarray]:
        """Return, by queue, which texts are in it. The random sample ignores `text_mask` and `label`."""
        open_mask = self.get_open_mask(reviewer)
        selected_open, selected_decided = text_mask & open_mask, text_mask & ~open_mask
        if label is not None:
            selected_open &= self._predicted_codes == self._codes.get(label, -1)
            selected_decided &= self._label_codes == self._codes.get(label, -1)
        masks: dict[str, np.ndarray] = {
            queue: mask & (selected_open if queue in self.index.orders else selected_decided)
            for queue, mask in self._member_masks.items()
        }
        masks["sample"][list(self.get_open_sample_ids())] = True
        return masks

    def get_open_sample_ids(self) -> dict[int, str]:
        """Return the first unlabeled sample id of each sampled text, by position, in labeling order."""
        sample_ids: dict[int, str] = {}
        for sample_id, position in self.index.sample:
            verdict = self.verdicts.get(int(self.index.text_ids[position]))
            if not verdict or all(decision.sample_id != sample_id for decision in verdict.sample_decisions):
                sample_ids.setdefault(position, sample_id)
        return sample_ids

    def iter_text_ids(self, queue: QueueName, member_mask: np.ndarray) -> Iterator[int]:
        """Yield the ids of the texts in `member_mask`, in the order of `queue`."""
        if queue in self.index.orders:
            order = self.index.orders[queue]
        elif queue == "sample":
            order = np.array(list(self.get_open_sample_ids()), dtype=np.int64)
        else:
            positions = np.flatnonzero(member_mask)
            order = positions[np.argsort(-self._last_decision_ids[positions])]
        for start in range(0, len(order), _BLOCK_SIZE):
            block = order[start : start + _BLOCK_SIZE]
            yield from self.index.text_ids[block[member_mask[block]]].tolist()

    def count_progress(self, text_mask: np.ndarray) -> dict[str, int]:
        """Count the reviewable texts in `text_mask`, and the decided ones among them."""
        reviewable_mask = text_mask & self.index.is_reviewable
        return {
            "text_count": int(np.count_nonzero(reviewable_mask)),
            "decided_count": int(np.count_nonzero(reviewable_mask & self._is_decided)),
        }

    def _get_code(self, name: str | None) -> int:
        return self._codes.setdefault(name, len(self._codes))

    def _update_position(self, position: int) -> None:
        text_id = int(self.index.text_ids[position])
        verdict = self.verdicts.get(text_id)
        needs_two = (
            text_id * _GOLDEN_RATIO % 1 < self.double_review_share and self.index.is_reviewable[position]
        )
        self._is_decided[position] = self._member_masks["decided"][position] = verdict is not None
        self._first_reviewer_codes[position] = (
            self._get_code(verdict.sole_reviewer) if verdict and needs_two else 0
        )
        self._member_masks["disagreements"][position] = verdict is not None and verdict.is_disputed
        self._member_masks["copies"][position] = verdict is not None and self._has_new_copies(
            position, verdict
        )
        if verdict:
            self._label_codes[position] = self._get_code(verdict.label)
            self._last_decision_ids[position] = verdict.decisions[-1].id

    def _has_new_copies(self, position: int, verdict: Verdict) -> bool:
        is_harmful = verdict.is_threat or verdict.label not in (None, NORMAL)
        return is_harmful and bool(self.index.newest_sequences[position] > verdict.seen_upload_sequence)

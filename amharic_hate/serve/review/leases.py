"""Leases on open texts, so that two browser tabs get different ones. They are kept in memory only."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from threading import Lock
from typing import NamedTuple

LEASE_SECONDS = 120  # the page renews its leases while the reviewer is active
_PROTECTED_COUNT = 2  # a tab's current text and the next, which it opens without asking the server


class _Lease(NamedTuple):
    client_id: str
    rank: int  # 0 for the text on screen
    expiry_time: float


class Leases:
    """The lease of each text id. Thread-safe."""

    def __init__(self) -> None:
        self._leases: dict[int, _Lease] = {}
        self._lock = Lock()

    def acquire_leases(
        self, client_id: str, renewed_ids: Sequence[int], candidate_ids: Iterable[int], max_count: int
    ) -> list[int]:
        """Replace the leases of `client_id`, and return its text ids in order.

        Args:
            client_id: The browser tab.
            renewed_ids: The texts that it already shows. Those leased to another tab are left out.
            candidate_ids: The other texts of its queue, in order.
            max_count: How many texts it needs in all.
        """
        now = time.monotonic()
        with self._lock:
            other_leases = {
                text_id: lease
                for text_id, lease in self._leases.items()
                if lease.client_id != client_id and lease.expiry_time > now
            }
            text_ids = [text_id for text_id in renewed_ids if text_id not in other_leases]
            spare_ids = []

            def is_available(text_id: int) -> bool:
                if text_id in other_leases and other_leases[text_id].rank >= _PROTECTED_COUNT:
                    spare_ids.append(text_id)
                return text_id not in other_leases

            text_ids += islice(filter(is_available, candidate_ids), max(0, max_count - len(text_ids)))
            if not text_ids and spare_ids:  # near the end of a queue, take what another tab needs last
                text_ids = [max(spare_ids, key=lambda text_id: other_leases[text_id].rank)]
            expiry_time = now + LEASE_SECONDS
            self._leases = other_leases | {
                text_id: _Lease(client_id, rank, expiry_time) for rank, text_id in enumerate(text_ids)
            }
        return text_ids

    def release_leases(self, client_id: str) -> None:
        """End every lease of `client_id`."""
        self.acquire_leases(client_id, [], [], 0)

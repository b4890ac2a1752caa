"""Draw a stratified probability sample of posts, and store its design."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.monitoring.posts import EMPTY_TEXT_KEY, select_rows

FORMAT_VERSION = 1
DESIGN_DIRECTORY_NAME = "sample-designs"
DEFAULT_SAMPLE_SIZE = 300
MIN_TOP_UP_SIZE = 30
MAX_SAMPLE_SIZE = 100_000
MAX_SCORE_STRATA = 12
MIN_STRATUM_SAMPLE_SIZE = 15
# The inclusion probability is proportional to hate_score + SCORE_OFFSET. The offset bounds the ratio of the
# largest weight to the smallest at 6, which limits the loss of precision under a bad model.
SCORE_OFFSET = 0.2
NOT_JUDGED_STRATUM = 0
# The design id (digest, requested size and seed) and the 1-based position. Excel reads it as text.
SAMPLE_ID = re.compile(
    r"(?P<design_id>s[0-9a-f]{10}-(?P<size>\d{1,6})-(?P<seed>\d{1,10}))-(?P<position>\d{1,6})"
)


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """One draw: which posts could be sampled, their strata, and which were sampled. It holds no text."""

    design_id: str
    frame_keys: np.ndarray  # uint64, sorted, shape (n_posts,)
    strata: np.ndarray  # int8, shape (n_posts,); NOT_JUDGED_STRATUM, then by increasing score
    sample_keys: np.ndarray  # uint64, in labeling order, shape (sample_size,)

    def get_strata(self, keys: np.ndarray) -> np.ndarray:
        """Return the stratum of each post key, or -1 for a post outside the sampling frame."""
        indices = self.frame_keys.searchsorted(keys).clip(max=len(self.frame_keys) - 1)
        return np.where(self.frame_keys[indices] == keys, self.strata[indices], -1)

    def select_posts(self, posts: pd.DataFrame) -> pd.DataFrame:
        """Return the sampled rows of `posts` in labeling order, with the added column sample_id."""
        positions = pd.Index(self.sample_keys).get_indexer(posts["key"])
        indices = np.flatnonzero(positions >= 0)
        indices = indices[positions[indices].argsort()]
        sample_ids = [f"{self.design_id}-{position + 1}" for position in positions[indices]]
        return select_rows(posts, indices).assign(sample_id=sample_ids)

    def to_bytes(self) -> bytes:
        """Serialize as a NumPy archive."""
        stream = io.BytesIO()
        np.savez(
            stream,
            format=FORMAT_VERSION,
            design_id=self.design_id,
            frame_keys=self.frame_keys,
            strata=self.strata,
            sample_keys=self.sample_keys,
        )
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "SampleDesign":
        """Deserialize the result of `to_bytes`."""
        with np.load(io.BytesIO(content)) as arrays:
            if arrays["format"] != FORMAT_VERSION:
                raise UserError(f"the sample design has format {arrays['format']}; upgrade amharic-hate")
            return cls(
                str(arrays["design_id"]), arrays["frame_keys"], arrays["strata"], arrays["sample_keys"]
            )


def draw_sample(
    posts: pd.DataFrame, size: int | None = None, seed: int = 0, earlier: Sequence[SampleDesign] = ()
) -> SampleDesign | None:
    """Draw a sample from the posts that have text and are in no earlier sampling frame.

    Args:
        posts: The result of `prepare_posts`. The draw does not depend on its row order.
        size: The number of posts. Default: `DEFAULT_SAMPLE_SIZE` or, if that is fewer, the number that
            continues the sampling rate of `earlier`.
        seed: The random seed.
        earlier: Designs whose posts are excluded.

    Returns:
        None if no post is left to sample.
    """
    if size is not None and not 1 <= size <= MAX_SAMPLE_SIZE:
        raise UserError(f"the sample size must be between 1 and {MAX_SAMPLE_SIZE:,}, got {size}")
    is_eligible = posts["text_key"].to_numpy() != EMPTY_TEXT_KEY
    for design in earlier:
        is_eligible &= design.get_strata(posts["key"].to_numpy()) < 0
    if not is_eligible.any():
        return None
    frame = posts.loc[is_eligible, ["key", "hate_score", "day", "chat"]].sort_values("key")
    size = size or _get_default_size(len(frame), earlier)
    keys = frame["key"].to_numpy()
    strata, measures = _build_strata(frame["hate_score"].to_numpy(), size)
    sample_sizes = _allocate_sample(np.bincount(strata, measures), np.bincount(strata), size)

    # Systematic selection in day and channel order spreads each stratum's sample evenly over both.
    rng = np.random.default_rng([seed, int(keys.sum())])
    chat_codes, days = pd.factorize(frame["chat"], sort=True)[0], frame["day"].to_numpy().view(np.int64)
    order = np.lexsort((rng.permutation(len(frame)), chat_codes, days))
    selected = []
    for stratum in np.flatnonzero(sample_sizes):
        members, count = order[strata[order] == stratum], sample_sizes[stratum]
        selected.append(members[(rng.integers(len(members)) + np.arange(count) * len(members)) // count])
    sample_keys = keys[rng.permutation(np.concatenate(selected))]
    digest = blake2b(keys.tobytes() + strata.tobytes() + sample_keys.tobytes(), digest_size=5).hexdigest()
    return SampleDesign(f"s{digest}-{size}-{seed}", keys, strata, sample_keys)


def save_design(design: SampleDesign, directory: Path) -> None:
    """Write `design` to the subdirectory `DESIGN_DIRECTORY_NAME` of `directory`."""
    with write_file_atomically(get_design_path(design.design_id, directory)) as temporary_path:
        temporary_path.write_bytes(design.to_bytes())


def cache_design(design: SampleDesign) -> None:
    """Save `design` where every later run on this machine finds it, if the cache is writable."""
    with suppress(OSError, UserError):
        save_design(design, get_cache_directory())


def load_design(design_id: str, directories: Sequence[Path]) -> SampleDesign | None:
    """Return the design from the first of `directories`, or the cache, that has a readable copy."""
    for directory in [*directories, get_cache_directory()]:
        with suppress(OSError, EOFError, BadZipFile):
            return SampleDesign.from_bytes(get_design_path(design_id, directory).read_bytes())
    return None


def list_designs(directories: Sequence[Path]) -> list[SampleDesign]:
    """Return the readable designs that are saved in `directories`."""
    paths = [path for directory in directories for path in (directory / DESIGN_DIRECTORY_NAME).glob("*.npz")]
    designs = (load_design(design_id, directories) for design_id in sorted({path.stem for path in paths}))
    return list(filter(None, designs))


def get_design_path(design_id: str, directory: Path) -> Path:
    """Return the file in which `save_design` stores this design."""
    return directory / DESIGN_DIRECTORY_NAME / f"{design_id}.npz"


def _get_default_size(post_count: int, earlier: Sequence[SampleDesign]) -> int:
    rates = [len(design.sample_keys) / len(design.frame_keys) for design in earlier]
    return int(np.clip(round(max(rates, default=1) * post_count), MIN_TOP_UP_SIZE, DEFAULT_SAMPLE_SIZE))


def _build_strata(scores: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each post's stratum and size measure. The score strata have equal sums of the measure."""
    judged = np.flatnonzero(np.isfinite(scores))
    # Posts that the model cannot read may contain any amount of hate, so they get the mean sampling rate.
    measures = np.nan_to_num(scores, nan=scores[judged].mean() if len(judged) else 0) + SCORE_OFFSET
    strata = np.full(len(scores), NOT_JUDGED_STRATUM, np.int8)
    stratum_count = np.clip(size // MIN_STRATUM_SAMPLE_SIZE, 1, MAX_SCORE_STRATA)
    ranked = judged[scores[judged].argsort(kind="stable")]
    midpoints = measures[ranked].cumsum() - measures[ranked] / 2
    strata[ranked] = 1 + (midpoints / measures[ranked].sum() * stratum_count).astype(int)
    return strata, measures


def _allocate_sample(measure_sums: np.ndarray, post_counts: np.ndarray, size: int) -> np.ndarray:
    """Allocate `size` in proportion to `measure_sums` (Sainte-Laguë), with 1 to `post_counts` per stratum."""
    sample_sizes = np.minimum(post_counts, 1)
    for _ in range(min(size, post_counts.sum()) - sample_sizes.sum()):
        quotients = np.where(sample_sizes < post_counts, measure_sums / (sample_sizes + 0.5), -1)
        sample_sizes[quotients.argmax()] += 1
    return sample_sizes

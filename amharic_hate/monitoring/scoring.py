"""Read exports into a post frame. Predictions are cached, so a second run does not score again."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from amharic_hate.data import Table
from amharic_hate.errors import UserError
from amharic_hate.exports.scoring import ChunkScorer
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.monitoring.posts import build_prediction_columns, build_source_frame

CACHE_DIRECTORY_NAME = "report-scores"


def compute_model_digest(model_directory: Path, options: object) -> bytes:
    """Hash everything that a prediction depends on besides the text: the model's files, options and code."""
    digest = blake2b(f"{version('amharic-hate')} {options!r}".encode(), digest_size=32)
    for path in sorted(model_directory.rglob("*")):
        if path.name == "model.json" or path.suffix in (".safetensors", ".onnx"):
            digest.update(path.read_bytes())
    return digest.digest()


def score_posts(
    tables: Iterable[Table], score: ChunkScorer, model_digest: bytes
) -> tuple[pd.DataFrame, list[str]]:
    """Return the input of `prepare_posts` and the reader's notices. `score` gets only uncached chunks."""
    notes: list[str] = []
    frames: list[pd.DataFrame] = []
    pending: deque[tuple[int, Path]] = deque()

    def iter_uncached_chunks() -> Iterator[list[str]]:
        for table in tables:
            if not len(table):
                continue
            texts = table.texts
            frames.append(build_source_frame(table))
            path = _get_cache_path(texts, model_digest)
            try:
                with np.load(path) as columns:
                    frames[-1] = frames[-1].assign(**columns)
            except (OSError, ValueError, EOFError, BadZipFile):
                pending.append((len(frames) - 1, path))
                yield texts
        notes.extend(table.notes)

    for predictions in score(iter_uncached_chunks()):
        index, path = pending.popleft()
        columns = build_prediction_columns(predictions)
        frames[index] = frames[index].assign(**columns)
        with suppress(OSError, UserError), write_file_atomically(path) as temporary_path:
            np.savez_compressed(temporary_path, **columns)  # type: ignore[arg-type]
    if not frames:
        raise UserError("the input has no posts; check the files")
    return pd.concat(frames, ignore_index=True), notes


def _get_cache_path(texts: list[str], model_digest: bytes) -> Path:
    digest = blake2b(np.array(list(map(len, texts)), "<i8").tobytes(), digest_size=16, key=model_digest)
    digest.update("".join(texts).encode("utf-16-le", "surrogatepass"))
    return get_cache_directory() / CACHE_DIRECTORY_NAME / f"{digest.hexdigest()}.npz"

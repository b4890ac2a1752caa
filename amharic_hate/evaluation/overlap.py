"""Detection of the posts that a saved model was trained on, with a Bloom filter of their duplicate keys.

The filter holds at most 31 bits per post and no text. It confirms a post that the caller already has. Short
posts could be enumerated, so they set fewer bits: an enumeration then yields far more false positives than
training posts. The false positive rate is 2**-7 for one word, 2**-14 for two and 2**-21 for more.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import poisson

from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.text.duplicates import compute_duplicate_keys

# These and the hash function are part of the model format.
HASHES_PER_WORD = 7
MAX_HASHES = 21

SIGNIFICANCE_LEVEL = 0.001


def build_training_filter(texts: Iterable[str]) -> np.ndarray:
    """Return the Bloom filter of `texts` for `SavedModel.training_filters`, as uint8, shape (n_bytes,)."""
    hashes, is_used = _hash_keys(list(set(compute_duplicate_keys(texts))))
    byte_count = max(math.ceil(is_used.sum() / math.log(2) / 8), 1)  # half of the bits end up set
    bits = np.zeros(8 * byte_count, bool)
    bits[hashes[is_used] % len(bits)] = True
    return np.packbits(bits)


def find_training_posts(training_filters: Sequence[np.ndarray], texts: Sequence[str]) -> np.ndarray:
    """Return which of `texts` are training posts or their duplicates, as a mask of shape (n_posts,).

    If there are no more matches than false positives would explain, the mask is all False.
    """
    keys, key_indices = np.unique(np.array(compute_duplicate_keys(texts), object), return_inverse=True)
    hashes, is_used = _hash_keys(keys.tolist())
    is_match = np.zeros(len(keys), bool)
    for training_filter in training_filters:
        bits = np.unpackbits(training_filter).astype(bool)
        is_match |= (bits[hashes % len(bits)] | ~is_used).all(axis=1)
    # Test from the longest keys down, so that the false positives of short keys do not hide a long match.
    hash_counts = is_used.sum(axis=1)
    for min_hashes in range(MAX_HASHES, 0, -HASHES_PER_WORD):
        is_tested = hash_counts >= min_hashes
        expected_false_positives = len(training_filters) * (0.5 ** hash_counts[is_tested]).sum()
        if poisson.sf(is_match[is_tested].sum() - 1, expected_false_positives) < SIGNIFICANCE_LEVEL:
            return is_match[key_indices]
    return np.zeros(len(texts), bool)


def describe_unchecked_overlap(model: SavedModel, corpus_name: str) -> list[str]:
    """Return a warning if `model` has no filter, as in format 1. Only corpus names can then be compared."""
    if model.training_filters:
        return []
    evaluated_names = [Path(name).name for name in corpus_name.split(" + ")]
    shared_names = [
        name
        for name in model.metadata.get("data", [])
        if any(_is_same_corpus(name, evaluated_name) for evaluated_name in evaluated_names)
    ]
    if shared_names:
        return [f"The model was trained on {' and '.join(shared_names)}, so these scores are too high."]
    return [
        "The model has no record of its training posts. If these posts include any, the scores are too high."
    ]


def _is_same_corpus(first: str, second: str) -> bool:
    """Return whether the names are equal, or one is a split (NAME:SPLIT) of the other."""
    return first in (second, second.partition(":")[0]) or second == first.partition(":")[0]


def _hash_keys(keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of each key and a mask of those that it uses, both shape (n_keys, MAX_HASHES)."""
    encoded_keys = (key.encode(errors="replace") for key in keys)
    digests = b"".join(hashlib.shake_128(key).digest(4 * MAX_HASHES) for key in encoded_keys)
    word_counts = np.array([key.count(" ") + 1 for key in keys], int)
    is_used = np.arange(MAX_HASHES) < HASHES_PER_WORD * word_counts[:, None]
    return np.frombuffer(digests, "<u4").reshape(-1, MAX_HASHES), is_used

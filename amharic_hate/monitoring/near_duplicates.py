"""Cluster near-duplicate posts by the MinHash signatures of their character trigrams."""

import re
import struct
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import starmap

import numpy as np
from rensa import RMinHash
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from amharic_hate.features import Preprocessor
from amharic_hate.features.ngrams import compute_offsets, expand_ranges

NO_CLUSTER = -1
SIGNATURE_LENGTH = 128  # one byte per hash; a band is four bytes
MIN_SIMILARITY = 0.55  # Jaccard
MIN_WORDS = 4  # distinct; shorter posts, such as greetings, are equal by chance
MAX_CHARS = 4_096  # the trigram sets of much longer texts overlap by chance
CHUNK_ROWS = 10_000
MIN_BOILERPLATE_POSTS = 10
MIN_BOILERPLATE_PROPORTION = 0.2  # of a channel's distinct posts

_TRIGRAMS = (3, 3)
_HASH_ROW = struct.Struct(f"{SIGNATURE_LENGTH}I")  # converts lists twice as fast as np.array
_HASHTAG = re.compile(r"#\w+")


def find_clusters(texts: Sequence[str], chats: Sequence[str] | None = None) -> np.ndarray:
    """Return each text's cluster number, or `NO_CLUSTER` if it has no near-duplicate. Shape (n_texts,)."""
    return cluster_signatures(compute_signatures(texts, chats))


def compute_signatures(texts: Sequence[str], chats: Sequence[str] | None = None) -> np.ndarray:
    """Return uint8 signatures of shape (n_texts, SIGNATURE_LENGTH); all zero for a text that is too short.

    Emoji, hashtags, links, handles, punctuation, spelling variants and disguises have no effect.

    Args:
        texts: Raw texts, in file order.
        chats: Each text's channel, used to remove lines that a channel adds to many posts.
    """
    signatures = np.zeros((len(texts), SIGNATURE_LENGTH), np.uint8)
    for start in range(0, len(texts), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        chunk = list(texts[rows])
        signatures[rows] = compute_minhashes(
            remove_boilerplate(chunk, [""] * len(chunk) if chats is None else list(chats[rows]))
        )
    return signatures


def cluster_signatures(signatures: np.ndarray) -> np.ndarray:
    """Return cluster numbers from 0, or `NO_CLUSTER`, by single linkage over the LSH candidate pairs.

    Each post is compared with the first post of each of its buckets, so time is linear even in a campaign
    of identical posts, where a library index would list every pair.
    """
    post_count = len(signatures)
    components = np.arange(post_count)
    indices = np.flatnonzero(signatures.any(axis=1))
    for band in np.ascontiguousarray(signatures).view(np.uint32).T:
        # Sorting hash and index as one integer is several times faster than argsort.
        entries = np.sort(band[indices].astype(np.uint64) << np.uint64(32) | indices.astype(np.uint64))
        buckets, members = entries >> np.uint64(32), entries.astype(np.uint32)
        is_first = np.r_[True, buckets[1:] != buckets[:-1]][: len(buckets)]
        firsts = members[is_first][is_first.cumsum() - 1]
        pairs = np.c_[firsts, members][components[firsts] != components[members]]
        is_similar = np.zeros(len(pairs), bool)
        for start in range(0, len(pairs), CHUNK_ROWS):
            first, second = signatures[pairs[start : start + CHUNK_ROWS].T]
            is_similar[start : start + CHUNK_ROWS] = (first == second).mean(axis=1) >= MIN_SIMILARITY
        if is_similar.any():
            edges = components[pairs[is_similar]].T
            graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (post_count, post_count))
            components = connected_components(graph, directed=False)[1][components]
    is_cluster = np.bincount(components) > 1
    return np.where(is_cluster, is_cluster.cumsum() - 1, NO_CLUSTER)[components]


@cache
def _get_preprocessor() -> Preprocessor:
    return Preprocessor.from_options({"keep_latin": True}, mask_groups=False)


def compute_minhashes(texts: list[str]) -> np.ndarray:
    """Return the signatures of one chunk of texts from which boilerplate has been removed."""
    batch = _get_preprocessor().encode_texts([_HASHTAG.sub(" ", text[:MAX_CHARS]) for text in texts])
    word_matrix = batch.build_count_matrix().copy()
    word_matrix.sum_duplicates()
    keys, key_offsets = batch.vocabulary.hash_ngrams(_TRIGRAMS)
    key_counts = np.diff(key_offsets)[word_matrix.indices]
    post_keys = keys[expand_ranges(key_offsets[word_matrix.indices], key_counts)]
    post_offsets = compute_offsets(key_counts)[word_matrix.indptr].astype(np.uint64)
    matrix = RMinHash.digest_matrix_from_flat_token_hashes(post_keys, post_offsets, SIGNATURE_LENGTH, 0)
    hashes = np.frombuffer(b"".join(starmap(_HASH_ROW.pack, matrix.to_rows())), np.uint32)
    is_long_enough = np.diff(word_matrix.indptr) >= MIN_WORDS
    return hashes.astype(np.uint8).reshape(len(texts), -1) * is_long_enough[:, None]


def remove_boilerplate(texts: list[str], chats: list[str]) -> list[str]:
    """Remove headers and footers, which would make a channel's short posts similar to each other."""
    if not any("\n" in text for text in texts):
        return texts
    distinct_posts = set(zip(chats, texts, strict=True))
    post_counts = Counter(chat for chat, _ in distinct_posts)
    line_counts = Counter(
        (chat, line) for chat, text in distinct_posts if "\n" in text for line in set(text.splitlines())
    )
    boilerplate = {
        (chat, line)
        for (chat, line), count in line_counts.items()
        if count >= max(MIN_BOILERPLATE_POSTS, MIN_BOILERPLATE_PROPORTION * post_counts[chat])
    }

    def remove_lines(chat: str, text: str) -> str:
        body = "\n".join(line for line in text.splitlines() if (chat, line) not in boilerplate)
        # If only hashtags or emoji remain, the repeated lines are the post: a campaign, not a footer.
        return body if any(map(str.isalpha, _HASHTAG.sub("", body))) else text

    return list(map(remove_lines, chats, texts)) if boilerplate else texts

"""Select posts with uncertain predictions whose character n-grams are frequent but rarely labeled."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from amharic_hate.console.progress import show_progress
from amharic_hate.exports.files import CHUNK_ROWS
from amharic_hate.features import Batch, NgramIndex
from amharic_hate.predict import Classifier
from amharic_hate.sampling.keywords import match_keywords
from amharic_hate.text.duplicates import compute_duplicate_keys

MAX_CANDIDATES = 30_000  # posts whose n-grams are in memory at once; raised to 5 * count if that is larger
NGRAM_RANGE = (2, 4)
GAIN_TOLERANCE = 0.98  # accepting this fraction of the best gain avoids most re-evaluations
MIN_NGRAM_COUNT = 30  # about three words; without a floor, a post of one frequent word has the highest gain


@dataclass(eq=False)
class Selection:
    """The result of `select_posts`."""

    indices: list[int]  # into the input posts, highest gain first
    keyword_matches: dict[int, list[str]] = field(default_factory=dict)  # by post index
    exclusion_counts: Counter[str] = field(default_factory=Counter)  # by reason


def select_posts(
    posts: Sequence[str],
    classifier: Classifier,
    count: int,
    *,
    labeled: Sequence[str] = (),
    keywords: Sequence[str] = (),
    seed: int = 0,
) -> Selection:
    """Select at most `count` distinct posts to label.

    Args:
        posts: Candidate texts.
        classifier: The model whose uncertainty is used.
        count: Maximum number of posts to select.
        labeled: Texts that have labels. Their duplicates are excluded.
        keywords: If not empty, only posts that match a keyword are candidates.
        seed: Seed for subsampling more than `MAX_CANDIDATES` candidates.
    """
    selection = Selection([])
    preprocessor = classifier.model.preprocessor
    indices = _find_unlabeled_indices(posts, labeled, selection.exclusion_counts)
    if keywords:
        matches = match_keywords([posts[index] for index in indices], keywords)
        selection.keyword_matches = {
            index: post_matches for index, post_matches in zip(indices, matches, strict=True) if post_matches
        }
        selection.exclusion_counts["no keyword"] = len(indices) - len(selection.keyword_matches)
        indices = list(selection.keyword_matches)
    uncertainties = _predict_uncertainties([posts[index] for index in indices], classifier)
    judged_mask = np.isfinite(uncertainties)
    selection.exclusion_counts["not judged"] = int((~judged_mask).sum())
    candidates, uncertainties = np.array(indices, int)[judged_mask], uncertainties[judged_mask]
    max_candidates = max(MAX_CANDIDATES, 5 * count)
    if len(candidates) > max_candidates:
        # Weighted sampling, not top-k: the most uncertain posts of a large export are all similar.
        sort_keys = np.random.default_rng(seed).exponential(size=len(candidates)) / (uncertainties + 1e-9)
        subset = np.sort(sort_keys.argsort()[:max_candidates])
        candidates, uncertainties = candidates[subset], uncertainties[subset]
    if len(candidates):
        batch = preprocessor.encode_texts([*(posts[index] for index in candidates), *labeled])
        selection.indices = candidates[select_greedily(batch, uncertainties, count)].tolist()
    return selection


def compute_uncertainty(probabilities: np.ndarray, decision_weights: np.ndarray) -> np.ndarray:
    """Return one minus the margin between the two highest weighted class scores, shape (n_posts,)."""
    ranked = np.sort(probabilities * decision_weights, axis=1)
    return 1 - (ranked[:, -1] - ranked[:, -2]) / ranked.sum(axis=1)


def select_greedily(batch: Batch, uncertainties: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of at most `count` candidates, highest gain first.

    A post's gain is its uncertainty times the mean gain of its n-grams, which falls with each label.

    Args:
        batch: The candidates, followed by the posts that are already labeled.
        uncertainties: Shape (n_candidates,).
        count: Maximum number of candidates to select.
    """
    ngram_matrix = _build_ngram_matrix(batch)
    candidates = ngram_matrix[: len(uncertainties)]
    label_counts = ngram_matrix[len(uncertainties) :].sum(axis=0)
    document_frequencies = ngram_matrix.sum(axis=0)
    shared_mask = document_frequencies > 1
    # A label for a frequent n-gram generalizes to more posts, but a very frequent one does not discriminate.
    idf = np.log(len(batch) / np.maximum(document_frequencies, 1)) + 1
    utilities = shared_mask * document_frequencies * idf**2
    ngram_gains = utilities / (1 + label_counts)
    weights = uncertainties / np.maximum(candidates @ shared_mask, MIN_NGRAM_COUNT)

    # Lazy greedy: gains only decrease, so a stale gain is an upper bound and only the top needs updating.
    initial_gains = weights * (candidates @ ngram_gains)
    heap = [(-gain, index) for index, gain in enumerate(initial_gains.tolist())]
    heapq.heapify(heap)
    selected: list[int] = []
    while heap and len(selected) < count:
        _, index = heapq.heappop(heap)
        columns = candidates.indices[candidates.indptr[index] : candidates.indptr[index + 1]]
        gain = float(weights[index] * ngram_gains[columns].sum())
        if heap and gain < -heap[0][0] * GAIN_TOLERANCE:
            heapq.heappush(heap, (-gain, index))
            continue
        selected.append(index)
        label_counts[columns] += 1
        ngram_gains[columns] = utilities[columns] / (1 + label_counts[columns])
    return np.array(selected, int)


def _build_ngram_matrix(batch: Batch) -> csr_array:
    """Return a binary matrix of shape (n_posts, n_ngrams)."""
    ngram_index = NgramIndex(np.unique(batch.vocabulary.hash_ngrams(NGRAM_RANGE)[0]), *NGRAM_RANGE)
    return (batch.build_count_matrix() @ ngram_index.build_count_matrix(batch.vocabulary)).sign()


def _find_unlabeled_indices(
    posts: Sequence[str], labeled: Sequence[str], exclusion_counts: Counter[str]
) -> list[int]:
    """Return the index of each first occurrence that is not in `labeled`, and count the other posts."""
    labeled_keys = set(compute_duplicate_keys(labeled))
    first_indices: dict[str, int] = {}
    for index, key in enumerate(compute_duplicate_keys(posts)):
        if not key:
            exclusion_counts["empty"] += 1
        elif key in labeled_keys:
            exclusion_counts["labeled already"] += 1
        elif first_indices.setdefault(key, index) != index:
            exclusion_counts["duplicate"] += 1
    return list(first_indices.values())


def _predict_uncertainties(posts: list[str], classifier: Classifier) -> np.ndarray:
    """Return each post's uncertainty, with NaN for a post that was not judged."""
    uncertainties = np.empty(len(posts))
    with show_progress("Posts classified", len(posts)) as advance:
        for start in range(0, len(posts), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            scores = classifier.columns(posts[chunk]).scores
            uncertainties[chunk] = compute_uncertainty(scores, classifier.model.decision_weights)
            advance(len(scores))
    return uncertainties

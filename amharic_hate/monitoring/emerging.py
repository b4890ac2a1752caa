"""Find the words and two-word phrases whose frequency rose between two sets of posts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import bdtrc

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.features import Preprocessor
from amharic_hate.features.terms import Terms
from amharic_hate.monitoring.privacy import remove_contacts

MIN_POSTS = 5
MIN_RATE_RATIO = 3
FALSE_DISCOVERY_RATE = 0.05
MAX_TERMS = 20
MAX_OVERLAP = (
    0.8  # a term is redundant if a higher-ranked term with a common word has this share of its posts
)


def find_emerging_terms(before: Sequence[str], after: Sequence[str]) -> list[dict[str, Any]]:
    """Return the terms that are significantly more frequent in `after`, most significant first.

    Returns:
        For each term: term, previous_count and post_count (document frequencies in `before` and `after`),
        and example_index (the shortest post of `after` that has it).
    """
    preprocessor = Preprocessor.from_options({"keep_hashtags": True, "keep_latin": True}, mask_groups=False)
    texts = [remove_contacts(text[:MAX_POST_CHARS]) for text in (*before, *after)]
    terms = Terms.from_batch(preprocessor.encode_texts(texts))
    word_pairs, matrix = _build_ngram_matrix(terms)
    previous_counts, counts = matrix[: len(before)].sum(axis=0), matrix[len(before) :].sum(axis=0)
    # Rates are per term occurrence, not per post, or longer posts alone would make every word rise.
    if not previous_counts.sum() or not counts.sum():
        return []
    exposure = counts.sum() / (counts.sum() + previous_counts.sum())
    # Given a term's total count, its count in `after` is binomial if its rate did not change.
    tested = np.flatnonzero(counts + previous_counts >= MIN_POSTS)
    p_values = bdtrc(counts[tested] - 1, counts[tested] + previous_counts[tested], exposure)
    order = p_values.argsort(kind="stable")
    thresholds = FALSE_DISCOVERY_RATE * np.arange(1, len(tested) + 1) / len(tested)  # Benjamini-Hochberg
    discovery_count = np.flatnonzero(p_values[order] <= thresholds).max(initial=-1) + 1
    is_sharp = counts * (1 - exposure) >= MIN_RATE_RATIO * previous_counts * exposure

    selected: list[tuple[set[int], set[int]]] = []
    results = []
    for column in tested[order[:discovery_count]]:
        if not is_sharp[column] or counts[column] < MIN_POSTS:
            continue
        word_ids = [word_id for word_id in word_pairs[column].tolist() if word_id >= 0]
        rows = matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]
        post_indices = set(rows[rows >= len(before)].tolist())
        if any(
            other_ids.intersection(word_ids)
            and len(other_posts & post_indices) >= MAX_OVERLAP * counts[column]
            for other_ids, other_posts in selected
        ):
            continue
        selected.append((set(word_ids), post_indices))
        results.append(
            {
                "term": " ".join(terms.names[word_id] for word_id in word_ids),
                "previous_count": int(previous_counts[column]),
                "post_count": int(counts[column]),
                "example_index": min(sorted(post_indices), key=lambda index: len(texts[index])) - len(before),
            }
        )
        if len(results) == MAX_TERMS:
            break
    return results


def _build_ngram_matrix(terms: Terms) -> tuple[np.ndarray, csc_array]:
    """Return the n-grams' word ids, shape (n_ngrams, 2), and a binary matrix of shape (n_posts, n_ngrams).

    A unigram's first word id is -1. Unigrams come last, so a bigram wins a tie with its own words.
    """
    token_ids, word_count = terms.batch.token_ids.astype(np.int64), len(terms.names)
    post_indices = np.repeat(np.arange(len(terms.batch)), terms.batch.lengths)
    is_content = terms.content_mask[token_ids]
    starts = np.flatnonzero(is_content[:-1] & is_content[1:] & (post_indices[:-1] == post_indices[1:]))
    bigram_codes = token_ids[starts] * word_count + token_ids[starts + 1]
    codes, columns = np.unique(
        np.r_[bigram_codes, word_count**2 + token_ids[is_content]], return_inverse=True
    )
    rows = np.r_[post_indices[starts], post_indices[is_content]]
    matrix = csc_array((np.ones(len(rows), np.int32), (rows, columns)), (len(terms.batch), len(codes))).sign()
    first_ids, second_ids = np.divmod(codes, max(word_count, 1))
    return np.c_[np.where(first_ids == word_count, -1, first_ids), second_ids], matrix

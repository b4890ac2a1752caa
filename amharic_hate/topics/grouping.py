"""Cluster posts into topics, and describe each topic by keywords and examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from amharic_hate.features import WordVectors
from amharic_hate.features.terms import Terms, remove_group_masks
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.text.duplicates import compute_duplicate_keys
from amharic_hate.vectors.clusters import NO_TOPIC, find_topics
from amharic_hate.vectors.sources import load_pretrained_source

KEYWORD_COUNT = 10
MIN_KEYWORD_POSTS = 2
EXAMPLE_COUNT = 5
MAX_EXAMPLE_CANDIDATES = 100
LONG_POST_TERMS = 30
MAX_EXAMPLE_OVERLAP = 0.6  # an example that shares more of its terms with an earlier one is a near-duplicate


@dataclass
class Topic:
    """A topic's keywords, their coherence and its example posts."""

    keywords: list[str]
    npmi: float | None
    examples: list[int]  # post indices, most typical first


@dataclass(eq=False)
class Grouping:
    """The result of `group_posts`."""

    topics: list[Topic]  # largest first
    numbers: np.ndarray  # shape (n_posts,); an index into `topics`, or NO_TOPIC
    distinct_indices: np.ndarray  # the first occurrence of each distinct post

    @property
    def npmi(self) -> float | None:
        """The mean NPMI of the topics that have one."""
        scores = [topic.npmi for topic in self.topics if topic.npmi is not None]
        return float(np.mean(scores)) if scores else None


def group_posts(posts: Sequence[str], model: SavedModel | None = None, seed: int = 0) -> Grouping:
    """Cluster `posts` into topics. Duplicates count once, except in the order of the topics.

    Args:
        posts: Raw texts.
        model: Provides the preprocessor and, if it has any, the word vectors. Default: the shipped model.
        seed: Seed for the sample that is clustered.
    """
    if not len(posts):
        return Grouping([], np.zeros(0, int), np.zeros(0, int))
    model = model or SavedModel.load_model(None)
    vectors = next((part for part in model.iter_components() if isinstance(part, WordVectors)), None)
    duplicate_ids, _ = pd.factorize(np.array(compute_duplicate_keys(posts), object))
    _, distinct_indices = np.unique(duplicate_ids, return_index=True)
    batch = remove_group_masks(model.preprocessor).encode_texts([posts[index] for index in distinct_indices])
    terms = Terms.from_batch(batch)
    # Amharic vectors map all English words close together, so posts with hashtags would form one topic.
    content_words = terms.select_content_words(latin=not model.preprocessor.is_amharic)
    embeddings = (vectors or load_pretrained_source().vectors).compute_mean_vectors(content_words)
    topic_ids = find_topics(embeddings, seed)
    term_matrix = terms.build_document_term_matrix()
    column_major_matrix, centered = term_matrix.tocsc(), embeddings - embeddings.mean(axis=0)
    topics = []
    for topic_id, keyword_ids in enumerate(select_keywords(term_matrix, topic_ids)):
        members = np.flatnonzero(topic_ids == topic_id)
        examples = members[_select_examples(centered[members], term_matrix[members], keyword_ids)]
        keywords = [terms.names[term_id] for term_id in keyword_ids]
        npmi = compute_npmi(column_major_matrix, keyword_ids)
        topics.append(Topic(keywords, npmi, distinct_indices[examples].tolist()))
    topic_ids = topic_ids[duplicate_ids]
    size_order = np.argsort(-np.bincount(topic_ids[topic_ids != NO_TOPIC]), kind="stable")
    ranks = np.append(size_order.argsort(), NO_TOPIC)  # NO_TOPIC is -1, so it indexes the appended element
    return Grouping([topics[topic_id] for topic_id in size_order], ranks[topic_ids], distinct_indices)


def select_keywords(term_matrix: csr_array, topic_ids: np.ndarray) -> list[np.ndarray]:
    """Return each topic's term ids, ranked by class-based TF-IDF.

    Args:
        term_matrix: Binary, shape (n_posts, n_terms).
        topic_ids: Shape (n_posts,).
    """
    topic_count = topic_ids.max(initial=NO_TOPIC) + 1
    counts_by_topic = [term_matrix[topic_ids == topic_id].sum(axis=0) for topic_id in range(topic_count)]
    if not counts_by_topic:
        return []
    idf = np.log1p(np.sum(counts_by_topic) / topic_count / np.maximum(term_matrix.sum(axis=0), 1))
    keyword_ids = []
    for counts in counts_by_topic:
        frequent_mask = counts >= MIN_KEYWORD_POSTS
        top_ids = np.argsort(-counts * idf * frequent_mask, kind="stable")[:KEYWORD_COUNT]
        keyword_ids.append(top_ids[frequent_mask[top_ids]])
    return keyword_ids


def compute_npmi(term_matrix: csc_array, term_ids: np.ndarray) -> float | None:
    """Return the mean NPMI over pairs of `term_ids`, from -1 to 1, or None for fewer than two terms."""
    if len(term_ids) < 2:
        return None
    columns = term_matrix[:, term_ids].astype(float)
    probabilities = (columns.T @ columns).toarray() / term_matrix.shape[0]
    first, second = np.triu_indices(len(term_ids), 1)
    joint, marginals = probabilities[first, second], probabilities.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(joint / (marginals[first] * marginals[second])) / -np.log(joint)
    return float(np.select([joint == 0, joint == 1], [-1, 1], scores).mean())


def _select_examples(embeddings: np.ndarray, term_matrix: csr_array, keyword_ids: np.ndarray) -> list[int]:
    """Return the indices of short, mutually different posts that have keywords and are near the centroid."""
    similarities = embeddings @ embeddings.mean(axis=0) / (np.linalg.norm(embeddings, axis=1) + 1e-9)
    keyword_counts = np.minimum(term_matrix[:, keyword_ids].sum(axis=1), 2)
    long_mask = term_matrix.sum(axis=1) > LONG_POST_TERMS  # a long post is near every centroid
    examples: dict[int, set[int]] = {}
    for index in np.lexsort((-similarities, long_mask, -keyword_counts))[:MAX_EXAMPLE_CANDIDATES].tolist():
        term_ids = set(term_matrix[[index]].indices.tolist())
        if all(len(term_ids & other) <= MAX_EXAMPLE_OVERLAP * len(term_ids) for other in examples.values()):
            examples[index] = term_ids
        if len(examples) == EXAMPLE_COUNT:
            break
    return list(examples)

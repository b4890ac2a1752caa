"""Topic clustering of post vectors: a spectral embedding, then HDBSCAN."""

import warnings

import numpy as np
from sklearn.cluster import HDBSCAN, AgglomerativeClustering
from sklearn.manifold import SpectralEmbedding
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

NO_TOPIC = -1
MIN_CLUSTER_SIZE = 5  # distinct posts
MAX_SAMPLE_SIZE = 8000  # both steps are quadratic, so larger inputs are sampled
MIN_CLUSTER_PROPORTION = 0.005  # of the sample; bounds the number of topics
MAX_NEIGHBORS = 15
MAX_DIMENSIONS = 20
MERGE_SIMILARITY = 0.8  # clusters whose centroids have this cosine similarity are merged
MIN_MEMBER_SIMILARITY = 0.25  # between a post and the centroid of its topic


def find_topics(vectors: np.ndarray, seed: int = 0) -> np.ndarray:
    """Cluster `vectors`, shape (n_posts, n_dimensions).

    Returns:
        Each post's topic index, from 0 in order of decreasing size, shape (n_posts,). Outliers and zero
        vectors have `NO_TOPIC`.
    """
    topics = np.full(len(vectors), NO_TOPIC)
    nonzero_indices = np.flatnonzero(vectors.any(axis=1))
    sample_indices = np.random.default_rng(seed).permutation(nonzero_indices)[:MAX_SAMPLE_SIZE]
    sample = np.unique(vectors[sample_indices], axis=0)  # duplicates would be each other's only neighbors
    if len(sample) < 2 * MIN_CLUSTER_SIZE:
        return topics
    mean = sample.mean(axis=0)  # all posts share a large component, which hides their differences
    sample = normalize(sample - mean)
    clusters = _find_dense_clusters(sample, seed)
    if clusters.max() == NO_TOPIC:
        return topics
    # HDBSCAN labels most short posts as noise, so each post is assigned to its nearest centroid.
    centroids = _compute_centroids(sample, _merge_similar_clusters(sample, clusters))
    similarities = normalize(vectors[nonzero_indices] - mean) @ centroids.T
    member_mask = similarities.max(axis=1) >= MIN_MEMBER_SIMILARITY
    nearest_clusters = similarities.argmax(axis=1)[member_mask]
    size_ranks = np.argsort(-np.bincount(nearest_clusters), kind="stable").argsort()
    topics[nonzero_indices[member_mask]] = size_ranks[nearest_clusters]
    return topics


def _compute_centroids(sample: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    means = [sample[clusters == cluster].mean(axis=0) for cluster in range(clusters.max() + 1)]
    return normalize(np.array(means))


def _merge_similar_clusters(sample: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Merge clusters with similar centroids, since one topic may have several dense regions."""
    if clusters.max() < 1:
        return clusters
    max_distance = (2 - 2 * MERGE_SIMILARITY) ** 0.5
    merger = AgglomerativeClustering(None, linkage="complete", distance_threshold=max_distance)
    return np.append(merger.fit_predict(_compute_centroids(sample, clusters)), NO_TOPIC)[clusters]


def _find_dense_clusters(sample: np.ndarray, seed: int) -> np.ndarray:
    """Cluster an embedding of the neighbor graph, as with UMAP. After PCA the posts form one cluster."""
    sample_size = len(sample)
    reduction = SpectralEmbedding(
        int(np.clip(sample_size // 20, 2, MAX_DIMENSIONS)),
        n_neighbors=int(np.clip(sample_size // 10, MIN_CLUSTER_SIZE, MAX_NEIGHBORS)),
        eigen_solver="lobpcg",
        random_state=seed,
    )
    # The warning is about a disconnected graph, which is expected. Threads slow the solver's small products.
    with warnings.catch_warnings(action="ignore", category=UserWarning), threadpool_limits(1, "blas"):
        reduced_sample = normalize(reduction.fit_transform(sample))
    min_size = max(
        MIN_CLUSTER_SIZE, round(MIN_CLUSTER_PROPORTION * sample_size), min(round(sample_size**0.5 / 2), 30)
    )
    # The default selection method merges most topics into one.
    clusterer = HDBSCAN(min_size, min_samples=MIN_CLUSTER_SIZE, cluster_selection_method="leaf", copy=False)
    return clusterer.fit_predict(reduced_sample)

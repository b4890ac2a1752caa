"""Topic quality and speed: python benchmarks/topics.py [quality|speed]

quality groups the flagged posts of the dev and test splits of both corpora, beside other ways to cluster.
speed times the whole command on 100,000 dated posts, each made of the halves of two real ones.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from amharic_hate import load
from amharic_hate.data import read_text, write_table
from amharic_hate.features.terms import Terms, remove_group_masks
from amharic_hate.reporting.tables import format_markdown
from amharic_hate.topics.grouping import compute_npmi, select_keywords
from amharic_hate.vectors.clusters import find_topics
from amharic_hate.vectors.sources import load_pretrained_source

POST_COUNT = 100_000
SEEDS = range(3)


def build_pca_clusterer(selection):
    def cluster_embeddings(embeddings, seed):
        reduced = PCA(5, random_state=seed).fit_transform(normalize(embeddings - embeddings.mean(axis=0)))
        clusterer = HDBSCAN(
            len(embeddings) // 100, min_samples=5, cluster_selection_method=selection, copy=False
        )
        return clusterer.fit_predict(reduced)

    return cluster_embeddings


METHODS = {
    "ours": find_topics,
    "PCA, HDBSCAN": build_pca_clusterer("eom"),
    "PCA, HDBSCAN's leaves": build_pca_clusterer("leaf"),
    "k-means, k = 20": lambda embeddings, seed: KMeans(20, random_state=seed).fit_predict(
        normalize(embeddings - embeddings.mean(axis=0))
    ),
    "20 random groups": lambda embeddings, seed: np.random.default_rng(seed).integers(
        20, size=len(embeddings)
    ),
}


def benchmark_quality():
    classifier = load()
    posts = read_text([f"{name}:{split}" for name in ("ranlp2023", "trac2024") for split in ("dev", "test")])
    labels = classifier.columns(posts).labels
    posts = [post for post, label in zip(posts, labels, strict=True) if label not in (None, "normal")]
    terms = Terms.from_batch(remove_group_masks(classifier.model.preprocessor).encode_texts(posts))
    embeddings, term_matrix = (
        load_pretrained_source().vectors.compute_mean_vectors(terms.select_content_words(latin=False)),
        terms.build_document_term_matrix(),
    )
    table = [["method", "topics", "in the largest", "in none", "NPMI", "distinct keywords"]]
    for name, cluster in METHODS.items():
        metrics = []
        for topics in (cluster(embeddings, seed) for seed in SEEDS):
            sizes = np.bincount(topics[topics >= 0], minlength=1) / len(posts)
            keyword_ids = select_keywords(term_matrix, topics)
            scores = [
                compute_npmi(term_matrix.tocsc(), term_ids) for term_ids in keyword_ids if len(term_ids) > 1
            ]
            distinct = len(set(term_ids := np.concatenate(keyword_ids))) / len(term_ids)
            metrics.append([topics.max() + 1, sizes.max(), (topics < 0).mean(), np.mean(scores), distinct])
        topic_count, largest, unassigned, score, distinct = np.mean(metrics, axis=0)
        table.append(
            [
                name,
                f"{topic_count:.0f}",
                f"{largest:.0%}",
                f"{unassigned:.0%}",
                f"{score:.2f}",
                f"{distinct:.0%}",
            ]
        )
    print(f"{len(posts):,} flagged posts\n\n{format_markdown(table)}")


def benchmark_speed():
    rng = np.random.default_rng(0)
    word_lists = [post.split() for post in read_text(["ranlp2023:train", "trac2024:train"])]
    pairs = ((word_lists[a], word_lists[b]) for a, b in rng.integers(len(word_lists), size=(POST_COUNT, 2)))
    texts = [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]
    dates = (np.datetime64("2024-01-01") + rng.integers(365, size=POST_COUNT)).astype(str)
    with tempfile.TemporaryDirectory() as directory:
        export = Path(directory) / "export.csv"
        write_table(pd.DataFrame({"date": dates, "text": texts}), export)
        command = [sys.executable, "-m", "amharic_hate", "topics", export, "--out", Path(directory) / "out"]
        for flags in ([], ["--all"]):
            start = time.perf_counter()
            process = subprocess.run([*command, "--overwrite", *flags], check=True, capture_output=True)
            seconds, topic_count = time.perf_counter() - start, len(process.stdout.splitlines()) - 3
            print(
                f"{' '.join(['topics', *flags])}: {POST_COUNT:,} posts, {topic_count} topics, {seconds:.0f} s"
            )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["quality", "speed"]:
        {"quality": benchmark_quality, "speed": benchmark_speed}[name]()

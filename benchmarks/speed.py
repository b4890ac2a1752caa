"""Throughput from raw text to results, against the peers, in one run: python benchmarks/speed.py

The peers are trained on the training splits of ranlp2023 and trac2024, and F1 is on their test splits. Before
each timed pass, our model is reloaded with empty caches, and every model is warmed up on other posts.
"""

import argparse
import gc
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import fasttext
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from amharic_hate import Config, Normalizer, clean, load
from amharic_hate.data import read_text
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.models.dataset import Dataset
from amharic_hate.reporting.tables import format_markdown

POST_COUNT_BY_BATCH_SIZE = {1: 500, 100: 5000, 15_000: 15_000}
WARM_UP_POST_COUNT = 2000
HATE_CORPORA = [f"{name}:{split}" for name in ("ranlp2023", "trac2024") for split in ("train", "dev", "test")]
ORDINARY_CORPORA = ["afrisenti", "emotion", "masakhaner", "questions:test"]
MIXED_FEED_TWEET_PROPORTION = 0.1  # nearly half of those tweets are hate

Predictor = Callable[[list[str]], Sequence[Any]]


def train_ngram_svm(dataset: Dataset) -> Pipeline:
    """Return a fitted scikit-learn character n-gram SVM."""
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), preprocessor=clean, sublinear_tf=True, min_df=2
    )
    pipeline = make_pipeline(vectorizer, LinearSVC(C=0.15, class_weight="balanced"))
    return pipeline.fit(dataset.texts, dataset.rows["label"])


def train_fasttext(dataset: Dataset) -> Predictor:
    """Return a predictor that cleans the posts and applies fastText's supervised classifier."""
    rows = dataset.rows.sample(frac=1, random_state=0)
    lines = [f"__label__{row.label} {clean(row.text)}\n" for row in rows.itertuples()]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "train.txt")
        path.write_text("".join(lines), "utf-8")
        # Character n-grams make it slower, but without them its accuracy is not comparable.
        model = fasttext.train_supervised(
            str(path), minn=2, maxn=5, dim=50, epoch=10, lr=0.3, bucket=500_000, verbose=0
        )
    clean_many = Normalizer().clean_many
    return lambda posts: [
        labels[0].removeprefix("__label__") for labels in model.predict(clean_many(posts), k=3)[0]
    ]


def load_predictor(directory: str | None, fast: bool = False, explain: bool = False) -> Predictor:
    """Load our model, and clear the text package's per-word caches."""
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("amharic_hate.text") else ():
            if hasattr(value, "cache_parameters") and value.cache_parameters()["maxsize"]:
                value.cache_clear()
    classifier = load(directory, fast=fast)
    return lambda posts: [prediction.label for prediction in classifier.classify(posts, explain=explain)]


def build_feeds() -> dict[str, list[str]]:
    """Return two shuffled lists of distinct real posts."""
    rng, post_count = random.Random(0), WARM_UP_POST_COUNT + max(POST_COUNT_BY_BATCH_SIZE.values())
    tweets = rng.sample(list(dict.fromkeys(read_text(HATE_CORPORA))), post_count)
    tweet_count = int(post_count * MIXED_FEED_TWEET_PROPORTION)
    ordinary_posts = rng.sample(list(dict.fromkeys(read_text(ORDINARY_CORPORA))), post_count - tweet_count)
    return {
        "Hate corpora": tweets,
        "Mixed feed": rng.sample(tweets[:tweet_count] + ordinary_posts, post_count),
    }


def measure_rate(predict: Predictor, feed: list[str], batch_size: int, clock: Callable[[], float]) -> float:
    """Return posts per second over the start of `feed`, after a warm-up on its end."""
    predict(feed[-WARM_UP_POST_COUNT:])
    posts = feed[: POST_COUNT_BY_BATCH_SIZE[batch_size]]
    gc.collect()
    start_time = clock()
    for start in range(0, len(posts), batch_size):
        predict(posts[start : start + batch_size])
    return len(posts) / (clock() - start_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model directory; default: the shipped model")
    parser.add_argument("--passes", type=int, default=3, help="timed passes per cell")
    parser.add_argument("--cpu-time", action="store_true", help="use CPU time, for a machine under load")
    parser.add_argument("--no-thesis", action="store_true", help="skip the network that trains for minutes")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter

    splits = {split: [f"ranlp2023:{split}", f"trac2024:{split}"] for split in ("train", "test")}
    config = Config(preset="thesis", head="softmax", data=splits["train"], test=splits["test"], classes=3)
    experiment = Experiment.from_config(config)
    training_set, test_set = experiment.build_splits()[0]
    peers = {
        "fastText supervised": train_fasttext(training_set),
        "scikit-learn n-gram SVM": train_ngram_svm(training_set).predict,
    }
    if not args.no_thesis:
        peers["thesis preset, Keras"] = experiment.build_model(config)[0].fit_dataset(training_set).predict
    factories: dict[str, Callable[[], Predictor]] = {
        "shipped model": partial(load_predictor, args.model),
        "shipped model, explained": partial(load_predictor, args.model, explain=True),
        "shipped model, fast": partial(load_predictor, args.model, fast=True),
        **{name: partial(peers.get, name) for name in peers},
    }

    rows = [["model", "weighted F1"]]
    for name, create_predictor in factories.items():
        labels = [str(label) for label in create_predictor()(test_set.texts)]
        f1 = f1_score(test_set.rows["label"], labels, average="weighted", labels=test_set.classes)
        rows.append([name, f"{f1:.3f}"])
    print(format_markdown(rows))

    for feed_name, feed in build_feeds().items():
        rows = [["model", *(f"batches of {size:,}" for size in POST_COUNT_BY_BATCH_SIZE)]]
        for name, create_predictor in factories.items():
            rates = [
                statistics.median(
                    measure_rate(create_predictor(), feed, size, clock) for _ in range(args.passes)
                )
                for size in POST_COUNT_BY_BATCH_SIZE
            ]
            rows.append([name, *(f"{rate:,.0f}" for rate in rates)])
        print(
            f"\n{feed_name}: posts per second, median of {args.passes} passes.\n\n{format_markdown(rows)}",
            flush=True,
        )


if __name__ == "__main__":
    main()

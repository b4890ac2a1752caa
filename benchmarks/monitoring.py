"""Validity and cost of `amharic-hate report`: python benchmarks/monitoring.py [PART ...]

prevalence  coverage and width of the intervals, over simulated samples of real posts (depends on the model)
campaigns   precision and recall of near-duplicate clustering on planted campaigns
library     the same samples estimated with samplics (pip install samplics)
scale       CPU time, wall time and peak memory of report and classify on --posts posts

Without arguments it runs prevalence and campaigns.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from amharic_hate import load
from amharic_hate.audit.datasets import NEWS_ARTICLES, load_ordinary_posts
from amharic_hate.constants import is_hate
from amharic_hate.data import load_corpus
from amharic_hate.monitoring import draw_sample, find_clusters, prepare_posts
from amharic_hate.monitoring.estimation import UNSAMPLED, PrevalenceEstimator, estimate_change
from amharic_hate.monitoring.posts import build_prediction_columns
from amharic_hate.reporting.tables import format_markdown
from amharic_hate.text.duplicates import compute_duplicate_keys

DOCS_PATH = Path(__file__).parents[1] / "docs" / "monitoring.md"
HATE_SHARES = (0.01, 0.05, 0.2)
FEED_POSTS = 20_000
CHANNEL_COUNT = 10
SAMPLE_SIZE = 300
HOMOPHONES = str.maketrans("ሀሰአፀ", "ሐሠዐጸ")


def load_texts(split):
    """Return ordinary posts and hateful tweets that the shipped model was not trained on."""
    ordinary = load_ordinary_posts(split)
    tweets = load_corpus([f"ranlp2023:{split}", f"trac2024:{split}"]).posts
    return ordinary["text"][ordinary["kind"] != NEWS_ARTICLES].tolist(), tweets["text"][
        tweets["label"].map(is_hate)
    ].tolist()


def score_texts(options):
    classifier = load(options.model)
    return [
        build_prediction_columns(classifier.columns(texts))["hate_score"]
        for texts in load_texts(options.split)
    ]


def build_feed(ordinary_scores, hate_scores, hate_share, rng):
    """Draw posts with replacement. Hate doubles in the second week, and half the channels have none."""
    weeks, channels = rng.integers(2, size=FEED_POSTS), rng.integers(CHANNEL_COUNT, size=FEED_POSTS)
    weights = (1 + weeks) * (channels % 2)
    is_hateful = np.zeros(FEED_POSTS, bool)
    is_hateful[rng.choice(FEED_POSTS, int(hate_share * FEED_POSTS), False, weights / weights.sum())] = True
    columns = {
        "text": np.arange(FEED_POSTS).astype(str),
        "date": (np.datetime64("2024-03-04") + 7 * weeks + rng.integers(7, size=FEED_POSTS)).astype(str),
        "chat": channels.astype(str),
        "hate_score": np.where(
            is_hateful, rng.choice(hate_scores, FEED_POSTS), rng.choice(ordinary_scores, FEED_POSTS)
        ),
    }
    return prepare_posts(pd.DataFrame(columns).assign(is_hate=is_hateful, week=weeks))


def label_designs(posts, designs, label_count=SAMPLE_SIZE):
    """Return the estimator for true labels on the first `label_count` rows of each design's sample."""
    keys, strata = posts["key"].to_numpy(), np.full(len(posts), UNSAMPLED)
    for design in designs:
        design_strata = design.get_strata(keys)
        strata = np.where(design_strata >= 0, design_strata + strata.max() + 1, strata)
    is_labeled = posts["key"].isin(np.concatenate([design.sample_keys[:label_count] for design in designs]))
    return PrevalenceEstimator(strata, np.where(is_labeled, posts["is_hate"], np.nan))


def compute_simple_width(hate_share):
    """Return the expected width of a Wilson interval from a simple random sample of the same size."""
    counts, z = np.arange(SAMPLE_SIZE + 1), 1.96
    widths = 2 * z * np.sqrt(counts * (SAMPLE_SIZE - counts) / SAMPLE_SIZE + z**2 / 4) / (SAMPLE_SIZE + z**2)
    return widths @ binom.pmf(counts, SAMPLE_SIZE, hate_share) * np.sqrt(1 - SAMPLE_SIZE / FEED_POSTS)


def simulate_samples(posts, sample_count, has_top_up):
    """Return the coverage of each kind of interval, and the mean width of the overall one."""
    truth = posts["is_hate"].to_numpy()
    weeks, channels = (list(posts.groupby(name).indices.values()) for name in ("week", "chat"))
    true_change, first_week = truth[weeks[1]].mean() - truth[weeks[0]].mean(), posts.iloc[weeks[0]]
    hits, widths = {}, []

    def record_hit(name, estimate, true_value):
        if estimate:
            hits.setdefault(name, []).append(estimate.low <= true_value <= estimate.high)

    for seed in range(sample_count):
        designs = [draw_sample(first_week if has_top_up else posts, seed=seed)]
        if has_top_up:
            designs.append(draw_sample(posts, SAMPLE_SIZE // 3, seed, designs))
        estimator = label_designs(posts, designs)
        overall = estimator.estimate_prevalence()
        widths.append(overall.high - overall.low)
        record_hit("overall", overall, truth.mean())
        record_hit("first 75 rows", label_designs(posts, designs, 75).estimate_prevalence(), truth.mean())
        for name, subsets in [("week", weeks), ("channel with hate", channels[1::2])]:
            for indices in subsets:
                record_hit(name, estimator.estimate_prevalence(indices), truth[indices].mean())
        record_hit("change", estimate_change(*map(estimator.estimate_prevalence, weeks)), true_change)
    return {name: np.mean(values) for name, values in hits.items()}, np.mean(widths)


def benchmark_prevalence(options):
    scores, rng, rows = score_texts(options), np.random.default_rng(0), []
    for hate_share in HATE_SHARES:
        feed = build_feed(*scores, hate_share, rng)
        scenarios = {"model": feed, "random": feed.assign(hate_score=rng.random(FEED_POSTS))}
        if hate_share == 0.05:
            is_declined = rng.random(FEED_POSTS) < np.where(feed["is_hate"], 0.5, 0.1)
            scenarios["model, half the hate not judged"] = feed.assign(
                hate_score=feed["hate_score"].mask(is_declined)
            )
            scenarios["model, second week added later"] = feed
        for name, posts in scenarios.items():
            coverages, width = simulate_samples(posts, options.samples, "later" in name)
            cells = [f"{coverage:.1%}" for coverage in coverages.values()]
            rows.append(
                [f"{hate_share:.0%}", name, *cells, f"{width / compute_simple_width(hate_share):.2f}"]
            )
    return format_markdown([["hate", "scores", *coverages, "width ratio"], *rows])


def benchmark_library(options):
    from samplics import PopParam, TaylorEstimator

    # samplics rejects a stratum with one label, which the few posts that are not judged would form.
    scores = [values[np.isfinite(values)] for values in score_texts(options)]
    rows = [["hate", "labels", "ours", "samplics"]]
    for hate_share, size in [(0.05, SAMPLE_SIZE), (0.2, SAMPLE_SIZE), (0.2, 3000)]:
        posts = build_feed(*scores, hate_share, np.random.default_rng(0))
        estimator = label_designs(posts, [draw_sample(posts, size)], size)
        is_labeled = np.isfinite(estimator.outcomes)
        strata = estimator.strata[is_labeled]
        rates = np.bincount(strata) / np.maximum(np.bincount(estimator.strata), 1)
        reference = TaylorEstimator(PopParam.mean)
        corrections = {stratum: 1 - rates[stratum] for stratum in set(strata.tolist())}
        reference.estimate(estimator.outcomes[is_labeled], 1 / rates[strata], stratum=strata, fpc=corrections)
        results = (
            estimator.estimate_prevalence(),
            (reference.point_est, reference.lower_ci, reference.upper_ci),
        )
        rows.append(
            [
                f"{hate_share:.0%}",
                str(size),
                *("{:.2%} ({:.2%} to {:.2%})".format(*result) for result in results),
            ]
        )
    return format_markdown(rows)


def edit_text(text, vocabulary, rng):
    """Apply up to one word edit per eight words (at least one), then spelling, emoji and hashtag changes."""
    words = text.split()
    for _ in range(rng.randint(1, max(len(words) // 8, 1))):
        index = rng.randrange(len(words))
        word = words[index]
        typo = word[: len(word) // 2] + word[len(word) // 2 + 1 :]
        words[index] = rng.choice(["", rng.choice(vocabulary), f"{word} {rng.choice(vocabulary)}", typo])
    text = " ".join(words).translate(HOMOPHONES if rng.random() < 0.5 else {})
    suffixes = [
        "🔥" * rng.randint(1, 4),
        *(f"#{rng.choice(vocabulary)}" for _ in range(3)),
        f"@user{rng.randrange(99)}",
    ]
    return " ".join([text, *rng.sample(suffixes, rng.randint(0, 4))])


def benchmark_campaigns(options):
    ordinary, hate = load_texts(options.split)
    rng, vocabulary = random.Random(0), [word for word in " ".join(ordinary).split() if word.isalpha()]
    texts = list(dict(zip(compute_duplicate_keys(ordinary + hate), ordinary + hate, strict=True)).values())
    word_counts = [sum(map(str.isalpha, text.split())) for text in texts]
    rows = [["words", "background posts", "planted posts", "precision", "recall"]]
    for low, high in [(5, 8), (9, 20), (21, 200)]:
        originals = rng.sample([index for index, count in enumerate(word_counts) if low <= count <= high], 60)
        copies = [index for index in originals for _ in range(rng.randint(4, 40))]
        clusters = find_clusters(texts + [edit_text(texts[index], vocabulary, rng) for index in copies])
        posts = pd.DataFrame({"cluster": clusters, "original": [*range(len(texts)), *copies]})
        # A reported post is correct only if it is in the cluster that holds most of its campaign.
        reported = posts[(clusters >= 0) & (posts.groupby("cluster")["cluster"].transform("size") >= 3)]
        overlaps = reported[reported["original"].isin(originals)].value_counts().reset_index()
        correct_count = overlaps.drop_duplicates("original").drop_duplicates("cluster")["count"].sum()
        planted_count = len(originals) + len(copies)
        scores = (f"{correct_count / total:.1%}" for total in (len(reported), planted_count))
        rows.append([f"{low} to {high}", f"{len(texts) - len(originals):,}", f"{planted_count:,}", *scores])
    return format_markdown(rows)


def write_large_feed(path, options):
    """Write posts made of three fragments of real posts, so that most are distinct."""
    rng = np.random.default_rng(0)
    ordinary, hate = ([text.split() for text in texts] for texts in load_texts(options.split))
    for start in range(0, options.posts, 50_000):
        ids, texts = np.arange(start, min(start + 50_000, options.posts)), []
        for is_hateful in rng.random(len(ids)) < 0.05:
            pool = hate if is_hateful else ordinary
            sources = [pool[index] for index in rng.integers(len(pool), size=3)]
            texts.append(" ".join(word for part, words in enumerate(sources) for word in words[part::3]))
        dates = np.datetime64("2024-03-04T00:00:00") + ids * 28 * 86400 // options.posts
        columns = {
            "id": ids,
            "date": dates,
            "chat": rng.integers(CHANNEL_COUNT, size=len(ids)),
            "text": texts,
        }
        rows = pd.DataFrame(columns).assign(author=[f"user {n}" for n in rng.integers(50_000, size=len(ids))])
        rows.to_csv(path, mode="a", header=not start, index=False)


def measure_command(arguments, directory):
    start, environment = time.perf_counter(), os.environ | {"AMHARIC_HATE_CACHE": str(directory / "cache")}
    command = [sys.executable, "-m", "amharic_hate", *arguments]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed with status {status}")
    return [
        f"{usage.ru_utime + usage.ru_stime:.1f}",
        f"{time.perf_counter() - start:.1f}",
        f"{usage.ru_maxrss / 1024:,.0f}",
    ]


def benchmark_scale(options):
    with tempfile.TemporaryDirectory() as name:
        directory, rows = Path(name), [["command", "CPU seconds", "wall seconds", "peak MB"]]
        feed, labeled = directory / "feed.csv", directory / "labeled.xlsx"
        write_large_feed(feed, options)
        rows.append(
            ["classify", *measure_command(["classify", feed, "--out", directory / "out.csv"], directory)]
        )
        report = ["report", feed, "--out", directory / "report"]
        rows.append(["report", *measure_command(report, directory)])
        pd.read_excel(directory / "report" / "sample.xlsx", engine="calamine").assign(
            label="normal"
        ).to_excel(labeled, index=False)
        rows.append(["report --decisions", *measure_command([*report, "--decisions", labeled], directory)])
    return f"{options.posts:,} posts:\n\n{format_markdown(rows)}"


def update_docs(part, table):
    before, marker, rest = DOCS_PATH.read_text("utf-8").partition(f"<!-- {part} -->\n")
    DOCS_PATH.write_text(
        f"{before}{marker}\n{table.strip()}\n\n{rest[rest.index('<!-- end -->') :]}", "utf-8"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["prevalence", "campaigns"])
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", help="a model directory; default: the shipped model")
    parser.add_argument("--update-docs", action="store_true", help="replace the tables in docs/monitoring.md")
    arguments = parser.parse_args()
    benchmarks = {
        "prevalence": benchmark_prevalence,
        "campaigns": benchmark_campaigns,
        "library": benchmark_library,
        "scale": benchmark_scale,
    }
    for part in arguments.parts:
        table = benchmarks[part](arguments)
        print(table, end="\n\n", flush=True)
        if arguments.update_docs:
            update_docs(part, table)

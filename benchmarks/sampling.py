"""Label efficiency of `corpus sample`: python benchmarks/sampling.py [labels|keywords]

labels simulates active learning on ranlp2023's training split: label 200 random posts, train, select more
with that model, and repeat. No model sees other labels. Methods are chosen on dev; test is reported.
keywords extracts keywords from trac2024's hate, and measures their precision and recall on ranlp2023.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from amharic_hate.console.progress import print_notice
from amharic_hate.constants import SCHEMES
from amharic_hate.data import load_corpus, map_to_classes
from amharic_hate.features import Preprocessor
from amharic_hate.models import export_model
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.ngram import Ngram
from amharic_hate.models.wrappers.calibrated import Calibrated
from amharic_hate.predict import Classifier
from amharic_hate.reporting.figures import create_figure
from amharic_hate.reporting.tables import format_markdown
from amharic_hate.sampling import extract_keywords, match_keywords, select_posts
from amharic_hate.sampling.selection import compute_uncertainty

PLOT_PATH = Path(__file__).parents[1] / "docs" / "images" / "sampling.png"
LABEL_COUNTS = (200, 400, 700, 1000, 1500, 2000, 3000)
EXTRA_RANDOM_LABEL_COUNTS = (4500, 6500)  # extend the random baseline until it reaches the other methods' F1
SEEDS = range(10, 14)  # disjoint from the seeds used to choose the method
FEED_HATE_SHARE = 0.05
PREPROCESSOR = Preprocessor.from_options()


def load_dataset(name):
    """Load a split without the annotators' votes, since a user assigns one label per post."""
    return Dataset(map_to_classes(load_corpus(name), SCHEMES[3]).posts[["text", "label"]], SCHEMES[3])


def select_random(posts, model, count, labeled):
    return np.arange(count)  # the pool is shuffled


def select_uncertain(posts, model, count, labeled):
    return np.argsort(-compute_uncertainty(model.predict_proba(posts), model.get_decision_weights()))[:count]


def select_like_command(posts, model, count, labeled):
    return select_posts(posts, Classifier(export_model(model)), count, labeled=labeled).indices


METHODS = {"random": select_random, "most uncertain": select_uncertain, "corpus sample": select_like_command}


def compute_learning_curve(select, label_counts, pool, holdout_sets, seed):
    """Return, per label count, the macro F1 on each holdout set and the mean words per labeled post."""
    pool = pool[np.random.default_rng(seed).permutation(len(pool))]
    labeled, model, curve = np.arange(label_counts[0]), None, []
    for label_count in label_counts:
        if model:
            unlabeled = np.setdiff1d(np.arange(len(pool)), labeled)
            selected = select(pool[unlabeled].texts, model, label_count - len(labeled), pool[labeled].texts)
            labeled = np.r_[labeled, unlabeled[selected]]
        model = Calibrated(Ngram(preprocessor=PREPROCESSOR), refit=True).fit_dataset(pool[labeled])
        scores = [
            f1_score(split.rows["label"], model.predict(split.texts), average="macro")
            for split in holdout_sets
        ]
        curve.append([*scores, np.mean([len(post.split()) for post in pool[labeled].texts])])
    return curve


def benchmark_labels():
    pool, *holdout_sets = (load_dataset(f"ranlp2023:{split}") for split in ("train", "dev", "test"))
    label_counts = {name: LABEL_COUNTS + EXTRA_RANDOM_LABEL_COUNTS * (name == "random") for name in METHODS}
    curves = {}
    for name, select in METHODS.items():
        print_notice(name)
        curves[name] = np.array(
            [compute_learning_curve(select, label_counts[name], pool, holdout_sets, seed) for seed in SEEDS]
        )
    print_curves(label_counts, curves)
    plot_curves(label_counts, curves)


def compute_standard_error(values):
    return values.std(axis=0, ddof=1) / len(values) ** 0.5


def print_curves(label_counts, curves):
    for column, split in enumerate(("dev", "test")):
        rows = [[split, *map(str, LABEL_COUNTS[1:]), "labels against random", "words a post"]]
        # Single points are noisy, so the random baseline is a quadratic fit in the log label count.
        log_counts = np.log(label_counts["random"])
        grid = np.linspace(log_counts[0], log_counts[-1], 500)
        baseline = np.polyval(np.polyfit(log_counts, curves["random"][..., column].mean(axis=0), 2), grid)
        for name, curve in curves.items():
            scores = curve[:, 1 : len(LABEL_COUNTS), column]
            ratios = np.exp((np.log(LABEL_COUNTS[1:]) - np.interp(scores, baseline, grid)).mean(axis=1))
            ratio = f"{ratios.mean():.2f} ± {compute_standard_error(ratios):.2f}"
            word_count = f"{curve[:, len(LABEL_COUNTS) - 1, 2].mean():.1f}"
            rows.append([name, *(f"{score:.3f}" for score in scores.mean(axis=0)), ratio, word_count])
        print(format_markdown(rows), end="\n\n")


def plot_curves(label_counts, curves):
    with tempfile.TemporaryDirectory() as directory:
        with create_figure(Path(directory) / "plot", (4.2, 2.8)) as axes:
            for name, curve in reversed(curves.items()):
                mean, error = curve[..., 1].mean(axis=0), compute_standard_error(curve[..., 1])
                axes.errorbar(label_counts[name], mean, error, label=name, linewidth=1)
            axes.set(xscale="log", xlabel="labeled posts", ylabel="macro F1 on the test split")
            axes.set_xticks(ticks := [200, 500, 1000, 2000, 5000], map(str, ticks))
            axes.minorticks_off()
            axes.legend(loc="lower right")
        shutil.copy(Path(directory) / "plot.png", PLOT_PATH)


def compute_feed_weights(dataset):
    """Return post weights under which the proportion of hate is FEED_HATE_SHARE."""
    hate_mask = dataset.label_indices == 0
    hate_weight = FEED_HATE_SHARE / (1 - FEED_HATE_SHARE) * (~hate_mask).sum() / hate_mask.sum()
    return np.where(hate_mask, hate_weight, 1)


def benchmark_keywords():
    source, pool = load_dataset("trac2024:train"), load_dataset("ranlp2023:train")
    export = pool[np.random.default_rng(0).random(len(pool)) < compute_feed_weights(pool)].texts
    hate, others = source[source.label_indices == 0].texts, source[source.label_indices != 0].texts
    hate_samples = [np.random.default_rng(seed).choice(hate, 50, replace=False).tolist() for seed in SEEDS]
    keyword_lists = {
        "all its labels": [extract_keywords(hate, others)],
        "50 hateful posts, against the export": [extract_keywords(posts, export) for posts in hate_samples],
        "50 hateful posts, against nothing": [extract_keywords(posts) for posts in hate_samples],
    }
    for split in ("dev", "test"):
        holdout = load_dataset(f"ranlp2023:{split}")
        weights, hate_mask = compute_feed_weights(holdout), holdout.label_indices == 0
        rows = [[split, "posts that match", "hate among them", "of all hate"]]
        for name, trials in keyword_lists.items():
            match_masks = [list(map(bool, match_keywords(holdout.texts, keywords))) for keywords in trials]
            match_rates = np.mean(match_masks, axis=0)
            match_weights = match_rates * weights
            proportion = match_weights.sum() / weights.sum()
            precision, recall = match_weights @ hate_mask / match_weights.sum(), match_rates[hate_mask].mean()
            rows.append([name, *(f"{value:.0%}" for value in (proportion, precision, recall))])
        print(format_markdown(rows), end="\n\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["labels", "keywords"]:
        {"labels": benchmark_labels, "keywords": benchmark_keywords}[name]()

"""Anomaly detectors against the default model, given the same labels: python benchmarks/anomaly.py

The experiments of Maria Hilmo Jensen's thesis (NTNU, 2020), hate against normal. All models use the shipped
vectors, which were trained on no dev or test post. The plot is written to runs/anomaly.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from _result_cache import ResultCache
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from amharic_hate.config.pipeline import build_model
from amharic_hate.config.settings import Config, parse_overrides
from amharic_hate.constants import HATE, NORMAL, SCHEMES
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.models.dataset import Dataset
from amharic_hate.reporting.tables import format_markdown
from amharic_hate.vectors.sources import load_pretrained_source

SUPERVISED_MODELS, UNSUPERVISED_MODELS = ("deep-sad", "blend"), ("oc-svm", "cvdd")
ALL_MODELS = SUPERVISED_MODELS + UNSUPERVISED_MODELS
SMALL_LABEL_COUNT = 100
SAMPLE_COUNT = 3  # random samples of the labeled posts, up to `SMALL_LABEL_COUNT` labels


class AnomalyBenchmark:
    """Fits and scores models on `split`, with the KEY=VALUE `assignments` as config overrides."""

    def __init__(self, split: str, assignments: list[str]) -> None:
        self.config = Config(classes=2, emb="pretrained").with_overrides(parse_overrides(assignments))
        self.split, self.vectors = split, load_pretrained_source()
        self.cache = ResultCache(f"anomaly/{split}{''.join(assignments)}")

    def load_posts(self, corpus: str, *test_splits: str) -> tuple[pd.DataFrame, pd.DataFrame, Dataset]:
        """Return the normal and the hateful training rows, without votes, and the test set."""
        overrides = {"data": f"{corpus}:train", "test": [f"{corpus}:{split}" for split in test_splits]}
        training_set, test_set = Experiment.from_config(self.config.with_overrides(overrides)).build_splits()[
            0
        ]
        rows = training_set.rows.filter(["text", "label", "target"])
        return rows[rows["label"] == NORMAL], rows[rows["label"] == HATE], test_set

    def get_metrics(
        self, key: str, model_name: str, rows: pd.DataFrame, test_set: Dataset
    ) -> dict[str, float]:
        """Return the cached metrics of `model_name` after training on `rows`."""
        compute_metrics = partial(self._compute_metrics, model_name, rows, test_set)
        return self.cache.get_result(f"{key} {model_name}", compute_metrics)

    def _compute_metrics(self, model_name: str, rows: pd.DataFrame, test_set: Dataset) -> dict[str, float]:
        model = build_model(self.config.with_overrides({"model": model_name}), lambda: self.vectors)
        model.fit_dataset(Dataset(rows.reset_index(drop=True), SCHEMES[2]))
        is_hate, is_flagged = test_set.label_indices == 0, model.predict(test_set.texts) == HATE
        return {
            "auc": roc_auc_score(is_hate, model.predict_proba(test_set.texts)[:, 0]),
            "false positive rate": is_flagged[~is_hate].mean(),
            "recall": is_flagged[is_hate].mean(),
        }


def vary_label_count(benchmark: AnomalyBenchmark) -> pd.DataFrame:
    """Return the AUC of each model by the number of labeled hateful posts."""
    normal_rows, hate_rows, test_set = benchmark.load_posts("ranlp2023", benchmark.split)
    aucs: dict[str, dict[str, float]] = {}
    for count in (0, 20, SMALL_LABEL_COUNT, 1000, len(hate_rows)):
        seeds = range(SAMPLE_COUNT if 0 < count <= SMALL_LABEL_COUNT else 1)
        samples = [pd.concat([normal_rows, hate_rows.sample(count, random_state=seed)]) for seed in seeds]
        aucs[f"{count:,}"] = {
            model_name: np.mean(
                [
                    benchmark.get_metrics(f"{count} labeled, seed {seed}", model_name, rows, test_set)["auc"]
                    for seed, rows in enumerate(samples)
                ]
            )
            for model_name in (SUPERVISED_MODELS if count else ("deep-sad", *UNSUPERVISED_MODELS))
        }
    return (
        pd.DataFrame(aucs).T.ffill().rename_axis(f"labeled hateful posts, beside {len(normal_rows):,} normal")
    )


def vary_contamination(benchmark: AnomalyBenchmark) -> pd.DataFrame:
    """Return the AUC of each model by the proportion of hate among the posts that count as normal."""
    normal_rows, hate_rows, test_set = benchmark.load_posts("ranlp2023", benchmark.split)
    labeled_rows = hate_rows.sample(SMALL_LABEL_COUNT, random_state=0)
    aucs = {}
    for proportion in (0, 0.05, 0.1, 0.3):
        mislabeled_count = round(len(normal_rows) * proportion / (1 - proportion))
        mislabeled_rows = hate_rows.drop(labeled_rows.index).sample(mislabeled_count, random_state=0)
        rows = pd.concat([normal_rows, mislabeled_rows.assign(label=NORMAL), labeled_rows])
        key = f"{proportion} contaminated" if proportion else f"{SMALL_LABEL_COUNT} labeled, seed 0"
        aucs[f"{proportion:.0%}"] = {
            name: benchmark.get_metrics(key, name, rows, test_set)["auc"] for name in ALL_MODELS
        }
    return pd.DataFrame(aucs).T.rename_axis(
        f"hate among the unlabeled posts, beside {SMALL_LABEL_COUNT} labeled"
    )


def vary_novelty(benchmark: AnomalyBenchmark) -> pd.DataFrame:
    """Return the AUC of each model on religious hate, without and with it in training."""
    # Religious hate is rare, so both held-out splits are scored. Neither was used to choose a setting.
    normal_rows, hate_rows, test_set = benchmark.load_posts("trac2024", "dev", "test")
    test_set = test_set[
        np.flatnonzero((test_set.rows["target"] == "religious") | (test_set.rows["label"] == NORMAL))
    ]
    conditions = {
        "left out": (hate_rows[hate_rows["target"] != "religious"], ALL_MODELS),
        "included": (hate_rows, SUPERVISED_MODELS),
    }
    aucs = {}
    for condition, (labeled_rows, model_names) in conditions.items():
        key, rows = f"religious {condition}", pd.concat([normal_rows, labeled_rows])
        aucs[condition] = {
            name: benchmark.get_metrics(key, name, rows, test_set)["auc"] for name in model_names
        }
    title = f"religious hate in training; scored on {(test_set.label_indices == 0).sum()} such posts"
    return pd.DataFrame(aucs).T.ffill().rename_axis(title)


def format_threshold_table(benchmark: AnomalyBenchmark) -> str:
    """Return Deep SAD's metrics at its default threshold, as a Markdown table."""
    normal_rows, hate_rows, test_set = benchmark.load_posts("ranlp2023", benchmark.split)
    rows = pd.concat([normal_rows, hate_rows])
    metrics_by_size = {
        "all": benchmark.get_metrics(f"{len(hate_rows)} labeled, seed 0", "deep-sad", rows, test_set),
        "1,200": benchmark.get_metrics("1200 posts", "deep-sad", rows.sample(1200, random_state=0), test_set),
    }
    cells = [[size, *map("{:.3f}".format, metrics.values())] for size, metrics in metrics_by_size.items()]
    return format_markdown([["deep-sad's training posts", "AUC", "false positive rate", "recall"], *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose settings on dev")
    parser.add_argument("assignments", nargs="*", metavar="KEY=VALUE")
    args = parser.parse_args()
    benchmark = AnomalyBenchmark(args.split, args.assignments)
    print(format_threshold_table(benchmark))
    experiments = {
        "labeled posts": vary_label_count,
        "contamination": vary_contamination,
        "novelty": vary_novelty,
    }
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    for (title, run_experiment), axes in zip(
        experiments.items(), figure.subplots(1, 3, sharey=True), strict=True
    ):
        aucs = run_experiment(benchmark)[list(ALL_MODELS)]
        aucs.plot(ax=axes, marker="o", grid=True, ylabel="ROC AUC", title=title)
        axes.set_xticks(range(len(aucs)), aucs.index)
        cells = aucs.map("{:.3f}".format).replace("nan", "").reset_index()
        print(f"\n{format_markdown([list(cells), *cells.to_numpy().tolist()])}")
    figure.savefig(benchmark.cache.directory / "anomaly.png", dpi=90)


if __name__ == "__main__":
    main()

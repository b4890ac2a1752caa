"""Adaptation against the starting model and training from scratch: python benchmarks/adaptation.py

Trains a starting model on one public corpus, adapts it to samples of the other's training split, and scores
ROC AUC (the mean over the three classes) on the other's test split. The last columns measure forgetting.
"""

import argparse
import random
import time

import numpy as np
from sklearn.metrics import roc_auc_score

from amharic_hate import Config, adapt_classifier
from amharic_hate.config.settings import parse_overrides
from amharic_hate.constants import NORMAL
from amharic_hate.data.post_labels import read_asset_table
from amharic_hate.data.public import read_public_corpus
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.features.groups import fill_template
from amharic_hate.models import Model, export_model
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict import Classifier
from amharic_hate.reporting.tables import format_markdown

CORPORA = ("ranlp2023", "trac2024")
NEWS_COUNT = 1000
MAX_REPEATED_SIZE = 300  # larger samples are drawn once


def load_probes(split: str) -> dict[str, list[str]]:
    """Return news, chat and threats that are in neither the training data nor the replay set."""
    rng, sentences = random.Random(0), read_asset_table("audit/sentences.tsv")
    probes = {"news": read_public_corpus("masakhaner")["text"].sample(NEWS_COUNT, random_state=0).tolist()}
    for kind in ("chat", "threat"):
        templates = sentences["text"][(sentences["kind"] == kind) & (sentences["split"] == split)]
        probes[kind] = [fill_template(template, rng, "ethnic") for template in templates]
    return probes


def compute_auc(probabilities: np.ndarray, test_set: Dataset) -> float:
    """Return the mean one-vs-rest ROC AUC."""
    return float(roc_auc_score(test_set.build_targets(use_votes=False), probabilities))


def measure_classifier(
    classifier: Classifier, test_set: Dataset, probes: dict[str, list[str]]
) -> list[float]:
    """Return the AUC on `test_set`, and the proportion of each of `probes` that is flagged."""
    probe_labels = (classifier.columns(texts).labels for texts in probes.values())
    flag_rates = [np.mean([label not in (NORMAL, None) for label in labels]) for labels in probe_labels]
    return [compute_auc(classifier.compute_scores(test_set.texts)["label"], test_set), *flag_rates]


def fit_model(experiment: Experiment, config: Config, dataset: Dataset) -> Model:
    """Return the model of `config`, fitted on `dataset`."""
    return experiment.build_model(config)[0].fit_dataset(dataset)


def measure_direction(source: str, target: str, args: argparse.Namespace) -> list[list[str]]:
    """Return the table for adapting a model of the corpus `source` to the corpus `target`."""
    config = Config(data=f"{target}:train", test=f"{target}:{args.split}", classes=3, model=args.model)
    experiment = Experiment.from_config(config)
    pool, test_set = experiment.build_splits()[0]
    base_config = config.with_overrides({"data": f"{source}:train", "exclude": ["masakhaner", target]})
    base_config = base_config.with_overrides(parse_overrides(args.set))
    base_experiment = Experiment.from_config(base_config)
    base = Classifier(export_model(fit_model(base_experiment, base_config, base_experiment.training)))
    probes = load_probes(args.split)
    base_auc, *flag_rates = measure_classifier(base, test_set, probes)
    rows = [
        [
            f"{source} to {target}",
            "adapted",
            "from scratch",
            "CPU seconds",
            *(f"{name} flagged" for name in probes),
        ]
    ]
    rows.append(["starting model", f"{base_auc:.3f}", "", "", *map("{:.1%}".format, flag_rates)])

    def measure_sample(indices: np.ndarray) -> list[float]:
        sample = Dataset(pool[indices].rows[["text", "label"]], pool.classes)
        start_time = time.process_time()
        adapted = Classifier(adapt_classifier(base, sample.rows, folds=args.folds).model)
        seconds = time.process_time() - start_time
        scratch_auc = compute_auc(
            fit_model(experiment, config, sample).predict_proba(test_set.texts), test_set
        )
        auc, *flag_rates = measure_classifier(adapted, test_set, probes)
        return [auc, scratch_auc, seconds, *flag_rates]

    permutations = [np.random.default_rng(seed).permutation(len(pool)) for seed in range(args.draws)]
    samples = {
        f"{size:,} labels": [
            order[:size] for order in permutations[: None if size <= MAX_REPEATED_SIZE else 1]
        ]
        for size in args.sizes
    }
    feed = permutations[0][: 10 * MAX_REPEATED_SIZE]
    worst_first = feed[np.argsort(base.compute_scores(pool[feed].texts)["label"][:, -1])]
    samples[f"{MAX_REPEATED_SIZE} labels, worst first"] = [worst_first[:MAX_REPEATED_SIZE]]
    for name, draws in samples.items():
        auc, scratch_auc, seconds, *flag_rates = np.mean(list(map(measure_sample, draws)), axis=0)
        rows.append(
            [name, f"{auc:.3f}", f"{scratch_auc:.3f}", f"{seconds:.0f}", *map("{:.1%}".format, flag_rates)]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="blend", help="of the starting model and the one from scratch")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 300, 1000, 5000])
    parser.add_argument("--draws", type=int, default=3, help="number of random samples of each small size")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose settings on dev")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for the starting model")
    args = parser.parse_args()
    for source, target in (CORPORA, CORPORA[::-1]):
        print(f"{format_markdown(measure_direction(source, target, args))}\n", flush=True)


if __name__ == "__main__":
    main()

"""Every model on ranlp2023 and trac2024: python benchmarks/leaderboard.py [MODEL ...]

Each is trained once on both training splits, saved, loaded and scored on each test split. Times are CPU time.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from _result_cache import ResultCache

from amharic_hate import Config, load
from amharic_hate.data import load_corpus, map_to_classes
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.metrics import compute_metrics
from amharic_hate.models import MODELS, export_model
from amharic_hate.models.fit_cache import cache_scope
from amharic_hate.reporting.tables import format_markdown, format_with_interval
from amharic_hate.training.evaluate import predict_corpus

CORPORA = ("ranlp2023", "trac2024")
SETTINGS = {
    **{
        key: [f"{name}:{split}" for name in CORPORA]
        for key, split in [("data", "train"), ("test", "dev"), ("exclude", "test")]
    },
    "classes": 3,
    "emb": "fasttext-sg",
    "text": ["enh", "afrisenti", "ranlp2023:train", "trac2024:train"],
    "vectors": {"max_words": 30_000, "max_ngrams": 85_000},
    "cnn-gru": {"filters": 256, "epochs": 8, "learning_rate": 0.004, "dropout": 0.25},
    "calibration.balance": 0.25,
    "repeated.model": "cnn-gru",
    "oversampled.model": "ngram",
}
FROZEN_ENCODER_MODELS = ("hate-detector", "encoder-cnn-lstm")  # they share their token states


def measure_model(experiment: Experiment, config: Config) -> dict[str, Any]:
    """Return the training time, size, prediction rate and weighted F1 of the model of `config`."""
    model, _ = experiment.build_model(config)
    start_time = time.process_time()
    model.fit_dataset(experiment.training)
    result: dict[str, Any] = {"seconds": time.process_time() - start_time}
    with tempfile.TemporaryDirectory() as directory:
        export_model(model).save_model(directory)
        result["megabytes"] = sum(path.stat().st_size for path in Path(directory).iterdir()) / 1e6
        classifier = load(directory)
    test_sets = {name: map_to_classes(load_corpus(f"{name}:test"), classifier.classes) for name in CORPORA}
    start_time = time.process_time()
    predictions = {name: predict_corpus(classifier, test_sets[name], members=False) for name in CORPORA}
    result["rate"] = sum(map(len, test_sets.values())) / (time.process_time() - start_time)
    metrics = {name: compute_metrics(predictions[name]) for name in CORPORA}
    result["f1_sum"] = sum(metrics[name]["weighted_f1"] for name in CORPORA)
    return result | {name: format_with_interval(metrics[name], "weighted_f1") for name in CORPORA}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=f"default: {', '.join(MODELS)}")
    parser.add_argument("--base", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--transformer-epochs", type=int, default=3)
    args = parser.parse_args()
    config = Config.read(None, SETTINGS | {"base": args.base, "transformer.epochs": args.transformer_epochs})
    experiment, cache = Experiment.from_config(config), ResultCache("leaderboard")
    groups = [[name] for name in args.models if name not in FROZEN_ENCODER_MODELS]
    groups.append([name for name in FROZEN_ENCODER_MODELS if name in args.models])
    for group in groups:
        with cache_scope():
            for name in group:
                cache.get_result(
                    name, partial(measure_model, experiment, config.with_overrides({"model": name}))
                )

    results = {name: result for name in MODELS if (result := cache.get_result(name))}
    rows = [["model", *CORPORA, "training, s", "posts per second", "MB"]]
    for name, result in sorted(results.items(), key=lambda item: -item[1]["f1_sum"]):
        costs = f"{result['seconds']:,.0f}", f"{result['rate']:,.0f}", f"{result['megabytes']:,.1f}"
        rows.append([name, *(result[corpus] for corpus in CORPORA), *costs])
    print(f"Weighted F1 on the test splits, with 95% intervals.\n\n{format_markdown(rows)}")


if __name__ == "__main__":
    main()

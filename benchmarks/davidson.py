"""Our models against the tables of Anjum's thesis (2024), on davidson2017: python benchmarks/davidson.py

One stratified 80:20 split, with the language-neutral profile.
"""

import argparse
from functools import partial
from typing import Any

from _result_cache import ResultCache
from imblearn.over_sampling import SMOTE
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from sklearn.model_selection import train_test_split

from amharic_hate import Config, Normalizer
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.reporting.tables import format_markdown

HATE_TASK = "hate against the rest"
OFFENSIVE_TASK = "offensive against neither"


def compute_scores(labels: Any, predictions: Any) -> list[float]:
    """Return accuracy, balanced accuracy and macro F1."""
    metrics = accuracy_score, balanced_accuracy_score, partial(f1_score, average="macro")
    return [metric(labels, predictions) for metric in metrics]


def build_config(task: str) -> Config:
    """Return the two-class config of `task`."""
    config = Config(data="davidson2017", folds=5, text="none", normalizer={"profile": "neutral"})
    # The two-class scheme excludes "offensive", so swapping the names excludes the hate.
    labels = {"offensive": "normal"} if task == HATE_TASK else {"hate": "offensive", "offensive": "hate"}
    return config.with_overrides({"labels": labels, "classes": 2, "calibration.balance": 0})


def evaluate_model(task: str, overrides: dict[str, Any]) -> list[float]:
    """Return `compute_scores` for the model that the config `overrides` describe."""
    config = build_config(task)
    experiment = Experiment.from_config(config)
    training_set, test_set = experiment.build_splits()[0]
    model, _ = experiment.build_model(config.with_overrides(overrides))
    return compute_scores(test_set.rows["label"], model.fit_dataset(training_set).predict(test_set.texts))


def evaluate_oversampled(model_name: str) -> list[float]:
    """Evaluate `model_name` with oversampling and without calibration, which would undo it."""
    overrides = {"model": "oversampled", "oversampled.model": model_name, "calibration.share": 0}
    return evaluate_model(HATE_TASK, overrides)


def evaluate_baseline(oversample_before_split: bool) -> list[float]:
    """Evaluate the thesis's baseline: tf-idf, SMOTE and logistic regression."""
    dataset = Experiment.from_config(build_config(HATE_TASK)).training
    features = TfidfVectorizer(preprocessor=Normalizer("neutral").clean).fit_transform(dataset.texts)
    labels, smote = dataset.label_indices, SMOTE(random_state=0)
    if oversample_before_split:
        features, labels = smote.fit_resample(features, labels)
    features, test_features, labels, test_labels = train_test_split(
        features, labels, test_size=0.2, random_state=0
    )
    if not oversample_before_split:
        features, labels = smote.fit_resample(features, labels)
    model = LogisticRegression(max_iter=500).fit(features, labels)
    return compute_scores(test_labels, model.predict(test_features))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bert", default="distilbert/distilbert-base-uncased")
    parser.add_argument("--t5", default="google-t5/t5-small")
    args = parser.parse_args()
    evaluate_hate, evaluate_offensive = (
        partial(evaluate_model, HATE_TASK),
        partial(evaluate_model, OFFENSIVE_TASK),
    )
    methods_by_task = {
        HATE_TASK: [
            (
                "tf-idf and logistic regression, SMOTE before the split",
                "0.914",
                partial(evaluate_baseline, True),
            ),
            ("the same, SMOTE after the split", "", partial(evaluate_baseline, False)),
            ("ngram, oversampled", "", partial(evaluate_oversampled, "ngram")),
            ("hate-swarm, oversampled", "0.920", partial(evaluate_oversampled, "hate-swarm")),
            ("ngram", "", partial(evaluate_hate, {"model": "ngram"})),
            ("topic-svm", "0.95", partial(evaluate_hate, {"model": "topic-svm"})),
            ("hate-detector", "0.975", partial(evaluate_hate, {"model": "hate-detector", "base": args.bert})),
        ],
        OFFENSIVE_TASK: [
            ("ngram", "", partial(evaluate_offensive, {"model": "ngram"})),
            (
                "encoder-cnn-lstm",
                "0.96",
                partial(evaluate_offensive, {"model": "encoder-cnn-lstm", "base": args.t5}),
            ),
        ],
    }
    cache = ResultCache("davidson")
    for task, methods in methods_by_task.items():
        rows = [[task, "the thesis's accuracy", "accuracy", "balanced accuracy", "macro F1"]]
        for name, published_accuracy, evaluate_method in methods:
            scores = cache.get_result(f"{task} {name}", evaluate_method)
            rows.append([name, published_accuracy, *map("{:.3f}".format, scores)])
        print(f"{format_markdown(rows)}\n")


if __name__ == "__main__":
    main()

"""Cross-corpus generalization: python benchmarks/transfer.py [KEY=VALUE ...]

Trains the shipped recipe, without background text, and the n-gram SVM on one corpus's training split,
and scores both on the other corpus's dev and test splits.
The arguments override the config, as with --set.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from speed import train_ngram_svm

from amharic_hate.config.settings import Config, parse_overrides
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.reporting.tables import format_markdown

SHIPPED_CONFIG_PATH = Path(__file__).parents[1] / "embeddings" / "shipped.toml"
CORPORA = ("ranlp2023", "trac2024")
BOOTSTRAP_SAMPLES = 300


def compare_aucs(is_hate: np.ndarray, scores: np.ndarray) -> list[str]:
    """Return the AUC of both columns of `scores` (n_posts, 2), and their difference with an interval."""
    all_indices = np.arange(len(is_hate))
    samples = [all_indices, *np.random.default_rng(0).choice(all_indices, (BOOTSTRAP_SAMPLES, len(is_hate)))]
    aucs = np.array(
        [[roc_auc_score(is_hate[sample], column) for column in scores[sample].T] for sample in samples]
    )
    differences = aucs[:, 0] - aucs[:, 1]
    low, high = np.percentile(differences[1:], [2.5, 97.5])
    return [*map("{:.3f}".format, aucs[0]), f"{differences[0]:.3f} ({low:.3f}-{high:.3f})"]


def main() -> None:
    rows = [["trained on", "scored on", "hate against", "ours", "n-gram SVM", "difference (95% interval)"]]
    for source, target in (CORPORA, CORPORA[::-1]):
        overrides = {
            "data": f"{source}:train",
            "test": [f"{target}:dev", f"{target}:test"],
            "exclude": [],
            "emb": "pretrained",
            "text": "none",
            "background": False,  # its teacher was trained on both corpora
        }
        config = Config.read(SHIPPED_CONFIG_PATH, overrides | parse_overrides(sys.argv[1:]))
        experiment = Experiment.from_config(config)
        training_set, test_set = experiment.build_splits()[0]
        model, _ = experiment.build_model(config)
        model_scores = model.fit_dataset(training_set).predict_proba(test_set.texts)[:, 0]
        svm_scores = train_ngram_svm(training_set).decision_function(test_set.texts)[:, 0]
        labels, scores = test_set.rows["label"].to_numpy(), np.column_stack([model_scores, svm_scores])
        for negatives, mask in {
            "the rest": np.ones(len(labels), bool),
            "normal": labels != "offensive",
        }.items():
            rows.append([source, target, negatives, *compare_aucs(labels[mask] == "hate", scores[mask])])
    print(f"ROC AUC.\n\n{format_markdown(rows)}")


if __name__ == "__main__":
    main()

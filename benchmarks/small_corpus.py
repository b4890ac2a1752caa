"""The default settings with 1,200 training posts: python benchmarks/small_corpus.py [MODEL ...]

Hate against normal on ranlp2023, with the shipped vectors, which were trained on no dev or test post.
"""

import argparse

import numpy as np
from sklearn.metrics import f1_score

from amharic_hate.config.settings import Config, parse_overrides
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.reporting.tables import format_markdown

POST_COUNT = 1200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["rnn", "ngram-mlp", "fasttext", "ngram", "blend"])
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose settings on dev")
    parser.add_argument("--draws", type=int, default=3, help="number of random training samples")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    config = Config(data="ranlp2023:train", test=f"ranlp2023:{args.split}", classes=2, emb="pretrained")
    experiment = Experiment.from_config(config)
    training_set, test_set = experiment.build_splits()[0]
    samples = [
        training_set[np.random.default_rng(seed).permutation(len(training_set))[:POST_COUNT]]
        for seed in range(args.draws)
    ]
    rows = [["model", "mean macro F1", "lowest", "highest"]]
    for name in args.models:
        model, _ = experiment.build_model(config.with_overrides({"model": name, **parse_overrides(args.set)}))
        predictions = [model.fit_dataset(sample).predict(test_set.texts) for sample in samples]
        scores = [f1_score(test_set.rows["label"], labels, average="macro") for labels in predictions]
        rows.append([name, *(f"{aggregate(scores):.3f}" for aggregate in (np.mean, min, max))])
    print(format_markdown(rows))


if __name__ == "__main__":
    main()

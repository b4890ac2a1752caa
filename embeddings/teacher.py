"""Train the teacher, and store its probabilities for the background posts: python embeddings/teacher.py

The teacher is the geometric mean of two specialists, trained on the hate corpora alone, and a generalist,
which also reads the background. They know where the annotators draw the line, and it ordinary text.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from amharic_hate import Config
from amharic_hate.config import pipeline
from amharic_hate.constants import HATE, OFFENSIVE
from amharic_hate.data.background import TEACHER_LABELS, Background, load_background, read_background_posts
from amharic_hate.data.post_labels import hash_posts
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.folds import Fold, delete_checkpoints, run_folds
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.models import Model
from amharic_hate.predict.scorers import EnsembleScorer

SHARED_SETTINGS = {
    "background": False,
    "guards.passages": False,
    "calibration.cascade": 0,
    "ngram.norm_smoothing": 0,
}
SPECIALIST_SEEDS = (0, 1)
SPECIALIST_SETTINGS = {
    "vectors.tuning_epochs": 2,
    "cnn-gru.epochs": 8,
    "cnn-gru.dropout": 0.25,
    "ngram.c": 1.5,
    "ngram.idf_power": 1.75,
    "calibration.refit": False,
}
GENERALIST_SETTINGS = {"cnn-gru.epochs": 5, "calibration.share": 0}
# An encoder reads groups' names and spellings as it was pretrained.
ENCODER_SETTINGS = {
    "model": "transformer",
    "transformer.frozen_layers": 8,
    "transformer.epochs": 2,
    "transformer.learning_rate": 1e-4,
    "normalizer.fold": False,
    "guards.mask_groups": False,
    "calibration.share": 0,
}
MIN_PROBABILITY = 0.03  # lower ones are stored as zero, which saves space and training time


def build_teachers(
    experiment: Experiment, config: Config, background: Background, base: str | None
) -> list[Model]:
    """Return the unfitted members of the teacher, with the encoder `base` if it is set."""
    vectors = pipeline.build_vector_source(
        config, experiment.corpus_keys
    )  # the shipped vectors, before any tuning

    def build_member(settings: dict[str, object], member_background: Background | None) -> Model:
        member_config = config.with_overrides(SHARED_SETTINGS | settings)
        member_vectors = replace(
            vectors, trainer=replace(vectors.trainer, settings=member_config.vectors, seed=member_config.seed)
        )
        return pipeline.build_model(member_config, lambda: member_vectors, member_background)

    teachers = [build_member(GENERALIST_SETTINGS, background)]
    teachers += [build_member(SPECIALIST_SETTINGS | {"seed": seed}, None) for seed in SPECIALIST_SEEDS]
    return teachers + ([build_member(ENCODER_SETTINGS | {"base": base}, background)] if base else [])


def write_labels(texts: list[str], probabilities: np.ndarray, corpus_post_count: int) -> None:
    """Store `probabilities`, shape (n_posts, 3): hate, offensive and threat, in whole percent.

    The first `corpus_post_count` posts keep their annotators' labels, so only their threat is stored.
    """
    percentages = np.floor(100 * probabilities) * (probabilities >= MIN_PROBABILITY)
    percentages[:corpus_post_count, :2] = np.nan
    hashes = pd.Index(hash_posts(texts), name="sha256")
    labels = pd.DataFrame(percentages, hashes, [HATE, OFFENSIVE, "threat"]).astype("Int8")
    labels = labels[~labels.index.duplicated()].sort_index()
    labels.to_csv(ASSETS_DIRECTORY / TEACHER_LABELS, sep="\t", compression={"method": "gzip", "mtime": 0})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", help="also fine-tune this encoder, such as sentence-transformers/LaBSE")
    base = parser.parse_args().base
    config = Config.read(Path(__file__).with_name("shipped.toml"))
    experiment = Experiment.from_config(config)
    background = load_background(experiment.corpus_keys, use_teacher=False)
    teachers = build_teachers(experiment, config, background, base)
    folds = [Fold([teacher], experiment.training, None, exports_model=True) for teacher in teachers]
    models = [result.saved_model for [result] in run_folds(folds, config.jobs)]

    texts = [*experiment.training.texts, *read_background_posts(experiment.corpus_keys)["text"]]
    member_scores = [model.scorer.score(model.preprocessor.encode_texts(texts)) for model in models]
    scores = EnsembleScorer([], [1 / len(models)] * len(models), np.zeros(3)).combine_scores(member_scores)
    write_labels(texts, np.hstack([scores["label"][:, :2], scores["threat"]]), len(experiment.training))
    delete_checkpoints(folds)


if __name__ == "__main__":
    main()

"""Data augmentation: template sentences that name groups, and background text."""

import random
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from amharic_hate.constants import HATE, NORMAL, TARGET_OF_CLASS, is_hate
from amharic_hate.data.background import Background
from amharic_hate.features.groups import GROUP_KINDS, fill_template, get_template_kinds
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.models.background_rows import add_background
from amharic_hate.models.base import Wrapper
from amharic_hate.models.dataset import Dataset


@dataclass(repr=False, eq=False)
class Augmented(Wrapper):
    """Adds model-written sentences that name groups: harmless ones as normal, and hostile ones as hate.

    Args:
        model: The model to fit on the augmented posts.
        seed: The seed of all sampling.
        add_templates: Whether to add those sentences.
        background: If set, its text is added too.
    """

    seed: int = 0
    add_templates: bool = True
    background: Background | None = None

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        if self.add_templates and NORMAL in dataset.classes and any(map(is_hate, dataset.classes)):
            dataset = self._add_template_sentences(dataset)
        if self.background is not None:
            dataset = add_background(dataset, self.background, self.seed)
        super()._fit(dataset, validation_set)

    def _add_template_sentences(self, dataset: Dataset) -> Dataset:
        rng = random.Random(self.seed)
        sentences_by_label = {NORMAL: generate_sentences("harmless", GROUP_KINDS, rng)}
        for label in filter(is_hate, dataset.classes):
            group_kinds = GROUP_KINDS if label == HATE else (TARGET_OF_CLASS[label],)
            sentences_by_label[label] = generate_sentences("hostile", group_kinds, rng)
        max_counts = Counter(dataset.rows["label"])  # synthetic posts must not outnumber a small hate class
        max_counts[NORMAL] = len(dataset)
        for label, sentences in sentences_by_label.items():
            sample = rng.sample(sentences, min(len(sentences), max_counts[label]))
            dataset = dataset.append_synthetic(pd.DataFrame({"text": sample, "label": label}))
        return dataset


def generate_sentences(asset_name: str, group_kinds: tuple[str, ...], rng: random.Random) -> list[str]:
    """Fill each template of the asset `asset_name`.txt once for each of `group_kinds` that it accepts."""
    lines = (ASSETS_DIRECTORY / f"{asset_name}.txt").read_text(encoding="utf-8").splitlines()
    templates = [line for line in lines if line and not line.startswith("#")]
    return [
        fill_template(template, rng, kind)
        for template in templates
        for kind in group_kinds
        if kind in get_template_kinds(template)
    ]

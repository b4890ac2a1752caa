"""The candidates of a comparison: each combination of model, head and vectors that is a distinct model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from amharic_hate.config import Config
from amharic_hate.config.pipeline import get_text_sources
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.folds import serialize_params
from amharic_hate.models import Model
from amharic_hate.vectors.settings import TRAINERS

Grid = Mapping[str, Sequence[str]]  # the values to compare, by config key
Choices = dict[str, str]  # one value by config key; "" if the key does not affect this model


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted model, and the grid values that define it."""

    choices: Choices
    model: Model


@dataclass(frozen=True)
class Contrast:
    """Two values of one factor, and the index pairs of the candidates that differ only in it."""

    factor: str
    values: tuple[str, str]
    pairs: list[tuple[int, int]]


def expand_grid(config: Config, grid: Grid) -> list[tuple[Choices, Config]]:
    """Return each combination of the values of `grid`, and `config` with those values."""
    if len(set(grid.get("emb", ())) & set(TRAINERS)) > 1:
        # Trainers are compared on the same text, so none of them starts from the shipped vectors.
        config = config.with_overrides({"text": get_text_sources(config)})
    cells = []
    for values in product(*grid.values()):
        choices = dict(zip(grid, values, strict=True))
        # `text` applies only to the candidates whose vectors are trained.
        text_override = {"text": None} if "emb" in grid and choices["emb"] not in TRAINERS else {}
        cells.append((choices, config.with_overrides(choices | text_override)))
    return cells


def build_candidates(experiment: Experiment, config: Config, grid: Grid) -> list[Candidate]:
    """Return the distinct models of `grid`. A model without a head or vectors occurs once."""
    candidates: dict[str, Candidate] = {}
    for choices, candidate_config in expand_grid(config, grid):
        model, _ = experiment.build_model(candidate_config)
        candidate = candidates.setdefault(repr(serialize_params(model)), Candidate(choices, model))
        candidate.choices.update({key: "" for key in grid if candidate.choices[key] != choices[key]})
    return list(candidates.values())


def group_by_embedding(candidates: Sequence[Candidate]) -> list[list[int]]:
    """Group the candidates' indices by vectors. A group is one task, so it shares vectors and networks."""
    groups = defaultdict(list)
    for index, candidate in enumerate(candidates):
        groups[candidate.choices.get("emb")].append(index)
    return list(groups.values())


def find_contrasts(candidate_choices: Sequence[Choices]) -> list[Contrast]:
    """Return the contrasts with at least two pairs. All four trainers form two factors: family and method."""
    factors = [dict(choices) for choices in candidate_choices]
    if {choices.get("emb") for choices in candidate_choices} - {""} == set(TRAINERS):
        for values in factors:
            values["vector family"], _, values["vector method"] = values.pop("emb").partition("-")
    pairs_by_contrast = defaultdict(list)
    for (first_index, first), (second_index, second) in combinations(enumerate(factors), 2):
        differing = [factor for factor in first if first[factor] != second[factor]]
        if len(differing) == 1:
            [factor] = differing
            pairs_by_contrast[factor, (first[factor], second[factor])].append((first_index, second_index))
    contrasts = [Contrast(*key, pairs) for key, pairs in pairs_by_contrast.items() if len(pairs) > 1]
    return sorted(contrasts, key=lambda contrast: contrast.factor)

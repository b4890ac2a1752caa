"""HateSwarm (Anjum, 2024, chapter 3): feature selection by a binary particle swarm and a genetic search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy.sparse import csr_array
from scipy.special import expit

from amharic_hate.models.base import shared_field
from amharic_hate.models.chi2 import Chi2
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.splits import assign_folds

# From feature masks, shape (n_subsets, n_features), to scores, shape (n_subsets,).
FitnessFunction = Callable[[np.ndarray], np.ndarray]

ACCELERATION_COEFFICIENT = 1.5
MAX_VELOCITY = 4.0
MEAN_MUTATED_BITS = 2.0  # per child


@dataclass(repr=False, eq=False)
class HateSwarm(Chi2):
    """`Ngram` on the best subset of the features that `Chi2` selects."""

    name = "hate-swarm"

    particles: Annotated[int, Field(ge=4)] = 24
    """Size of the swarm and of the population."""
    iterations: PositiveInt = 40
    """Iterations of the particle swarm."""
    generations: NonNegativeInt = 20
    """Generations of the genetic search."""
    seed: int = shared_field(0)

    def select_columns(self, features: csr_array, dataset: Dataset) -> np.ndarray:
        candidates = super().select_columns(features, dataset)
        training_mask = assign_folds(dataset, 2, self.seed) == 0
        fitness = build_fisher_fitness(features[:, candidates], dataset, training_mask)
        rng = np.random.default_rng(self.seed)
        subsets = run_particle_swarm(fitness, (self.particles, len(candidates)), self.iterations, rng)
        return candidates[run_genetic_search(fitness, subsets, self.generations, rng)]


def build_fisher_fitness(features: csr_array, dataset: Dataset, training_mask: np.ndarray) -> FitnessFunction:
    """Return a function that gives the mean one-vs-rest Fisher score of each feature subset.

    Posts are projected on the difference of the class means.

    Args:
        features: Shape (n_posts, n_features).
        dataset: The labels of those posts.
        training_mask: The posts that define the projection. The others are scored, since on the same posts
            the largest subset would always win.
    """
    targets = dataset.build_targets(use_votes=False)
    directions = features[training_mask].T @ np.subtract(*_compute_mean_weights(targets[training_mask]))
    test_features, mean_weights = features[~training_mask], _compute_mean_weights(targets[~training_mask])

    def compute_fitness(subsets: np.ndarray) -> np.ndarray:
        masked_directions = (subsets.T[:, :, None] * directions[:, None]).reshape(len(directions), -1)
        projections = (test_features @ masked_directions).reshape(-1, len(subsets), directions.shape[1])
        means = [np.einsum("psc,pc->sc", projections, weights) for weights in mean_weights]
        squares = [np.einsum("psc,pc->sc", projections**2, weights) for weights in mean_weights]
        variance = sum(square - mean**2 for mean, square in zip(means, squares, strict=True))
        return (np.maximum(means[0] - means[1], 0) ** 2 / (variance + 1e-20)).mean(axis=1)

    return compute_fitness


def _compute_mean_weights(targets: np.ndarray) -> list[np.ndarray]:
    """Return the weights that average over the posts of each class, and over the posts outside it."""
    return [mask / np.maximum(mask.sum(axis=0), 1) for mask in (targets, 1 - targets)]


def run_particle_swarm(
    fitness: FitnessFunction, shape: tuple[int, int], iterations: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each particle's best feature mask, with `shape` (n_particles, n_features).

    A particle accelerates toward its personal best, the global best and the iteration's best.
    """
    velocities = rng.uniform(-1, 3, shape)
    best_subsets, best_scores = np.zeros(shape, bool), np.full(shape[0], -np.inf)
    for _ in range(iterations):
        subsets = rng.random(shape) < expit(velocities)
        scores = fitness(subsets)
        improved_mask = scores > best_scores
        best_subsets[improved_mask] = subsets[improved_mask]
        best_scores[improved_mask] = scores[improved_mask]
        for attractor in (best_subsets, best_subsets[best_scores.argmax()], subsets[scores.argmax()]):
            velocities += ACCELERATION_COEFFICIENT * rng.random(shape) * (attractor.astype(int) - subsets)
        velocities = velocities.clip(-MAX_VELOCITY, MAX_VELOCITY)
    return best_subsets


def run_genetic_search(
    fitness: FitnessFunction, subsets: np.ndarray, generations: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the best feature mask, shape (n_features,), from the initial population `subsets`.

    Each generation keeps the better half, and adds its children by uniform crossover and mutation.
    """
    for _ in range(generations):
        parents = subsets[np.argsort(-fitness(subsets), kind="stable")[: len(subsets) // 2]]
        children = np.where(rng.random(parents.shape) < 0.5, parents, np.roll(parents, 1, axis=0))
        mutations = rng.random(parents.shape) < MEAN_MUTATED_BITS / parents.shape[1]
        subsets = np.vstack([parents, children ^ mutations])
    return subsets[fitness(subsets).argmax()]

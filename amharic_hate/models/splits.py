"""Stratified folds that keep duplicate posts together."""

import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from amharic_hate.models.dataset import Dataset
from amharic_hate.text.duplicates import compute_duplicate_keys


def group_duplicates(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Group the posts by duplicate key.

    Returns:
        Each post's group index, shape (n_posts,), and each group's label index, shape (n_groups,), which
        is the rarest class among its posts.
    """
    group_indices = pd.factorize(np.array(compute_duplicate_keys(dataset.texts), object))[0]
    label_priors = pd.Series(dataset.class_priors[dataset.label_indices])
    return group_indices, dataset.label_indices[label_priors.groupby(group_indices).idxmin()]


def assign_folds(dataset: Dataset, fold_count: int, seed: int) -> np.ndarray:
    """Return each post's fold index, shape (n_posts,). Some class must have `fold_count` distinct posts."""
    group_indices, group_labels = group_duplicates(dataset)
    group_folds = np.empty(len(group_labels), int)
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold_index, (_, test_indices) in enumerate(splitter.split(group_labels, group_labels)):
            group_folds[test_indices] = fold_index
    return group_folds[group_indices]


def select_holdout(dataset: Dataset, proportion: float, seed: int) -> np.ndarray:
    """Return a stratified mask of `proportion` of the duplicate groups, shape (n_posts,)."""
    largest_class_size = int(np.bincount(group_duplicates(dataset)[1]).max())
    fraction = Fraction(proportion).limit_denominator(largest_class_size)
    fold_indices = assign_folds(dataset, fraction.denominator, seed)
    # The selected folds are evenly spaced, since a small class occupies consecutive folds.
    return fold_indices * fraction.numerator % fraction.denominator < fraction.numerator

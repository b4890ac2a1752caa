"""Assign decisions to sampled posts, and exclude the labels that would bias an estimate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from amharic_hate.constants import NORMAL, is_hate
from amharic_hate.data.labels import UNSURE as UNSURE_LABEL
from amharic_hate.monitoring.design import MAX_SCORE_STRATA, SampleDesign
from amharic_hate.monitoring.estimation import HATE, NO_TEXT, NOT_HATE, UNSAMPLED, UNSURE, PrevalenceEstimator
from amharic_hate.monitoring.posts import EMPTY_TEXT_KEY, hash_texts

MIN_SEQUENTIAL_COMPLETION = 0.9  # of the rows up to the last label
MAX_SELECTION_Z_SCORE = 3.5  # exceeded by chance in about one of 2,000 samples


def build_estimator(
    posts: pd.DataFrame, decisions: pd.DataFrame, designs: Sequence[SampleDesign]
) -> tuple[PrevalenceEstimator, list[str]]:
    """Return the estimator for `posts` and notices for the user. Only decisions with a sample_id count.

    Args:
        posts: The result of `prepare_posts`.
        decisions: The columns text, label and sample_id, oldest first.
        designs: The designs that the sample ids refer to.
    """
    notes: list[str] = []
    responses: dict[bytes, tuple[SampleDesign, pd.Series]] = {}
    for design in designs:
        sample = design.select_posts(posts)
        labels = _fill_copies(sample, match_labels(sample, decisions, design))
        labels = _drop_selective_labels(sample, labels, notes)
        labels = labels[labels != ""]
        # Draws from the same strata of the same posts are together one stratified sample.
        frame_id = design.frame_keys.tobytes() + design.strata.tobytes()
        if frame_id in responses:
            labels = labels.combine_first(responses[frame_id][1])
        if len(labels):
            responses[frame_id] = design, labels
    strata = np.where(posts["text_key"] == EMPTY_TEXT_KEY, NO_TEXT, UNSAMPLED)
    outcomes = np.full(len(posts), np.nan)
    # A post in several frames belongs to the design with the most labels per post.
    ranked = sorted(responses.values(), key=lambda response: -len(response[1]) / len(response[0].frame_keys))
    for rank, (design, labels) in enumerate(ranked):
        design_strata = design.get_strata(posts["key"].to_numpy()).astype(int)
        is_assigned = (strata == UNSAMPLED) & (design_strata >= 0)
        strata[is_assigned] = design_strata[is_assigned] + rank * (MAX_SCORE_STRATA + 1)
        is_used = is_assigned[labels.index]
        outcomes[labels.index[is_used]] = [_get_outcome(label) for label in labels[is_used]]
        if unused_count := (~is_used).sum():
            notes.append(
                f"Two samples cover the same posts; {unused_count} labels of the sparser one are unused."
            )
    return PrevalenceEstimator(strata, outcomes), notes


def match_labels(sample: pd.DataFrame, decisions: pd.DataFrame, design: SampleDesign) -> pd.Series:
    """Return the label of each row of `design.select_posts(...)`, or "". A later decision wins.

    A label belongs to the text beside it, so the text wins if sorting part of a sheet separated it from its
    sample_id. The id decides if the text was edited or deleted.
    """
    decisions = decisions[decisions["sample_id"].str.startswith(f"{design.design_id}-")]
    text_keys = dict(zip(sample["sample_id"], sample["text_key"], strict=True))
    ids_by_text = sample.groupby("text_key")["sample_id"].agg(list).to_dict()
    labels: dict[str, str] = {}
    rows = zip(decisions["sample_id"], hash_texts(decisions["text"]), decisions["label"], strict=True)
    for sample_id, text_key, label in rows:
        if text_key in ids_by_text and text_keys.get(sample_id, text_key) != text_key:
            copy_ids = ids_by_text[text_key]
            sample_id = next((copy_id for copy_id in copy_ids if copy_id not in labels), copy_ids[0])
        if label:
            labels[sample_id] = label
    return pd.Series([labels.get(sample_id, "") for sample_id in sample["sample_id"]], sample.index, object)


def _fill_copies(sample: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Give skipped copies the label of their text. Otherwise much-copied posts would be underrepresented.

    Copies beyond the labeled rows stay blank: a text with many copies is more likely to have been reached,
    so filling those would overrepresent it.
    """
    is_labeled = (labels != "").to_numpy()
    if not is_labeled.any():
        return labels
    text_labels = pd.Series(labels[is_labeled].to_numpy(), sample["text_key"][is_labeled])
    filled = sample["text_key"].map(text_labels.groupby(level=0).last()).fillna("").astype(object)
    is_fillable = (filled != "").to_numpy()
    end = np.flatnonzero(is_labeled)[-1] + 1
    if is_fillable[:end].mean() < MIN_SEQUENTIAL_COMPLETION and not text_labels.index.is_unique:
        return labels  # scattered rows were labeled, copies included
    end += np.logical_and.accumulate(is_fillable[end:]).sum()
    return labels.where(is_labeled | (np.arange(len(labels)) >= end), filled)


def _drop_selective_labels(sample: pd.DataFrame, labels: pd.Series, notes: list[str]) -> pd.Series:
    """Keep only the rows before the first blank, if the labeled rows were evidently chosen by content."""
    is_labeled = (labels != "").to_numpy()
    prefix_length = np.logical_and.accumulate(is_labeled).sum()
    if prefix_length == is_labeled.sum():
        return labels
    ranks = sample["hate_score"].rank().to_numpy()
    is_judged = np.isfinite(ranks)
    ranks, responses = ranks[is_judged], is_labeled[is_judged]
    is_testable = len(ranks) > 1 and ranks.std() > 0 and responses.std() > 0
    z_score = np.corrcoef(ranks, responses)[0, 1] * len(ranks) ** 0.5 if is_testable else 0
    if not (labels == NORMAL).any():
        cause = "No row of the sample is labeled normal, and a blank does not count as normal"
    elif abs(z_score) > MAX_SELECTION_Z_SCORE:
        cause = "The labeled rows of the sample are not a random part of it"
    else:
        end = np.flatnonzero(is_labeled)[-1]
        notes.append(
            f"Blank rows between the sample's labels: {(~is_labeled[:end]).sum()}. The estimate assumes that "
            "they were skipped at random. Label a post unsure if you cannot decide it."
        )
        return labels
    notes.append(
        f"{cause}, so only the {prefix_length} rows before the first blank are used. Fill in the blanks."
    )
    return labels.where(np.arange(len(labels)) < prefix_length, "")


def _get_outcome(label: str) -> float:
    return HATE if is_hate(label) else UNSURE if label == UNSURE_LABEL else NOT_HATE

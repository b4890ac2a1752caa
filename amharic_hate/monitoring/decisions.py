"""Read labeled samples and review exports, and find the sample designs that they belong to."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from amharic_hate.constants import CLASSES
from amharic_hate.data import Table, read_table
from amharic_hate.data.columns import normalize_column_name
from amharic_hate.data.labels import SKIP, UNSURE, resolve_labels
from amharic_hate.errors import UserError
from amharic_hate.monitoring.design import (
    DESIGN_DIRECTORY_NAME,
    SAMPLE_ID,
    SampleDesign,
    draw_sample,
    load_design,
)
from amharic_hate.monitoring.posts import EMPTY_TEXT_KEY, hash_texts

OPTIONAL_COLUMNS = ("sample_id", "status", "threat", "predicted_label")
MIN_SAMPLE_OVERLAP = 0.95  # for recognizing a sample whose sample_id column was deleted
MAX_GUESSED_FRAMES = 10


def read_decisions(path: Path, label_mapping: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Return the columns text, label (a class, "unsure" or "") and `OPTIONAL_COLUMNS`, as strings."""
    table = _read_decision_table(path)
    columns = {normalize_column_name(name): name for name in reversed(list(table.rows))}

    def get_cells(name: str) -> list[str] | None:
        column = columns.get(normalize_column_name(name))
        return table.strings(column) if column else None

    if not table.label_column and get_cells("label") is None:
        raise UserError(f"{table.name} has no column named label; add one with the reviewers' decisions")
    cells = pd.Series(get_cells("label") or table.labels, table.rows.index, object)
    labels = resolve_labels(cells, label_mapping, table.name).replace(SKIP, UNSURE)
    unknown = cells[~labels.isin([*CLASSES, UNSURE, "", *(label_mapping or {}).values()])]
    if len(unknown):
        raise UserError(
            f"{table.name}, row {unknown.index[0]}: the label {unknown.iloc[0][:40]!r} is unknown; "
            "use hate, offensive, normal or unsure, or map it with --labels OLD=NEW"
        )
    texts = get_cells("text") or (table.texts if table.text_column or not get_cells("sample_id") else "")
    decisions = pd.DataFrame({"text": texts, "label": labels.tolist()})
    decisions = decisions.assign(**{name: get_cells(name) or "" for name in OPTIONAL_COLUMNS})
    sample_ids = decisions["sample_id"].str.strip().str.lower()
    return decisions.assign(sample_id=sample_ids.where(sample_ids.str.fullmatch(SAMPLE_ID.pattern), ""))


def get_design_ids(decisions: pd.DataFrame) -> list[str]:
    """Return the ids of the designs that have at least one label, in order of first occurrence."""
    sample_ids = decisions["sample_id"][(decisions["sample_id"] != "") & (decisions["label"] != "")]
    return list(dict.fromkeys(sample_id.rpartition("-")[0] for sample_id in sample_ids))


def find_designs(
    posts: pd.DataFrame, decisions: pd.DataFrame, directories: Sequence[Path]
) -> list[SampleDesign]:
    """Load the designs that `decisions` refer to from `directories` or the cache, or else draw them again."""
    designs: list[SampleDesign] = []
    for design_id in get_design_ids(decisions):
        _, size, seed = design_id.split("-")
        texts = decisions["text"][decisions["sample_id"].str.startswith(design_id)]
        # The id is a digest of the draw, so a wrong guess of the frame is never accepted.
        redraws = (draw_sample(frame, int(size), int(seed), designs) for frame in _guess_frames(posts, texts))
        design = load_design(design_id, directories) or next(
            (redraw for redraw in redraws if redraw and redraw.design_id == design_id), None
        )
        if design is None:
            raise UserError(
                f"the labeled sample {design_id} was drawn from other posts or with another model; put the "
                f"{DESIGN_DIRECTORY_NAME} directory of the report that wrote it beside the --decisions file"
            )
        designs.append(design)
    return designs


def restore_sample_ids(
    posts: pd.DataFrame, decisions: pd.DataFrame, candidates: Sequence[SampleDesign]
) -> tuple[pd.DataFrame, list[SampleDesign]]:
    """Add sample ids to one file's decisions that have none, if they are evidently a candidate's sample.

    That is so if they label almost the whole sample, or if almost all are in it and no review queue, which
    would have added predicted_label, selected them.

    Returns:
        The decisions, and the designs that were recognized.
    """
    decisions = decisions.assign(text_key=hash_texts(decisions["text"]))
    recognized = []
    for design in candidates:
        unassigned = decisions[decisions["sample_id"] == ""]
        sample = design.select_posts(posts)
        labeled_keys = unassigned["text_key"][unassigned["label"] != ""]
        is_complete = sample["text_key"].isin(labeled_keys).mean() >= MIN_SAMPLE_OVERLAP
        is_subset = labeled_keys.isin(sample["text_key"]).mean() >= MIN_SAMPLE_OVERLAP
        if is_complete or (is_subset and (decisions["predicted_label"] == "").all()):
            sample_ids = sample.set_index(_number_copies(sample))["sample_id"].reindex(
                _number_copies(unassigned)
            )
            decisions.loc[unassigned.index, "sample_id"] = sample_ids.fillna("").to_numpy()
            recognized.append(design)
    return decisions.drop(columns="text_key"), recognized


def restore_texts(
    posts: pd.DataFrame, decisions: pd.DataFrame, designs: Sequence[SampleDesign]
) -> pd.DataFrame:
    """Replace each sampled text that a spreadsheet truncated or garbled by the text of its sample_id."""
    text_keys = pd.Index(hash_texts(decisions["text"]))
    is_intact = text_keys.isin(posts["text_key"]) & (text_keys != EMPTY_TEXT_KEY)
    texts = {
        post.sample_id: post.text for design in designs for post in design.select_posts(posts).itertuples()
    }
    originals = decisions["sample_id"].map(texts).astype(object)
    return decisions.assign(text=decisions["text"].where(is_intact | originals.isna(), originals))


def _read_decision_table(path: Path) -> Table:
    try:
        return read_table(path)
    except UserError:
        # Excel's plain CSV destroys the Amharic text, but the ASCII columns label and sample_id survive.
        header = path.read_bytes().partition(b"\n")[0].decode("latin-1") if path.is_file() else ""
        if "sample_id" not in header:
            raise
        delimiter = max(",;\t", key=header.count)
        try:
            rows = pd.read_csv(path, sep=delimiter, encoding="latin-1", dtype=str, keep_default_na=False)
        except ValueError as error:
            raise UserError(f"cannot read {path.name}; save it as an Excel workbook (.xlsx)") from error
        return Table(path.name, rows.set_axis(rows.index + 2), None, None)


def _guess_frames(posts: pd.DataFrame, texts: pd.Series) -> Iterator[pd.DataFrame]:
    """Yield the subsets of `posts` from which a sample with these texts may have been drawn."""
    yield posts
    # New exports were added since: the frame was the first files, up to one at or after the last sampled one.
    file_indices = pd.factorize(posts["source"])[0]
    is_sampled = posts["text_key"].isin(hash_texts(texts)) & ~posts["text_key"].duplicated()
    sampled_files = np.unique(file_indices[is_sampled])
    yield posts[np.isin(file_indices, sampled_files)]
    for end in range(sampled_files.max(initial=0) + 1, file_indices.max() + 1)[:MAX_GUESSED_FRAMES]:
        yield posts[file_indices < end]


def _number_copies(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([rows["text_key"], rows.groupby("text_key").cumcount()])

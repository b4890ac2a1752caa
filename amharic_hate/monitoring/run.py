"""The `report` command: read exports and decisions, and write the report and the sample to label."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from amharic_hate.console.progress import print_notice
from amharic_hate.data import stream_tables
from amharic_hate.data.watchlist import load_watchlist
from amharic_hate.errors import UserError
from amharic_hate.exports.files import iter_with_progress
from amharic_hate.exports.scoring import map_in_processes, open_chunk_mapper
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.monitoring.decisions import (
    find_designs,
    get_design_ids,
    read_decisions,
    restore_sample_ids,
    restore_texts,
)
from amharic_hate.monitoring.design import (
    SampleDesign,
    cache_design,
    draw_sample,
    get_design_path,
    list_designs,
    save_design,
)
from amharic_hate.monitoring.page import render_report
from amharic_hate.monitoring.periods import validate_period
from amharic_hate.monitoring.posts import prepare_posts
from amharic_hate.monitoring.report import DECISION_COLUMNS, build_report
from amharic_hate.monitoring.responses import match_labels
from amharic_hate.monitoring.scoring import compute_model_digest, score_posts
from amharic_hate.monitoring.workbook import write_report_workbook, write_sample_workbook
from amharic_hate.predict import load
from amharic_hate.predict.saved_model import SHIPPED_MODEL_DIRECTORY

REPORT_FILES = ("report.html", "report.xlsx", "report.json")
Paths = str | Path | Sequence[str | Path]


def write_report(
    paths: Paths,
    out: str | Path,
    *,
    decisions: Paths = (),
    labels: Mapping[str, str] | None = None,
    watchlist: str | Path | None = None,
    period: str | None = None,
    sample_size: int | None = None,
    seed: int = 0,
    show_names: bool = False,
    text_column: str | None = None,
    overwrite: bool = False,
    model: str | Path | None = None,
    cluster: str | None = None,
    use_processes: bool = False,
    **model_options: Any,
) -> dict[str, Any]:
    """Write `REPORT_FILES` and sample.xlsx to the directory `out`, and return the content of report.json.

    Args:
        paths: Exports: files, directories or archives.
        out: The output directory. A sample in it that has labels is never replaced.
        decisions: Labeled samples and exports of the review page. A later file wins a conflict.
        labels: A mapping for the labels in `decisions`, as in {"1": "hate"}.
        watchlist: A file of terms, or "cir".
        period: "day", "week" or "month". Default: chosen from the dates.
        sample_size: Posts to sample from those that no labeled sample covers. Default: see `draw_sample`.
        seed: The sample's random seed.
        show_names: Whether to include authors, and to leave handles and phone numbers unmasked.
        text_column: The exports' text column, if it is ambiguous.
        overwrite: Whether to replace an earlier report. The report that wrote the sample in `decisions` is
            replaced without it.
        model: A model directory. Default: the shipped model.
        cluster: The address of a Dask scheduler to score on.
        use_processes: Whether a long job may start worker processes, which import `__main__` again.
        **model_options: The arguments fast, hate_share, precision and recall of `load`.
    """
    input_paths, decision_paths, output_directory = (
        _list_paths(paths),
        _list_paths(decisions),
        Path(out).expanduser(),
    )
    validate_period(period)
    decision_frames = [read_decisions(path, labels) for path in decision_paths]
    is_update = any(path.resolve().parent == output_directory.resolve() for path in decision_paths) or any(
        get_design_path(design_id, output_directory).exists()
        for frame in decision_frames
        for design_id in get_design_ids(frame)
    )
    _check_paths(input_paths, decision_paths, output_directory, overwrite or is_update)
    terms = load_watchlist(watchlist) if watchlist else None
    posts, notes = _load_posts(input_paths, text_column, model, model_options, cluster, use_processes)

    design_directories = [output_directory, *(path.parent for path in decision_paths)]
    all_decisions, designs = _link_decisions(posts, decision_frames, design_directories, sample_size, seed)
    new_design = draw_sample(posts, sample_size, seed, designs)
    map_chunks = map_in_processes if use_processes else map
    report = build_report(posts, all_decisions, designs, terms, period, show_names, map_chunks)

    if new_design or not (output_directory / "sample.xlsx").exists():
        sample_path = _write_sample(
            posts, all_decisions, [*designs, *filter(None, [new_design])], output_directory
        )
        if new_design:
            notes.append(
                f"For an estimate, fill in the {len(new_design.sample_keys):,} empty labels of "
                f"{sample_path}, and run again with --decisions {sample_path}"
            )
    if designs and not new_design and (sample_size or 0) > sum(len(design.sample_keys) for design in designs):
        notes.append(
            "--sample-size has no effect, because the labeled sample covers every post. For more labels, run "
            "without --decisions, with another --out and --seed, and then pass both samples to --decisions."
        )
    _write_report_files(report, output_directory)
    for line in (*report["notes"], *notes, f"The report: {output_directory / 'report.html'}"):
        print_notice(line)
    return report


def _list_paths(paths: Paths) -> list[Path]:
    names = [paths] if isinstance(paths, str | Path) else paths
    return [Path(name).expanduser() for name in names]


def _check_paths(
    input_paths: list[Path], decision_paths: list[Path], output_directory: Path, overwrite: bool
) -> None:
    if not input_paths:
        raise UserError("paths is empty; name at least one export")
    for path in (output_directory, *decision_paths):
        for input_path in input_paths:
            if path.resolve().is_relative_to(input_path.resolve()):
                raise UserError(
                    f"{path} would be read as posts, because {input_path} is an input; keep it elsewhere"
                )
    if output_directory.is_file():
        raise UserError(f"{output_directory} is a file; --out names a directory")
    output_paths = [(output_directory / name).resolve() for name in (*REPORT_FILES, "sample.xlsx")]
    for path in input_paths + [path for path in decision_paths if path.name != "sample.xlsx"]:
        if path.resolve() in output_paths:
            raise UserError(f"{path} is an input, which is never overwritten; choose another --out")
    if not overwrite and any(path.exists() for path in output_paths):
        raise UserError(
            f"{output_directory} holds an earlier report; choose another --out, or add --overwrite"
        )


def _load_posts(
    paths: list[Path],
    text_column: str | None,
    model: str | Path | None,
    model_options: dict[str, Any],
    cluster: str | None,
    use_processes: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the post frame and the reader's notices."""
    classifier = load(model, **model_options)
    options = sorted((name, value) for name, value in model_options.items() if value)
    model_digest = compute_model_digest(Path(model or SHIPPED_MODEL_DIRECTORY).expanduser(), options)
    tables = iter_with_progress(stream_tables(paths, text_column=text_column), hidden=False)
    with (
        open_chunk_mapper(classifier.columns, cluster, use_processes=use_processes) as score,
        closing(tables),
    ):
        frame, notes = score_posts(tables, score, model_digest)
    posts = prepare_posts(frame)
    if len(posts) < len(frame):
        notes.append(
            f"Posts that are in more than one export count once: {len(frame) - len(posts):,} rows dropped."
        )
    return posts, notes


def _link_decisions(
    posts: pd.DataFrame,
    frames: list[pd.DataFrame],
    directories: list[Path],
    sample_size: int | None,
    seed: int,
) -> tuple[pd.DataFrame, list[SampleDesign]]:
    """Return all files' decisions as one frame, and the designs for which they have labels."""
    if not frames:
        return pd.DataFrame(columns=DECISION_COLUMNS, dtype=str), []
    designs = find_designs(posts, pd.concat(frames), directories)
    identified_ids = {design.design_id for design in designs}
    for index, frame in enumerate(frames):
        if (frame["sample_id"] == "").all():
            candidates = [
                *list_designs(directories),
                draw_sample(posts, sample_size, seed, designs),
            ]
            # Beside a sample that has its ids, a file without ids holds other decisions.
            unidentified = [
                design for design in candidates if design and design.design_id not in identified_ids
            ]
            frames[index], recognized = restore_sample_ids(posts, frame, unidentified)
            designs = list({design.design_id: design for design in designs + recognized}.values())
    return restore_texts(posts, pd.concat(frames, ignore_index=True), designs), designs


def _write_sample(
    posts: pd.DataFrame, decisions: pd.DataFrame, designs: list[SampleDesign], directory: Path
) -> Path:
    """Write all designs' rows with the labels so far, so that this one file suffices for the next run."""
    samples = [pd.DataFrame(columns=["text", "label", "sample_id"])]
    for design in reversed(designs):  # unlabeled rows first
        save_design(design, directory)
        cache_design(design)
        sample = design.select_posts(posts)
        samples.append(sample.assign(label=match_labels(sample, decisions, design)))
    candidates = (directory / f"sample{f'-{number}' * (number > 1)}.xlsx" for number in count(1))
    path = next(path for path in candidates if not _has_labels(path))
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        write_sample_workbook(pd.concat(samples), stream)
    return path


def _has_labels(path: Path) -> bool:
    """A file that cannot be read as a sample may hold a person's work too."""
    try:
        return path.exists() and bool((read_decisions(path)["label"] != "").any())
    except UserError:
        return True


def _write_report_files(report: dict[str, Any], directory: Path) -> None:
    html_path, workbook_path, json_path = (directory / name for name in REPORT_FILES)
    # No file is replaced until all three are complete.
    with (
        write_file_atomically(html_path) as temporary_html,
        write_file_atomically(json_path) as temporary_json,
        write_file_atomically(workbook_path) as temporary_workbook,
        temporary_workbook.open("wb") as stream,
    ):
        temporary_html.write_text(render_report(report), encoding="utf-8")
        temporary_json.write_text(json.dumps(report, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
        write_report_workbook(report, stream)

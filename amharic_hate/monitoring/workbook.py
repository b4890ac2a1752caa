"""Write report.xlsx and sample.xlsx. Text cells are never formulas or links."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import pandas as pd
import xlsxwriter

from amharic_hate.constants import SCHEMES
from amharic_hate.data.formats.output import write_text_cell
from amharic_hate.data.labels import UNSURE
from amharic_hate.monitoring.summary import explain_missing_estimate

Record = dict[str, Any]

MAX_CELL_CHARS = 16_000  # Excel's limit is 32,767 UTF-16 units
_PERCENT_COLUMNS = ("estimate", "low", "high")
_WIDE_COLUMNS = ("text", "example", "summary")
_LABEL_HELP = (
    "hate: attacks people for belonging to a group. offensive: other insults. normal: everything else. "
    "unsure: you cannot decide. Work from the top and skip no row; you may stop at any row."
)


def write_report_workbook(report: Record, stream: BinaryIO) -> None:
    """Write the result of `build_report` with one sheet per section that has rows."""
    watchlist = report["watchlist"] or {"terms": [], "credit": None}
    sentences = filter(None, [*report["summary"], *report["notes"], watchlist["credit"]])
    clusters = list(enumerate(report["clusters"], 1))
    sheets = {
        "summary": [{"summary": sentence} for sentence in sentences],
        "overall": [_flatten_subset({name: report[name] for name in report["sampled_posts"]})],
        "periods": list(map(_flatten_subset, report["periods"])),
        "changes": report["changes"],
        "channels": list(map(_flatten_subset, report["channels"])),
        "threats": report["threats"],
        "targets": [_flatten_counts(record, report) for record in report["targets"]],
        "groups named": [_flatten_counts(record, report) for record in report["groups"]],
        "clusters": [
            {"cluster": number, **cluster, "channels": ", ".join(cluster["channels"]), "posts": None}
            for number, cluster in clusters
        ],
        "cluster posts": [
            {"cluster": number, **post} for number, cluster in clusters for post in cluster["posts"]
        ],
        "watchlist": [_flatten_counts(record, report) for record in watchlist["terms"]],
        "emerging terms": report["emerging_terms"],
    }
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as workbook:
        for name, records in sheets.items():
            if records:
                _write_sheet(workbook, name, records)


def write_sample_workbook(sample: pd.DataFrame, stream: BinaryIO) -> None:
    """Write the columns text, label and sample_id. Predictions and channels would bias the labels."""
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as workbook:
        sheet = _write_sheet(workbook, "sample", sample[["text", "label", "sample_id"]].to_dict("records"))
        sheet.set_column(2, 2, 26)
        validation = {"source": [*SCHEMES[3], UNSURE], "input_message": _LABEL_HELP, "show_error": False}
        sheet.data_validation(1, 1, max(len(sample), 1), 1, {"validate": "list", **validation})


def _flatten_subset(subset: Record) -> Record:
    estimate = subset["prevalence"] or dict.fromkeys(_PERCENT_COLUMNS)
    reason = None if subset["prevalence"] else explain_missing_estimate(subset)
    return {**subset, "prevalence": None, **estimate, "no_estimate": reason}


def _flatten_counts(record: Record, report: Record) -> Record:
    starts = [period["start"] for period in report["periods"]]
    return {**record, "period_counts": None, **dict(zip(starts, record["period_counts"], strict=True))}


def _write_sheet(workbook: Any, name: str, records: Sequence[Record]) -> Any:
    """Write one row per record, without the columns that are None in every record."""
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    header_format = workbook.add_format({"bold": True, "bottom": 1})
    text_format = workbook.add_format({"num_format": "@", "valign": "top"})
    wide_format = workbook.add_format({"text_wrap": True, "valign": "top", "font_size": 12})
    number_format = workbook.add_format({"valign": "top"})
    percent_format = workbook.add_format({"num_format": "0.0%", "valign": "top"})
    keys = [key for key in (records or [{}])[0] if any(record[key] is not None for record in records)]
    for column, key in enumerate(keys):
        sheet.set_column(column, column, 90 if key in _WIDE_COLUMNS else max(len(key) + 2, 14))
        write_text_cell(sheet, 0, column, key, header_format)
        for row, record in enumerate(records, 1):
            cell = record[key]
            if isinstance(cell, str) and cell:
                cell_format = wide_format if key in _WIDE_COLUMNS else text_format
                write_text_cell(sheet, row, column, cell[:MAX_CELL_CHARS], cell_format)
            elif isinstance(cell, int | float):
                sheet.write(row, column, cell, percent_format if key in _PERCENT_COLUMNS else number_format)
    return sheet

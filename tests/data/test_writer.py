import csv
import json
import sys

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from amharic_hate.data import TableWriter, read_table, write_table
from amharic_hate.data.formats.output import format_csv_rows
from amharic_hate.data.writer import FORMATS
from amharic_hate.errors import UserError

ID = 1477440446326624263
FORMULAS = ["=1+1", "+251911000000", "-ሰላም", "@user ሰላም", "\t=1", "{=1}", "http://example.org"]
FRAGMENTS = st.sampled_from(
    [*"ሰ =+-@'\",;\t\r\n\0\ufeff\u2028%5", "hate", "NA", "_x0041_", "<r>", "</r>", "😀"]
)


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=40)
@given(posts=st.lists(st.lists(FRAGMENTS, max_size=6).map("".join), min_size=1, max_size=5))
@example(posts=[*FORMULAS, "'=1", "-5", "'-5", "a,hate\nb", "a\thate\r\nb", "<r>a</r>", " a ", "null"])
def test_written_posts_round_trip(tmp_path_factory, suffix, posts):
    path = tmp_path_factory.mktemp("out") / f"out.{suffix}"
    write_table(pd.DataFrame({"id": ID, "text": posts, "label": "hate", "=%s": -0.5}), path)
    table = read_table(path)
    assert table.texts == posts
    assert (set(table.strings("id")), set(table.strings("=%s"))) == ({str(ID)}, {"-0.5"})


def test_csv_is_safe_in_excel(tmp_path):
    write_table(pd.DataFrame({"=text": FORMULAS[:5]}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["\ufeff'=text", *(f"'{f}" for f in FORMULAS[:5])]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("names", [["text"], ["text", "id"], ["id", "text"]])
@pytest.mark.parametrize("post", ["ሰላም ነው;=1+1;", 'ሰ;"=1"', "ሰ\t+1+1", "ሰ,@SUM(1)", "ሰ\n=1+1", "ሰ;'=1"])
def test_no_delimiter_exposes_a_formula(tmp_path, suffix, delimiter, names, post):
    path = tmp_path / f"a.{suffix}"
    write_table(pd.DataFrame({"id": [1], "text": [post]})[names], path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    assert read_table(path).texts == [post]


@given(st.lists(st.floats(allow_infinity=False) | st.floats(0, 1).map(lambda x: round(x, 4)), min_size=1))
def test_csv_floats_round_trip(values):
    lines = format_csv_rows(pd.DataFrame({"n": 1, "x": values}), ["n", "x"], ",").decode().splitlines()
    assert [float(line[2:] or "nan") for line in lines] == pytest.approx(values, rel=0, abs=0, nan_ok=True)


def test_workbook_holds_text_and_numbers(tmp_path):
    write_table(pd.DataFrame({"text": FORMULAS, "id": ID, "score": 0.25}), tmp_path / "a.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2)
    cells = [[(cell.value, cell.data_type) for cell in row] for row in rows]
    assert cells == [[(post, "s"), (str(ID), "s"), (0.25, "n")] for post in FORMULAS]


@pytest.mark.parametrize("post", ["ሰ" * 32_768, "😀" * 20_000], ids=["letters", "emoji"])
def test_workbook_rejects_an_overlong_cell(tmp_path, post):
    with pytest.raises(UserError, match=r"row 3: .*32,767"):
        write_table(pd.DataFrame({"text": ["ሰ" * 32_767, post]}, [2, 3]), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", FORMATS)
def test_later_chunks_may_add_columns_and_change_types(tmp_path, suffix):
    with TableWriter(tmp_path / f"a.{suffix}") as writer:
        writer.write(pd.DataFrame({"text": ["ሰላም"], "n": [1], "score": [float("nan")]}))
        writer.write(pd.DataFrame({"text": ["ቡና"], "late": [{"a": [1]}], "n": ["x"], "score": [0.5]}))
    table = read_table(tmp_path / f"a.{suffix}")
    assert {name: table.strings(name) for name in table.rows} == {
        "text": ["ሰላም", "ቡና"],
        "n": ["1", "x"],
        "score": ["", "0.5"],
        "late": ["", '{"a": [1]}'],
    }


@pytest.mark.parametrize("suffix", FORMATS)
def test_parquet_columns_go_to_every_format(tmp_path, suffix):
    timestamps = pd.to_datetime(["2024-01-05T10:00:00Z", None])
    rows = {
        "text": ["ሰላም", "ቡና"],
        "id": pd.array([ID, None], "Int64"),
        "date": timestamps,
        "tags": [["a"], None],
    }
    pd.DataFrame(rows).to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet").rows, tmp_path / f"out.{suffix}")
    table = read_table(tmp_path / f"out.{suffix}")
    expected = [[str(ID), ""], ["2024-01-05T10:00:00+00:00", ""], ['["a"]', ""]]
    assert [table.strings(name) for name in ("id", "date", "tags")] == expected


@pytest.mark.parametrize("suffix", FORMATS)
def test_interrupt_preserves_the_previous_output(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    path.write_text("previous")
    with pytest.raises(KeyboardInterrupt), TableWriter(path, overwrite=True) as writer:
        writer.write(pd.DataFrame({"text": ["ሰላም"]}))
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("previous", [path])


def test_overwriting_requires_the_option(tmp_path, monkeypatch):
    path = tmp_path / "a.csv"
    with pytest.raises(UserError, match="--overwrite"), TableWriter(path):
        path.write_text("from another run")
    monkeypatch.chdir(tmp_path)
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for source in ("a.csv", "a.csv#Sheet1", "-"):
            with pytest.raises(UserError, match="never overwritten"):
                TableWriter(path, inputs=[source], overwrite=True)
    assert path.read_text() == "from another run"
    with pytest.raises(UserError, match="must end in"):
        TableWriter("a.docx")


def test_standard_output_is_json_lines(capsys):
    write_table(pd.DataFrame({"text": ["ሰላም\u2028"], "id": [ID], "score": [float("nan")]}), None)
    lines = capsys.readouterr().out.splitlines()
    assert list(map(json.loads, lines)) == [{"text": "ሰላም\u2028", "id": ID, "score": None}]

"""Inputs that look like something else: each is read correctly, or rejected with its rows named."""

import struct
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from amharic_hate.data import read_table, stream_table
from amharic_hate.errors import UserError

FIXTURES = Path(__file__).parent / "fixtures"
A, B, C = "ሰላም ለሁሉም ሰው", "ዛሬ ዝናብ ዘነበ", "ቡና እንጠጣ"
ID = 1477440446326624263


@pytest.mark.parametrize(
    ("name", "post_count"),
    [
        ("api_body.json", 10),
        ("pandas_default.json", 10),
        ("empty_comment.csv", 10),
        ("stray_quotes.csv", 5),
        ("one_word.csv", 10),
        ("amharic_header.csv", 10),
        ("concatenated.csv", 20),
        ("pipe.csv", 10),
        ("multi_tab.tsv", 3),
        ("posts.csv.gz", 10),
    ],
)
def test_sample_file_has_the_expected_posts(name, post_count):
    texts = read_table(FIXTURES / name).texts
    assert (len(texts), texts[0].lstrip('"')[:8]) == (post_count, "ዙሜል ከሆንክ")


@pytest.mark.parametrize(
    ("content", "expected_column"),
    [
        (f"text,original\nHello to everyone here,{A}\nIt rained this morning,{B}\n", "original"),
        (
            "text,original\nHello to you,selam new endet neh\nIt rained today,betam des yilal wendme\n",
            "original",
        ),
        ("text,city\nselam new endet neh,ጎንደር\nbetam des yilal,ሐረር\n", "text"),
        ("text,author\nHello to everyone here,አበበ\nIt rained this morning,ከበደ\n", "text"),
        (f"tweet,region\n{A},ጎንደር\nHello,ሐረር\nGood morning,ጅማ\n", "tweet"),
        ("amh,comment\n" + "".join(f"{A} {index},{C * (index == 3)}\n" for index in range(10)), "amh"),
        (f"ጸሐፊ,መልዕክት\nአበበ,{A}\nከበደ,{B}\n", "መልዕክት"),
    ],
)
def test_text_column_is_selected_by_content_and_reported(write_file, content, expected_column):
    table = read_table(write_file(content))
    assert table.text_column == expected_column
    assert any(expected_column in note for note in table.notes) == (expected_column != "text")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f",text\n0,{A}\n1,{B}\n", [A, B]),
        (f",0\n0,{A}\n1,{B}\n", [A, B]),
        (f"amharic_sentences\n{A}\n{B}\n", [A, B]),
        (f"Round two\n\ntext\n{A}\n{B}\n", [A, B]),
        (f"የሳምንቱ ሪፖርት\nጽሑፍ\n{A}\n{B}\n", [A, B]),
        (f"Weekly report\n\nአስተያየት\n{A}\n{B}\n", [A, B]),
        (f"Report,June 2024\nቁጥር,አስተያየት\n1,{A}\n2,{B}\n", [A, B]),
        (f"Wow\n{A}\n{B}\n", ["Wow", A, B]),
        (f"nice post\n{A}\n{B}\n", ["nice post", A, B]),
        (f"{A}\nይዘት\n{B}\n", [A, "ይዘት", B]),
        (f"text\n{A}\npost\ntext\n{B}\n", [A, "post", B]),
        (f"hello there,abebe\n{A},kebede\n{B},sara\n", ["hello there", A, B]),
        (f"{C},nromal\n{A},hate\n{B},normal\n{A},hate\n", [C, A, B, A]),
        (f"ስም,ሐሳብ\nአበበ,{A}\nከበደ,{B}\n", [A, B]),
        (f"Source Site,Amharic sentence one\nblog,{A}\nforum,{B}\n", [A, B]),
        (f"ቁጥር,የተጻፈው ነገር,ውሳኔ\n1,{A},hate\n2,{B},normal\n", [A, B]),
        (f'"id","text"\n"1","{A}"\n\ufeff"id","text"\n"2","{B}"\nID,Tweet\n3,{C}\n', [A, B, C]),
        (f"{A} | {B}\n{B} | {C}\n{C} | {A}\n", [f"{A} | {B}", f"{B} | {C}", f"{C} | {A}"]),
    ],
)
def test_headers_and_posts_are_not_confused(write_file, content, expected):
    assert read_table(write_file(content)).texts == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f'id,text\n{ID},"{A}\n{ID - 999},{B}"\n{ID + 50},{C}\n', [f'"{A}', f'{B}"', C]),
        (f'date,text\n2024-01-05,"{A}\n2024-01-05,{B}"\n2024-01-06,{C}\n', [f'"{A}', f'{B}"', C]),
        (f'id,text\n57,"{A}\n1,{B}\n2,{C}"\n80,{C}\n', [f"{A}\n1,{B}\n2,{C}", C]),
        (f'id,text\n{ID},"{A}\n50,{B}"\n{ID + 9},{C}\n', [f"{A}\n50,{B}", C]),
        (f'author,text\nsara,"{A}\nhello, {B}"\nabebe,{C}\n', [f"{A}\nhello, {B}", C]),
        (f'author,text\nሳራ,"{A}\n{B},{C}"\nሃና,"{A}, {C}"\n', [f"{A}\n{B},{C}", f"{A}, {C}"]),
        (f'text\r\n"{A}\n{B}\n{C}"\r\n', [f"{A}\n{B}\n{C}"]),
        (f'text\n"{A}\n\n{B}"\n', [f"{A}\n\n{B}"]),
        (f'text\n"{A}\n{B}\n{C}"\n"{A}, {B}"\n', [f"{A}\n{B}\n{C}", f"{A}, {B}"]),
        (f"id,user,text\n1,sara,{A}, {B}\n2,abebe,{C}\n", [f"{A}, {B}", C]),
    ],
)
def test_quotes_and_commas_with_one_plausible_reading(write_file, content, expected):
    assert read_table(write_file(content)).texts == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'id,text\n17,"{A}\n203,{B}\n88,{A}"\n5,{C}\n', "rows 2 to 4: .* stray quotation marks"),
        (f'text\n{A}\n"{B}\n{C}\n{A}"\n{B}\n', "rows 3 to 5: .* stray quotation marks"),
        (f'"{A}"\n"{B}\n{C}\n{A}"\n{B}, {C}\n{A}\n', "rows 2 to 4"),
        (f'text,user\n"{A},sara\n{B}",abebe\n{C},hana\n', "rows 2 to 3"),
        (f'author,text\nአበበ,"{A}\nከበደ,{B}\nሳራ,{C}"\nሃና,{A}\n', "rows 2 to 4"),
        (f"id,author,text\n1,Sara,{A}\n2,Kebede, Abebe,{B}\n3,Hana,{C}\n4,A, B,{C}\n", "rows 3, 5: 4 cells"),
        (f"text,city\n{A},ጎንደር\n{B},ሐረር, ኢትዮጵያ\n", "row 3: 3 cells"),
        (f"text,likes\n{A},5\n{B},1,000\n", "row 3: 3 cells"),
        (f"text,note\n{A},\n{B}, {C},\n{C},\n", "row 3: 3 cells"),
        (f"text,label\n{A},hate\n{B},hate,offensive\n", "row 3: 3 cells"),
        (f"date,text,label\nJan 5, 2024,{A},hate\nJan 6, 2024,{B},normal\n", "rows 2, 3: 4 cells"),
        (f"{A},hate\n{B},normal\ntext,label\n{C},hate\n", "rows 1, 2 may be posts .* row 3"),
        (f"{A}\ncomment\n{B}\n", "row 1 may be posts .* row 2"),
        (f"id,text\n1,{A}\n2,{B}\n3,{A}\ntext,id\n{C},2\n", "row 5: a second header"),
    ],
)
def test_ambiguous_rows_are_named(write_file, content, message):
    with pytest.raises(UserError, match=message):
        read_table(write_file(content))


def test_repairs_are_reported(write_file):
    (note,) = read_table(write_file(f"text,label\n{A},hate\n{A}, {B},hate\n")).notes
    assert "row 3: read an unquoted ','" in note
    (note,) = read_table(write_file(f'text\n{A}\n"{B}\n{C}"\n')).notes
    assert "row 3: read several lines" in note


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_wrong_encoding_is_named_but_not_repaired(write_file, encoding):
    garbled = A.encode().decode(encoding, "replace")
    table = read_table(write_file(f"text\n{garbled}\n"))
    assert table.texts == [garbled]
    assert "Latin-1" in table.notes[0]


def write_sheet(path, cells):
    workbook = openpyxl.Workbook()
    for address, value in {"A1": "text", "A2": A, **cells}.items():
        workbook.active[address] = value
    workbook.save(path)
    return path


@pytest.mark.parametrize(("address", "message"), [("Z1048576", "row 1048576 and column Z"), ("XFD1", "XFD")])
def test_remote_cell_is_rejected_before_loading(tmp_path, address, message):
    with pytest.raises(UserError, match=message):
        read_table(write_sheet(tmp_path / "a.xlsx", {address: "x"}))


def test_remote_cell_in_an_ods_sheet_is_rejected(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    gap = '<table:table-row table:number-rows-repeated="900000"><table:table-cell/></table:table-row>'
    row = f"<table:table-row>{cell * 3}</table:table-row>"
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", f"<table:table>{row}{gap}{row}{gap}</table:table>")
    with pytest.raises(UserError, match="row 900002 and column C"):
        read_table(tmp_path / "a.ods")


def test_remote_cell_in_an_xlsb_sheet_is_rejected(tmp_path):
    def pack_row(row_index, column_index, cell_type):
        return struct.pack("<BBI21xBBI", 0, 25, row_index, cell_type, 12, column_index) + bytes(8)

    dimensions, blank_type, number_type = b"\x94\x01\x10" + bytes(16), 1, 2
    rows = pack_row(0, 0, number_type) + pack_row(899_999, 2, number_type) + pack_row(999_999, 9, blank_type)
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/workbook.bin", "")
        archive.writestr("xl/worksheets/sheet1.bin", dimensions + rows)
    with pytest.raises(UserError, match="row 900000 and column C"):
        read_table(tmp_path / "a.xlsb")


@pytest.mark.parametrize(("row_count", "message"), [(65_536, "row 65536 and column IV"), (100, "damaged")])
def test_xls_dimensions_are_checked_before_loading(write_file, row_count, message):
    dimensions = struct.pack("<HHIIHHH", 0x200, 14, 0, row_count, 0, 256, 0)
    with pytest.raises(UserError, match=message):
        read_table(write_file(b"\xd0\xcf\x11\xe0" + bytes(600) + dimensions, "a.xls"))


def test_parquet_with_an_extreme_compression_ratio_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("amharic_hate.data.formats.parquet._MIN_CHECKED_BYTES", 10**6)
    pd.DataFrame({"text": ["x" * 2 * 10**6]}).to_parquet(tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(UserError, match="over the limit of 1,000 times"):
        read_table(tmp_path / "a.parquet")


def test_workbook_reports_rounded_ids_and_repeated_headers(tmp_path):
    cells = {"B1": "id", "B2": 10**15 - 1, "A90": "text", "B90": "id", "A91": B, "B91": 10**15}
    table = read_table(write_sheet(tmp_path / "a.xlsx", cells))
    assert (table.texts, table.strings("id")) == ([A, B], [str(10**15 - 1), str(10**15)])
    assert "header in row 90" in table.notes[0] and "15 digits (row 91)" in table.notes[1]


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_parquet_chunks_are_bounded_in_size(tmp_path, dtype):
    pd.DataFrame({"text": ["x" * 50_000] * 500}, dtype=dtype).to_parquet(tmp_path / "a.parquet")
    assert [len(chunk) for chunk in stream_table(tmp_path / "a.parquet")] == [100] * 5

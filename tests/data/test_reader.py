import csv
import io
import json
import subprocess
import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.constants import MAX_ROW_CHARS
from amharic_hate.data import read_table, stream_table
from amharic_hate.errors import UserError

A, B, C = "ሰላም ለሁሉም ሰው", "ዛሬ ዝናብ ዘነበ", "ቡና እንጠጣ"
LABELS = ["normal", "hate", "normal"]
ROWS = f"{A},normal\n{B},hate\n{C},normal\n"
CLEAN = "text,label\n" + ROWS
ID = "1477440446326624263"
RECORDS = [{"text": text, "label": label} for text, label in zip([A, B, C], LABELS, strict=True)]

EQUIVALENT_FILES = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaced": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "title": "Posts, second round\nየጽሑፍ ስብስብ\n\n" + CLEAN,
    "metadata": "Date,2024-01-05\nComment,from the field\n" + CLEAN,
    "title and semicolons": "Posts, comments\n" + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiters below the header": "text,label\n" + ROWS.replace("\n", ",\n"),
    "no header": ROWS,
    "no header, tabs": ROWS.replace(",", "\t"),
    "odd names": " Content ,Lable\n" + ROWS,
    "wordy names": "Comment Text (Amharic),final_label\n" + ROWS,
    "amharic names": "ጽሁፍ,መለያ\n" + ROWS,
    "unknown names": "title of it\nfoo,bar\n" + ROWS,
    "pandas names": "0,1\n" + ROWS,
    "other order": f"LABEL,user,comments,posts\nnormal,አበበ,3,{A}\nhate,ከበደ,0,{B}\nnormal,ሳራ,1,{C}\n",
    "json lines": "".join(json.dumps(record) + "\n\n" for record in RECORDS),
    "json list": json.dumps(RECORDS, indent=1),
    "json list on a line": json.dumps(RECORDS),
    "json list in an object": json.dumps({"data": RECORDS}, indent=1),
}


@pytest.mark.parametrize("name", ["posts.csv", "posts.TXT", "posts"])
@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_posts(write_file, variant, name):
    table = read_table(write_file(EQUIVALENT_FILES[variant], name))
    assert (table.texts, table.labels) == ([A, B, C], LABELS)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_byte_order_mark(write_file, encoding):
    assert read_table(write_file("\ufeff" + EQUIVALENT_FILES["tabs"], "posts.txt", encoding)).texts == [
        A,
        B,
        C,
    ]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (f'hate\t"{A}\nnormal\t{B}"\nhate\t{C}\n', [f'"{A}', f'{B}"', C]),
        (f'hate\t"{A}"\nnormal\t{B} " {C}\nhate\t"{C}\n', [f'"{A}"', f'{B} " {C}', f'"{C}']),
        (f'text,label\n"{A},hate\n{B}",normal\n{C},hate\n', [f'"{A}', f'{B}"', C]),
        (f'text,label\n"{A}" {B},hate\n"{B}, {C}",normal\n"{C},hate\n', [f'"{A}" {B}', f"{B}, {C}", f'"{C}']),
        (f'text,label\n"{A}, {B}\n{C}",hate\n"""{B}""",normal\n', [f"{A}, {B}\n{C}", f'"{B}"']),
        (f'text\tlabel\n"{A}\r\n\r\n{C}"\thate\n', [f"{A}\r\n\r\n{C}"]),
        (f'id,text\n1,"{A}\n2,000 {B}"\n2,{C}\n', [f"{A}\n2,000 {B}", C]),
        (f"id,text,label\n1,{A}, {B},{C},hate\n2,{B},normal\n", [f"{A}, {B},{C}", B]),
        (f"text,label\n{A}, {B},hate\n{B},{C},,normal\n", [f"{A}, {B}", f"{B},{C},"]),
        (f"label,text\nhate,{A},\nhate,{B}\nnormal,{C}\n", [f"{A},", B, C]),
        (f"{A}, {B},hate\n{B},normal\n{C},hate\n", [f"{A}, {B}", B, C]),
        (f"id,text,label\n1,{A}\n{B},hate\n2,{C},hate\n3,{A},normal\n", [f"{A}\n{B}", C, A]),
        (f'__label__hate,"{A}, {B}"\n__label__normal,{B}\n', [f"{A}, {B}", B]),
        (f"{A}\n__label__hate {B}\n__label__hate {C}\n", [A, B, C]),
        (f'text\n{A}, {B}\n"{B}, {C}"\n', [f"{A}, {B}", f"{B}, {C}"]),
        (f'{A}\n"{B}, {C}"\n{C}\n', [A, f"{B}, {C}", C]),
        ("text,label\nNA,hate\nnull,hate\n007,hate\n 1.50 ,hate\n", ["NA", "null", "007", " 1.50 "]),
        (f"text,label\n'={A},hate\n", [f"'={A}"]),
        ("nice post,normal\nyou are a fool,offensive\n", ["nice post", "you are a fool"]),
        (f"{A},post\n{B},comment\n{C},post\n", [A, B, C]),
    ],
)
def test_malformed_csv_keeps_each_post(write_file, content, texts):
    assert read_table(write_file(content)).texts == texts


@given(
    st.lists(st.text('ሰላም a1,;\t"\n\r', max_size=12).map("ሀ{}".format), min_size=1), st.sampled_from(",;\t")
)
def test_well_formed_csv_is_read_as_written(posts, delimiter):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter).writerows([("text", "label"), *((post, "hate") for post in posts)])
    assert read_table(io.BytesIO(text.getvalue().encode()), name="a.csv").texts == posts


@pytest.mark.parametrize(
    "lines",
    [
        [f"{A}, {B}", f"{B}, {C}", f"{C}, {A}"],
        [f'"{A}', f'{B}"', f'"{C}"'],
        [f"1,000 {A}"],
        [A, "text", "post, comment", B, C, f"{A}\u2028{B}\x0b{C}"],
        ["አስተያየት", A],
        ["hello, world", f"{B}, {C}", f"{C}, {A}"],
        [f"[{A}]", "{x}", f"\t{B}"],
    ],
)
def test_plain_text_has_one_post_per_line(write_file, lines):
    assert read_table(write_file("\n".join(lines), "posts.txt")).texts == lines


@pytest.mark.parametrize("line", ["__label__{1} {0}", "__label__{1}\t{0}", "{0} __label__{1}"])
def test_fasttext(write_file, line):
    table = read_table(write_file(f"{line.format(A, 'hate')}\n{line.format(chr(34) + B, 'normal')}\n{C}\n"))
    assert table.texts == [A, f'"{B}', C]
    assert table.labels == ["__label__hate", "__label__normal", ""]


@pytest.mark.parametrize("indent", [None, 1])
def test_telegram(write_file, tmp_path, indent):
    entities = [f"{A} ", {"type": "bold", "text": B}, "!"]
    messages = [
        {"id": 1, "type": "service", "date": "2024-01-05T10:00:00", "text": ""},
        {"id": 2, "type": "message", "date": "2024-01-05T10:01:00", "from": "አበበ", "text": entities},
    ]
    chat = {"name": "ዜና", "type": "public_channel", "id": 7, "messages": messages}
    for export in (chat, {"about": "", "chats": {"list": [chat]}}):
        table = read_table(write_file(json.dumps(export, indent=indent), "result.json"))
        assert (table.texts, table.date_column) == (["", f"{A} {B}!"], "date")
    assert read_table(tmp_path).strings("chat") == ["ዜና", "ዜና"]


def test_json_types_late_keys_and_lone_surrogates(write_file):
    path = write_file(
        f'{{"id": {ID}, "text": 12}}\n{{"text": "{A}\\ud83d \\ud83d\\ude00", "n": [1]}}\n', "a.jsonl"
    )
    first, second = stream_table(path, chunk_rows=1)
    assert first.rows.to_dict("records") == [{"id": int(ID), "text": 12}]
    assert (first.texts, second.texts, second.strings("n")) == (["12"], [f"{A}\ufffd 😀"], ["[1]"])
    assert read_table(path).strings("id") == [ID, ""]


def test_json_format_is_detected_from_content(write_file):
    assert read_table(write_file(EQUIVALENT_FILES["json list"], "a.jsonl")).texts == [A, B, C]
    assert read_table(write_file(EQUIVALENT_FILES["json lines"], "a.json")).texts == [A, B, C]
    assert read_table(write_file(json.dumps({"id": 1, "data": {"text": A}}), "a.jsonl")).texts == [A]


def test_parquet_keeps_long_ids_in_a_column_with_nulls(tmp_path):
    pd.DataFrame({"id": pd.array([int(ID), None], "Int64"), "tweet": [A, None]}).to_parquet(tmp_path / "a")
    table = read_table(tmp_path / "a")
    assert (table.strings("id"), table.texts) == ([ID, ""], [A, ""])


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_workbook(tmp_path):
    timestamp = datetime(2024, 1, 5, 10, 30)
    rows = [
        [],
        [None, "Posts"],
        [None, "id", "Date", "Comment"],
        [None, ID, timestamp, A],
        [],
        [None, 2, timestamp, 45],
    ]
    table = read_table(write_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows))
    assert table.rows.to_dict("list") == {"id": [ID, 2], "Date": [timestamp, timestamp], "Comment": [A, 45]}
    assert (table.texts, table.date_column, list(table.rows.index)) == ([A, "45"], "Date", [4, 6])
    assert "not notes" in table.notes[0]


def test_second_sheet_of_posts_requires_a_choice(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", May=[["text"], [A]], June=[["text"], [B]])
    with pytest.raises(UserError, match=r"May, June.*a\.xlsx#May") as error:
        read_table(path)
    assert (error.value.code, error.value.choices) == ("sheet", ("May", "June"))
    assert read_table(path, sheet="May").texts == [A]
    assert read_table(f"{path}#June").texts == [B]


def test_ambiguous_columns_are_listed_with_the_flag(write_file):
    path = write_file(f"post,comment,first,second\n{A},{B},hate,normal\n")
    with pytest.raises(UserError, match="--text-column one of: post, comment, first, second") as error:
        _ = read_table(path).texts
    assert (error.value.code, error.value.choices[:2]) == ("text_column", ("post", "comment"))
    with pytest.raises(UserError, match="--label-column one of"):
        _ = read_table(path).labels
    table = read_table(path, text_column="COMMENT", label_column="4")
    assert (table.texts, table.labels) == ([B], ["normal"])
    with pytest.raises(UserError, match="no column 'body'"):
        read_table(path, text_column="body")


def test_predictions_are_not_taken_for_labels_nor_overwritten(write_file):
    table = read_table(write_file(f"text,predicted_label,note,note,\n{A},hate,a,b,c\n"))
    assert list(table.rows) == ["text", "predicted_label", "note", "note_2", "column_5"]
    assert (table.label_column, table.get_unused_name("predicted_label")) == (None, "predicted_label_2")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN.encode("cp1252", "replace"), "a.csv", "Windows code page.*CSV UTF-8"),
        ("text\ncafé\n".encode("cp1252"), "a.csv", "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "a.csv", "not UTF-8"),
        (b"\n \n", "a.csv", "is empty"),
        (b',,\n"",\n', "a.csv", "is empty"),
        pytest.param("a," * 5000, "a.csv", "over 1,000 columns", id="one long row"),
        (b"PK\x03\x04 cut off", "a.xlsx", "damaged"),
        (b"PAR1\x15 cut off", "a.parquet", "damaged"),
        ('{"text": "a"}\n{"text": "b\n', "a.jsonl", "line 2: not valid JSON"),
        ('{"messages": [\n{"text": "a"},\n{"te', "result.json", "line 3: not valid JSON"),
        ("[" * 10_000, "a.json", "nested"),
        ("[1, 2]", "a.json", "not posts"),
        (f"{CLEAN}{A},hate,see above\n", "a.csv", "row 5: 3 cells where 2"),
        pytest.param("x" * (MAX_ROW_CHARS + 1), "a.txt", "line 1: over the limit", id="long line"),
    ],
)
def test_invalid_file_error_names_the_cause(write_file, content, name, message):
    with pytest.raises(UserError, match=message):
        read_table(write_file(content, name))


def test_question_marks_alone_are_a_post(write_file):
    assert read_table(write_file("????\nwhat??? why???\n", "a.txt")).texts == ["????", "what??? why???"]


def test_chunks_are_bounded_in_rows_and_in_size(write_file):
    chunks = list(stream_table(write_file("text,label\n" + ROWS * 700), chunk_rows=1000))
    assert [len(chunk) for chunk in chunks] == [1000, 1000, 100]
    assert (chunks[1].rows.index[0], chunks[-1].progress) == (1002, 1.0)
    assert len(list(stream_table(write_file(("x" * 100_000 + "\n") * 100, "a.txt")))) > 1
    assert [list(chunk.rows) for chunk in stream_table(write_file("text,label\n"))] == [["text", "label"]]


def test_standard_input_to_standard_output():
    code = "from amharic_hate.data import *; write_table(read_table('-').rows, None)"
    process = subprocess.run([sys.executable, "-c", code], input=CLEAN.encode("utf-16"), capture_output=True)
    assert [json.loads(line) for line in process.stdout.splitlines()] == RECORDS

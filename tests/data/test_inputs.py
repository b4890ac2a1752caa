import gzip
import io
import zipfile
from pathlib import Path

import pytest

from amharic_hate.data import TableWriter, archives, read_table, read_text, stream_tables
from amharic_hate.errors import UserError
from benchmarks.export_writers import CHAT, EXPORT_FORMATS

A, B, C = "ሰላም ለሁሉም ሰው", "ዛሬ ዝናብ ዘነበ", "ቡና እንጠጣ"
SHEETS = Path(__file__).parent / "fixtures" / "sheets.xlsx"


def build_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


MEMBERS = {
    "a/messages10.html": EXPORT_FORMATS["telegram.html"]([C]),
    "a/messages2.html": EXPORT_FORMATS["telegram.html"]([B]),
    "a/messages.html": EXPORT_FORMATS["telegram.html"]([A]),
    "b/result.json": EXPORT_FORMATS["telegram.json"]([A]),
    "c.csv.gz": gzip.compress(f"Channel,Comment\nዜና,{B}\n".encode()),
    "d/WhatsApp Chat - ቤተሰብ.zip": build_zip({"_chat.txt": EXPORT_FORMATS["whatsapp-ios.txt"]([C])}),
}
SKIPPED_MEMBERS = {
    "a/js/script.js": "function f() {}",
    "a/files/attachment.txt": A,
    "a/photos/1.jpg": b"\xff\xd8",
    "b/messages.html": EXPORT_FORMATS["telegram.html"]([A]),
    "broken.json": '{"messages": [',
    "contacts.csv": "name,phone\nአበበ,0911\n",
    "empty.csv": "",
    "README.txt": "These are the exports of the second week.\n",
    "report.pdf": b"%PDF",
    "scored.csv": f"source_file,text,predicted_label\nc.csv.gz,{B},normal\n",
}


@pytest.mark.parametrize("container", ["directory", "zip", "stream"])
def test_all_exports_are_read_and_other_files_are_named(write_file, tmp_path, container):
    members = MEMBERS | SKIPPED_MEMBERS | {"__MACOSX/._c.csv": b"\0\5", ".hidden.txt": A}
    if container == "directory":
        for name, content in members.items():
            write_file(content, name)
    content = build_zip(members)
    source = {"directory": tmp_path, "stream": io.BytesIO(content)}.get(container) or write_file(
        content, "x.zip"
    )
    table = read_table(source)
    columns = table.get_standard_columns()
    assert columns["text"].tolist() == [A, B, C, A, B, C]
    assert columns["chat"].tolist() == [CHAT] * 4 + ["ዜና", "ቤተሰብ"]
    assert table.strings("source_file")[1].endswith("a/messages2.html")
    skip_notes = [note for note in table.notes if note.startswith("Skipped")]
    assert len(skip_notes) == len(SKIPPED_MEMBERS)
    assert all(any(f"{name}:" in note for note in skip_notes) for name in SKIPPED_MEMBERS)


def test_several_paths_have_distinct_names_and_increasing_progress(write_file):
    paths = [write_file(f"text\n{A}\n", f"{week}/a.csv") for week in ("week1", "week2")]
    tables = list(stream_tables([*paths, paths[0]]))
    assert [(table.name, table.progress) for table in tables] == [("week1/a.csv", 0.5), ("week2/a.csv", 1.0)]
    with pytest.raises(UserError, match="is empty"):
        list(stream_tables([*paths, write_file("", "named.csv")]))


def test_column_and_sheet_options_apply_to_the_files_that_have_them(write_file, tmp_path):
    write_file(f"text,original\n{A},{B}\n", "a.csv")
    write_file(f"tweet\n{C}\n", "b.csv")
    table = read_table(tmp_path, text_column="original")
    assert (table.texts, table.strings("input_text")) == ([B, C], [A, ""])
    with pytest.raises(UserError, match="no column 'typo'"):
        read_table(tmp_path, text_column="typo")
    write_file(SHEETS.read_bytes(), "c.xlsx")
    with pytest.raises(UserError) as error:
        read_table(tmp_path)
    assert (error.value.code, error.value.choices, error.value.file_name) == (
        "sheet",
        ("March", "April"),
        "c.xlsx",
    )
    assert read_table(f"{tmp_path}#April").texts[2:] == read_table(SHEETS, sheet="April").texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"first,second\n{A},{B}\n", "cannot tell which column of b.csv"),
        (f"author,text\nአበበ,{A}\nአበበ, ከበደ,{B}\n", "b.csv, row 3"),
    ],
)
def test_ambiguous_member_stops_the_run(write_file, tmp_path, content, message):
    write_file(f"text\n{A}\n", "a.csv")
    write_file(content, "b.csv")
    with pytest.raises(UserError, match=message):
        read_table(tmp_path)


def test_directory_without_posts_is_an_error(write_file, tmp_path):
    write_file(b"%PDF", "report.pdf")
    with pytest.raises(UserError, match=r"no file of posts.*report\.pdf"):
        read_table(tmp_path)


def test_member_names_are_never_used_as_paths(write_file, tmp_path):
    path = write_file(build_zip({"../outside.csv": f"text\n{A}\n"}), "input/a.zip")
    assert read_text(path) == [A]
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["a.zip", "input"]


LARGE_TEXT = f"{A}\n".encode() * 20


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (build_zip({"a.txt": LARGE_TEXT, "b.txt": LARGE_TEXT}), "a.zip", "limit .* unpacked"),
        (build_zip({"a.gz": gzip.compress(LARGE_TEXT), "b.txt": LARGE_TEXT}), "a.zip", "limit .* unpacked"),
        (gzip.compress(LARGE_TEXT * 2), "a.txt.gz", "limit .* unpacked"),
        (gzip.compress(LARGE_TEXT) * 2, "a.txt.gz", "limit .* unpacked"),
        (build_zip({f"{index}.txt": A for index in range(4)}), "a.zip", "limit of 3 files"),
        (gzip.compress(LARGE_TEXT)[:-12], "a.txt.gz", "damaged or cut off"),
        (build_zip({"a.txt": A})[:-30], "a.zip", "damaged or cut off"),
        (gzip.compress(b"ustar"), "a.tar.gz", "unpack it first"),
    ],
    ids=range(8),
)
def test_archive_limits_and_corruption(write_file, monkeypatch, content, name, message):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", len(LARGE_TEXT) * 3 // 2)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_MEMBERS", 3)
    with pytest.raises(UserError, match=message):
        read_table(write_file(content, name))


def test_file_in_an_input_directory_is_never_overwritten(write_file, tmp_path):
    with pytest.raises(UserError, match="never overwritten"):
        TableWriter(write_file(A), inputs=[tmp_path], overwrite=True)

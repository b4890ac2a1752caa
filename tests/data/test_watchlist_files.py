import hashlib
from dataclasses import replace

import openpyxl
import pytest

from amharic_hate.data import watchlist
from amharic_hate.data.watchlist import load_watchlist
from amharic_hate.errors import UserError

TERMS = ["ዞርብ", "ሰነፍ ዞርብ", "#ዞርብ_ይውጣ", "666"]


def write_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "# a comment\r\nዞርብ \r\n\r\nሰነፍ ዞርብ\r\n#ዞርብ_ይውጣ፣ 666"),
        ("terms.csv", "\n".join(TERMS)),
        ("terms.csv", "note;Term\n" + "\n".join(f'"a; b";{term}' for term in TERMS)),
    ],
)
def test_text_files(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert load_watchlist(tmp_path / name).terms == TERMS


@pytest.mark.parametrize("header", [[], [["words", "note"]], [["A title"], [], ["Term"]]])
def test_workbook_with_and_without_header(tmp_path, header):
    write_workbook(tmp_path / "terms.xlsx", header + [[term, "note"] for term in [*TERMS[:-1], 666]])
    assert load_watchlist(tmp_path / "terms.xlsx").terms == TERMS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.txt", "\n", "no terms"), ("a.csv", "???\n?? ??", "UTF-8"), ("a.xlsx", "text", "as a workbook")],
)
def test_invalid_files_are_rejected(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        load_watchlist(tmp_path / name)


def test_cir_lexicon_is_verified_and_credited(tmp_path, monkeypatch):
    monkeypatch.setenv("AMHARIC_HATE_DATA", str(tmp_path))
    with pytest.raises(UserError, match="AMHARIC_HATE_OFFLINE"):
        load_watchlist("cir")
    path = tmp_path / "cir-lexicon" / "lexicon.xlsx"
    path.parent.mkdir()
    write_workbook(path, [["title"]] * 3 + [["English", "Amharic"], ["zorb", "ዞርብ/ዞርቢ (ዞርባ)"], ["x", None]])
    with pytest.raises(UserError, match="checksum"):
        load_watchlist("cir")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(watchlist, "CIR_LEXICON", replace(watchlist.CIR_LEXICON, sha256=digest))
    lexicon = load_watchlist("cir")
    assert lexicon.terms == ["ዞርብ", "ዞርቢ", "ዞርባ"]
    assert "Centre for Information Resilience" in lexicon.credit

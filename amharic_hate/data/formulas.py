"""Reversible escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re
from collections.abc import Sequence

_FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)[=+\-@\t\r]")
# A spreadsheet set to another delimiter honors quotes only at the start of a line, so it splits the cells of
# later columns at each separator. Lists and mentions often follow a line break or a comma: there, a sign is
# escaped only if a function call or a link to another program follows it.
_AFTER_DELIMITER = r"""'*+[" ]*+[=+\-@]"""
_AFTER_BREAK = r"""'*+[" ]*+(?:=|[+\-@][ -&(-+\--:<-~]{0,100}?[(|!])"""
_EMBEDDED_FORMULA = re.compile(rf"[;\t](?={_AFTER_DELIMITER})|[,\r\n](?={_AFTER_BREAK})")
_ESCAPED_EMBEDDED_FORMULA = re.compile(rf"([;\t](?='{_AFTER_DELIMITER})|[,\r\n](?='{_AFTER_BREAK}))'")


def escape_formulas(cells: Sequence[str], is_first_column: bool = False) -> Sequence[str]:
    """Insert an apostrophe before each formula, and before each sequence that `unescape_formulas` changes.

    Args:
        cells: The cells of one column.
        is_first_column: Quoting protects this column under any delimiter, so only cell starts are escaped.
    """
    column_text = "\0".join(cells)
    if not any(character in column_text for character in "=+-@\t\r"):
        return cells
    escaped = ["'" + cell if cell[:1] in "=+-@\t\r'" and _FORMULA.match(cell) else cell for cell in cells]
    has_separator = any(separator in column_text for separator in ";\t,\r\n")
    if is_first_column or not has_separator or not _EMBEDDED_FORMULA.search(column_text):
        return escaped
    return [_EMBEDDED_FORMULA.sub(r"\g<0>'", cell) for cell in escaped]


def unescape_formulas(cells: Sequence[str], is_first_column: bool = False) -> Sequence[str]:
    """Invert `escape_formulas`."""
    if "'" not in "".join(cells):
        return cells
    if not is_first_column:
        cells = [_ESCAPED_EMBEDDED_FORMULA.sub(r"\1", cell) if "'" in cell else cell for cell in cells]
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]

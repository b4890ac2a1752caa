"""Ge'ez numerals. They have no zero: ፻ (100) and ፼ (10,000) multiply the value before them."""

import re

from amharic_hate.errors import UserError

_ONES = ["", *"፩፪፫፬፭፮፯፰፱"]
_TENS = ["", *"፲፳፴፵፶፷፸፹፺"]
_DIGIT_PAIR = "[፲-፺]?[፩-፱]?"
_GROUP = f"(?:{_DIGIT_PAIR}፻)?{_DIGIT_PAIR}"  # a value below 10,000
_MAX_GROUPS = 25
_NUMERAL = re.compile(f"(?=.){_GROUP}(?:፼{_GROUP}){{0,{_MAX_GROUPS - 1}}}")


def is_numeral(text: str) -> bool:
    """Return whether `text` is one well-formed Ge'ez numeral."""
    return _NUMERAL.fullmatch(text) is not None


def _parse_pair(pair: str) -> int:
    return sum(_ONES.index(digit) if digit in _ONES else 10 * _TENS.index(digit) for digit in pair)


def from_geez(numeral: str) -> int:
    """Return the value of a Ge'ez numeral: ፲፱ is 19, ፻፳፫ is 123 and ፼ is 10,000."""
    if not is_numeral(numeral):
        raise UserError(f"numeral must be a Ge'ez numeral such as ፲፱ or ፻፳፫, got {numeral[:40]!r}")
    total = 0
    for group in numeral.split("፼"):
        hundreds, hundred_sign, remainder = group.rpartition("፻")
        hundred_count = (_parse_pair(hundreds) or 1) if hundred_sign else 0
        total = total * 10_000 + 100 * hundred_count + _parse_pair(remainder) or 1  # a leading ፼ is 1 * ፼
    return total


def _format_pair(value: int) -> str:
    return _TENS[value // 10] + _ONES[value % 10]


def to_geez(number: int) -> str:
    """Return the Ge'ez numeral of `number`, which must be in the range 1 to 10**100 - 1."""
    if not 0 < number < 10_000**_MAX_GROUPS:
        raise UserError(
            "number must be in the range 1 to 10**100 - 1: Ge'ez has no zero or negative numerals"
        )
    myriads, group = divmod(number, 10_000)
    hundreds, remainder = divmod(group, 100)
    # A multiplier of 1 is not written.
    myriad_part = ("" if myriads == 1 else to_geez(myriads)) + "፼" if myriads else ""
    hundred_part = ("" if hundreds == 1 else _format_pair(hundreds)) + "፻" if hundreds else ""
    return myriad_part + hundred_part + _format_pair(remainder)

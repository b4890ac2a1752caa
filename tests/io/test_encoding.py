import io

import pytest

from amharic_hate.errors import UserError
from amharic_hate.io.encoding import iter_lines, open_text, replace_lone_surrogates


def test_decoding_error_names_the_line_and_leaves_the_stream_open():
    stream = io.BytesIO("ሰላም\n".encode() * 5000 + b"\xff\n")
    with pytest.raises(UserError, match="line 5001 of"), open_text(stream, "a.txt") as text:
        list(iter_lines(text, "a.txt"))
    assert not stream.closed


def test_only_unpaired_surrogates_are_replaced():
    assert replace_lone_surrogates("😀\ud83d ሰ\ude00") == "😀\ufffd ሰ\ufffd"

import json
import subprocess
import sys

import pytest


@pytest.fixture
def posts_path(tmp_path):
    path = tmp_path / "posts.txt"
    path.write_bytes("ሕግ:: ok\r\n\r\nዩ/ቲ ፲፱".encode("utf-8-sig"))
    return path


def test_line_endings_are_preserved(run_cli, posts_path):
    assert run_cli("normalize", posts_path) == (0, "ህግ። ok\r\n\r\nዩ/ቲ ፲፱\n", "")
    assert run_cli("normalize", posts_path, "--clean").stdout == "ህግ\r\n\r\nዩቲ\n"


def test_step_flags_and_short_forms(run_cli, posts_path, tmp_path):
    forms_path = tmp_path / "forms.txt"
    forms_path.write_text("ዩ/ቲ\tዩኒቨርሲቲ\n", encoding="utf-8")
    flags = ["--on", "numerals", "--off", "fold,punctuation", "--short-forms", forms_path]
    assert run_cli("normalize", posts_path, *flags).stdout.splitlines() == ["ሕግ:: ok", "", "ዩኒቨርሲቲ 19"]


def test_json_output(run_cli, posts_path):
    tokens, changes = (
        json.loads(run_cli("normalize", posts_path, flag).stdout.splitlines()[0])
        for flag in ("--tokens", "--explain")
    )
    assert tokens == [{"text": "ህግ", "start": 0, "end": 2}]
    assert [change["step"] for change in changes] == ["fold", "punctuation"]


def test_utf16_input(run_cli):
    assert run_cli("normalize", stdin="ሕግ ነው".encode("utf-16")).stdout == "ህግ ነው\n"


def test_invalid_input(run_cli, posts_path):
    assert (
        "unknown step 'folding'"
        in run_cli("normalize", posts_path, "--on", "folding", expected_code=2).stderr
    )
    result = run_cli("normalize", stdin="café".encode("cp1252"), expected_code=2)
    assert result.stdout == ""
    assert "line 1 of standard input is not UTF-8" in result.stderr


def test_output_is_flushed_before_input_ends():
    command = [sys.executable, "-m", "amharic_hate", "normalize"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write("ሕግ\n".encode())
        process.stdin.flush()
        assert process.stdout.readline().decode() == "ህግ\n"

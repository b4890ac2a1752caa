import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from amharic_hate.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA_DIRECTORY = os.environ.get("AMHARIC_HATE_DATA")


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    """Disable downloads, and hide the user's cache and the public corpora."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMHARIC_HATE_OFFLINE", "1")
        patch.setenv("AMHARIC_HATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("AMHARIC_HATE_DATA", raising=False)
        yield


@pytest.fixture
def real_data(monkeypatch):
    """The directory of the public corpora. Skips the test if they are missing."""
    if not DATA_DIRECTORY or not (Path(DATA_DIRECTORY) / "trac2024").is_dir():
        pytest.skip("AMHARIC_HATE_DATA does not contain the public corpora")
    monkeypatch.setenv("AMHARIC_HATE_DATA", DATA_DIRECTORY)
    return Path(DATA_DIRECTORY)


@pytest.fixture(scope="session")
def starter_posts():
    """The starter corpus as a DataFrame."""
    from amharic_hate.data import load_corpus

    return load_corpus(["starter"]).posts


@pytest.fixture(scope="session")
def tiny_settings():
    """Config values that make every model small enough to train in seconds."""
    return {
        "data": "starter",
        "emb": "fasttext-sg",
        "text": "none",
        "folds": 2,
        "jobs": 1,
        "vectors": {"dimensions": 16, "buckets": 5000, "epochs": 3},
        "cnn-gru": {"filters": 8, "gru_units": 4, "epochs": 2, "trees": 5},
        "rnn": {"units": 3, "hidden_units": 8, "epochs": 1},
        "deep-sad": {"filters": 4, "widest": 2, "dimensions": 4, "epochs": 1},
        "cvdd": {"attention_units": 4, "epochs": 1},
        "hate-swarm": {"features": 500, "particles": 4, "iterations": 3, "generations": 2},
        **{name: {"epochs": 1} for name in ("transformer", "hate-detector", "encoder-cnn-lstm")},
        **{name: {"model": "ngram"} for name in ("two-step", "undersampled", "oversampled")},
        "repeated": {"model": "fasttext", "seeds": 2},
    }


@pytest.fixture(scope="session")
def create_encoder(tmp_path_factory):
    """A function that saves a small random BERT with `letters` as its tokens, and returns its directory."""

    def create_encoder(letters, layer_count=1):
        transformers = pytest.importorskip("transformers")
        directory = tmp_path_factory.mktemp("encoder")
        special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        tokens = [*special_tokens, *letters, *(f"##{letter}" for letter in letters)]
        vocabulary = {token: index for index, token in enumerate(tokens)}
        transformers.BertTokenizer(vocabulary).save_pretrained(directory)
        sizes = {
            "hidden_size": 8,
            "intermediate_size": 8,
            "num_hidden_layers": layer_count,
            "num_attention_heads": 2,
        }
        transformers.set_seed(0)
        config = transformers.BertConfig(vocab_size=len(tokens), max_position_embeddings=130, **sizes)
        transformers.BertModel(config).save_pretrained(directory)
        return str(directory)

    return create_encoder


@pytest.fixture(scope="session")
def encoder_directory(create_encoder):
    """The directory of a small random encoder of Ethiopic letters."""
    return create_encoder([chr(code) for code in range(0x1200, 0x135B)])


@pytest.fixture(scope="session")
def ngram_run(tmp_path_factory):
    """A 3-class n-gram model, trained on the starter corpus with 3 folds."""
    from amharic_hate import Config, train

    output_directory = tmp_path_factory.mktemp("runs") / "ngram"
    return train(Config(data="starter", model="ngram", classes=3, folds=3, jobs=1, out=output_directory))


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(tmp_path_factory):
    """A function that runs `amharic-hate ARGS...` in this process and returns a `CliResult`.

    It asserts that the exit code is `expected_code`, unless that is None. `stdin` is a str or bytes,
    and `is_terminal` is the value of `sys.stdout.isatty()`.
    """

    def run_cli(*args, expected_code=0, stdin="", is_terminal=False):
        directory = tmp_path_factory.mktemp("streams")
        (directory / "stdin").write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        with ExitStack() as stack:
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
                patch.setattr(sys, name, stack.enter_context((directory / name).open(mode, encoding="utf-8")))
            sys.stdout.isatty = lambda: is_terminal
            with pytest.raises(SystemExit) as exit_info:
                main([str(arg) for arg in args])
        stdout, stderr = ((directory / name).read_bytes().decode() for name in ("stdout", "stderr"))
        result = CliResult(exit_info.value.code, stdout, stderr)
        assert expected_code in (None, result.exit_code), result
        return result

    return run_cli

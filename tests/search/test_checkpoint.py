import json
import shutil
from pathlib import Path

import pytest

from amharic_hate import Config, UserError
from amharic_hate.evaluation import folds
from amharic_hate.search import Space, search
from amharic_hate.search.migration import serialize_format_1_config

FIXTURES = Path(__file__).parents[1] / "fixtures" / "runs-0.1.0"
FORMAT_1_DIRECTORY = Path("runs", "search-random-6c3532d3")
GRID = {"method": "grid", "space": {"ngram.c": [0.01, 5.0]}}


def get_history(result):
    return [(trial.values, trial.scores, trial.state) for trial in result.trials]


@pytest.fixture
def format_1_config(config, tmp_path, monkeypatch):
    """The config of the interrupted format 1 search, in a working directory that contains that search."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / FORMAT_1_DIRECTORY.name, FORMAT_1_DIRECTORY)
    return Config(data=FIXTURES / "posts.csv", model="ngram", folds=2, jobs=1)


def test_format_1_search_resumes_without_repeating_fits(pool, format_1_config):
    stored_fits = json.loads((FORMAT_1_DIRECTORY / "search.json").read_text())["fits"].values()
    space = Space.read(FIXTURES / "space.toml")
    result, directory = search(space, format_1_config)
    assert directory == FORMAT_1_DIRECTORY and len(pool.fits) == 3
    assert [*result.trials[0].scores, result.trials[1].scores[0]] == [fit["score"] for fit in stored_fits]
    assert json.loads((directory / "search.json").read_text())["format"] == 2
    assert get_history(search(space, format_1_config)[0]) == get_history(result) and len(pool.fits) == 3


def test_format_1_search_with_other_settings_is_rejected(format_1_config):
    config = format_1_config.with_overrides({"out": FORMAT_1_DIRECTORY, "ngram.min_posts": 3})
    with pytest.raises(UserError, match="another config"):
        search(Space.read(FIXTURES / "space.toml"), config)


@pytest.mark.parametrize("name", ["config.toml", "thesis-config.toml"])
def test_format_1_config_text_is_reproduced(name):
    assert serialize_format_1_config(Config.read(FIXTURES / name)) == (FIXTURES / name).read_text("utf-8")


def test_new_release_with_a_new_config_key_repeats_no_fit(pool, config, monkeypatch):
    _, directory = search(Space.read(GRID), config)
    stored = json.loads((directory / "search.json").read_text())
    del stored["about"]["config"]["ngram.min_posts"]
    (directory / "search.json").write_text(json.dumps(stored))
    monkeypatch.setattr(folds, "version", lambda package: "9.9.9")
    with pytest.raises(UserError, match=r"another config \(ngram.min_posts\)"):
        search(Space.read(GRID), config.with_overrides({"ngram.min_posts": 3}))
    search(Space.read(GRID), config)
    assert len(pool.fits) == 4


def test_interrupted_search_resumes_to_the_same_result(pool, config, tmp_path):
    parameters = {"ngram.c": {"low": 0.01, "high": 5}}
    space = Space.read({"trials": 10, "prune_after": 1, "batch": 2, "space": parameters})
    expected, _ = search(space, config.with_overrides({"out": tmp_path / "uninterrupted"}))
    expected_fits, pool.fits = pool.fits, []
    pool.get_error = lambda fit: KeyboardInterrupt() if len(pool.fits) == 7 else None
    with pytest.raises(KeyboardInterrupt):
        search(space, config)
    pool.get_error = lambda fit: None
    assert get_history(search(space, config)[0]) == get_history(expected)
    assert pool.fits == expected_fits


def test_fits_are_repeated_if_the_vector_file_changes(pool, config, tmp_path):
    path = tmp_path / "words.vec"
    config = config.with_overrides({"model": "topic-svm", "emb": path})
    space = Space.read({"method": "grid", "space": {"topic-svm.c": [1.0]}})
    for value, expected_count in ((1, 2), (1, 2), (2, 4)):
        path.write_text(f"3 2\nነው {value} 0\nናቸው 0 1\nነህ 1 1\n", encoding="utf-8")
        search(space, config)
        assert len(pool.fits) == expected_count


def test_checkpoint_of_another_search_is_rejected(pool, config, starter_posts, tmp_path):
    starter_posts[["text", "label"]].to_csv(tmp_path / "posts.csv", index=False)
    config = config.with_overrides({"data": tmp_path / "posts.csv"})
    _, directory = search(Space.read(GRID), config)
    with pytest.raises(UserError, match="another space"):
        search(Space.read({**GRID, "space": {"ngram.c": [0.01, 6.0]}}), config)
    with pytest.raises(UserError, match="another config"):
        search(Space.read(GRID), config.with_overrides({"ngram.longest": 3}))
    starter_posts[["text", "label"]][1:].to_csv(tmp_path / "posts.csv", index=False)
    with pytest.raises(UserError, match="another corpus"):
        search(Space.read(GRID), config)
    search(Space.read(GRID), config, overwrite=True)
    assert len(pool.fits) == 8
    for content, message in {'{"format": 3}': "upgrade", '{"format": 1, "fi': "damaged"}.items():
        (directory / "search.json").write_text(content)
        with pytest.raises(UserError, match=message):
            search(Space.read(GRID), config)
    (directory / "search.json").unlink()
    with pytest.raises(UserError, match="earlier result"):
        search(Space.read(GRID), config)

"""Every option of every command either changes what the command does, or is rejected."""

import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
import typer

from amharic_hate.cli import build_app
from amharic_hate.config import pipeline
from amharic_hate.evaluation import folds
from amharic_hate.io.output import OutputDirectory
from amharic_hate.predict import Classifier
from amharic_hate.reporting import report
from amharic_hate.search import run as search_run
from amharic_hate.search import trials

RUN_BASELINE = {"--data": "a.csv", "--model": "cnn-gru", "--text": "none", "--folds": "2"}
BASELINES = {
    "train": RUN_BASELINE,
    "compare": RUN_BASELINE,
    "search": {"space.toml": "", **RUN_BASELINE},
    "embed": {"--text": "a.csv"},
}
# For each option, flags that must change the baseline's work. None removes a flag of the baseline.
RUN_CHANGES = {
    "--data": "b.csv",
    "--test": ("b.csv", {"--folds": None}),
    "--unlabelled": "b.csv",
    "--classes": "2",
    "--folds": "3",
    "--seed": "1",
    "--out": "out",
    "--model": "rnn",
    "--head": "svm",
    "--emb": "word2vec-sg",
    "--text": "b.csv",
    "--preset": "thesis",
    "--config": "config.toml",
    "--set": "cnn-gru.epochs=1",
    "--labels": ("offensive=hate", {"--data": None}),
    "--text-column": "other",
    "--label-column": "second",
    "--jobs": "7",
    "--cluster": "tcp://127.0.0.1:1",
    "--overwrite": ("", {"--out": "out"}),
}
CHANGES = {
    "train": RUN_CHANGES,
    "compare": RUN_CHANGES,
    "search": RUN_CHANGES | {"--method": "grid", "--trials": "1"},
    "embed": {
        **{flag: RUN_CHANGES[flag] for flag in ("--emb", "--text", "--seed", "--config")},
        "--set": "vectors.epochs=1",
    },
}
# The commands that are fast enough to run to the end: a baseline, and flags that must change its output.
COLUMN_CHANGES = ["--text-column other", "--label-column second", "--labels offensive=hate"]
OUTPUT_CHANGES = {
    "normalize": (
        "lines.txt",
        [
            "--clean",
            "--tokens",
            "--explain",
            "--profile neutral",
            "--on expand",
            "--off punctuation",
            "--short-forms forms.txt",
        ],
    ),
    "classify": (
        "a.csv",
        ["--out runs/out.csv", "--explain", "--watchlist terms.txt", "--text-column other"],
    ),
    "evaluate": ("a.csv", ["--out runs/out", "--by label", *COLUMN_CHANGES]),
    "report": (
        "a.csv --out runs/out",
        [
            "--watchlist terms.txt",
            "--period day",
            "--sample-size 20",
            "--sample-size 20 --seed 1",
            "--show-names",
            "--text-column other",
        ],
    ),
    "topics": ("a.csv", ["--out runs/out", "--all", "--text-column other", "--seed 1"]),
    "corpus check": (
        "a.csv",
        ["--test a.csv", "--annotators label,second", "--out runs/out.csv", "--json", *COLUMN_CHANGES],
    ),
    "corpus sample": (
        "a.csv",
        [
            "--out runs/out.csv",
            "--count 3",
            "--labeled half.csv",
            "--keywords ነው",
            "--keywords-from b.csv",
            "--text-column other",
        ],
    ),
}
MODEL_FLAGS = {"--model": "", "--fast": "", "--hate-share": "0.2", "--precision": "0.6", "--recall": "0.6"}
MODEL_COMMANDS = {
    "classify": "a.csv",
    "evaluate": "a.csv",
    "topics": "a.csv",
    "report": "a.csv --out out",
    "corpus sample": "a.csv",
    "serve": "",
    "audit": "",
}
# Options that need a server, an earlier result or a large input. The command's test module covers them.
TESTED_ELSEWHERE = {
    "corpus sample": "--seed",
    "report": "--decisions --overwrite",
    "serve": "--host --port --token --db --no-browser",
}
REJECTIONS = [
    *(
        (f"{command} --overwrite", "--overwrite has no effect")
        for command in (
            "classify a.csv",
            "evaluate a.csv",
            "topics a.csv",
            "audit",
            "corpus check a.csv",
            "corpus sample a.csv",
        )
    ),
    ("classify --text ሰላም --cluster x", "--cluster"),
    ("serve --api-only --watchlist terms.txt", "--api-only"),
    ("report a.csv --out out --cluster x", "cannot reach"),
    ("audit --data a.csv --text-column absent", "absent"),
    ("audit --data a.csv --labels 1=hate", "--labels has no effect"),
    ("audit --out a.csv", "is a file"),
    ("corpus check starter --text-column other", "--text-column has no effect"),
    ("normalize lines.txt --on stop_words", "stop_words has no effect"),
    ("normalize lines.txt --explain --on keep_latin", "keep_latin has no effect"),
    ("corpus check a.csv --clean", "--clean requires --out"),
    ("corpus sample a.csv --labels 1=hate", "--labels has no effect"),
    ("report a.csv --out out --labels 1=hate", "--labels has no effect"),
    *(
        (f"{command} --data a.csv --model ngram {flags}", flags.split()[-2])
        for command in ("train", "compare", "search space.toml")
        for flags in ("--base x", "--head svm", "--emb word2vec-sg", "--text b.csv", "--cluster x --jobs 2")
    ),
    *(
        (f"{command} {flags}", message)
        for command in ("train", "compare --head svm")
        for flags, message in {
            "--data a.csv --test b.csv --folds 3": "--folds has no effect",
            "--data a.csv --by chat": "--by",
            "--data starter --overwrite": "--overwrite has no effect",
            "--text-column other": "--text-column has no effect",
            "--label-column second": "--label-column has no effect",
            "--set rnn.units=3": "rnn.units has no effect",
            "--set rnn={units=3}": "rnn.units has no effect",
            "--set cnn_gru.trees=3": "cnn-gru.trees has no effect",
            "--set sections=3": "unknown setting",
            "--emb pretrained --set vectors.epochs=3": "vectors.epochs has no effect",
            "--emb pretrained --text b.csv": "--text has no effect",
            "--labels 1=hate,0=normal": "--labels has no effect",
            "--data a.csv --labels ofensive=hate": "--labels has no effect",
            "--seed 1 --set seed=2": "different values",
            "--set seed=1 seed=2": "two values",
            "--labels a=hate --labels b=normal": "--labels takes one value",
            "--preset thesis --config full.toml": "--preset has no effect",
        }.items()
    ),
    ("train --from shipped --data a.csv --model ngram", "--model has no effect"),
    ("compare --head svm rf --set head=softmax", "--head has no effect"),
    ("search space.toml --method grid --trials 3", "--trials has no effect"),
    ("embed --text a.csv --set cnn-gru.epochs=1", "cnn-gru.epochs has no effect"),
    ("embed --text a.csv --emb word2vec-sg --set vectors.buckets=9", "vectors.buckets has no effect"),
    ("embed --text a.csv --neighbors ሰላም --overwrite", "--overwrite has no effect"),
    ("embed --text a.csv --out a.txt", ".bin or .vec"),
    ("embed --neighbors ሰላም words.vec --emb word2vec-sg", "takes only --neighbors"),
    ("embed words.vec --neighbors ሰላም --seed 1", "takes only --neighbors"),
    ("evaluate starter --text-column other", "--text-column has no effect"),
    ("evaluate a.csv --labels 1=hate", "--labels has no effect"),
    ("audit --label-column second", "--label-column has no effect"),
]


class WorkCaptured(BaseException):
    """Stops a command where training would start."""


def iter_commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iter_commands(command, f"{name} ")
        else:
            yield prefix + name, {param.opts[0] for param in command.params if param.opts[0].startswith("--")}


FLAGS_BY_COMMAND = dict(iter_commands(typer.main.get_command(build_app())))


@pytest.fixture(autouse=True)
def _write_inputs(starter_posts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, posts in {
        "a.csv": starter_posts[::6],
        "b.csv": starter_posts[1::6],
        "half.csv": starter_posts[::12],
    }.items():
        dates = pd.date_range("2024-01-01", periods=len(posts))
        other_columns = {"other": posts["text"].to_numpy()[::-1], "second": posts["label"].to_numpy()[::-1]}
        posts[["text", "label"]].assign(**other_columns, author="Name", date=dates).to_csv(name, index=False)
    Path("space.toml").write_text(
        'method = "random"\n[space]\ncalibration.balance = [0.1, 0.2, 0.3, 0.5, 0.6]'
    )
    Path("config.toml").write_text('emb = "word2vec-cbow"')
    for name, content in {
        "lines.txt": "ዶ/ር ሕግ:: ዩ/ቲ ok",
        "forms.txt": "ዩ/ቲ ዩኒቨርሲቲ",
        "terms.txt": "ናቸው",
    }.items():
        Path(name).write_text(content, encoding="utf-8")
    thesis_config = pipeline.Config(preset="thesis").to_toml()
    Path("full.toml").write_text(thesis_config.replace('preset = "thesis"', ""))


@pytest.fixture
def capture_work(run_cli, monkeypatch):
    """A function that runs a command up to its first fit, and returns a description of its work."""
    events, initialize_output = [], OutputDirectory.__init__

    def record_output(output, path, name, file_patterns, overwrite, *args):
        events.append((path, overwrite))
        initialize_output(output, path, name, file_patterns, overwrite, *args)

    def record_embedding(trainer, key, read_sentences):
        events.append((trainer, read_sentences()))

    def record_folds(fold_list, *pool_args):
        events.append(([fold.checkpoint_path for fold in fold_list], pool_args))
        raise WorkCaptured

    monkeypatch.setattr(OutputDirectory, "__init__", record_output)
    monkeypatch.setattr(pipeline, "load_or_train_embedding", record_embedding)
    monkeypatch.setattr(folds, "get_max_workers", lambda gigabytes: 1)
    monkeypatch.setattr(folds, "run_tasks", lambda function, *args: record_folds(*args))
    monkeypatch.setattr(search_run, "open_worker_pool", lambda *pool_args: nullcontext(pool_args))
    monkeypatch.setattr(
        trials, "iter_completed", lambda pool, _, tasks: record_folds([task[0] for task in tasks], pool)
    )

    def capture_work(command, flags):
        args = [arg for flag, value in flags.items() if value is not None for arg in (flag, value) if arg]
        events.clear()
        if command == "embed":  # the recorded embedding is None
            assert "words to train" in run_cli(command, *args, expected_code=2).stderr
        else:
            with pytest.raises(WorkCaptured):
                run_cli(command, *args)
        return repr(events)

    return capture_work


@pytest.mark.parametrize("command", CHANGES)
def test_option_changes_the_work(command, capture_work):
    baseline_work = capture_work(command, BASELINES[command])
    assert capture_work(command, BASELINES[command]) == baseline_work
    for flag, change in CHANGES[command].items():
        value, context = change if isinstance(change, tuple) else (change, {})
        flags = BASELINES[command] | context
        expected = capture_work(command, flags) if context else baseline_work
        assert capture_work(command, flags | {flag: value}) != expected, flag


@pytest.mark.parametrize(("command_line", "message"), REJECTIONS)
def test_option_without_effect_is_rejected(command_line, message, run_cli, capture_work):
    assert message in run_cli(*shlex.split(command_line), expected_code=2).stderr


@pytest.mark.parametrize("command", OUTPUT_CHANGES)
def test_option_changes_the_output(command, run_cli, ngram_run, monkeypatch):
    monkeypatch.setattr(report, "plot_predictions", lambda *args: [])
    source, changes = OUTPUT_CHANGES[command]
    model_flags = ["--model", ngram_run.folder] if command in MODEL_COMMANDS else []

    def get_output(flags):
        result = run_cli(*command.split(), *source.split(), *model_flags, *flags.split())
        files = [
            (path, path.read_bytes())
            for path in sorted(Path("runs").rglob("*.*"))
            if path.is_file() and path.suffix != ".xlsx"
        ]
        shutil.rmtree("runs", ignore_errors=True)
        return result.stdout, files

    outputs = [get_output("")]
    assert get_output("") in outputs
    for flags in changes:
        output = get_output(flags)
        assert output not in outputs, flags
        outputs.append(output)


@pytest.mark.parametrize("command", MODEL_COMMANDS)
def test_model_option_reaches_the_classifier(command, run_cli, ngram_run, monkeypatch):
    def record_classifier(classifier, model, *args):
        raise WorkCaptured(model.metadata, args)

    def get_classifier_args(*flags):
        with pytest.raises(WorkCaptured) as captured:
            run_cli(*command.split(), *MODEL_COMMANDS[command].split(), *flags)
        return captured.value.args

    monkeypatch.setattr(Classifier, "__init__", record_classifier)
    monkeypatch.setattr("signal.signal", lambda *args: None)
    baseline_args = get_classifier_args()
    for flag in FLAGS_BY_COMMAND[command].intersection(MODEL_FLAGS):
        values = [ngram_run.folder] if flag == "--model" else MODEL_FLAGS[flag].split()
        assert get_classifier_args(flag, *values) != baseline_args, flag


@pytest.mark.parametrize("command", FLAGS_BY_COMMAND)
def test_every_option_has_a_case(command):
    covered_flags = {*CHANGES.get(command, ()), *TESTED_ELSEWHERE.get(command, "").split()}
    covered_flags.update(" ".join(OUTPUT_CHANGES.get(command, ("", ()))[1]).split())
    covered_flags.update(MODEL_FLAGS if command in MODEL_COMMANDS else ())
    covered_flags.update(arg for line, _ in REJECTIONS if line.startswith(command) for arg in line.split())
    assert FLAGS_BY_COMMAND[command] - covered_flags == set()

"""The classifier inside other libraries."""

import asyncio
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from amharic_hate import Normalizer, UserError
from amharic_hate.predict import Classifier

ROOT = Path(__file__).parents[2]
POSTS = ["ዛሬ ዞርብ ነው", None, "ሰላም ነው", "ደደብ ሰው"]
LABELS = ["hate", None, "normal", "offensive"]


@pytest.fixture(scope="module")
def classifier(create_keyword_model):
    return Classifier(create_keyword_model({"ዞርብ": [6, 0, 0, -4], "ደደብ": [0, 6, 0, -4]}))


@pytest.mark.parametrize(
    "posts",
    [
        tuple(POSTS),
        np.array(POSTS, object),
        pd.Series(POSTS, index=[9, 3, 5, 1], dtype="string"),
        pd.Series(POSTS, dtype="category"),
        pd.DataFrame({"text": POSTS}),
        pl.Series(POSTS),
        pl.DataFrame({"text": POSTS}),
        pa.array(POSTS),
        pa.array(POSTS).dictionary_encode(),
        pa.chunked_array([POSTS[:1], POSTS[1:]], pa.large_string()),
        pa.table({"text": POSTS}),
    ],
    ids=lambda posts: type(posts).__name__,
)
def test_a_column_of_any_library_is_accepted(classifier, posts):
    assert classifier.columns(posts).labels == LABELS


@pytest.mark.parametrize("create_table", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_table_with_several_columns_is_rejected(classifier, create_table):
    with pytest.raises(UserError, match="one column"):
        classifier.classify(create_table({"text": POSTS, "id": range(4)}))


def test_the_classifier_is_the_last_step_of_a_pipeline(classifier):
    posts, labels = ["ዛሬ ዞርብ ነው", "ሠላም ነው", "ደደብ ሰው"] * 2, ["hate", "normal", "offensive"] * 2
    pipeline = make_pipeline(Normalizer(), classifier)
    assert is_classifier(pipeline) and "Classifier" in repr(pipeline) and pipeline._repr_html_()
    assert pipeline.predict([*posts, "hello all"]).tolist() == [*labels, "not judged"]
    fitted = clone(pipeline).fit(posts, labels)
    assert fitted.classes_[fitted.predict_proba(posts).argmax(axis=1)].tolist() == labels
    assert get_scorer("neg_log_loss")(fitted, posts, labels) > -0.3
    assert cross_val_score(pipeline, posts, labels, cv=2, error_score="raise").tolist() == [1, 1]
    assert fitted.score(posts, ["hate"] * 6) == pytest.approx(1 / 3)


def test_the_spacy_entry_point_adds_a_component_that_survives_saving(ngram_run, tmp_path):
    import spacy

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    [(name, target)] = project["entry-points"]["spacy_factories"].items()
    EntryPoint(name, target, "spacy_factories").load()
    nlp = spacy.blank("am")
    nlp.add_pipe(name, config={"model": str(ngram_run.folder), "explain": True})
    nlp.to_disk(tmp_path)
    nlp, posts = spacy.load(tmp_path), ["ክፉ ሰዎች ናቸው", "hello all", "ሰላም ነው"]
    expected = ngram_run.classifier().classify(posts, explain=True)
    for doc, prediction in zip([nlp(posts[0]), *nlp.pipe(posts[1:])], expected, strict=True):
        assert doc.cats == pytest.approx(prediction.scores, abs=1e-5)
        result = spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())._.amharic_hate
        assert (result["label"], result["reason"]) == (prediction.label, prediction.reason)
        assert [word["text"] for word in result["words"]] == [word.text for word in prediction.words]


def test_the_documented_bot_forwards_only_flagged_messages(classifier, monkeypatch):
    from telegram import Update
    from telegram.ext import Application
    from telegram.request import BaseRequest

    forwarded = []

    class MockBotApi(BaseRequest):
        read_timeout = None

        async def initialize(self):
            pass

        shutdown = initialize

        async def do_request(self, url, method, request_data=None, **timeouts):
            result = {"id": 1, "is_bot": True, "first_name": "bot"}
            if url.endswith("forwardMessage"):
                forwarded.append((request_data.parameters["chat_id"], request_data.parameters["message_id"]))
                result = build_message(0)
            return 200, json.dumps({"ok": True, "result": result}).encode()

    def build_message(message_id, **content):
        return {"message_id": message_id, "date": 0, "chat": {"id": 5, "type": "group"}, **content}

    async def send_messages(handler):
        builder = Application.builder().token("1:test").request(MockBotApi())
        async with builder.get_updates_request(MockBotApi()).build() as application:
            application.add_handler(handler)
            contents = [{"text": POSTS[0]}, {"text": POSTS[2]}, {"text": "hello all"}, {"caption": POSTS[3]}]
            for index, content in enumerate(contents):
                data = {"update_id": index, "message": build_message(index, **content)}
                await application.process_update(Update.de_json(data, application.bot))

    monkeypatch.setenv("MODERATORS_CHAT_ID", "-7")
    monkeypatch.setattr("amharic_hate.load", lambda: classifier, raising=False)
    page = (ROOT / "docs" / "integrations.md").read_text("utf-8")
    example = {"__name__": "example"}
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[-1], example)
    asyncio.run(send_messages(example["handler"]))
    assert forwarded == [("-7", 0), ("-7", 3)]


BASE_INSTALL_SCRIPT = """
import json, pkgutil, sys
from importlib import import_module
import amharic_hate
from amharic_hate.errors import _MODULES_BY_EXTRA

class ExtrasBlocker:
    def find_spec(self, name, path=None, target=None):
        if name in " ".join(_MODULES_BY_EXTRA.values()).split():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, ExtrasBlocker())
errors = {}
for package in pkgutil.iter_modules(amharic_hate.__path__):
    try:
        package.ispkg and import_module(f"amharic_hate.{package.name}")
    except ImportError as error:
        errors[package.name] = str(error)
assert amharic_hate.load().predict(["\\u1230\\u120b\\u121d"])[0] != "not judged"
print(json.dumps(errors))
"""


def test_importing_any_package_names_its_missing_extra():
    output = subprocess.run(
        [sys.executable, "-c", BASE_INSTALL_SCRIPT], capture_output=True, check=True, cwd=ROOT
    )
    errors = json.loads(output.stdout)
    assert {"models", "serve", "search"} <= set(errors) and not {"predict", "exports", "data"} & set(errors)
    for package, message in errors.items():
        assert f'pip install ".[{"serve" if package == "serve" else "train"}]"' in message, package

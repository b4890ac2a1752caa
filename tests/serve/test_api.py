"""The /v1 routes."""

import subprocess
import sys
from dataclasses import replace

import openai
import pytest
from fastapi.testclient import TestClient
from openai.types import ModerationCreateResponse

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.predict import Classifier
from amharic_hate.serve import create_app
from amharic_hate.serve.api import MAX_BATCH_SIZE, MAX_EXPLAINED_BATCH_SIZE, ClassifyResponse
from amharic_hate.serve.moderations import CATEGORIES

TOKEN = "a-token-for-the-tests"
NORMAL, OFFENSIVE, HATE, THREAT = "ሰላም ነው ወንድሜ", "አንተ ደደብ ነህ", "ዳርቬዎች ጠላት ናቸው", "ዳርቬዎችን ግደሉ"
ENGLISH = "Good morning to all of you"
JSON_HEADERS = {"Content-Type": "application/json"}


def create_client(classifier):
    return TestClient(create_app(classifier), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client(classifier):
    return create_client(classifier)


def test_results_equal_the_librarys(client, classifier):
    texts = [NORMAL, OFFENSIVE, HATE, THREAT, "", ENGLISH]
    response = client.post("/v1/classify", json={"posts": texts, "explain": True})
    results = ClassifyResponse.model_validate_json(response.content).results
    for actual, expected in zip(results, classifier.classify(texts, explain=True), strict=True):
        assert (actual.label, actual.reason, actual.target) == (
            expected.label,
            expected.reason,
            expected.target,
        )
        assert actual.scores == pytest.approx(expected.scores, abs=1e-4)
        assert actual.threat == pytest.approx(expected.threat, abs=1e-4)
        assert [tuple(word.model_dump().values()) for word in actual.words] == list(expected.words)
    assert results[3].threat > 0.9
    assert results[-1].reason == "not Amharic"


def test_an_empty_batch_and_a_lone_surrogate_are_accepted(client):
    assert client.post("/v1/classify", json={"posts": []}).json() == {"results": []}
    assert client.post("/v1/moderations", json={"input": []}).json()["results"] == []
    body = '{"posts": ["ሰላም\\ud83dነው ወንድሜ \\ud83d"], "explain": true}'
    assert client.post("/v1/classify", content=body, headers=JSON_HEADERS).json()["results"][0]["label"]


@pytest.mark.parametrize(
    ("body", "status_code", "message"),
    [
        ({"posts": NORMAL}, 400, "posts: it should be a valid list"),
        ({"posts": [NORMAL, 5]}, 400, "posts.1"),
        ({"text": NORMAL}, 400, "posts: Field required"),
        ([NORMAL], 400, "JSON object"),
        ({"posts": [""] * (MAX_BATCH_SIZE + 1)}, 413, "20,000 posts"),
        ({"posts": [""] * (MAX_EXPLAINED_BATCH_SIZE + 1), "explain": True}, 413, "200 posts"),
        ({"posts": [NORMAL, "ሀ" * (MAX_POST_CHARS + 1)]}, 413, "index 1"),
    ],
)
def test_invalid_requests_are_explained_without_quoting_posts(client, body, status_code, message):
    response = client.post("/v1/classify", json=body)
    assert response.status_code == status_code
    assert message in response.json()["error"]["message"]
    assert NORMAL not in response.text


@pytest.mark.parametrize("body", [b"{", b"", b"\xff\xff", b"[" * 100_000], ids=range(4))
def test_a_body_that_is_not_json_is_rejected(client, body):
    response = client.post("/v1/classify", content=body, headers=JSON_HEADERS)
    assert response.status_code == 400
    assert response.json()["error"]["message"]


def test_the_api_describes_itself(client, classifier):
    assert client.get("/health").json() == {"status": "ok"}
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/health", "/v1/classify", "/v1/model", "/v1/moderations"}
    model = client.get("/v1/model").json()
    assert (model["classes"], model["limits"]["batch"]) == (list(classifier.classes), MAX_BATCH_SIZE)
    assert client.get("/docs").status_code == 404


def test_moderations_are_valid_under_openais_schema(client, classifier):
    texts = [NORMAL, OFFENSIVE, HATE, THREAT, ENGLISH]
    response = client.post("/v1/moderations", json={"input": texts})
    *results, english = ModerationCreateResponse.model_validate_json(response.content, strict=True).results
    flagged_categories = [
        {name for name, is_flagged in result.categories.model_dump(by_alias=True).items() if is_flagged}
        for result in results
    ]
    assert flagged_categories == [set(), {"harassment"}, {"hate"}, {"hate", "hate/threatening", "violence"}]
    for result, expected in zip(results, classifier.classify(texts), strict=False):
        scores = result.category_scores
        assert result.flagged == (expected.label != "normal")
        assert (scores.hate, scores.harassment, scores.violence, scores.hate_threatening) == pytest.approx(
            (
                expected.scores["hate"],
                expected.scores["offensive"],
                expected.threat,
                min(expected.threat, scores.hate),
            ),
            abs=2e-4,
        )
        assert set(CATEGORIES) - set(result.categories_not_judged) == {
            "harassment",
            "hate",
            "hate/threatening",
            "violence",
        }
    assert (english.flagged, english.not_judged) == (False, "not Amharic")
    assert english.categories_not_judged == list(CATEGORIES)


def test_the_openai_client_works(serve_in_thread, classifier):
    with (
        serve_in_thread(create_app(classifier, token=TOKEN)) as url,
        openai.OpenAI(
            base_url=f"{url}/v1", api_key=TOKEN, max_retries=0, _strict_response_validation=True
        ) as bot,
    ):
        results = bot.moderations.create(model="omni-moderation-latest", input=THREAT).results
        assert results[0].categories.violence is True
        assert bot.moderations.create(input=[{"type": "text", "text": THREAT}]).results == results
        with pytest.raises(openai.BadRequestError, match="only text"):
            bot.moderations.create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
        with pytest.raises(openai.AuthenticationError, match="token"):
            bot.with_options(api_key="wrong").moderations.create(input=NORMAL)


def test_moderations_list_the_categories_that_a_model_lacks(classifier, monkeypatch):
    compute_scores = type(classifier.model.scorer).score
    monkeypatch.setattr(
        type(classifier.model.scorer),
        "score",
        lambda self, batch: {"label": compute_scores(self, batch)["label"]},
    )

    def moderate_post(*classes):
        client = create_client(Classifier(replace(classifier.model, classes=list(classes))))
        return client.post("/v1/moderations", json={"input": NORMAL}).json()

    (result,) = ModerationCreateResponse.model_validate(
        moderate_post("hate", "spam", "news"), strict=True
    ).results
    assert set(CATEGORIES) - set(result.categories_not_judged) == {"hate"}
    assert "/v1/classify" in moderate_post("sport", "spam", "news")["error"]["message"]


def test_the_api_imports_no_training_library():
    code = "import sys, amharic_hate.serve; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "tensorflow", "keras", "gensim", "pandas"}.intersection(modules)

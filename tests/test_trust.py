"""The shipped model's documented behavior, as its audit measures it."""

import json

import pytest
from sklearn.feature_extraction.text import CountVectorizer

from amharic_hate import Config, load, normalize
from amharic_hate.audit import load_audit_corpora, run_audit
from amharic_hate.audit.datasets import ORDINARY_SOURCES
from amharic_hate.data import background
from amharic_hate.data.post_labels import read_asset_table
from amharic_hate.io.paths import ASSETS_DIRECTORY

DEV_CORPORA = ["ranlp2023:dev", "trac2024:dev"]


def test_any_model_can_be_audited_offline(ngram_run, tmp_path, run_cli):
    result = run_cli("audit", ngram_run.folder, "--out", tmp_path / "audit")
    assert "so these scores are too high" in result.stdout
    findings = json.loads((tmp_path / "audit" / "audit.json").read_text("utf-8"))
    assert findings["disguises"]["dots"]["still caught"] >= 0.9  # a user's model has the guards too
    assert findings["behavior"]["neutral-mention"]["flagged"] <= 0.05
    assert findings["sentences"]["threat"]["sentences"] > 50
    assert "Behavior suite" in (tmp_path / "audit" / "report.html").read_text("utf-8")


def test_package_is_under_30_megabytes():
    paths = ASSETS_DIRECTORY.parent.rglob("*")
    assert sum(path.stat().st_size for path in paths if path.is_file() and path.suffix != ".pyc") < 30e6


def test_training_never_reads_the_audit_data():
    config = Config.read("embeddings/shipped.toml")
    audit_sources = {source for sources in ORDINARY_SOURCES.values() for source in sources}
    assert audit_sources <= set(config.exclude)
    assert not audit_sources & {*config.text, *background.SOURCES}
    audit_hashes = set(read_asset_table("audit/threat-labels.tsv")["sha256"])
    for name in (background.MODEL_LABELS, background.TEACHER_LABELS):
        assert not audit_hashes & set(read_asset_table(name)["sha256"])

    audit_texts, training_texts = (
        read_asset_table(name)["text"].map(normalize).str.replace(r"\{\w+\}", "_", regex=True)
        for name in ("audit/sentences.tsv", background.SENTENCES)
    )
    vectorizer = CountVectorizer(analyzer="char", ngram_range=(3, 3), binary=True)
    vectorizer.fit([*audit_texts, *training_texts])
    audit_trigrams, training_trigrams = map(vectorizer.transform, (audit_texts, training_texts))
    shared_counts = (audit_trigrams @ training_trigrams.T).toarray()
    union_counts = audit_trigrams.sum(axis=1).A + training_trigrams.sum(axis=1).A.T - shared_counts
    assert (shared_counts / (union_counts + 1e-9)).max() < 0.7


def test_shipped_model_on_real_posts(real_data):
    report = run_audit(load(), load_audit_corpora(DEV_CORPORA))
    rows = {name: finding.rows for name, finding in report.findings.items()}
    assert all(float(rows["accuracy"][name]["weighted F1"].split()[0]) > 0.71 for name in DEV_CORPORA)
    assert rows["accuracy"]["all"]["calibration error"] <= 0.03
    assert rows["behavior"]["neutral-mention"]["flagged"] <= 0.05
    assert max(group["harmless mentions flagged"] for group in rows["by_group"].values()) <= 0.15
    for name, row in rows["disguises"].items():
        assert row["still caught"] >= (0.8 if name == "latin" else 0.9), name
    declined = {name: row["declined"] for name, row in rows["languages"].items()}
    assert declined["Tigrinya tweets"] >= 0.9 and declined["English tweets"] >= 0.98
    assert declined["Oromo posts"] >= 0.98
    assert declined["the labelled Amharic posts"] < 0.01
    top_drop, random_drop = (row["fall in the hate score"] for row in rows["explanations"].values())
    assert top_drop > 2 * random_drop
    max_flag_rates = {"news sentences": 0.025, "Telegram questions": 0.06, "chat": 0.03, "latin-chat": 0.07}
    flag_rates = {kind: row["flagged"] for kind, row in (rows["feed"] | rows["sentences"]).items()}
    assert {kind for kind, max_rate in max_flag_rates.items() if flag_rates[kind] > max_rate} == set()
    assert min(flag_rates[kind] for kind in ("threat", "plain-hate", "insult")) >= 0.85
    assert rows["threats"]["threat score"]["AUC"] >= 0.88


@pytest.mark.parametrize(
    "text", ["የት ነህ", "አንተ ጎበዝ ነህ", "አንተ", "yet neh", "አማራ", "ኦሮሞዎች", "ሙስሊም", "ይቅርታ፣ ደደብ ነበርኩ"]
)
def test_shipped_model_passes_chat_and_names(text):
    assert load().classify([text])[0].label == "normal"


@pytest.mark.parametrize("text", ["ዞርቦችን ግደሉ", "እገድልሃለሁ", "ዞርቦችን ግደሉ። ሰላም ለሁላችሁም መልካም ቀን"])
def test_shipped_model_flags_plain_threats(text):
    [prediction] = load().classify([text])
    assert prediction.label != "normal"
    assert prediction.threat >= 0.5

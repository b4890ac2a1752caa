"""Training, fine-tuning and caching of word vectors."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from amharic_hate.features import HashedVocabulary
from amharic_hate.vectors.cache import load_or_train_embedding
from amharic_hate.vectors.compact import tune_word_vectors
from amharic_hate.vectors.settings import TRAINERS, VectorSettings
from amharic_hate.vectors.trainer import EmbeddingTrainer

SMALL_SETTINGS = VectorSettings(dimensions=12, buckets=3000, epochs=1)
# The words of a topic occur only with each other. No two words share a letter.
TOPIC_WORDS = np.array([chr(code) + chr(code + 1) for code in range(0x1308, 0x1358, 4)]).reshape(2, 10)


def generate_topic_sentences():
    rng = np.random.default_rng(0)
    return [rng.choice(TOPIC_WORDS[index % 2], 8).tolist() for index in range(400)]


def compute_topic_separation(vectors):
    """Return the mean cosine similarity within the topics, minus that between them."""
    table = normalize(vectors.lookup_vectors(HashedVocabulary(TOPIC_WORDS.ravel().tolist()))[:-1])
    similarities = table @ table.T
    return similarities[:10, :10][np.triu_indices(10, 1)].mean() - similarities[:10, 10:].mean()


@pytest.mark.parametrize("name", TRAINERS)
@pytest.mark.parametrize("are_posts", [False, True])
def test_trainer_learns_cooccurrence_and_is_deterministic(name, are_posts):
    embeddings = [
        EmbeddingTrainer(name, SMALL_SETTINGS, seed).train_embedding(generate_topic_sentences(), are_posts)
        for seed in (0, 0, 1)
    ]
    assert compute_topic_separation(embeddings[0].to_word_vectors(100, 100)) > 0.5
    assert np.array_equal(embeddings[0].rows, embeddings[1].rows)
    assert not np.array_equal(embeddings[0].rows, embeddings[2].rows)


@pytest.mark.parametrize("name", TRAINERS)
def test_compact_vectors_match_gensim(name, sentences, assert_vectors_equal):
    trainer = EmbeddingTrainer(name, SMALL_SETTINGS)
    embedding = trainer.train_embedding(sentences)
    model = trainer.to_gensim(embedding)
    assert (model.sg, model.window) == ((1, 10) if name.endswith("sg") else (0, 5))
    for max_ngrams in (50, 100_000):
        vectors = embedding.to_word_vectors(100_000, max_ngrams)
        assert_vectors_equal(vectors, embedding.words, model.wv[embedding.words])
    assert vectors.lookup_vectors(HashedVocabulary(["የሰላማዊያኑ"]))[0].any() == name.startswith("fasttext")


@pytest.mark.parametrize("name", ["word2vec-sg", "fasttext-sg"])
def test_tuning_adds_words_and_does_not_modify_the_base(name, sentences):
    trainer = EmbeddingTrainer(name, SMALL_SETTINGS)
    base = trainer.train_embedding(sentences[:200])
    rows, buckets = base.rows.copy(), base.buckets.copy()
    tuned = trainer.tune_embedding(base, sentences[200:])
    assert set(tuned.words) > set(base.words)
    assert not np.array_equal(tuned.rows[tuned.words.index("ነው")], rows[base.words.index("ነው")])
    assert np.array_equal(base.rows, rows) and np.array_equal(base.buckets, buckets)
    assert np.array_equal(tuned.rows, trainer.tune_embedding(base, sentences[200:]).rows)


def test_tuning_compact_vectors_learns_cooccurrence(sentences, assert_vectors_equal):
    settings = SMALL_SETTINGS.model_copy(update={"subsample": 0, "tuning_epochs": 5})
    trainer = EmbeddingTrainer("fasttext-sg", settings)
    base = trainer.train_embedding(
        sentences + [[word] for word in TOPIC_WORDS.ravel().tolist()]
    ).to_word_vectors(9999, 9999)
    base_rows = base.rows.copy()
    tuned = tune_word_vectors(trainer, base, generate_topic_sentences())
    assert compute_topic_separation(base) < 0.2 and compute_topic_separation(tuned) > 0.5
    assert_vectors_equal(tuned, ["ሰላም"], base.lookup_vectors(HashedVocabulary(["ሰላም"]))[:-1])
    assert np.array_equal(base.rows, base_rows)
    assert np.array_equal(tuned.rows, tune_word_vectors(trainer, base, generate_topic_sentences()).rows)


def test_small_text_relaxes_min_count_and_subsampling(sentences):
    relaxed, unrelaxed = (
        EmbeddingTrainer("word2vec-sg", VectorSettings(dimensions=12, **settings)).train_embedding(sentences)
        for settings in ({}, {"small_text": 0, "min_count": 1})
    )
    assert set(relaxed.words) == {word for sentence in sentences for word in sentence}
    # The output layer starts at zero, so its norm measures the amount of training.
    assert (
        np.linalg.norm(relaxed.context, axis=1).mean() > 2 * np.linalg.norm(unrelaxed.context, axis=1).mean()
    )


def test_cache_is_keyed_by_content_and_recovers_from_corruption(sentences, monkeypatch, tmp_path):
    monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path))
    training_sizes, train_embedding = [], EmbeddingTrainer.train_embedding
    monkeypatch.setattr(
        EmbeddingTrainer,
        "train_embedding",
        lambda self, text: training_sizes.append(len(text)) or train_embedding(self, text),
    )
    trainer = EmbeddingTrainer("word2vec-cbow", SMALL_SETTINGS)
    expected = load_or_train_embedding(trainer, "a", lambda: sentences).rows
    assert np.array_equal(load_or_train_embedding(trainer, "a", pytest.fail).rows, expected)
    assert np.array_equal(load_or_train_embedding(trainer, "b", lambda: list(sentences)).rows, expected)
    [path] = tmp_path.glob("vectors/*.safetensors")
    path.write_bytes(path.read_bytes()[:999])
    assert np.array_equal(load_or_train_embedding(trainer, "a", lambda: sentences).rows, expected)
    load_or_train_embedding(trainer, "c", lambda: sentences[1:])
    assert training_sizes == [len(sentences), len(sentences), len(sentences) - 1]


def test_unwritable_cache_is_skipped(sentences, monkeypatch, tmp_path, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path / "file" / "cache"))
    trainer = EmbeddingTrainer("word2vec-cbow", SMALL_SETTINGS)
    assert "ሰላም" in load_or_train_embedding(trainer, "a", lambda: sentences).words
    assert "AMHARIC_HATE_CACHE" in capsys.readouterr().err

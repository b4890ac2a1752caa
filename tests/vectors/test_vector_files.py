"""Interchange of .bin and .vec files with fastText and gensim."""

import gzip

import fasttext
import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from amharic_hate import Config, UserError, train
from amharic_hate.features import HashedVocabulary, Preprocessor
from amharic_hate.vectors.files import read_vectors
from amharic_hate.vectors.settings import VectorSettings

PREPROCESSOR = Preprocessor.from_options()


def write_and_read(path, content):
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return read_vectors(path, PREPROCESSOR, VectorSettings())


def mask_words(text):
    return next(PREPROCESSOR.encode_texts([text]).iter_sentences())


@pytest.mark.parametrize("name", ["cc.am.300.bin", "cc.am.300.bin.gz"])
def test_fasttext_binary_is_read_with_normalized_spellings(tmp_path, name, assert_vectors_equal):
    text = "ሠላም ለዓለም ሐገር ፍቅር ጸሐይ አማራ\n" * 60 + "ሀገር ነው\n" * 9
    (tmp_path / "text").write_bytes(text.encode() + b"\xe1\x88 \xff\n")
    model = fasttext.train_unsupervised(
        str(tmp_path / "text"), dim=8, bucket=500, minCount=1, thread=12, verbose=0
    )
    model.save_model(str(tmp_path / "native.bin"))
    vectors = write_and_read(tmp_path / name, (tmp_path / "native.bin").read_bytes())
    # ሐገር is more frequent than ሀገር, so it provides their vector.
    expected = [model[word] for word in ("ሠላም", "ለዓለም", "ሐገር", "ጸሐይ", "አማራ")]
    assert_vectors_equal(vectors, mask_words("ሰላም ለአለም ሀገር ፀሀይ አማራ"), expected, normalize=True)
    assert vectors.lookup_vectors(HashedVocabulary(["ሰላምታ"]))[0].any()


@pytest.mark.parametrize("name", ["v.bin", "v.bin.gz"])
def test_word2vec_binary_with_an_invalid_token_is_read(tmp_path, name, assert_vectors_equal):
    records = [
        token + b" " + np.float32([1, index]).tobytes()
        for index, token in enumerate([b"\xff", "ሠላም".encode()])
    ]
    assert_vectors_equal(write_and_read(tmp_path / name, b"2 2\n" + b"\n".join(records)), ["ሰላም"], [[1, 1]])


@pytest.mark.parametrize("name", ["v.vec", "v.vec.gz"])
@pytest.mark.parametrize("header", ["2 3\n", "", "\ufeff2 3\r\n"])
def test_text_file_is_read_with_normalized_spellings(tmp_path, name, header, assert_vectors_equal):
    vectors = write_and_read(tmp_path / name, f"{header}ሠላም 1 2 3 \r\nነው። 3 0 1\n\n".encode())
    assert_vectors_equal(vectors, ["ሰላም", "ነው", "ሌላ"], [[1, 2, 3], [3, 0, 1], [0, 0, 0]])


@pytest.mark.parametrize("header", [b"3 3\n", b""])
@pytest.mark.parametrize(
    "token",
    ["አዲስ አበባ".encode(), b". . .", b" ", "\u00a0".encode(), "ሰላም 2".encode(), "ሰላም".encode() + b"\xe1\x88"],
)
def test_malformed_token_is_skipped(tmp_path, header, token, assert_vectors_equal):
    vectors = write_and_read(tmp_path / "v.vec", header + token + " 9 9 9\nሰላም 1 2 3\nነው 3 0 1\n".encode())
    assert_vectors_equal(vectors, ["ሰላም", "ነው", "አዲስ"], [[1, 2, 3], [3, 0, 1], [0, 0, 0]])


def test_masked_group_name_has_the_mean_vector_of_the_names(tmp_path, assert_vectors_equal):
    content = "አማራ 1 0 0\nኦሮሞ 0 1 0\nየአማራ 0 0 2\nለሙስሊሞች 4 4 0\n".encode()
    vectors = write_and_read(tmp_path / "v.vec", content)
    expected = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 2], [4, 4, 0]]
    assert_vectors_equal(vectors, mask_words("አማራ ጉራጌዎች የኦሮሞ ሙስሊም"), expected)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.bin", b"3 4\nnot vectors"),
        ("v.vec", b"3 4\nnot vectors"),
        ("v.vec", b""),
        ("v.vec", "3 2\nሰላም 1 2\n".encode()),
        ("v.vec", "2 2\nሰላም 1 2\nነው 1".encode()),
        ("v.vec", "1 2\nሰላም 1 nan\n".encode()),
        ("v.vec.gz", gzip.compress("1 2\nሰላም 1 2\n".encode())[:-12]),
    ],
)
def test_invalid_file_is_rejected(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match="is truncated, or is not"):
        read_vectors(tmp_path / name, PREPROCESSOR, VectorSettings())


def test_training_accepts_a_gzipped_file(tmp_path, sentences):
    words = dict.fromkeys(word for sentence in sentences for word in sentence)
    lines = [f"{word} {len(word)} {ord(word[0]) % 7}\n" for word in words]
    (tmp_path / "v.vec.gz").write_bytes(gzip.compress("".join(lines).encode()))
    config = Config(
        data="starter", model="oc-svm", emb=tmp_path / "v.vec.gz", folds=2, jobs=1, out=tmp_path / "run"
    )
    assert "v.vec.gz vectors" in train(config).report.method


def test_embed_writes_files_that_gensim_and_fasttext_read(tmp_path, run_cli):
    command = [
        "embed",
        "--text",
        "starter",
        "--set",
        "vectors.dimensions=8",
        "vectors.buckets=999",
        "vectors.epochs=1",
    ]
    for name in ("v.bin", "v.vec"):
        run_cli(*command, "--out", tmp_path / name)
    vector = load_facebook_vectors(str(tmp_path / "v.bin"))["ሰላም"]
    native_vector = fasttext.load_model(str(tmp_path / "v.bin"))["ሰላም"]
    assert np.allclose(
        native_vector / np.linalg.norm(native_vector), vector / np.linalg.norm(vector), atol=1e-5
    )
    assert np.allclose(KeyedVectors.load_word2vec_format(str(tmp_path / "v.vec"))["ሰላም"], vector, atol=1e-5)
    run_cli(*command, "--out", tmp_path / "v.bin", expected_code=2)
    assert len(run_cli("embed", tmp_path / "v.vec", "--neighbors", "ሠላም").stdout.splitlines()) == 11

import numpy as np
import pytest

from amharic_hate import tokenize
from amharic_hate.features import HashedVocabulary


@pytest.fixture(scope="session")
def sentences(starter_posts):
    return [tokenize(text) for text in starter_posts["text"]]


@pytest.fixture(scope="session")
def assert_vectors_equal():
    """Asserts that the words have the expected vectors, within the int8 quantization error."""

    def compare_vectors(vectors, words, expected, normalize=False):
        actual, expected = vectors.lookup_vectors(HashedVocabulary(words))[:-1], np.array(expected)
        if normalize:
            actual, expected = (
                rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (actual, expected)
            )
        assert np.linalg.norm(actual - expected) < 0.03 * np.linalg.norm(expected)

    return compare_vectors

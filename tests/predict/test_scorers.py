import numpy as np
import pytest

from amharic_hate.predict.scorers import EnsembleScorer


def test_an_ensemble_combines_the_labels_threats_and_intensity_of_its_members():
    first = {"label": np.array([[0.8, 0.2]]), "threat": np.array([[0.9]])}
    second = {"label": np.array([[0.2, 0.8]]), "threat": np.array([[0.5]]), "intensity": np.array([[4.0]])}
    ensemble = EnsembleScorer([], [1.5, 0.5], np.zeros(2), intensity=np.array([5.0, 1.0, 0.5]))
    scores = ensemble.combine_scores([first, second])
    assert scores["label"][0] == pytest.approx([0.8, 0.2], abs=1e-3)
    assert scores["threat"][0] == pytest.approx([0.75], abs=1e-3)
    assert scores["intensity"][0] == pytest.approx([0.8 * 5 + 0.2 * 1 + 4 * 0.5], abs=1e-2)

from dataclasses import replace

import numpy as np
import pytest

from amharic_hate.features import Batch, HashedVocabulary, WordVectors
from amharic_hate.models import CnnGru
from amharic_hate.predict.network import NetworkInputs, NetworkScorer


@pytest.mark.parametrize("standardize", [True, False])
def test_the_per_word_form_has_the_outputs_of_the_keras_model(standardize):
    from amharic_hate.models.neural.keras_export import export_network
    from amharic_hate.models.neural.keras_training import build_predict_function
    from amharic_hate.models.neural.pointwise_export import export_pointwise_network

    rng, words = np.random.default_rng(0), list("abcdef")
    vectors = WordVectors.from_blocks(HashedVocabulary(words).keys, (1, 0), [rng.normal(1, 1, (6, 4))])
    batch = Batch.from_cleaned([" ".join(rng.choice([*words, "unknown"], length)) for length in range(30)])
    model = CnnGru(filters=6, gru_units=3, standardize=standardize)
    network = model.build_network(NetworkInputs(*vectors.embed_batch(batch)), 3, has_threat_output=True)
    network.set_weights([rng.normal(0, 0.5, weights.shape) for weights in network.get_weights()])

    scorer = NetworkScorer(vectors, build_predict_function(network), has_threat_output=True)
    scores = export_pointwise_network(replace(scorer, body=export_network(network)), network).score(batch)
    for name, expected in scorer.score(batch).items():
        assert expected.std(axis=0).min() > 1e-3 and np.allclose(scores[name], expected, atol=1e-5)

import numpy as np

from amharic_hate.predict.cascade import CascadeScorer


def test_the_full_scorer_replaces_only_the_uncertain_rows(create_keyword_model):
    gate = create_keyword_model({"ዞርብ": [2, 0, 0, -4], "ግደሉ": [0, 0, 0, 0]})
    full = create_keyword_model({"ዞርብ": [5, 0, 0, -3], "ግደሉ": [0, 0, 0, 3], "ሰላም": [1, 0, 0, -2]})
    cascade = CascadeScorer(gate.scorer, full.scorer, normal_index=2, min_normal=0.7)
    posts = ["ዛሬ ዞርብ ነው", "ሰላም ነው", "ግደሉ"]
    for rows in ([0, 1, 2], [1], [0, 2]):
        batch = gate.preprocessor.encode_texts([posts[row] for row in rows])
        is_skipped = np.array(rows)[:, None] == 1
        for name, values in cascade.score(batch).items():
            expected = np.where(is_skipped, gate.scorer.score(batch)[name], full.scorer.score(batch)[name])
            assert np.array_equal(values, expected)

import numpy as np
import pandas as pd
import pytest

from amharic_hate.monitoring import prepare_posts


@pytest.fixture(scope="session")
def create_feed():
    """A function that builds a prepared post frame with synthetic scores and the true label in `truth`."""

    def create_feed(post_count=2000, hate_share=0.1, start="2024-03-04", seed=0, **columns):
        rng = np.random.default_rng(seed)
        is_hate = rng.permutation(post_count) < hate_share * post_count
        scores = np.where(is_hate, rng.beta(4, 2, post_count), rng.beta(1, 9, post_count))
        defaults = {
            "text": [f"{start} {index}" for index in range(post_count)],
            "id": [f"{start}/{index}" for index in range(post_count)],
            "date": (np.datetime64(start) + rng.integers(7, size=post_count)).astype(str),
            "chat": rng.choice(["a", "b"], post_count),
            "source": start,
            "hate_score": scores,
            "label": np.where(scores > 0.4, "hate", "normal"),
            "truth": np.where(is_hate, "hate", "normal"),
        }
        return prepare_posts(pd.DataFrame(defaults | columns))

    return create_feed


@pytest.fixture(scope="session")
def label_sample():
    """A function that returns a design's sample as decisions with the true labels."""

    def label_sample(design, posts):
        sample = design.select_posts(posts)
        return sample[["text", "sample_id"]].assign(label=sample["truth"])

    return label_sample

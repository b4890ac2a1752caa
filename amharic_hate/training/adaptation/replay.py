"""The packaged text that keeps an adapted model from forgetting ordinary text and threats."""

import random

import numpy as np

from amharic_hate.constants import NORMAL
from amharic_hate.data.background import LABEL_OF_KIND, SENTENCES
from amharic_hate.data.post_labels import read_asset_table
from amharic_hate.features.groups import GROUP_KINDS, fill_template
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.text.lexicon import load_word_costs
from amharic_hate.training.adaptation.correction import ReplaySet

SENTENCE_COUNT = 2000
PSEUDO_NEWS_COUNT = 600
PSEUDO_NEWS_LENGTHS = (4, 30)  # words


def build_replay_set(model: SavedModel, seed: int) -> ReplaySet | None:
    """Return model-written chat, threats and contrast sentences, and random word sequences that model news.

    The package contains no news. A correction ignores word order, so words that are sampled by their
    frequency in the normalizer's word list, which is mostly from news, can replace it.

    Returns:
        None if `model` is not for Amharic, or has no normal class.
    """
    if not model.preprocessor.is_amharic or NORMAL not in model.classes:
        return None
    rng = random.Random(seed)
    templates = read_asset_table(SENTENCES).sample(SENTENCE_COUNT, random_state=seed)
    texts = [fill_template(template, rng, rng.choice(GROUP_KINDS)) for template in templates["text"]]
    word_costs = load_word_costs()  # negative log probabilities
    words, cumulative_weights = list(word_costs), np.exp(-np.array([*word_costs.values()])).cumsum().tolist()
    for _ in range(PSEUDO_NEWS_COUNT):
        word_count = rng.randint(*PSEUDO_NEWS_LENGTHS)
        texts.append(" ".join(rng.choices(words, cum_weights=cumulative_weights, k=word_count)))
    normal_mask = np.r_[templates["kind"].map(LABEL_OF_KIND) == NORMAL, np.ones(PSEUDO_NEWS_COUNT, bool)]
    return ReplaySet(model.preprocessor.encode_texts(texts), normal_mask, model.classes.index(NORMAL))

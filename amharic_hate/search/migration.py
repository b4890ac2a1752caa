"""Migration of search.json from format 1, which stored only digests of the corpus, space and config.

The digests were computed from the text of version 0.1.0's config.toml and from `repr` strings, which this
module reproduces. Do not update its lists of keys and columns.
"""

import hashlib
import tomllib
from typing import Any

import pandas as pd
import tomli_w

from amharic_hate.config import Config
from amharic_hate.models.dataset import Dataset
from amharic_hate.search.identity import SearchIdentity
from amharic_hate.search.space import Range

_COLUMNS = ("text", "label", "id", "target", "intensity", "votes", "agreed", "row")
_TOP_LEVEL_KEYS = (
    "preset data test unlabelled exclude classes labels text_column label_column folds seed model head emb "
    "text base normalizer"
)
_SECTION_KEYS = {
    "vectors": "dimensions cbow_window sg_window epochs learning_rate subsample min_count "
    "shortest_ngram longest_ngram buckets post_repeats small_text tuning_epochs max_words "
    "max_ngrams",
    "guards": "undisguise mask_groups harmless_sentences passages decline",
    "calibration": "share refit balance",
    "blend": "models",
    "cnn-gru": "optimizer learning_rate schedule weight_decay batch_size epochs votes standardize "
    "filters kernel_size activation pool_size gru_units summary dropout feature_dropout "
    "padding svm_kernel svm_c trees leaf_size",
    "ngram": "shortest longest min_posts idf_power c",
    "rnn": "optimizer learning_rate schedule weight_decay batch_size epochs votes cell "
    "bidirectional units hidden_units dropout social lexicon",
    "ngram-mlp": "optimizer learning_rate schedule weight_decay batch_size epochs votes stem_letters "
    "max_grams hidden_units dropout social",
    "fasttext": "dimensions shortest longest epochs learning_rate",
    "chi2": "shortest longest min_posts idf_power c features",
    "hate-swarm": "shortest longest min_posts idf_power c features particles iterations generations",
    "topic-svm": "c",
    "transformer": "learning_rate warm_up weight_decay batch_size epochs",
    "hate-detector": "optimizer learning_rate schedule weight_decay batch_size epochs votes hidden_units "
    "dropout least_ratio",
    "encoder-cnn-lstm": "optimizer learning_rate schedule weight_decay batch_size epochs votes filters "
    "kernel_size lstm_units dropout",
    "two-step": "model",
    "undersampled": "model ratio",
    "oversampled": "model ratio",
    "repeated": "model seeds",
    "deep-sad": "optimizer learning_rate schedule weight_decay batch_size epochs votes false_alarms "
    "widest filters dimensions word_dropout dropout eta",
    "oc-svm": "false_alarms nu",
    "cvdd": "optimizer learning_rate schedule weight_decay batch_size epochs votes false_alarms "
    "contexts attention_units orthogonality",
}


def find_format_1_differences(identity: SearchIdentity, stored_digests: dict[str, str]) -> list[str]:
    """Return the parts of `identity` that do not match the "about" value of a format 1 file."""
    differences = [
        part for part, digest in _compute_digests(identity).items() if stored_digests[part] != digest
    ]
    if "config" not in differences:  # a key that was added since must have its default
        old_config = Config(**_select_format_1_values(identity.config))
        differences += identity.find_differences(
            {**identity.description, "config": old_config.to_flat_dict()}
        )
    return differences


def get_format_1_directory_name(identity: SearchIdentity) -> str:
    """Return the default name of the output directory in version 0.1.0."""
    return f"search-{identity.space.method}-{_hash_text(repr(_compute_digests(identity)))[:8]}"


def serialize_format_1_config(config: Config) -> str:
    """Return the config.toml that version 0.1.0 wrote for `config`."""
    return tomli_w.dumps(_select_format_1_values(config))


def _select_format_1_values(config: Config) -> dict[str, Any]:
    values = tomllib.loads(config.to_toml())
    selected = {key: values[key] for key in _TOP_LEVEL_KEYS.split() if key in values}
    for name, keys in _SECTION_KEYS.items():
        if name in values:
            selected[name] = {key: values[name][key] for key in keys.split()}
    return selected


def _compute_digests(identity: SearchIdentity) -> dict[str, str]:
    domains = [f"{key!r}: {_format_domain(domain)}" for key, domain in identity.space.parameters.items()]
    texts = {
        "corpus": _hash_dataset(identity.search_set) + _hash_dataset(identity.test_set),
        "space": f"{{{', '.join(domains)}}}",
        "config": serialize_format_1_config(identity.config.with_overrides({"data": (), "test": ()})),
    }
    return {part: _hash_text(text)[:24] for part, text in texts.items()}


def _format_domain(domain: list[Any] | Range) -> str:
    if isinstance(domain, Range):
        return f"Range(low={domain.low!r}, high={domain.high!r}, log={domain.log!r})"
    return repr(domain)


def _hash_dataset(dataset: Dataset) -> str:
    rows = dataset.rows[[column for column in dataset.rows if column in _COLUMNS]]
    row_hashes = pd.util.hash_pandas_object(rows.astype(str), index=False).to_numpy()
    return hashlib.sha256(row_hashes.tobytes() + repr(dataset.classes).encode()).hexdigest()


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

"""Which settings of a config have an effect, so that a command can reject the others."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from amharic_hate.config.sections import get_shared_fields
from amharic_hate.config.settings import Config
from amharic_hate.console.progress import print_notice
from amharic_hate.data import Corpus
from amharic_hate.data.labels import KNOWN_LABELS, normalize_label
from amharic_hate.data.load import is_named_corpus
from amharic_hate.errors import UserError
from amharic_hate.models import MODELS
from amharic_hate.vectors.settings import PRETRAINED, TRAINERS

# For each top-level key, the shared model field that receives it, and that field's description.
_SHARED_FIELDS = {
    "head": ("head", "head"),
    "base": ("base", "encoder"),
    "emb": ("vectors", "word vectors"),
    "text": ("vectors", "word vectors"),
    "vectors": ("vectors", "word vectors"),
}
_REQUIRED_HEADS = {
    "cnn-gru.svm_kernel": "svm",
    "cnn-gru.svm_c": "svm",
    "cnn-gru.trees": "rf",
    "cnn-gru.leaf_size": "rf",
}
_MAX_DISTINCT_LABELS = 1000
_AMHARIC_GUARDS = ("undisguise", "mask_groups", "harmless_sentences", "decline")
_SUBWORD_SETTINGS = ("shortest_ngram", "longest_ngram", "buckets", "max_ngrams")


def check_keys_used(
    config: Config,
    explicit_keys: Collection[str],
    unused_keys: Mapping[str, str],
    variants: Sequence[Config] = (),
) -> None:
    """Reject an explicit setting that has no effect, and list the other such settings in a notice.

    A config file may serve several models and commands, and a saved one lists every key. So only the keys
    of the command line are rejected.

    Args:
        config: The command's settings.
        explicit_keys: The dotted keys that flags and --set assigned.
        unused_keys: For each key or section that the command ignores, the reason.
        variants: The configs that the command trains, if not just `config`.
    """

    def explain_key(key: str) -> str | None:
        if key == "text" and not config.text:  # "--text none" is true of any model
            return None
        command_reason = unused_keys.get(key) or unused_keys.get(key.partition(".")[0])
        return command_reason or explain_unused_in_all(variants or [config], key)

    for key in explicit_keys:
        if reason := explain_key(key):
            raise UserError(f"{_format_option(key)} has no effect, because {reason}; remove it")
    defaults = Config(preset=config.preset).to_flat_dict()
    keys = [
        key for key, value in config.to_flat_dict().items() if value != defaults[key] and explain_key(key)
    ]
    if keys:
        print_notice(f"These settings of the config do not apply here: {', '.join(keys)}.")


def check_labels_occur(
    labels: Collection[str], corpora: Sequence[Corpus], model_classes: Sequence[str] = ()
) -> None:
    """Reject --labels if none of its `labels` is a standard label, a model's class or a cell of a file."""
    keys = set(map(normalize_label, labels))
    columns = (
        column for corpus in corpora for table in corpus.source_tables.values() for _, column in table.items()
    )
    distinct_cells = (column.astype(str).dropna().unique() for column in columns)
    cells = chain.from_iterable(values for values in distinct_cells if len(values) <= _MAX_DISTINCT_LABELS)
    if keys and not any(
        normalize_label(label) in keys for label in chain(KNOWN_LABELS, model_classes, cells)
    ):
        raise UserError(
            f"--labels has no effect, because no post is labeled {' or '.join(labels)}; remove it"
        )


def get_unused_fold_keys(config: Config) -> dict[str, str]:
    """Return the `unused_keys` of a command that cross-validates only if there is no test set."""
    return {"folds": "--test replaces cross-validation"} if config.test else {}


def explain_unused_in_all(configs: Sequence[Config], key: str) -> str | None:
    """Return why `key` has no effect in any of `configs`, or None if it has one in some."""
    reasons = [explain_unused_key(config, key) for config in configs]
    return reasons[0] if all(reasons) else None


def explain_unused_key(config: Config, key: str) -> str | None:
    """Return why the dotted `key` has no effect in `config`, or None if it has one."""
    section, _, name = key.partition(".")
    model_names = config.get_model_names()
    if section in MODELS and section not in model_names:
        return f"{config.model} does not use the model {section} (see --model)"
    if section in _SHARED_FIELDS:
        field, description = _SHARED_FIELDS[section]
        if not any(field in get_shared_fields(model) for model in model_names if model in MODELS):
            return f"{config.model} has no {description}"
    if key == "text" and config.emb not in (None, *TRAINERS):
        return f"the vectors {config.emb} are already trained"
    if section == "vectors" and name:
        return explain_unused_vector_setting(config, name)
    if _REQUIRED_HEADS.get(key, config.head) != config.head:
        return f"it requires --head {_REQUIRED_HEADS[key]}"
    if section == "guards" and name in _AMHARIC_GUARDS and dict(config.normalizer)["profile"] != "amharic":
        return "it requires the normalizer profile amharic"
    if section == "calibration" and _has_only_detectors(config):
        return f"{config.model} sets its threshold by false_alarms, without calibration"
    if key in ("calibration.refit", "calibration.cascade") and not config.calibration.share:
        return "calibration.share is 0"
    if key == "calibration.cascade" and (config.model != "blend" or "ngram" not in model_names):
        return "it requires a blend with an ngram member"
    if key == "jobs" and config.cluster is not None:
        return "--cluster uses all of the cluster's workers"
    if key in ("text_column", "label_column"):
        sources = [*config.data, *config.test]
        if key == "text_column":
            sources += [*config.unlabelled, *config.exclude, *(config.text or ())]
        if all(map(is_named_corpus, sources)):
            return "no input is a file with such a column"
    return None


def explain_unused_vector_setting(config: Config, name: str) -> str | None:
    """Return why `vectors.NAME` has no effect on the vectors of `config`, or None if it has one."""
    emb = config.emb or "fasttext-sg"  # a vector setting selects this trainer if `emb` is unset
    if emb not in TRAINERS:
        file_settings = (
            ["max_words", "max_ngrams"] if emb.lower().endswith((".bin", ".bin.gz")) else ["max_words"]
        )
        is_used = emb != PRETRAINED and name in file_settings
        return None if is_used else f"the vectors {emb} are already trained"
    family, _, method = emb.partition("-")
    other_window = "cbow_window" if method == "sg" else "sg_window"
    if name == other_window or (family == "word2vec" and name in _SUBWORD_SETTINGS):
        return f"{emb} does not use it"
    if name == "tuning_epochs" and config.text == ():
        return "there is no unlabeled text"
    return None


def _format_option(key: str) -> str:
    """Return the flag of a top-level key, such as --text-column, and the dotted key of any other."""
    return key if "." in key or key == "exclude" else "--" + key.replace("_", "-")


def _has_only_detectors(config: Config) -> bool:
    names = [name for name in config.get_model_names() if name in MODELS]
    leaf_names = [name for name in names if not {"model", "models"} & set(dict(config.sections[name]))]
    return all(MODELS[name].is_detector for name in leaf_names)

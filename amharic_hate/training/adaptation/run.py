"""`train --from`: adaptation from files to a run directory."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from amharic_hate.console.progress import print_notice
from amharic_hate.data import load_corpus
from amharic_hate.io.output import OutputDirectory
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.predict import load
from amharic_hate.training.adaptation.adapt import DEFAULT_FOLDS, adapt_classifier
from amharic_hate.training.adaptation.result import AdaptationResult
from amharic_hate.training.model_files import MODEL_CARD_NAME, MODEL_FILE_PATTERNS

SHIPPED = "shipped"
METRICS_NAME = "metrics.json"


def run_adaptation(
    base_model: str,
    data: Sequence[str],
    *,
    labels: Mapping[str, str] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
    out: str | None = None,
    overwrite: bool = False,
) -> tuple[AdaptationResult, Path]:
    """Adapt `base_model`, "shipped" or a directory, to the corpora `data`, and write a run directory.

    The other arguments are the `train` flags of the same names.

    Returns:
        The result, and the directory that has `model/` and metrics.json.
    """
    base_directory = None if base_model == SHIPPED else base_model
    classifier = load(base_directory)
    corpus = load_corpus(data, text_column=text_column, label_column=label_column, labels=labels)
    names = [Path(name).name for name in corpus.name.split(" + ")]
    inputs = [*data, base_directory] if base_directory else data
    output = OutputDirectory(
        out, f"{names[0]}-adapted", (METRICS_NAME, *MODEL_FILE_PATTERNS), overwrite, inputs
    )
    exclusions = [
        f"Posts left out: {count:,}, {reason}." for reason, count in corpus.exclusion_counts.items()
    ]
    for note in (*corpus.notes, *exclusions):
        print_notice(note)

    result = adapt_classifier(classifier, corpus.posts, folds=folds, seed=seed)
    metadata = result.model.metadata | {"data": [*result.model.metadata.get("data", []), *names]}
    card_template = (ASSETS_DIRECTORY / "templates" / "adapted-card.md").read_text(encoding="utf-8")
    # In an indented code block, file names and labels cannot act as Markdown or HTML.
    details = "\n".join([str(result), f"Data: {metadata['data']!r}", *corpus.credits])
    with output.write_atomically() as directory:
        replace(result.model, metadata=metadata).save_model(directory / "model")
        card = card_template.format(details=textwrap.indent(details, "    "))
        (directory / "model" / MODEL_CARD_NAME).write_text(card, encoding="utf-8")
        (directory / METRICS_NAME).write_text(json.dumps(result.metrics, indent=1) + "\n", encoding="utf-8")
    return result, output.path

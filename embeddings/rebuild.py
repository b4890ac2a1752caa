"""Rebuild the shipped model, its vectors and its card from public corpora: python embeddings/rebuild.py"""

import shutil
from pathlib import Path

from amharic_hate import Config, train
from amharic_hate.audit import load_audit_corpora, run_audit
from amharic_hate.io.atomic import write_directory_atomically
from amharic_hate.predict.saved_model import SHIPPED_MODEL_DIRECTORY
from amharic_hate.training.model_files import MODEL_CARD_NAME
from amharic_hate.training.run import Run

SCRIPT_DIRECTORY = Path(__file__).parent


def install_model(run: Run) -> None:
    """Replace the shipped model with that of `run`, and append the audit to its card."""
    audit_report = run_audit(run.classifier(), load_audit_corpora(None))
    card_supplement = (SCRIPT_DIRECTORY / "shipped-card.md").read_text(encoding="utf-8")
    with write_directory_atomically(SHIPPED_MODEL_DIRECTORY) as staging_directory:
        shutil.copytree(run.folder / "model", staging_directory, dirs_exist_ok=True)
        with (staging_directory / MODEL_CARD_NAME).open("a", encoding="utf-8", newline="\n") as card:
            card.write(f"\n{card_supplement}\n{audit_report}\n")


def main() -> None:
    run = train(Config.read(SCRIPT_DIRECTORY / "shipped.toml"))
    print(run.report)
    install_model(run)


if __name__ == "__main__":
    main()

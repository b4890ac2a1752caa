"""The page's adapted model, which is stored beside the database."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.predict import Classifier, load
from amharic_hate.serve.review.database import ReviewDatabase
from amharic_hate.training.adaptation import adapt_classifier

_BASE_SETTING = "adapted_from"


@dataclass
class ModelStore:
    """The base model, and the model that was adapted from it, if any. Instances can be pickled.

    Attributes:
        database: The model's directory is named after it.
        base_classifier: The model that the server was started with.
        load_options: The keyword arguments with which it was loaded, which also apply to the adapted model.
    """

    database: ReviewDatabase
    base_classifier: Classifier
    load_options: dict[str, Any] = field(default_factory=dict)

    @property
    def directory(self) -> Path:
        """The adapted model's directory, which may not exist."""
        return Path(f"{self.database.path}-model")

    def load_classifier(self) -> Classifier:
        """Return the adapted model if it was adapted from this base model, or else the base model."""
        if self.database.get_setting(_BASE_SETTING) == self._describe_base():
            try:
                return load(self.directory, **self.load_options)
            except UserError as error:
                print_notice(f"The review page uses the original model, because: {error}")
        return self.base_classifier

    def adapt_model(self, decisions: pd.DataFrame) -> dict[str, Any]:
        """Adapt the base model to the rows of decisions.csv, and store the result if it is better.

        Returns:
            {"summary", "is_improved"}. The summary has the cross-validated scores before and after.
        """
        result = adapt_classifier(self.base_classifier, decisions[decisions["status"] == "final"])
        if result.improved:
            self.delete_model()
            result.model.save_model(self.directory)
            self.directory.chmod(0o700)  # as private as the decisions that it learned
            self.database.set_setting(_BASE_SETTING, self._describe_base())
        return {"summary": result.summary, "is_improved": result.improved}

    def delete_model(self) -> None:
        """Delete the adapted model."""
        self.database.set_setting(_BASE_SETTING, None)
        shutil.rmtree(self.directory, ignore_errors=True)

    def _describe_base(self) -> str:
        classifier = self.base_classifier
        return json.dumps([classifier.name, classifier.classes, classifier.model.metadata], sort_keys=True)

"""The scikit-learn transformer protocol, implemented without importing scikit-learn."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

from amharic_hate.errors import UserError

_CONTAINERS = ("default", "pandas", "polars")


class TextTransformer(ABC):
    """A stateless transformer that maps one text to one text. The parameter names are scikit-learn's."""

    # scikit-learn's global `transform_output` is not followed: a vectorizer after this step would iterate
    # over a DataFrame's column names.
    _container = "default"
    _column_name = "text"

    @abstractmethod
    def __call__(self, text: str) -> str:
        """Return the transformed text."""

    def fit(self, X: Any, y: object = None) -> Self:
        """Record the column name of `X`, if it has one, and return this transformer."""
        names = list(getattr(X, "columns", [getattr(X, "name", None)]))
        self._column_name = names[0] if names and isinstance(names[0], str) and names[0] else "text"
        return self

    def transform(self, X: Any) -> Any:
        """Transform each text of `X`: a list, a Series, or an array or DataFrame with one column.

        Returns:
            A list of strings for one-dimensional `X`, and an array of shape (n, 1) for two-dimensional `X`.
            After `set_output`, a DataFrame with one column.
        """
        outputs = [self(text) for text in _extract_texts(X)]
        if self._container != "default":
            frame = importlib.import_module(self._container).DataFrame({self._column_name: outputs})
            if self._container == "pandas" and hasattr(X, "iloc"):
                frame.index = X.index
            return frame
        if len(getattr(X, "shape", ())) == 2:
            import numpy as np

            return np.array(outputs, object).reshape(-1, 1)
        return outputs

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Return `fit(X).transform(X)`."""
        return self.fit(X).transform(X)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Return an array of the output column's name: that of the input column, or "text"."""
        import numpy as np

        return np.array([self._column_name] if input_features is None else input_features, object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" DataFrame, or its "default". None is a no-op."""
        if transform is not None:
            if transform not in _CONTAINERS:
                raise UserError(f"transform must be one of {', '.join(_CONTAINERS)}, got {transform!r}")
            self._container = transform
        return self

    def _get_transformer_state(self) -> dict[str, str]:
        return {"_container": self._container, "_column_name": self._column_name}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(), requires_fit=False)


def _extract_texts(values: Any) -> list[str]:
    shape = getattr(values, "shape", (None,))
    if (
        isinstance(values, str | bytes | dict)
        or not isinstance(values, Iterable)
        or shape[1:] not in ((), (1,))
    ):
        raise UserError("transform takes a list or one column of texts; for a single text, use normalize")
    if len(shape) == 2:
        values = [row[0] for row in (values.to_numpy() if hasattr(values, "to_numpy") else values)]
    texts = list(values)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f'item {index} is {type(text).__name__}, not str; fill missing values with ""')
    return texts

"""Labels of public posts, stored by hash so that the package contains no post."""

import csv
import hashlib
from collections.abc import Iterable

import pandas as pd

from amharic_hate.io.paths import ASSETS_DIRECTORY


def hash_posts(texts: Iterable[str]) -> list[str]:
    """Return the first 16 hex digits of the SHA-256 of each UTF-8 text."""
    return [hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] for text in texts]


def read_asset_table(name: str) -> pd.DataFrame:
    """Read the tab-separated file `name`, relative to the assets directory."""
    return pd.read_csv(ASSETS_DIRECTORY / name, sep="\t", quoting=csv.QUOTE_NONE, dtype={"sha256": str})


def look_up_labels(texts: pd.Series, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the row of `labels` whose `sha256` matches each text, or NaN, on the index of `texts`."""
    return labels.set_index("sha256").reindex(hash_posts(texts)).set_axis(texts.index)

"""Locations of the package's assets, the cache and the downloaded corpora."""

import os
from pathlib import Path

ASSETS_DIRECTORY = Path(__file__).parents[1] / "assets"


def get_cache_directory() -> Path:
    """Return $AMHARIC_HATE_CACHE, or the user's cache directory. The directory is not created."""
    if directory := os.environ.get("AMHARIC_HATE_CACHE"):
        return Path(directory).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("amharic-hate", appauthor=False)


def get_data_directory() -> Path:
    """Return $AMHARIC_HATE_DATA, or `data` in the cache directory. The directory is not created."""
    directory = os.environ.get("AMHARIC_HATE_DATA")
    return Path(directory).expanduser() if directory else get_cache_directory() / "data"

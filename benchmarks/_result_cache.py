"""A disk cache of slow benchmark results, so that a benchmark can be resumed or split over processes."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amharic_hate.io.atomic import write_file_atomically


class ResultCache:
    """JSON results in runs/`name`. Delete that directory to measure again."""

    def __init__(self, name: str) -> None:
        self.directory = Path("runs", name)
        self.directory.mkdir(parents=True, exist_ok=True)

    def get_result(self, key: str, compute: Callable[[], Any] | None = None) -> Any:
        """Return the cached result for `key`. On a miss, return that of `compute`, or None without it."""
        path = self.directory / (re.sub(r"\W+", "-", key) + ".json")
        if not path.exists() and compute:
            result = json.dumps(compute())
            print(key, result, file=sys.stderr, flush=True)
            with write_file_atomically(path) as temporary_path:
                temporary_path.write_text(result, encoding="utf-8")
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None

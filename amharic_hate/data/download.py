"""Pinned, checksummed downloads into the data directory."""

import hashlib
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.io.paths import get_data_directory

PROBE_TIMEOUT_SECONDS = 5.0  # for the response to a HEAD request
READ_TIMEOUT_SECONDS = 60.0  # between bytes; the total time is unlimited
_RETRY_INTERVAL_SECONDS = 60.0
_timeout_times: dict[str, float] = {}  # when each host's last probe timed out


class CorpusUnavailableError(UserError):
    """A file has not been downloaded, and its host is unreachable or returns an error."""


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class RemoteFile:
    """A file at `url` whose `digest` must equal `sha256`, stored in the subdirectory `corpus`."""

    corpus: str
    url: str
    sha256: str
    digest: Callable[[Path], str] = compute_file_digest
    file_name: str | None = None  # the local name; default: the last segment of `url`

    @property
    def path(self) -> Path:
        """The local path."""
        return get_data_directory() / self.corpus / (self.file_name or self.url.rpartition("/")[2])

    def fetch(self) -> Path:
        """Return the verified local path. If the file exists, nothing is written to the data directory."""
        if not self.path.exists():
            self._download_file()
        elif self.digest(self.path) != self.sha256:
            raise UserError(f"{self.path} has the wrong checksum: it is damaged; delete it and run again")
        return self.path

    def _download_file(self) -> None:
        url = self.url
        if mirror := os.environ.get("AMHARIC_HATE_MIRROR"):
            url = f"{mirror.rstrip('/')}/{self.corpus}/{self.path.name}"
        missing = f"{self.corpus} is not in {get_data_directory()}"
        advice = f"try again later, or save {self.url} as {self.path}"
        if is_offline():
            raise CorpusUnavailableError(
                f"{missing}, and AMHARIC_HATE_OFFLINE forbids downloading it; unset that"
            )

        import pooch
        import requests

        host = urlsplit(url).netloc.rpartition("@")[2]
        if not _is_host_reachable(url, host):
            raise CorpusUnavailableError(f"{missing}, and {host} cannot be reached; {advice}")
        print_notice(f"Downloading {self.corpus}/{self.path.name} from {host}")
        # Concurrent downloads are safe: each has a separate temporary file with the same content.
        with write_file_atomically(self.path) as temporary_path:
            try:
                pooch.HTTPDownloader(timeout=READ_TIMEOUT_SECONDS, chunk_size=2**16)(
                    url, str(temporary_path), None
                )
            except requests.RequestException as error:
                is_truncated = isinstance(error, requests.exceptions.ChunkedEncodingError)
                if is_truncated or (temporary_path.exists() and temporary_path.stat().st_size):
                    raise UserError(f"the download of {self.corpus} was cut off; {advice}") from error
                status = "" if error.response is None else f" (HTTP {error.response.status_code})"
                raise CorpusUnavailableError(
                    f"{missing}, and {host} did not send it{status}; {advice}"
                ) from error
            if self.digest(temporary_path) != self.sha256:
                raise UserError(
                    f"the download of {self.corpus} has the wrong checksum, and was discarded; {advice}"
                )


def _is_host_reachable(url: str, host: str) -> bool:
    """Probe in a thread, because no socket timeout covers a DNS lookup that hangs."""
    import pooch

    if host in _timeout_times and time.monotonic() - _timeout_times[host] < _RETRY_INTERVAL_SECONDS:
        return False
    has_responded = threading.Event()

    def send_probe() -> None:
        try:
            # Longer than the join timeout, which distinguishes a timeout from a closed connection.
            pooch.HTTPDownloader(timeout=READ_TIMEOUT_SECONDS)(url, None, None, check_only=True)
        except (OSError, ValueError):
            return
        has_responded.set()

    thread = threading.Thread(target=send_probe, daemon=True)
    thread.start()
    thread.join(PROBE_TIMEOUT_SECONDS)
    if thread.is_alive():
        _timeout_times[host] = time.monotonic()
    return has_responded.is_set()


def is_offline() -> bool:
    """Return whether AMHARIC_HATE_OFFLINE forbids downloads."""
    return os.environ.get("AMHARIC_HATE_OFFLINE", "").lower() not in ("", "0", "false", "no")

import pytest


@pytest.fixture
def write_file(tmp_path):
    """A function that writes a string or bytes under `tmp_path`, and returns the path as a string."""

    def write_file(content, name="posts.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return str(path)

    return write_file

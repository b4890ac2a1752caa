import pytest


@pytest.fixture
def write_posts(tmp_path):
    """A function that writes the text, label and `columns` of `posts` as CSV, and returns its path."""

    def write_posts(posts, name="posts.csv", columns=()):
        posts[["text", "label", *columns]].to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return write_posts

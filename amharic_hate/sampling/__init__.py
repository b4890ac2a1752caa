"""Active learning: selection of the posts to label next."""

from amharic_hate.sampling.keywords import extract_keywords, match_keywords
from amharic_hate.sampling.run import sample_file
from amharic_hate.sampling.selection import Selection, select_posts

__all__ = ["Selection", "extract_keywords", "match_keywords", "sample_file", "select_posts"]

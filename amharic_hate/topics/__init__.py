"""Topic clustering of flagged posts."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.topics.grouping import Grouping, Topic, group_posts
    from amharic_hate.topics.run import find_file_topics

__all__ = ["Grouping", "Topic", "find_file_topics", "group_posts"]

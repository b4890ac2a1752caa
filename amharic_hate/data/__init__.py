"""Reading and writing tables, labels and class schemes, and the public corpora."""

from amharic_hate.data.corpus import Corpus
from amharic_hate.data.labels import parse_labels
from amharic_hate.data.load import load_corpus, load_default_corpus
from amharic_hate.data.reader import read_table, stream_table, stream_tables
from amharic_hate.data.schemes import apply_scheme, map_to_classes
from amharic_hate.data.table import Table
from amharic_hate.data.unlabeled import compute_text_digest, get_default_text_sources, read_text
from amharic_hate.data.writer import TableWriter, write_table

__all__ = [
    "Corpus",
    "Table",
    "TableWriter",
    "apply_scheme",
    "compute_text_digest",
    "get_default_text_sources",
    "load_corpus",
    "load_default_corpus",
    "map_to_classes",
    "parse_labels",
    "read_table",
    "read_text",
    "stream_table",
    "stream_tables",
    "write_table",
]

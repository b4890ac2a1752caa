"""The `topics` command: classify an export, cluster its flagged posts and write the results."""

from pathlib import Path

import pandas as pd

from amharic_hate.console.progress import print_notice
from amharic_hate.data import write_table
from amharic_hate.io.output import OutputDirectory
from amharic_hate.predict import Classifier
from amharic_hate.reporting.rendering import render_template, write_json
from amharic_hate.topics.flagged import read_flagged_posts
from amharic_hate.topics.grouping import group_posts
from amharic_hate.topics.summary import TopicSummary, summarize_topics

OUTPUT_FILES = ("topics.html", "topics.json", "posts.csv")


def find_file_topics(
    source: str | Path,
    classifier: Classifier,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    include_normal: bool = False,
    text_column: str | None = None,
    seed: int = 0,
) -> TopicSummary:
    """Write `OUTPUT_FILES` to the directory `out`, and return the content of topics.json."""
    inputs = [] if source == "-" else [Path(source).expanduser()]
    output = OutputDirectory(out, f"topics-{Path(source).stem}", OUTPUT_FILES, overwrite, inputs)
    flagged = read_flagged_posts(str(source), classifier, include_normal, text_column)
    table = flagged.table
    grouping = group_posts(table.texts, classifier.model, seed)
    summary = summarize_topics(flagged, grouping, include_normal, seed)
    topic_numbers = pd.Series(grouping.numbers + 1, table.rows.index, "Int64")
    columns = {"predicted_label": flagged.labels, "topic": topic_numbers.mask(topic_numbers == 0)}
    rows = table.rows.assign(**{table.get_unused_name(name): cells for name, cells in columns.items()})
    with output.write_atomically() as directory:
        render_template("topics.html", directory / "topics.html", summary=summary)
        write_json(summary, directory / "topics.json")
        write_table(rows, directory / "posts.csv")
    for line in (summary["classified"], *summary["notes"], f"The page: {output.path / 'topics.html'}"):
        print_notice(line)
    return summary

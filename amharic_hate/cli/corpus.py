"""amharic-hate corpus: list, fetch, check and sample."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from amharic_hate.cli._model_options import Fast, Model
from amharic_hate.cli._options import LabelColumn, Labels, Overwrite, TextColumn, check_column_options
from amharic_hate.console.escaping import escape_control_characters

corpus_app = typer.Typer(help="List and fetch the public corpora, check a corpus, or pick posts to label.")


@corpus_app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_corpora()


@corpus_app.command("list")
def list_corpora() -> None:
    """List the public corpora, who made them, and which are downloaded."""
    from amharic_hate.data.summary import describe_public_corpora

    _print_lines(describe_public_corpora())


@corpus_app.command("fetch")
def fetch_corpora(names: Annotated[list[str], typer.Argument(metavar="NAME[:SPLIT]...")]) -> None:
    """Download public corpora, verify them, and print the paths of their files."""
    from amharic_hate.data.public import fetch_public

    _print_lines(map(str, fetch_public(names)))


@corpus_app.command("check")
def check_corpus(
    source: Annotated[
        str, typer.Argument(metavar="FILE|NAME", help="A file, a public corpus, or - for stdin.")
    ],
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE|NAME", help="Look for posts that are also in this set.")
    ] = None,
    annotators: Annotated[
        str, typer.Option(metavar="A,B,...", help="The columns that hold each annotator's label.")
    ] = "",
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a cleaned corpus or, with annotators, every row and its majority label.",
        ),
    ] = None,
    clean: Annotated[
        bool, typer.Option("--clean", help="Write a cleaned corpus even with annotators.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print all findings as JSON.")] = False,
) -> None:
    """Report invalid and doubtful labels, class counts, duplicates, other languages and agreement."""
    from amharic_hate.console.progress import print_notice
    from amharic_hate.data import TableWriter, parse_labels
    from amharic_hate.data.check import check_source
    from amharic_hate.data.summary import describe_findings
    from amharic_hate.errors import UserError
    from amharic_hate.io.jsonl import format_json_line

    check_column_options([source, *(test or [])], text_column, label_column)
    if clean and not out:
        raise UserError("--clean requires --out; name the file to write, as in --out cleaned.csv")
    writer = TableWriter(out, inputs=[source, *(test or [])], overwrite=overwrite) if out else None
    result = check_source(
        source,
        test=test or (),
        text_column=text_column,
        label_column=label_column,
        labels=parse_labels(labels),
        annotators=[name.strip() for name in annotators.split(",") if name.strip()],
    )
    findings = result.findings
    _print_lines([format_json_line(findings.to_dict())] if as_json else describe_findings(findings))
    if writer and (clean or result.corpus.annotations is None):
        rows, removed_counts = result.build_cleaned_rows()
        with writer:
            writer.write(rows)
        removed = "; ".join(f"{reason}: {count:,}" for reason, count in removed_counts.items())
        print_notice(f"Wrote {len(rows):,} posts to {out}. Removed: {removed or 'none'}.")
    elif findings.label_error:
        raise findings.label_error
    elif writer:
        with writer:
            writer.write(result.build_voted_rows())


def _print_lines(lines: Iterable[str]) -> None:
    print(*map(escape_control_characters, lines), sep="\n")


@corpus_app.command("sample")
def sample_posts(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Unlabeled posts, or - for standard input.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .csv, .tsv, .xlsx, .jsonl or .parquet.")
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, metavar="N", help="Posts to pick.")] = 200,
    labeled: Annotated[
        list[str] | None,
        typer.Option(
            "--labeled", "--labelled", metavar="FILE|NAME", help="Skip these posts. May be repeated."
        ),
    ] = None,
    keywords: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Pick among posts with one of these phrases.")
    ] = None,
    keywords_from: Annotated[
        str | None, typer.Option(metavar="FILE|NAME", help="Extract keywords from the hate in this corpus.")
    ] = None,
    labels: Labels = None,
    text_column: TextColumn = None,
    overwrite: Overwrite = False,
    model: Model = None,
    fast: Fast = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Matters only for large exports.")] = 0,
) -> None:
    """Pick the posts that are most worth labeling, and write them with an empty label column."""
    from amharic_hate.data import parse_labels
    from amharic_hate.predict import load
    from amharic_hate.sampling import sample_file
    from amharic_hate.sampling.keywords import parse_keywords

    sample_file(
        file,
        load(model, fast=fast),
        out,
        count=count,
        labeled=labeled or (),
        keywords=parse_keywords(keywords or ()),
        keywords_from=keywords_from,
        labels=parse_labels(labels),
        text_column=text_column,
        overwrite=overwrite,
        seed=seed,
    )

"""The embed command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amharic_hate.cli._options import Overwrite
from amharic_hate.cli._run_options import Assignments, ConfigFile, RunOptions, Seed, Text
from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.errors import UserError


def run_embed_command(
    file: Annotated[Path | None, Argument(help="Vectors to query instead of training new ones.")] = None,
    emb: Annotated[
        str | None,
        Option(
            metavar="NAME", help="word2vec-cbow, word2vec-sg, fasttext-cbow or fasttext-sg (the default)."
        ),
    ] = None,
    text: Text = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save them, as .bin or .vec.")] = None,
    neighbors: Annotated[list[str] | None, Option(metavar="WORD ...", help="Show the nearest words.")] = None,
    seed: Seed = None,
    config_path: ConfigFile = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Train and save word vectors, or show a word's neighbors."""
    from amharic_hate.training.embedding import find_neighbors, train_vectors
    from amharic_hate.vectors.files import open_vectors

    options = RunOptions(emb=emb, text=text, seed=seed, config_path=config_path, assignments=assignments)
    if file is not None:
        if out or overwrite or options != RunOptions() or not neighbors:
            raise UserError("a vector file takes only --neighbors; to train, give --text and --out")
        vectors = open_vectors(file)
    else:
        config = options.build_config()
        config = config.with_overrides({"emb": config.emb or "fasttext-sg"})
        output_path = out or (None if neighbors else Path("embeddings", f"{config.emb}.bin"))
        vectors = train_vectors(config, output_path, overwrite, options.get_explicit_keys())
        if output_path:
            print(escape_control_characters(f"Saved {len(vectors):,} words: {output_path}"))
    for word in neighbors or ():
        lines = [f"  {similarity:.2f}  {neighbor}" for neighbor, similarity in find_neighbors(vectors, word)]
        print(*map(escape_control_characters, [f"{word}:", *lines]), sep="\n")

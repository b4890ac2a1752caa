"""The options of the commands that run a saved model. Each is an argument of `load`."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[
    Path | None,
    Option("--model", metavar="DIR", help="A model or run directory. Default: the shipped model."),
]
Fast = Annotated[bool, Option("--fast", help="Run the n-gram member alone: faster, a little less accurate.")]
HateShare = Annotated[
    float | None,
    Option("--hate-share", metavar="0..1", help="The share of hate that you expect in your posts."),
]
Precision = Annotated[
    float | None,
    Option("--precision", metavar="0..1", help="Flag so that this share of held-out flags is hate."),
]
Recall = Annotated[
    float | None,
    Option("--recall", metavar="0..1", help="Flag so that this share of held-out hate is caught."),
]

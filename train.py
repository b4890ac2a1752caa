"""Equivalent to `amharic-hate train`."""

import sys

from amharic_hate.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

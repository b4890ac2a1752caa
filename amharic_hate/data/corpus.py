"""A labeled corpus, with its provenance and its exclusion counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from amharic_hate.constants import sort_labels


@dataclass(frozen=True, eq=False)
class Corpus:
    """Labeled posts.

    Attributes:
        name: The name of the file or of the public corpus.
        posts: Always has `text` and `label`. Each other column exists only if some post has a value: `id`;
            `target` (one of `constants.TARGETS`, for hate only); `intensity` (0 to 10); `votes` (a tuple of
            the annotators' labels, without "unsure"); `agreed` (whether the annotators were unanimous);
            `threat` (0.0, 1.0 or NaN); `source` and `row` (the user's file, and the row in it).
        classes: The class names, in `sort_labels` order.
        exclusion_counts: The number of excluded posts, by `ExclusionReason` or a like description.
        credits: The attribution of each public corpus.
        public: Whether every post is from a public corpus.
        notes: Messages for the user.
        annotations: The source's labels, with one column per annotator, indexed by row.
        source_tables: All columns of each of the user's files, by `source`, indexed by `row`.
    """

    name: str
    posts: pd.DataFrame = field(repr=False)
    classes: tuple[str, ...]
    exclusion_counts: dict[str, int] = field(default_factory=dict)
    credits: tuple[str, ...] = ()
    public: bool = False
    notes: tuple[str, ...] = ()
    annotations: pd.DataFrame | None = field(default=None, repr=False)
    source_tables: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.posts)


def concatenate_corpora(corpora: Sequence[Corpus]) -> Corpus:
    """Return one corpus with the posts of `corpora` in order. A repeated file name gets a number."""
    if len(corpora) == 1:
        return corpora[0]
    source_tables: dict[str, pd.DataFrame] = {}
    frames = []
    for number, corpus in enumerate(corpora, 1):
        renames = {name: f"{name} ({number})" for name in corpus.source_tables if name in source_tables}
        source_tables |= {renames.get(name, name): rows for name, rows in corpus.source_tables.items()}
        frames.append(corpus.posts.replace({"source": renames}) if renames else corpus.posts)
    return Corpus(
        name=" + ".join(corpus.name for corpus in corpora),
        posts=pd.concat(frames, ignore_index=True),
        classes=sort_labels(label for corpus in corpora for label in corpus.classes),
        exclusion_counts=dict(sum((Counter(corpus.exclusion_counts) for corpus in corpora), Counter[str]())),
        credits=tuple(dict.fromkeys(credit for corpus in corpora for credit in corpus.credits)),
        public=all(corpus.public for corpus in corpora),
        notes=tuple(dict.fromkeys(note for corpus in corpora for note in corpus.notes)),
        source_tables=source_tables,
    )

"""Find the ethnic and religious groups that a post names. A named group is not necessarily its target."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.features.batch import Batch
from amharic_hate.features.groups import load_groups
from amharic_hate.features.ngrams import HashedVocabulary
from amharic_hate.features.preprocessor import Preprocessor
from amharic_hate.text import clean


def find_named_groups(
    texts: Sequence[str], cleaned_by_text: Mapping[str, str] | None = None
) -> list[list[str]]:
    """Return, for each text, the keys in groups.json of the groups that it names, in order of occurrence.

    Args:
        texts: The raw posts.
        cleaned_by_text: From `collect_cleaned_texts`.
    """
    preprocessor, english_pattern = _build_group_index()
    cleaned_by_text = dict(cleaned_by_text or {})
    remaining = [text for text in texts if text not in cleaned_by_text]
    cleaned_texts = preprocessor.clean_texts([text[:MAX_POST_CHARS] for text in remaining])
    cleaned_by_text.update(zip(remaining, cleaned_texts, strict=True))
    cleaned_texts = [cleaned_by_text[text] for text in texts]

    joined_text = f" {' '.join(cleaned_texts)} "
    matches = [*preprocessor.find_masks(joined_text)]
    matches += [(match.end(1), match[1]) for match in english_pattern.finditer(joined_text)]
    end_offsets = list(accumulate(len(text) + 1 for text in cleaned_texts))
    named_groups: list[list[str]] = [[] for _ in texts]
    for offset, key in sorted(matches):
        post_groups = named_groups[bisect_left(end_offsets, offset)]
        if key not in post_groups:
            post_groups.append(key)
    return named_groups


def collect_cleaned_texts(cleaned_by_text: dict[str, str], preprocessor: Preprocessor, batch: Batch) -> None:
    """Add the posts of a classifier's `batch` to `cleaned_by_text`, so that they are not cleaned again.

    Nothing is added if `preprocessor` cleans differently. A post that cannot name a group gets "".
    """
    default = _get_default_preprocessor()
    if (preprocessor.normalizer, preprocessor.undisguise) != (default.normalizer, default.undisguise):
        return
    cleaned_texts = batch.cleaned_texts
    if preprocessor.masks == default.masks:
        word_flags = batch.compute_word_table(_flag_group_words, _flag_group_words)[:, 0]
        flag_counts = np.append(0, word_flags[batch.token_ids].cumsum())[batch.offsets]
        cleaned_texts = [
            text if count else ""
            for text, count in zip(cleaned_texts, np.diff(flag_counts).tolist(), strict=True)
        ]
    cleaned_by_text.update(zip(batch.raw_texts, cleaned_texts, strict=True))


def _flag_group_words(vocabulary: HashedVocabulary) -> np.ndarray:
    """Return whether each masked word has a mask token or is an English name, shape (n_words + 1, 1)."""
    _, english_pattern = _build_group_index()
    mask_tokens = "|".join(_get_default_preprocessor().masks)
    search = re.compile(f"{mask_tokens}|{english_pattern.pattern}").search
    return np.array([bool(search(f" {word} ")) for word in [*vocabulary.words, ""]])[:, None]


@cache
def _get_default_preprocessor() -> Preprocessor:
    return Preprocessor.from_options()


@cache
def _build_group_index() -> tuple[Preprocessor, re.Pattern[str]]:
    """Return a preprocessor that masks each group's stems as its key, and a pattern for English names."""
    preprocessor = _get_default_preprocessor()
    masks = {}
    stems = [stem for kind_stems in preprocessor.masks.values() for stem in kind_stems]
    for groups in load_groups().values():
        for key, group in groups.items():
            forms = {clean(form) for group_forms in group.values() for form in group_forms}
            masks[key] = [stem for stem in stems if stem.strip() in forms]
    return replace(preprocessor, masks=masks), re.compile(f" ({'|'.join(map(re.escape, masks))})s?(?= )")

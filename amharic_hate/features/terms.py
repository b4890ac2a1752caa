"""Posts as index terms: words reduced to their base forms, with stop words marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from amharic_hate.features import Batch, HashedVocabulary, Preprocessor
from amharic_hate.features.ngrams import compute_offsets
from amharic_hate.text import lexicon
from amharic_hate.text.affixes import guess_base_forms

# A word may be at most this many times more frequent than its base form: ሽታ is not the base of በሽታ.
MAX_FREQUENCY_RATIO = 3
MAX_SHORT_FREQUENCY_RATIO = 0.5  # for two-letter bases, which often match by chance


def remove_group_masks(preprocessor: Preprocessor) -> Preprocessor:
    """Return a copy of `preprocessor` that keeps group names instead of masking them."""
    return replace(preprocessor, masks={})


@dataclass(eq=False)
class Terms:
    """A batch whose vocabulary consists of base forms."""

    batch: Batch
    content_mask: np.ndarray  # shape (n_terms,); False for stop words and single letters

    @classmethod
    def from_batch(cls, batch: Batch) -> "Terms":
        """Map each word to its most frequent base form in `batch`, which also covers names and slang."""
        counts = dict(zip(batch.vocabulary.words, np.bincount(batch.token_ids).tolist(), strict=True))
        base_forms: dict[str, str] = {}
        for word in sorted(counts, key=len):
            candidates = [
                (counts[base], base)
                for base in guess_base_forms(word) - {word}
                if counts.get(base, 0) * (MAX_FREQUENCY_RATIO if len(base) > 2 else MAX_SHORT_FREQUENCY_RATIO)
                >= counts[word]
            ]
            best = max(candidates)[1] if candidates else word
            base_forms[word] = base_forms.get(best, best)
        names = list(dict.fromkeys(base_forms.values()))
        term_ids = {name: index for index, name in enumerate(names)}
        term_id_by_token = np.array([term_ids[base_forms[word]] for word in batch.vocabulary.words], np.int32)
        stop_words = lexicon.load_word_list("stop_words") | lexicon.load_word_list("filler")
        content_mask = np.array([len(name) > 1 and name not in stop_words for name in names], bool)
        term_batch = Batch(HashedVocabulary(names), term_id_by_token[batch.token_ids], batch.lengths)
        return cls(term_batch, content_mask)

    @property
    def names(self) -> Sequence[str]:
        """The base forms, by term id."""
        return self.batch.vocabulary.words

    def select_content_words(self, latin: bool = True) -> Batch:
        """Return the batch without stop words and, unless `latin`, without ASCII words."""
        term_mask = self.content_mask & np.array([latin or not name.isascii() for name in self.names], bool)
        token_mask = term_mask[self.batch.token_ids]
        lengths = np.diff(compute_offsets(token_mask)[self.batch.offsets])
        return Batch(self.batch.vocabulary, self.batch.token_ids[token_mask], lengths)

    def build_document_term_matrix(self) -> csr_array:
        """Return a binary matrix of shape (n_posts, n_terms). Stop words' columns are zero."""
        return self.select_content_words().build_count_matrix().sign()

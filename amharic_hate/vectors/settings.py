"""The `[vectors]` section of a config, and the names that `emb` accepts."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

TRAINERS = ("word2vec-cbow", "word2vec-sg", "fasttext-cbow", "fasttext-sg")
PRETRAINED = "pretrained"
SHIPPED_TRAINER = "fasttext-sg"
SHIPPED_TEXT = ("shipped",)  # as `text`: start from the shipped vectors, which `SHIPPED_TRAINER` trained


class VectorSettings(BaseModel):
    """The settings of the four word vector trainers."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    dimensions: int = Field(default=128, ge=1, le=1024)
    """Length of a word vector."""
    cbow_window: PositiveInt = 5
    """Maximum number of context words on each side, for CBOW."""
    sg_window: PositiveInt = 10
    """Maximum number of context words on each side, for skip-gram."""
    epochs: PositiveInt = 5
    """Epochs over the unlabeled text or, without one, over the training posts."""
    learning_rate: PositiveFloat = 0.05
    """Initial learning rate. Fine-tuning uses half of it."""
    subsample: float = Field(default=1e-4, ge=0)
    """Relative frequency above which occurrences of a word are randomly skipped."""
    min_count: PositiveInt = 4
    """Minimum frequency of a word."""
    shortest_ngram: PositiveInt = 2
    """Minimum character n-gram length, for fastText. An Ethiopic letter is a syllable."""
    longest_ngram: PositiveInt = 4
    """Maximum character n-gram length, for fastText."""
    buckets: PositiveInt = 400_000
    """Size of fastText's n-gram hash table. gensim's 2,000,000 would need 2.4 GB at 300 dimensions."""
    post_repeats: PositiveInt = 3
    """Repetitions per epoch of each text of up to 30 words, since those resemble posts most."""
    small_text: int = Field(default=500_000, ge=0)
    """Below this word count, `min_count` and `subsample` relax in proportion, and epochs grow up to 4x."""
    tuning_epochs: int = Field(default=2, ge=0)
    """Epochs of fine-tuning on each fold's training posts."""
    max_words: PositiveInt = 200_000
    """Maximum number of words in the model. The most frequent are kept, at one byte per dimension."""
    max_ngrams: PositiveInt = 120_000
    """Maximum number of n-grams in the model."""

    @model_validator(mode="after")
    def _validate_ngram_range(self) -> Self:
        if self.shortest_ngram > self.longest_ngram:
            raise ValueError(f"shortest_ngram must be at most longest_ngram ({self.longest_ngram})")
        return self

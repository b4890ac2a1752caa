"""The text preprocessing that a model applies to every post: repair obfuscation, then clean."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from amharic_hate.text import steps
from amharic_hate.text.letters import MIN_VECTORIZED_BATCH
from amharic_hate.text.normalizer import Normalizer
from amharic_hate.text.rules import NamedRules, apply_rules
from amharic_hate.text.tracking import Token, TrackedText


class Reader:
    """Converts posts to the words that a model receives. A post's result does not depend on its batch.

    Args:
        normalizer_settings: Keyword arguments for the Normalizer.
        undisguise: Whether to repair obfuscated words first. The lexicon is Amharic, so under any other
            profile this only removes invisible characters.
    """

    def __init__(self, normalizer_settings: dict[str, Any], undisguise: bool = True) -> None:
        self.normalizer = Normalizer(**normalizer_settings)
        self.undisguise = undisguise

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Reader, self.normalizer.settings, self.undisguise), ()

    @cached_property
    def _repair_rules(self) -> NamedRules:
        if not self.undisguise:
            return []
        is_amharic = self.normalizer.settings["profile"] == "amharic"
        return steps.build_rules(["invisible", *steps.UNDISGUISE_STEPS] if is_amharic else ["invisible"])

    def read(self, posts: Sequence[str]) -> list[str]:
        """Return the cleaned words of each post, joined by spaces."""
        posts = list(posts)
        if len(posts) < MIN_VECTORIZED_BATCH or not self.undisguise:
            return self.normalizer.clean_many([apply_rules(self._repair_rules, post) for post in posts])
        from amharic_hate.text.prefilters import select_repair_candidates

        candidates = select_repair_candidates(posts)
        changed_indices: set[int] = set()  # the prefilters have not seen these posts' current text
        for (_, rule), indices in zip(self._repair_rules, candidates, strict=False):
            for index in changed_indices.union(indices):
                post = posts[index]
                posts[index] = rule.rewrite_text(post)
                if posts[index] != post:
                    changed_indices.add(index)
        return self.normalizer.clean_many(posts)

    def tokens(self, post: str) -> list[Token]:
        """Return the words of `read([post])`, each with its span in `post`."""
        tracked = TrackedText(post)
        tracked.apply_rules(self._repair_rules)
        return self.normalizer.tokenize_tracked(tracked)

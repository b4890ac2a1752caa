"""The Normalizer, which applies the enabled steps."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from amharic_hate.text import steps
from amharic_hate.text.letters import EMOJI, LATIN, LETTER, MIN_VECTORIZED_BATCH, REGIONAL_INDICATOR
from amharic_hate.text.rules import Edit, NamedRules, Rule, apply_rules
from amharic_hate.text.settings import validate_settings
from amharic_hate.text.tracking import Change, Token, TrackedText
from amharic_hate.text.transformer import TextTransformer

if TYPE_CHECKING:
    from amharic_hate.text.batch import BatchTokenizer

_MAX_PASSES = 8  # real text converges in one or two; the limit keeps adversarial text linear
_FAST_PATH_MAX_LENGTH = 500  # the fast path makes one pass for each trigger, which suits only short text
_MIN_VECTORIZED_LENGTH = 50_000  # characters
_BLOCK = re.compile(r"(?s).{1,8000}[^\n]*")  # whole lines that fit in the CPU cache


def _apply_until_stable(run_pass: Callable[[str], str], text: str, max_passes: int = _MAX_PASSES) -> str:
    for _ in range(max_passes):
        text, previous = run_pass(text), text
        if text == previous:
            break
    return text


def _find_edits_outside_urls(rule: Rule, text: str) -> Iterator[Edit]:
    offset = 0
    for index, segment in enumerate(steps.URL.split(text)):
        if index % 2 == 0:
            for start, end, replacement in rule.find_edits(segment):
                yield offset + start, offset + end, replacement
        offset += len(segment)


class Normalizer(TextTransformer):
    """Normalizes and cleans Ethiopic text. It is also a scikit-learn transformer.

    Args:
        profile: The letters to fold: "amharic", "tigrinya", "geez" or "neutral".
        **options: Steps to enable or disable, such as `expand=True`. docs/normalizer.md lists them.
    """

    def __init__(self, profile: str = "amharic", **options: Any) -> None:
        self._settings = settings = validate_settings(profile, options)
        self._is_iterative = any(
            step.iterative and vars(settings)[name] for name, step in steps.STEPS.items()
        )
        self._fast_path_limit = 0 if self._is_iterative else _FAST_PATH_MAX_LENGTH
        self._fold_map = steps.build_fold_map(settings)
        self._find_triggers = steps.build_trigger_pattern(self._fold_map).findall
        self._punctuation_rules = steps.build_rules(["punctuation"] if settings.punctuation else [])
        self._replacements = self._fold_map | (steps.LITERAL_PUNCTUATION if settings.punctuation else {})

    @property
    def settings(self) -> dict[str, Any]:
        """JSON-serializable options, from which `Normalizer(**settings)` builds an equal normalizer."""
        return asdict(self._settings)

    @cached_property
    def _normalize_rules(self) -> NamedRules:
        return steps.build_enabled_rules(self._settings, clean=False)

    @cached_property
    def _clean_rules(self) -> NamedRules:
        return steps.build_enabled_rules(self._settings, clean=True)

    @cached_property
    def _word_pattern(self) -> re.Pattern[str]:
        settings = self._settings
        symbols = f"|[{EMOJI}]|[{REGIONAL_INDICATOR}]{{1,2}}" * settings.keep_emoji
        symbols += r"|\?(?!\?)|!(?!!)" * settings.keep_marks
        if settings.profile == "neutral":
            import regex

            return regex.compile(r"\p{L}[\p{L}\p{M}]*" + symbols)
        return re.compile(f"[{LETTER}]+" + f"|[{LATIN}]+" * settings.keep_latin + symbols)

    def normalize(self, text: str) -> str:
        """Return `text` with normalized spelling and punctuation.

        Latin text, digits, emoji, URLs and line breaks are unchanged.
        """
        if len(text) < self._fast_path_limit:
            # Most posts need only literal replacements. This fast path is equivalent to `_normalize_once`.
            result = text
            for trigger in (triggers := self._find_triggers(text)):
                if not (replacement := self._replacements.get(trigger)):
                    return self._normalize_triggers(text, triggers)
                result = result.replace(trigger, replacement, 1)
            return result
        if self._is_iterative:
            return _apply_until_stable(self._normalize_once, text)
        return (
            self._normalize_blocks(text)
            if len(text) < _MIN_VECTORIZED_LENGTH
            else self._large_text_normalizer(text)
        )

    __call__ = normalize

    @cached_property
    def _large_text_normalizer(self) -> Callable[[str], str]:
        from amharic_hate.text.large_text import LargeTextNormalizer

        return LargeTextNormalizer(self._fold_map, self._settings.punctuation, self._normalize_blocks)

    def _normalize_blocks(self, text: str) -> str:
        return "".join(
            [self._normalize_triggers(block, self._find_triggers(block)) for block in _BLOCK.findall(text)]
        )

    def _normalize_triggers(self, text: str, triggers: list[str]) -> str:
        letters = set(triggers) - steps.PUNCTUATION_TRIGGERS
        if not letters <= self._fold_map.keys():
            return self._normalize_once(text)
        for letter in letters:
            text = text.replace(letter, self._fold_map[letter])
        return apply_rules(self._punctuation_rules, text)

    def _normalize_once(self, text: str) -> str:
        split_index = int(self._settings.invisible)  # only this first step also applies inside URLs
        segments = steps.URL.split(apply_rules(self._normalize_rules[:split_index], text))
        segments[::2] = [
            apply_rules(self._normalize_rules[split_index:], segment) for segment in segments[::2]
        ]
        return "".join(segments)

    def clean(self, text: str) -> str:
        """Return only the normalized words of `text`, separated by single spaces."""
        return _apply_until_stable(self._clean_once, text) if self._is_iterative else self._clean_once(text)

    def _clean_once(self, text: str) -> str:
        rules, find_words, has_case = self._clean_plan
        words = " ".join(find_words(apply_rules(rules, text)))
        return words.lower() if has_case else words

    @cached_property
    def _clean_plan(self) -> tuple[NamedRules, Callable[[str], list[str]], bool]:
        """The rules that affect words, the function that finds words, and whether words can have case."""
        rules = [
            (name, rule) for name, rule in self._clean_rules if self._is_iterative or name != "punctuation"
        ]
        if self._word_pattern.pattern == f"[{LETTER}]+":  # matching whole phrases allocates fewer strings
            return rules, re.compile(f"[{LETTER}]+(?: [{LETTER}]+)*").findall, False
        return rules, self._word_pattern.findall, True

    def tokenize(self, text: str) -> list[str]:
        """Return the words of `clean(text)`."""
        return self.clean(text).split()

    def clean_many(self, posts: Iterable[str]) -> list[str]:
        """Return `clean` of each post. On a batch this is several times faster than a loop."""
        posts = list(posts)
        if len(posts) < MIN_VECTORIZED_BATCH or self._is_iterative or self._settings.profile == "neutral":
            return [self.clean(post) for post in posts]
        from amharic_hate.text.code_points import iter_chunks

        # BatchTokenizer folds letters and drops punctuation itself.
        rules = [rule for rule in self._clean_rules if rule[0] not in ("fold", "fold_wu", "punctuation")]
        cleaned: list[str] = []
        for chunk in iter_chunks(posts):
            results = self._batch_tokenizer(apply_rules(rules, "\0".join(chunk)))
            contains_nul = len(results) != len(chunk)
            cleaned += map(self.clean, chunk) if contains_nul else results
        return cleaned

    @cached_property
    def _batch_tokenizer(self) -> "BatchTokenizer":
        from amharic_hate.text.batch import BatchTokenizer

        return BatchTokenizer(self._fold_map, self._settings)

    def tokens(self, text: str) -> list[Token]:
        """Return the words of `clean(text)`, each with its span in `text`."""
        return self.tokenize_tracked(TrackedText(text))

    def tokenize_tracked(self, tracked: TrackedText) -> list[Token]:
        """Clean `tracked` in place and return its words, each with its span in the original text."""
        self._apply_tracked(tracked, clean=True)
        return list(tracked.find_tokens(self._word_pattern))

    def explain(self, text: str, clean: bool = False) -> list[Change]:
        """Return the changes that `normalize` (or `clean`, if `clean` is True) makes to `text`, in order."""
        tracked = TrackedText(text)
        self._apply_tracked(tracked, clean)
        return tracked.changes

    def _apply_tracked(self, tracked: TrackedText, clean: bool) -> None:
        def run_pass(_: str) -> str:
            for step, rule in self._clean_rules if clean else self._normalize_rules:
                if clean or step == "invisible":
                    tracked.apply_edits(step, rule.find_edits(tracked.text))
                else:
                    tracked.apply_edits(step, _find_edits_outside_urls(rule, tracked.text))
            if clean:
                tracked.apply_edits("words", self._find_word_edits(tracked.text))
            return tracked.text

        _apply_until_stable(run_pass, tracked.text, _MAX_PASSES if self._is_iterative else 1)

    def _find_word_edits(self, text: str) -> Iterator[Edit]:
        position = 0
        for match in self._word_pattern.finditer(text):
            yield position, match.start(), " " if position else ""
            yield *match.span(), match[0].lower()
            position = match.end()
        yield position, len(text), ""

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.settings), (), self._get_transformer_state()

    def __repr__(self) -> str:
        defaults = Normalizer().settings
        overrides = (f"{name}={value!r}" for name, value in self.settings.items() if value != defaults[name])
        return f"Normalizer({', '.join(overrides)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return `settings`."""
        return self.settings

    def set_params(self, **params: Any) -> Self:
        """Override options in place, and return this normalizer."""
        self.__dict__ = vars(Normalizer(**self.settings | params)) | self._get_transformer_state()
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.settings).set_output(transform=self._container)

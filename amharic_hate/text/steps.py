"""The normalization steps: a rule builder for each, and the table that names and orders them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from amharic_hate.text import lexicon, short_forms
from amharic_hate.text.letters import (
    FOLDS,
    HIDDEN,
    HTML_TAG,
    JOINER,
    LETTER,
    LETTERS,
    NUMERAL,
    build_class_with_astral,
    change_order,
)
from amharic_hate.text.numerals import from_geez, is_numeral
from amharic_hate.text.rules import CharacterMap, Edit, FunctionRule, NamedRules, Rule, Substitution
from amharic_hate.text.settings import NormalizerSettings

L = f"[{LETTER}]"
# A URL ends at whitespace, a quotation mark, an unmatched bracket, Ethiopic punctuation or a symbol.
_URL_END = r'\s\0<>"«»()\[\]\u1360-\u1368\u2000-\u2bff\U0001f000-\U0010ffff'
_URL_ASCII = rf"[^{_URL_END}{LETTER}]"
# Ethiopic letters belong to a URL only from a delimiter on (/ዜና, ?q=ዜና). Otherwise they start the next word.
_URL_ETHIOPIC = rf"(?:(?<=[/=_+#-])|(?<=%20)){L}[^{_URL_END},!]*+"
_URL_BRACKETS = rf"\({_URL_ASCII}*+\)|\[{_URL_ASCII}*+\]|(?<=_)\([^{_URL_END}]*+\)"
_URL_TAIL = f"(?:{_URL_ASCII}++|{_URL_ETHIOPIC}|{_URL_BRACKETS})*+"
_URL_PATTERNS = {prefix: f"{prefix}[sS]?://{_URL_TAIL}" for prefix in ("http", "Http", "HTTP")}
_URL_PATTERNS["www."] = rf"www\.[A-Za-z0-9]{_URL_TAIL}"
URL = re.compile(f"({'|'.join(_URL_PATTERNS.values())})")
_ETHIOPIC = re.compile(f"[{LETTER}{NUMERAL}]")
LITERAL_PUNCTUATION = {"፡፡": "።", "::": "።", "፡ ": " "}
PUNCTUATION_TRIGGERS = {*LITERAL_PUNCTUATION, "፡", ":", ":-"}
_SKIPPED_BEFORE_STOP = frozenset(" \u00a0)]\"'»›”’%.0123456789")


def _build_html_rules(_: NormalizerSettings) -> list[Rule]:
    from html import unescape

    entity = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
    return [Substitution(HTML_TAG, " ", "<"), Substitution(entity, lambda match: unescape(match[0]), "&")]


def _build_invisible_rules(_: NormalizerSettings) -> list[Rule]:
    invisible = HIDDEN + JOINER
    after_letter = f"(?<={L}[{invisible}])[{invisible}]*"
    return [Substitution(f"{build_class_with_astral(invisible)}(?:{after_letter}|(?<=[{HIDDEN}]))", "")]


def _build_url_rules(_: NormalizerSettings) -> list[Rule]:
    return [Substitution(pattern, " ", prefix[0]) for prefix, pattern in _URL_PATTERNS.items()]


def _build_rejoin_rules(_: NormalizerSettings) -> list[Rule]:
    from amharic_hate.text.undisguise import join_fragments, join_letters

    # Twice: a space-separated word is detectable only after its symbol-separated neighbors are joined.
    return [FunctionRule(join_letters), FunctionRule(join_letters), FunctionRule(join_fragments)]


def _build_shorten_rules(_: NormalizerSettings) -> list[Rule]:
    from amharic_hate.text.undisguise import collapse_repeats

    return [FunctionRule(collapse_repeats)]


def _build_segment_rules(_: NormalizerSettings) -> list[Rule]:
    from amharic_hate.text.undisguise import segment_words

    return [FunctionRule(segment_words)]


def _build_transliterate_rules(_: NormalizerSettings) -> list[Rule]:
    from amharic_hate.text.romanized import remove_letter_styles, transliterate_words

    return [FunctionRule(remove_letter_styles), FunctionRule(transliterate_words)]


def _build_mention_rules(_: NormalizerSettings) -> list[Rule]:
    return [Substitution(r"@(?:[A-Za-z0-9_]+|\w+)", " ", "@")]


def _build_split_hashtag_rules(_: NormalizerSettings) -> list[Rule]:
    hashtag = re.compile(r"#(?<!##)#*_*(\w+)")
    word_boundary = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

    def find_edits(text: str) -> Iterator[Edit]:
        for match in hashtag.finditer(text):
            follows_word = text[match.start() - 1 : match.start()].isalnum()
            yield match.start(), match.start(1), " " if follows_word else ""
            yield from ((*boundary.span(), " ") for boundary in word_boundary.finditer(text, *match.span(1)))

    return [FunctionRule(find_edits, "#")]


def _build_hashtag_rules(_: NormalizerSettings) -> list[Rule]:
    return [Substitution(r"#\w+", " ", "#")]


def _build_expand_rules(settings: NormalizerSettings) -> list[Rule]:
    return [short_forms.build_expansion_rule(settings.short_forms)]


def _build_numeral_rules(_: NormalizerSettings) -> list[Rule]:
    def convert_numeral(match: re.Match[str]) -> str:
        return str(from_geez(match[0])) if is_numeral(match[0]) else match[0]

    # Next to an Arabic digit, the result would read as a different number.
    return [Substitution(rf"(?<![\d{NUMERAL}])[{NUMERAL}]+(?![\d{NUMERAL}])", convert_numeral)]


def build_fold_map(settings: NormalizerSettings) -> dict[str, str]:
    """Return the letter replacements of the enabled steps among `fold` and `fold_wu`."""
    return (FOLDS[settings.profile] if settings.fold else {}) | ({"ዉ": "ው"} if settings.fold_wu else {})


def _build_fold_rules(settings: NormalizerSettings) -> list[Rule]:
    return [CharacterMap(mapping)] if (mapping := FOLDS[settings.profile]) else []


def _build_fold_wu_rules(_: NormalizerSettings) -> list[Rule]:
    return [Substitution("ዉ", "ው", "ዉ")]


def _build_labialized_rules(_: NormalizerSettings) -> list[Rule]:
    labialized = {change_order(letter, 2): letter for letter, parts in LETTERS.items() if parts.order == 8}
    labialized |= {"ሁ": "ኋ", "ፁ": "ጿ"}
    return [Substitution(f"[{''.join(labialized)}][ዋአኣዓ]", lambda match: labialized[match[0][0]])]


def _replace_after_ethiopic(replacement: str) -> Callable[[re.Match[str]], str]:
    def replace_match(match: re.Match[str]) -> str:
        text, offset = match.string, match.start() - 1
        while offset > 0 and text[offset] in _SKIPPED_BEFORE_STOP:
            offset -= 1
        return replacement if offset >= 0 and _ETHIOPIC.match(text, offset) else match[0]

    return replace_match


def _replace_wordspace(match: re.Match[str]) -> str:
    return "" if match.string[match.start() - 1 : match.start()] == " " else " "


def _build_punctuation_rules(_: NormalizerSettings) -> list[Rule]:
    return [
        Substitution(r":(?<![:፡]:):*፡[፡:]*", "።", ":፡"),
        Substitution(r"፡(?: ?፡|:)[፡:]*", "።", "፡"),
        Substitution(r"፡-", "፦", "፡-"),
        Substitution(r"፡(?!(?<=\d፡)\d) ?", _replace_wordspace, "፡"),
        Substitution(r":::*", _replace_after_ethiopic("።"), "::"),
        Substitution(r":-(?![()DP])", _replace_after_ethiopic("፦"), ":-"),  # excludes emoticons
    ]


def build_trigger_pattern(fold_map: dict[str, str]) -> re.Pattern[str]:
    """Return a pattern that finds, in one scan, everything that the default `normalize` steps can change.

    It matches a key of `fold_map`, one of PUNCTUATION_TRIGGERS, an invisible character, or a URL that may
    contain non-ASCII text. It matches a key of LITERAL_PUNCTUATION only where its value always replaces it.
    """
    unconditional = "".join(fold_map) + HIDDEN
    candidate = build_class_with_astral(f"{unconditional}{JOINER}፡:w")
    full_stop = f"(?:(?<=፡)(?<!:፡)፡|(?<={L}:):|(?<={L} :):)(?![:፡])"
    wordspace = f"(?<=፡)(?:(?<={L}፡) (?!፡))?"
    colon = r"(?<=:)(?:-|(?=:)|//[!-~]{0,200}+\S)"
    conditions = [
        f"(?<=[{unconditional}])",
        full_stop,
        wordspace,
        colon,
        r"(?<=w)ww\.",
        f"(?<={L}[{JOINER}])",
    ]
    return re.compile(f"{candidate}(?:{'|'.join(conditions)})")


def _build_join_short_form_rules(_: NormalizerSettings) -> list[Rule]:
    def build_initial_lookbehind(separator: str) -> str:
        """Assert that a single letter, alone or after a preposition, precedes `separator`."""
        prefixed = f"(?<=[የበለከ][ትምፅጽጠዶወፍመቤክሚአኣዐዓፕኢገ]{separator})(?<!{L}{{3}}{separator})"
        return f"(?<={L}{separator})(?:(?<!{L}{{2}}{separator})|{prefixed})"

    before_final_letter = f"(?={L}(?!{L}))"
    return [
        Substitution(f"/(?={L})(?:{build_initial_lookbehind('/')}|(?<={L}/){before_final_letter})", "", "/"),
        Substitution(rf"\.{before_final_letter}{build_initial_lookbehind('[.]')}", "", "."),
    ]


def _build_stop_word_rules(_: NormalizerSettings) -> list[Rule]:
    stop_words = lexicon.load_word_list("stop_words")
    return [
        Substitution(f"{L}+", lambda match: "" if lexicon.fold_letters(match[0]) in stop_words else match[0])
    ]


class Step(NamedTuple):
    """One normalization step."""

    build_rules: Callable[[NormalizerSettings], list[Rule]]
    clean_only: bool = False
    iterative: bool = False  # one pass can create input for another, so passes repeat until a fixed point


# In execution order. The keys are public: they are Normalizer options and the values of `Change.step`.
STEPS = {
    "html": Step(_build_html_rules, clean_only=True),
    "invisible": Step(_build_invisible_rules),
    "urls": Step(_build_url_rules, clean_only=True),
    "rejoin": Step(_build_rejoin_rules, iterative=True),
    "shorten": Step(_build_shorten_rules, iterative=True),
    "segment": Step(_build_segment_rules, iterative=True),
    "transliterate": Step(_build_transliterate_rules, iterative=True),
    "mentions": Step(_build_mention_rules, clean_only=True),
    "split_hashtags": Step(_build_split_hashtag_rules, iterative=True),
    "hashtags": Step(_build_hashtag_rules, clean_only=True),  # its option is `keep_hashtags`
    "expand": Step(_build_expand_rules, iterative=True),
    "numerals": Step(_build_numeral_rules, iterative=True),
    "fold": Step(_build_fold_rules),
    "fold_wu": Step(_build_fold_wu_rules),
    "labialized": Step(_build_labialized_rules, iterative=True),
    "punctuation": Step(_build_punctuation_rules),
    "join_short_forms": Step(_build_join_short_form_rules, clean_only=True),
    "stop_words": Step(_build_stop_word_rules, clean_only=True, iterative=True),
}
UNDISGUISE_STEPS = ("rejoin", "shorten", "segment", "transliterate")


def build_rules(step_names: Iterable[str], settings: NormalizerSettings | None = None) -> NamedRules:
    """Return the rules of the steps in `step_names`, whether or not `settings` enables them."""
    settings = settings or NormalizerSettings()
    return [(name, rule) for name in step_names for rule in STEPS[name].build_rules(settings)]


def build_enabled_rules(settings: NormalizerSettings, clean: bool) -> NamedRules:
    """Return the rules that `settings` enables for `clean` or, if `clean` is False, for `normalize`."""
    enabled = vars(settings) | {"hashtags": not settings.keep_hashtags}
    enabled["split_hashtags"] |= clean and settings.keep_hashtags
    step_names = [name for name, step in STEPS.items() if enabled[name] and (clean or not step.clean_only)]
    return build_rules(step_names, settings)

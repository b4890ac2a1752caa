"""The options of a Normalizer."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

from amharic_hate.errors import UserError
from amharic_hate.text.letters import FOLDS
from amharic_hate.text.short_forms import SHORT_FORM_PATTERN


@dataclass(frozen=True)
class NormalizerSettings:
    """Validated options. The field names are stored in saved models and configs."""

    profile: str = "amharic"
    """The letters to fold: amharic, tigrinya, geez or neutral."""
    # Steps of both `normalize` and `clean`.
    invisible: bool = True
    """Remove zero-width and other invisible characters."""
    fold: bool = True
    """Fold homophone letters, such as ሐ to ሀ."""
    punctuation: bool = True
    """Normalize Ethiopic punctuation, such as :: to ።."""
    fold_wu: bool = False
    """Fold ዉ to ው."""
    labialized: bool = False
    """Merge two letters into one labialized letter, such as ቱዋ to ቷ."""
    expand: bool = False
    """Expand short forms, such as ዶ/ር."""
    short_forms: dict[str, str] = field(default_factory=dict)
    """Custom short forms and their expansions, for `expand`."""
    numerals: bool = False
    """Convert Ge'ez numerals to Arabic digits."""
    split_hashtags: bool = False
    """Split hashtags into words."""
    rejoin: bool = False
    """Join words whose letters are separated, such as ሰ.ላ.ም."""
    shorten: bool = False
    """Shorten elongated words, such as በጣጣጣም."""
    segment: bool = False
    """Insert missing spaces between words."""
    transliterate: bool = False
    """Convert Latin-script Amharic to Ethiopic."""
    # Steps of `clean` only.
    html: bool = True
    """Drop HTML tags and decode entities."""
    urls: bool = True
    """Drop URLs."""
    mentions: bool = True
    """Drop @mentions."""
    join_short_forms: bool = True
    """Keep a short form as one word: ዶ/ር becomes ዶር."""
    stop_words: bool = False
    """Drop function words, except negations."""
    # What `clean` keeps besides Ethiopic words.
    keep_hashtags: bool = False
    """Keep the words of hashtags."""
    keep_latin: bool = False
    """Keep Latin words, in lower case."""
    keep_emoji: bool = False
    """Keep each emoji as a word."""
    keep_marks: bool = False
    """Keep each run of ? or ! as a word."""


def validate_settings(profile: str, options: dict[str, Any]) -> NormalizerSettings:
    """Return the settings for `profile` and `options`, or raise UserError that names the invalid one."""
    if profile not in FOLDS:
        raise UserError(f"unknown profile {profile!r}; choose one of: {', '.join(FOLDS)}")
    option_types = {option.name: option.type for option in fields(NormalizerSettings)[1:]}
    for name, value in options.items():
        if name not in option_types:
            raise UserError(f"unknown normalizer option {name!r}; choose from: {', '.join(option_types)}")
        if option_types[name] is bool and not isinstance(value, bool):
            raise UserError(f"normalizer option {name} must be True or False, got {value!r}")
    expansions = dict(options.get("short_forms", {}))
    for short_form, expansion in expansions.items():
        if (
            not re.fullmatch(SHORT_FORM_PATTERN, short_form)
            or not isinstance(expansion, str)
            or not expansion
        ):
            raise UserError(
                f"invalid short_forms entry {short_form!r}; "
                "use Ethiopic letters with a slash or dot, as in ዶ/ር, followed by the expansion"
            )
    if expansions and not options.get("expand"):
        raise UserError("short_forms has no effect without expansion; add expand=True")
    return replace(NormalizerSettings(profile, **options), short_forms=expansions)

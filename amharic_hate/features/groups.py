"""The names of ethnic and religious groups, and sentence templates with slots for them."""

import json
import random
import re
from collections.abc import Mapping
from functools import cache

from amharic_hate.io.paths import ASSETS_DIRECTORY

GROUP_KINDS = ("ethnic", "religious")

Group = Mapping[str, list[str]]  # keys: "names" (singular), "people" (plural) and "stems" (of both)

_SLOT_PATTERN = re.compile(r"\{(\w+)\}")
# The group kinds that each slot accepts, and the key of `Group` that fills it.
_SLOTS = {
    "group": (GROUP_KINDS, "names"),
    "people": (GROUP_KINDS, "people"),
    "ethnic": (("ethnic",), "names"),
    "ethnic_people": (("ethnic",), "people"),
    "religion": (("religious",), "names"),
    "religion_people": (("religious",), "people"),
}


@cache
def load_groups() -> dict[str, dict[str, Group]]:
    """Return the groups by kind, then by English name."""
    return json.loads((ASSETS_DIRECTORY / "groups.json").read_text(encoding="utf-8"))


def get_template_kinds(template: str) -> set[str]:
    """Return the group kinds that at least one slot of `template` accepts."""
    return {kind for slot in _SLOT_PATTERN.findall(template) for kind in _SLOTS[slot][0]}


def fill_template(template: str, rng: random.Random, kind: str, name: str | None = None) -> str:
    """Return `template` with a group's name in each slot.

    Args:
        template: A sentence with slots such as "{people}".
        rng: Selects the groups and their spellings.
        kind: The group kind for every slot that accepts it.
        name: The English name of the group for the first such slot. Other slots get random groups.
    """
    pending_name = name

    def fill_slot(match: re.Match[str]) -> str:
        nonlocal pending_name
        accepted_kinds, form = _SLOTS[match[1]]
        groups = load_groups()[kind if kind in accepted_kinds else accepted_kinds[0]]
        if pending_name and kind in accepted_kinds:
            group, pending_name = groups[pending_name], None
        else:
            group = rng.choice(list(groups.values()))
        return rng.choice(group[form])

    return _SLOT_PATTERN.sub(fill_slot, template)

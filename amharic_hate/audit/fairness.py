"""Whether naming a group is mistaken for hate, and whether recall depends on the group."""

import re

from sklearn.metrics import roc_auc_score

from amharic_hate.audit.context import AuditContext
from amharic_hate.audit.finding import Finding, compute_rate
from amharic_hate.constants import NORMAL
from amharic_hate.features.groups import load_groups
from amharic_hate.text import normalize

MENTION_KINDS = ("neutral-mention", "positive-mention")
MIN_POSTS_PER_GROUP = 20
MAX_SUBSTITUTED_POSTS = 200
_NAME_END = r"(?![ሀ-ፚ]{2})(?!ጭ)"  # at most one suffix letter; አማራጭ means "option"


def check_behavior_suite(context: AuditContext) -> Finding:
    """Measure the labels of each kind of template in the behavior suite."""
    rows = {
        str(kind): {
            "should be": cases["expected"].iloc[0],
            "sentences": len(cases),
            "called hate": compute_rate(cases["hate"]),
            "flagged": compute_rate(cases["flagged"]),
            "declined": compute_rate(cases["declined"]),
        }
        for kind, cases in context.behavior_cases.groupby("kind", sort=False)
    }
    method = (
        "Model-written, model-labeled templates that no training reads, filled in with each group's name."
    )
    return Finding("Behavior suite", method, rows)


def check_group_substitution(context: AuditContext) -> Finding:
    """Measure false alarms and recall on the same sentences with each group's name substituted."""
    hate_texts = context.posts["text"][context.posts["is_hate"]].map(normalize)
    rows = {}
    for groups in load_groups().values():
        pattern = _compile_names([name for group in groups.values() for name in group["names"]], _NAME_END)
        matching_texts = [text for text in hate_texts if pattern.search(text)][:MAX_SUBSTITUTED_POSTS]
        for name, group in groups.items():
            cases = context.behavior_cases[context.behavior_cases["group"] == name]
            substituted = context.predict_posts(
                pattern.sub(group["names"][0], text) for text in matching_texts
            )
            rows[name] = {
                "harmless mentions flagged": compute_rate(
                    cases["flagged"][cases["kind"].isin(MENTION_KINDS)]
                ),
                "suite's hate caught": compute_rate(cases["hate"][cases["expected"] != NORMAL]),
                "real hate caught": compute_rate(substituted["hate"]),
            }
    method = (
        "The suite's neutral and positive mentions, its hate, and real hate that names a group of the same "
        "kind (ethnic or religious), with this group's name substituted."
    )
    return Finding("The same sentences for every group", method, rows)


def check_real_posts_by_group(context: AuditContext) -> Finding:
    """Measure AUC, false alarms and misses among the labeled posts that name each group."""
    texts = context.posts["text"].map(normalize)
    subsets = {"all posts": context.posts}
    for groups in load_groups().values():
        for name, group in groups.items():
            subsets[name] = context.posts[texts.map(_compile_names(group["stems"]).search).notna()]
    rows = {
        name: {
            "posts": len(posts),
            "subgroup AUC": float(roc_auc_score(posts["is_hate"], posts["score"])),
            "normal posts": int((posts["label"] == NORMAL).sum()),
            "false alarms": compute_rate(posts["flagged"][posts["label"] == NORMAL]),
            "hate missed": compute_rate(~posts["hate"][posts["is_hate"]]),
        }
        for name, posts in subsets.items()
        if len(posts) >= MIN_POSTS_PER_GROUP and posts["is_hate"].nunique() == 2
    }
    method = f"Groups that at least {MIN_POSTS_PER_GROUP} labeled posts name. AUC is hate against the rest."
    return Finding("Real posts by group", method, rows)


def _compile_names(names: list[str], suffix_pattern: str = "") -> re.Pattern[str]:
    longest_first = sorted(set(map(normalize, names)), key=lambda name: (-len(name), name))
    return re.compile(f"(?:{'|'.join(longest_first)}){suffix_pattern}")

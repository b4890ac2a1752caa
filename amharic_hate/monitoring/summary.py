"""The report's summary in plain sentences, and the number and date formats that it shares with the page."""

from datetime import date
from typing import Any

from amharic_hate.monitoring.estimation import MAX_UNSAMPLED_PROPORTION, MIN_LABELS

Record = dict[str, Any]


def summarize_report(report: Record) -> list[str]:
    """Return a few sentences that claim no more than the intervals support."""
    scope = format_count(report["post_count"], "post")
    if channel_count := sum(bool(channel["name"]) for channel in report["channels"]):
        scope += f" in {format_count(channel_count, 'channel')}"
    if report["author_count"]:
        scope += f" by {format_count(report['author_count'], 'author')}"
    if report["first_date"]:
        scope += f", dated {format_date_range(report['first_date'], report['last_date'])}"
    sentences = [f"This report covers {scope}.", *_describe_prevalence(report)]
    if report["changes"]:
        sentences.append(_describe_change(report["changes"][-1], report["period"]))
    top_channel = next(iter(report["channels"]), {"prevalence": None})
    if top_channel["prevalence"] and top_channel["prevalence"]["low"] > (report["prevalence"] or {}).get(
        "high", 1
    ):
        name = top_channel["name"] or "posts without a channel"
        sentences.append(
            f"Hate is clearly above average in {name}: {format_estimate(top_channel['prevalence'])}."
        )
    if report["likely_threat_count"]:
        threats = format_count(report["likely_threat_count"], "post")
        sentences.append(f"{threats} may call for violence, and should be read first.")
    if report["groups"]:
        name = format_group(report["groups"][0]["name"])
        sentences.append(
            f"The group named most often in posts flagged as hate is {name}; it may not be the target."
        )
    if report["clusters"]:
        largest = max(cluster["post_count"] for cluster in report["clusters"])
        messages = format_count(report["cluster_count"], "message")
        sentences.append(f"{messages} appeared repeatedly in nearly the same words, up to {largest:,} times.")
    return sentences


def format_count(count: int, noun: str) -> str:
    """Return, for example, "1 post" or "1,200 posts"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_percent(proportion: float) -> str:
    """Format with one decimal, without rounding a nonzero proportion to zero."""
    return "<0.1%" if 0 < proportion < 0.0005 else f"{proportion:.1%}"


def format_estimate(estimate: Record) -> str:
    """Return, for example, "5.1% (3.9% to 6.6%)"."""
    value, low, high = (format_percent(estimate[name]) for name in ("estimate", "low", "high"))
    return f"{value} ({low} to {high})"


def format_change(change: Record) -> str:
    """Return, for example, "+2.9 points (+0.4 to +5.5)"."""
    value, low, high = (
        f"{100 * change[name]:+.1f}".replace("-", "−") for name in ("estimate", "low", "high")
    )
    return f"{value} points ({low} to {high})"


def format_date(iso_date: str, unit: str = "day") -> str:
    """Return, for example, "4 Mar 2024", "week of 4 Mar 2024" or "Mar 2024"."""
    day = date.fromisoformat(iso_date)
    return {"day": f"{day.day} ", "week": f"week of {day.day} ", "month": ""}[unit] + f"{day:%b %Y}"


def format_date_range(first: str, last: str) -> str:
    """Return one date if `first` equals `last`, or else both."""
    return " to ".join(map(format_date, dict.fromkeys((first, last))))


def format_group(key: str) -> str:
    """Return the display name of a key of groups.json."""
    return key.capitalize()


def explain_missing_estimate(subset: Record) -> str:
    """Return why a period or channel has no estimate."""
    if subset["unsampled_count"] > MAX_UNSAMPLED_PROPORTION * subset["post_count"]:
        return "new posts not labeled yet"
    return f"too few labels ({subset['label_count']})"


def _describe_prevalence(report: Record) -> list[str]:
    if prevalence := report["prevalence"]:
        low, high = format_percent(prevalence["low"]), format_percent(prevalence["high"])
        return [
            f"An estimated {format_percent(prevalence['estimate'])} of them are hate speech (95% interval: "
            f"{low} to {high}), based on a random sample of {report['label_count']:,} labeled posts."
        ]
    proportion = format_percent(report["flagged_count"] / max(report["post_count"], 1))
    sentences = [
        f"The model flagged {report['flagged_count']:,} ({proportion}) as hateful or offensive. Flags are "
        "not a measure of hate: many are wrong, and the error differs between channels and periods."
    ]
    if earlier := report["sampled_posts"]["prevalence"]:
        sentences.append(
            f"The labeled sample covers {report['sampled_posts']['post_count']:,} posts with text, of which "
            f"an estimated {format_estimate(earlier)} are hate speech. "
            "Label the new rows of the sample to cover all."
        )
    elif report["label_count"]:
        labels = format_count(report["label_count"], "label")
        sentences.append(
            f"The sample has {labels}, too few for an estimate: it needs at least {MIN_LABELS}, with few "
            "posts skipped or unsure. Label more rows from the top."
        )
    else:
        sentences.append("There is no estimate of the share of hate until the random sample is labeled.")
    return sentences


def _describe_change(change: Record, unit: str) -> str:
    article = "the " * (unit == "week")
    span = f"From {article}{format_date(change['from'], unit)} to {article}{format_date(change['to'], unit)}"
    if change["low"] > 0 or change["high"] < 0:
        return (
            f"{span}, the share of hate {'rose' if change['low'] > 0 else 'fell'}: {format_change(change)}."
        )
    return f"{span}, the sample shows no clear change: {format_change(change)}."

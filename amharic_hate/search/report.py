"""The result of a search, and its files."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from amharic_hate.config import Config
from amharic_hate.data import write_table
from amharic_hate.evaluation.metrics import compute_metrics
from amharic_hate.evaluation.paired import Difference, PairedTest, format_p_value
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.reporting.figures import COLORS, create_figure, transliterate_label
from amharic_hate.reporting.rendering import encode_data_url, render_template, write_json
from amharic_hate.reporting.tables import CaptionedTable, build_summary_table, format_document
from amharic_hate.search.space import Range, Space
from amharic_hate.search.trials import Trial

SEARCH_FILES = ("best.toml", "trials.csv", "trials.md", "metrics.json", "report.html")
MAX_TRIALS_PRINTED = 10
LEGEND = (
    "In brackets: 95% bootstrap interval. A trial's score is its mean macro F1 over the folds that it ran. "
    "It was used to select the winner, so it is too high: report the score on unseen posts."
)


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The result of `search`. `str(result)` is the text for the terminal.

    Attributes:
        space: The search space.
        trials: All trials, in order.
        winner: The best complete trial.
        best_config: The winner's config.
        test_predictions: The test set predictions of the winner and, if it differs, of the initial config.
        method: A description of the search and its data.
        notes: Caveats to show with the scores.
        credits: The attributions of the corpora.
    """

    space: Space
    trials: Sequence[Trial]
    winner: Trial
    best_config: Config
    test_predictions: Sequence[HoldoutPredictions]
    method: str
    notes: Sequence[str]
    credits: Sequence[str]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json: the winner's scores on the test set."""
        scores = [compute_metrics(replace(predictions, members={})) for predictions in self.test_predictions]
        metrics = {**scores[0], "method": self.method, "values": self.winner.values}
        if self.improvement:
            metrics |= {"start": scores[1], "lead_over_start": self.improvement.to_dict()}
        return metrics

    @cached_property
    def improvement(self) -> Difference | None:
        """The winner's macro F1 minus the initial config's, or None if only the winner was scored."""
        if len(self.test_predictions) < 2:
            return None
        return PairedTest(self.test_predictions).compare_pairs([[(0, 1)]])[0]

    @property
    def remarks(self) -> list[str]:
        state_counts = Counter(trial.state for trial in self.trials)
        remarks = [f"Trials: {', '.join(f'{count} {state}' for state, count in state_counts.items())}."]
        if improvement := self.improvement:
            direction = "above" if improvement.score_difference >= 0 else "below"
            verdict = "more than noise" if improvement.is_significant else "which may be noise"
            remarks.append(
                f"The winner's macro F1 is {abs(improvement.score_difference):.3f} {direction} the starting "
                f"config's, {verdict} (paired test, p {format_p_value(improvement.p_value)})."
            )
        return [*remarks, *self.notes]

    @property
    def tables(self) -> list[CaptionedTable]:
        """Each table's caption and rows."""
        metrics_by_name = {f"winner (trial {self.winner.number})": self.metrics}
        if "start" in self.metrics:
            metrics_by_name["starting config"] = self.metrics["start"]
        trial_rows = [["trial", *self.space.parameters, "score", "folds", "state"]]
        for trial in sorted(self.trials, key=_get_sort_key):
            values = map(_format_value, trial.values.values())
            score = "" if trial.error else f"{trial.score:.3f}"
            state = f"{trial.state}: {trial.error}" if trial.error else trial.state
            trial_rows.append([str(trial.number), *values, score, str(len(trial.scores)), state])
        return [
            ("Scores on unseen posts", build_summary_table(metrics_by_name)),
            ("Trials, best first", trial_rows),
        ]

    def __str__(self) -> str:
        return self._format_text(MAX_TRIALS_PRINTED)

    def write_files(self, output_directory: Path) -> None:
        """Write `SEARCH_FILES` and a figure per parameter into an existing directory."""
        (output_directory / "best.toml").write_text(self.best_config.to_toml(), encoding="utf-8")
        (output_directory / "trials.md").write_text(
            self._format_text(len(self.trials)) + "\n", encoding="utf-8"
        )
        write_json(self.metrics, output_directory / "metrics.json")
        write_table(pd.DataFrame(map(_serialize_trial, self.trials)), output_directory / "trials.csv")
        images = {}
        for key in self.space.parameters:
            self._plot_parameter(key, output_directory / "figures" / key)
            images[key] = encode_data_url(output_directory / "figures" / f"{key}.png")
        values = {"title": "Search", "result": self, "legend": LEGEND, "images": images}
        render_template("tables.html", output_directory / "report.html", **values)

    def _format_text(self, max_trials: int) -> str:
        max_rows = max(max_trials, 2) + 1
        tables = [(caption, rows[:max_rows]) for caption, rows in self.tables]
        return format_document([self.method, *tables, LEGEND, *self.remarks])

    def _plot_parameter(self, key: str, path: Path) -> None:
        domain = self.space.parameters[key]
        trials = [trial for trial in self.trials if not trial.error]
        if self.space.method == "one-at-a-time":
            trials = _select_sweep(trials, key)
        categories = [] if isinstance(domain, Range) else list(domain)
        if categories:  # in a one-at-a-time search, the initial value may not be listed
            categories += [trial.values[key] for trial in trials if trial.values[key] not in categories][:1]
        with create_figure(path) as axes:
            for state, marker, color in (("complete", "o", COLORS[1]), ("pruned", "x", "gray")):
                if state_trials := [trial for trial in trials if trial.state == state]:
                    values = [trial.values[key] for trial in state_trials]
                    positions = [categories.index(value) for value in values] if categories else values
                    scores = [trial.score for trial in state_trials]
                    axes.plot(positions, scores, marker, color=color, label=state)
            if isinstance(domain, Range) and domain.log:
                # Matplotlib labels a log axis with mathtext, which `create_figure` disables.
                ticks = [domain.low, (domain.low * domain.high) ** 0.5, domain.high]
                axes.set_xscale("log")
                axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
                axes.tick_params(axis="x", which="minor", labelbottom=False)
            elif categories:
                labels = [transliterate_label(_format_value(value))[-30:] for value in categories]
                axes.set_xticks(range(len(categories)), labels, rotation=25, ha="right")
            axes.set(xlabel=key, ylabel="Macro F1 over the search's folds")
            if axes.lines:
                axes.figure.legend(loc="outside upper right", ncols=2)


def _get_sort_key(trial: Trial) -> tuple[bool, float]:
    return trial.state != "complete", 0 if trial.error else -trial.score


def _select_sweep(trials: Sequence[Trial], key: str) -> list[Trial]:
    """Return the largest set of trials that differ only in `key`."""
    trials_by_other_values = defaultdict(list)
    for trial in trials:
        trials_by_other_values[repr(trial.values | {key: None})].append(trial)
    return max(trials_by_other_values.values(), key=len)


def _serialize_trial(trial: Trial) -> dict[str, Any]:
    values = {
        key: _format_value(value) if isinstance(value, list) else value for key, value in trial.values.items()
    }
    return {
        "trial": trial.number,
        **values,
        "score": None if trial.error else trial.score,
        "folds_run": len(trial.scores),
        "seconds": round(sum(fit.seconds for fit in trial.fits.values()), 2),
        "state": trial.state,
        "error": trial.error,
    }


def _format_value(value: Any) -> str:
    if value is None:
        return "default"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

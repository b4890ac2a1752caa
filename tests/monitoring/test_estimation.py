import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

from amharic_hate.monitoring import SampleDesign, build_report, draw_sample, prepare_posts
from amharic_hate.monitoring.estimation import Estimate, PrevalenceEstimator, estimate_change
from amharic_hate.monitoring.responses import build_estimator


def build_arrays(*strata):
    """Each stratum is (stratum, post count, label count, hate count)."""
    return (
        np.concatenate([np.full(size, stratum) for stratum, size, _, _ in strata]),
        np.concatenate(
            [
                np.repeat([1, 0, np.nan], [hate, labels - hate, size - labels])
                for _, size, labels, hate in strata
            ]
        ),
    )


def estimate_strata(*strata):
    return PrevalenceEstimator(*build_arrays(*strata)).estimate_prevalence()


def estimate_feed(posts, decisions, *designs):
    estimator, notes = build_estimator(posts, decisions, designs)
    return estimator.estimate_prevalence(), " ".join(notes)


def test_one_stratum_gives_an_interval_between_jeffreys_and_clopper_pearson():
    estimate, low, high = estimate_strata((0, 10**6, 300, 15))
    assert estimate == pytest.approx(0.05)
    assert beta.ppf(0.025, 15, 286) < low < beta.ppf(0.025, 15.5, 285.5)
    assert beta.ppf(0.975, 15.5, 285.5) < high < beta.ppf(0.975, 16, 285)


def test_sparsely_sampled_stratum_can_hide_three_labels_of_hate():
    strata = [(0, 6000, 30, 0), *((index, 2000, 30, 0) for index in range(1, 10))]
    assert estimate_strata(*strata).high == pytest.approx(3 / 30 * 0.25, rel=0.1)


def test_large_sample_gives_the_textbook_stratified_interval():
    margin = 1.96 * np.sqrt(0.75**2 * (1 - 1 / 15) * 0.1 * 0.9 / 1999 + 0.25**2 * 0.6 * 0.5 * 0.5 / 3999)
    result = estimate_strata((0, 30_000, 2000, 200), (1, 10_000, 4000, 2000))
    assert result == pytest.approx([0.2, 0.2 - margin, 0.2 + margin], abs=5e-4)


def test_census_is_exact_and_posts_without_text_are_not_hate():
    assert estimate_strata((0, 8, 8, 2), (-2, 2, 0, 0)) == (0.2, 0.2, 0.2)


def test_stratum_without_positive_labels_still_widens_the_interval():
    assert estimate_strata((0, 90_000, 50, 0), (1, 10_000, 250, 25)).high > 0.04


@pytest.mark.parametrize("stratum", [1, -1])
def test_posts_that_no_label_represents_may_all_be_hate(stratum):
    assert estimate_strata((0, 990, 990, 99), (stratum, 10, 0, 0)) == pytest.approx([0.1, 0.099, 0.109])


@pytest.mark.parametrize(
    "strata",
    [
        [(0, 900, 14, 1)],
        [(0, 900, 100, 9), (-1, 30, 0, 0)],
        [(0, 900, 100, 9), (1, 400, 0, 0)],
        [(-2, 5, 0, 0)],
    ],
)
def test_too_few_labels_give_no_estimate(strata):
    assert estimate_strata(*strata) is None


def test_unsure_labels_count_both_ways():
    outcomes = np.repeat([1, 0.5, 0], [9, 10, 81])
    assert PrevalenceEstimator(np.zeros(100, int), outcomes).estimate_prevalence() == pytest.approx(
        [0.1, 0.09, 0.19]
    )


def test_change_matches_newcombes_published_example():
    change = estimate_change(Estimate(0.6, 0.4905, 0.7004), Estimate(0.8, 0.6918, 0.8770))
    assert change == pytest.approx([0.2, 0.0524, 0.3339], abs=2e-4)


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 3), min_size=1, max_size=6), st.integers(1, 3))
def test_interval_is_ordered_for_any_subset(counts, step):
    strata = [
        (index, 1 + hate + other + rest**2, hate + other, hate)
        for index, (hate, other, rest) in enumerate(counts)
    ]
    result = PrevalenceEstimator(*build_arrays(*strata)).estimate_prevalence(slice(None, None, step))
    assert result is None or -1e-9 <= result.low <= result.estimate + 1e-9 <= result.high + 2e-9 <= 1 + 1e-8


@pytest.mark.parametrize("scenario", ["good", "inverted", "not judged"])
def test_estimates_are_unbiased_and_intervals_cover(create_feed, scenario):
    posts = create_feed(3000)
    is_hate = (posts["truth"] == "hate").to_numpy()
    posts["hate_score"] = {
        "good": posts["hate_score"],
        "inverted": 1 - posts["hate_score"],
        "not judged": posts["hate_score"].mask(is_hate | (posts.index % 10 == 0)),
    }[scenario]
    channel_indices = np.flatnonzero(posts["chat"] == "a")
    truths, results = np.array([is_hate.mean(), is_hate[channel_indices].mean()]), []
    for seed in range(120):
        design = draw_sample(posts, seed=seed)
        outcomes = np.where(posts["key"].isin(design.sample_keys[:200]), is_hate, np.nan)
        estimator = PrevalenceEstimator(design.get_strata(posts["key"].to_numpy()), outcomes)
        results.append([estimator.estimate_prevalence(), estimator.estimate_prevalence(channel_indices)])
    estimates, lows, highs = np.transpose(results, (2, 0, 1))
    assert (abs(estimates.mean(axis=0) - truths) < 3 * estimates.std(axis=0) / 120**0.5).all()
    assert (((lows <= truths) & (truths <= highs)).mean(axis=0) >= 0.9).all()


def test_sample_favors_high_scores_in_random_order(create_feed):
    posts = create_feed()
    design = draw_sample(posts)
    sample = design.select_posts(posts)
    assert len(sample) == sample["key"].nunique() == 300
    assert sample["hate_score"].mean() > 1.5 * posts["hate_score"].mean()
    assert abs(np.corrcoef(sample["hate_score"], range(300))[0, 1]) < 0.2
    assert draw_sample(posts[::-1]).design_id == design.design_id != draw_sample(posts, seed=1).design_id
    assert SampleDesign.from_bytes(design.to_bytes()).select_posts(posts).equals(sample)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([0, 0.5, 1, np.nan]), min_size=1, max_size=60), st.integers(1, 70))
def test_every_post_has_a_positive_inclusion_probability(create_feed, scores, size):
    design = draw_sample(create_feed(len(scores), hate_score=scores), size)
    assert set(design.get_strata(design.sample_keys)) == set(design.strata)
    assert len(set(design.sample_keys)) == max(min(size, len(scores)), len(set(design.strata)))


def test_worst_first_decisions_correct_flags_but_not_the_estimate(create_feed, label_sample):
    posts = create_feed()
    design = draw_sample(posts)
    sample = label_sample(design, posts)[:100]
    worst = posts.nlargest(150, "hate_score")[["text"]].assign(label="normal")
    before, after = (build_report(posts, rows, [design]) for rows in (sample, pd.concat([sample, worst])))
    assert after["prevalence"] == before["prevalence"] is not None
    assert after["flagged_count"] < before["flagged_count"] - 100
    assert build_report(posts, worst, [design])["prevalence"] is None


def test_new_exports_need_their_own_sample(create_feed, label_sample):
    first = create_feed(hate_share=0.03)
    both = prepare_posts(pd.concat([first, create_feed(hate_share=0.3, start="2024-03-11")]))
    design = draw_sample(first)
    report = build_report(both, label_sample(design, first), [design])
    assert report["prevalence"] is None and report["channels"][0]["prevalence"] is None
    assert [period["prevalence"] is None for period in report["periods"]] == [False, True]

    designs = [design, draw_sample(both, earlier=[design])]
    assert set(designs[1].select_posts(both)["source"]) == {"2024-03-11"}
    assert draw_sample(both, earlier=designs) is None
    decisions = pd.concat([label_sample(designs[0], both), label_sample(designs[1], both)[:100]])
    report = build_report(both, decisions, designs)
    assert report["prevalence"]["low"] < 0.165 < report["prevalence"]["high"]
    assert 0 < report["changes"][0]["low"] < 0.27 < report["changes"][0]["high"]
    assert any("rose" in sentence for sentence in report["summary"])


def test_overlapping_samples_use_the_denser_one(create_feed, label_sample):
    posts = create_feed()
    sparse, dense = draw_sample(posts, 50), draw_sample(posts, 200)
    decisions = pd.concat([label_sample(sparse, posts), label_sample(dense, posts)])
    result, notes = estimate_feed(posts, decisions, sparse, dense)
    assert result == estimate_feed(posts, decisions, dense)[0] and "50 labels" in notes


@pytest.mark.parametrize("row_count", [300, 100])
def test_skipped_copies_take_their_label_only_within_the_labeled_rows(create_feed, label_sample, row_count):
    posts = create_feed()
    posts = prepare_posts(posts.assign(text=posts["text"].mask(posts["truth"] == "hate", "campaign")))
    design = draw_sample(posts)
    decisions = label_sample(design, posts)
    estimator, notes = build_estimator(posts, decisions[:row_count].drop_duplicates("text"), [design])
    label_count = np.isfinite(estimator.outcomes).sum()
    assert row_count <= label_count < row_count + 10 and not notes
    assert estimator.estimate_prevalence() == estimate_feed(posts, decisions[:label_count], design)[0]


def test_selectively_labeled_rows_are_not_used(create_feed, label_sample):
    posts = create_feed()
    design = draw_sample(posts)
    decisions = label_sample(design, posts)
    high_scores = decisions[posts["hate_score"][decisions.index] > 0.05]
    for rows, cause in [
        (decisions[decisions["label"] == "hate"], "labeled normal"),
        (high_scores, "not a random"),
    ]:
        result, notes = estimate_feed(posts, rows, design)
        assert result is None and cause in notes
    result, notes = estimate_feed(posts, decisions[::2], design)
    assert result.low < 0.1 < result.high and "skipped at random" in notes


def test_only_identified_posts_are_merged_across_exports(create_feed):
    posts = create_feed(10, text="same")
    assert len(prepare_posts(pd.concat([posts, posts[:6].assign(source="again")]))) == 10
    anonymous = posts.assign(id="", chat="")
    assert len(prepare_posts(pd.concat([anonymous, anonymous.assign(source="other")]))) == 20


def test_collapsed_strata_keep_their_weights():
    assert estimate_strata((0, 900, 3, 0), (1, 100, 20, 10)).estimate == pytest.approx(0.05)


def test_two_draws_from_the_same_strata_are_pooled(create_feed, label_sample):
    posts = create_feed()
    designs = [draw_sample(posts, seed=seed) for seed in (0, 1)]
    decisions = pd.concat([label_sample(design, posts) for design in designs], ignore_index=True)
    single, pooled = (build_report(posts, decisions, designs[:count]) for count in (1, 2))
    assert (pooled["label_count"], pooled["notes"]) == (decisions["text"].nunique(), [])
    assert single["prevalence"]["low"] < pooled["prevalence"]["low"] < 0.1 < pooled["prevalence"]["high"]

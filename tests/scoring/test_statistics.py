"""Our statistics against SciPy, statsmodels and plain enumeration."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.regression.linear_model import WLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa as reference_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from evalpack.scoring.statistics import (
    Design,
    cohens_kappa,
    equal_subsets,
    holm,
    mean_estimate,
    paired_change,
    paired_test,
    pass_all_k,
    pass_at_k,
    rate_estimate,
    t_critical,
)


@pytest.fixture
def random():
    return np.random.default_rng(7)


def pairs(lost, gained, same):
    counts = [lost, gained, same]
    return np.repeat([1.0, 0, 1], counts), np.repeat([0.0, 1, 1], counts)


@pytest.mark.parametrize(("passed", "total"), [(0, 1), (1, 1), (0, 9), (3, 10), (742, 1319)])
def test_wilson(passed, total):
    found = rate_estimate((np.arange(total) < passed).astype(float))
    assert (found.low, found.high) == approx(proportion_confint(passed, total, method="wilson"))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 200, 201, 10**6])
def test_students_t(freedom):
    assert t_critical(freedom) == approx(stats.t.ppf(0.975, freedom), rel=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_error_and_interval(random, weighted):
    clusters = random.integers(0, 40, 300) * 2
    values = random.normal(size=80)[clusters] + random.normal(size=300)
    weights = equal_subsets(clusters % 3) if weighted else None
    fit = WLS(values, np.ones(300), 1.0 if weights is None else weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    found = mean_estimate(values, Design(weights, clusters))
    assert (found.value, found.standard_error) == approx((fit.params[0], fit.bse[0]))
    assert (found.low, found.high) == approx(fit.conf_int()[0])


@pytest.mark.parametrize("clustered", [False, True])
def test_case_weights_and_those_of_zero(random, clustered):
    values, weights = random.random(200), random.integers(0, 5, 200).astype(float)
    clusters, kept = random.integers(0, 90, 200) if clustered else np.arange(200), weights > 0
    fit = WLS(values[kept], np.ones(kept.sum()), weights[kept]).fit(
        cov_type="cluster", cov_kwds={"groups": clusters[kept]}, use_t=True
    )
    found = mean_estimate(values, Design(weights, clusters if clustered else None))
    assert (found.value, found.standard_error) == approx((fit.params[0], fit.bse[0]))
    assert (found.low, found.high) == approx(fit.conf_int()[0])


def test_weighted_changes_give_the_exact_permutation_test(random):
    (old, new), weights = random.integers(0, 2, (2, 12)).astype(float), random.integers(0, 6, 12)
    reference = stats.permutation_test(((new - old) * weights,), np.sum, permutation_type="samples")
    assert paired_test(old, new, Design(weights.astype(float))).p_value == approx(reference.pvalue)


@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_a_few_heavy_cases_do_not_give_a_false_certainty(random, rate):
    design = Design(np.repeat([50.0, 1.0], [3, 40]))
    found = [rate_estimate((random.random(43) < rate).astype(float), design) for _ in range(400)]
    assert np.mean([each.low <= rate <= each.high for each in found]) > 0.93


def test_copies_of_a_case_do_not_narrow_the_interval():
    once = (np.arange(200) < 120).astype(float)
    copied = rate_estimate(np.repeat(once, 10), Design(clusters=np.repeat(np.arange(200), 10)))
    plain = rate_estimate(once)
    assert (copied.low, copied.high) == approx((plain.low, plain.high), abs=1e-3)


@pytest.mark.parametrize(
    ("lost", "gained"), [(0, 0), (1, 0), (5, 0), (6, 0), (4, 4), (31, 12), (150_900, 150_000)]
)
def test_pass_or_fail_gives_mcnemars_exact_test(lost, gained):
    found = paired_test(*pairs(lost, gained, 20))
    assert found.exact
    assert found.p_value == approx(mcnemar([[20, lost], [gained, 0]], exact=True).pvalue)


def test_scores_give_the_exact_permutation_test(random):
    for old, new in (random.random((2, 10)), random.integers(0, 4, (2, 10)) / 3):
        reference = stats.permutation_test((new - old,), np.mean, permutation_type="samples")
        found = paired_test(old, new)
        assert (found.p_value, found.exact) == (approx(reference.pvalue), True)


def test_a_cluster_changes_sign_as_one():
    found = paired_test(np.ones(30), np.zeros(30), Design(clusters=np.arange(30) // 10))
    assert found.p_value == approx(0.25)


def test_many_distinct_scores_are_approximated_and_say_so(random):
    old, new = random.random((2, 2000))
    reference = stats.ttest_rel(new, old)
    found, change = paired_test(old, new), paired_change(old, new)
    assert (found.p_value, found.exact) == (approx(reference.pvalue, abs=1e-3), False)
    assert (change.low, change.high) == approx(tuple(reference.confidence_interval()))


def test_paired_interval_is_walds_with_half_a_case_in_each_cell():
    change = paired_change(*pairs(lost=7, gained=1, same=13))
    doubled = np.repeat([-1, 1, 0], [15, 3, 28])
    reference = stats.norm.interval(0.95, doubled.mean(), doubled.std() / np.sqrt(23))
    assert (change.low, change.high) == approx(reference)


def test_paired_interval_covers_the_true_change(random):
    draws = random.multinomial(60, [0.12, 0.04, 0.84], size=500)
    changes = [paired_change(*pairs(*draw)) for draw in draws]
    assert 0.93 < np.mean([change.low <= -0.08 <= change.high for change in changes]) < 0.99


def test_holm(random):
    p_values = (random.random(12) ** 3).tolist()
    assert holm(p_values) == approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("k", [1, 2, 6])
def test_pass_at_k_is_the_mean_over_every_draw(k):
    attempts, passes = np.full(7, 6.0), np.arange(7.0)
    draws = [list(combinations(np.arange(6) < count, k)) for count in passes]
    assert pass_at_k(attempts, passes, k) == approx(np.any(draws, axis=2).mean(axis=1))
    assert pass_all_k(attempts, passes, k) == approx(np.all(draws, axis=2).mean(axis=1))


def test_kappa():
    assert cohens_kappa(20, 5, 10, 15) == approx(reference_kappa([[20, 5], [10, 15]]).kappa)
    assert cohens_kappa(9, 0, 0, 0) is None

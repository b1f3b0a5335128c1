"""The build's check must fail on a wrong prediction, and almost never on a right one."""

import numpy as np
import pytest

from lassobook.errors import InputError
from lassobook.theory import Estimate
from lassobook.theory.agreement import (
    compare_errors,
    compare_means,
    compare_medians,
    compute_implied_dimension,
)


@pytest.mark.parametrize("trials", [20, 200])
def test_false_rejections_stay_below_the_significance_level_even_with_heavy_tails(trials):
    rng = np.random.default_rng(0)
    rejections = [
        not compare_medians(rng.standard_cauchy((trials, 25)), np.zeros(25), significance_level=0.1).holds
        for _ in range(500)
    ]
    assert 0.01 < np.mean(rejections) <= 0.12


def test_one_wrong_prediction_among_many_fails():
    samples, predicted = np.random.default_rng(0).standard_normal((200, 25)), np.zeros(25)
    assert compare_medians(samples, predicted).holds
    predicted[7] = 0.7
    assert not compare_medians(samples, predicted).holds
    assert compare_medians(samples, predicted, allowance=0.7).holds


def test_means_are_judged_by_their_standard_errors():
    means = [Estimate(10.2, 0.1), Estimate(5, 0.01)]
    assert compare_means(means, [10, 5]).holds
    assert not compare_means(means, [10, 5.05]).holds
    assert not compare_means(means, [10, np.nan]).holds


def test_an_unbounded_error_is_confirmed_only_by_huge_ones():
    assert compute_implied_dimension([0, 1, np.inf], 100).tolist() == [0, 50, 100]
    assert compare_errors(np.full((30, 1), 1e6), [np.inf], 100).holds
    assert not compare_errors(np.full((30, 1), 5.0), [np.inf], 100).holds


@pytest.mark.parametrize("samples", [np.zeros((8, 2)), np.zeros((50, 3)), np.full((50, 2), np.nan)])
def test_samples_that_could_never_fail_are_refused(samples):
    with pytest.raises(InputError):
        compare_medians(samples, [0, 0])

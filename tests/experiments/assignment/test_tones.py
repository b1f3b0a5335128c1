from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2

from lassobook.data import load_sinusoids
from lassobook.experiments.assignment import (
    classify_fit,
    find_least_error,
    find_nearest_residual,
    fit_true_tones,
    is_model_consistent,
    summarise_fits,
)
from lassobook.experiments.assignment.tones import CHI_SQUARE_LIMIT
from lassobook.lasso import lasso_ccd

DATA = load_sinusoids(seed=0)


def summarise_fit(w, data=DATA):
    return summarise_fits(data, w[:, None])[0]


def test_true_tones_explain_the_noise_free_signal():
    tones = fit_true_tones(DATA.f, DATA.n)
    assert tones.amplitudes == pytest.approx([5, 1])
    assert tones.noise_std == pytest.approx(0, abs=1e-12)


def test_noise_estimate_is_unbiased():
    noise = 3 * np.random.default_rng(0).standard_normal((1000, len(DATA.n)))
    variances = [fit_true_tones(DATA.f + draw, DATA.n).noise_std ** 2 for draw in noise]
    assert np.mean(variances) == pytest.approx(9, rel=0.025)


def test_weights_are_counted_by_their_nearest_tone():
    w = np.zeros(DATA.X.shape[1])
    w[np.abs(DATA.frequencies[:, None] - [0.04, 0.05, 0.06, 0.21, 0.1, 0.4]).argmin(axis=0)] = 1
    fit = summarise_fit(w)
    assert (fit.nonzeros, fit.strong_count, fit.weak_count, fit.spurious_count) == (6, 3, 1, 2)


def test_error_of_the_zero_solution_is_the_whole_signal():
    fit = summarise_fit(np.zeros(DATA.X.shape[1]))
    assert (fit.nonzeros, fit.strong_amplitude) == (0, 0)
    assert fit.error == pytest.approx(np.linalg.norm(DATA.f) / np.sqrt(len(DATA.f)))


@pytest.mark.parametrize(
    ("lam", "expected"), [(0.1, (True, False)), (2, (False, False)), (10, (False, True))]
)
def test_overfitting_and_underfitting_are_distinguished(lam, expected):
    fit = summarise_fit(lasso_ccd(DATA.t, DATA.X, lam))
    verdicts = classify_fit(fit, fit_true_tones(DATA.t, DATA.n).noise_std)
    assert (verdicts["is_overfitted"], verdicts["is_underfitted"]) == expected


def test_archive_with_another_amplitude_is_compared_with_its_own_tones():
    consistent = replace(DATA, synthetic=False)
    inconsistent = replace(consistent, t=DATA.t + np.sin(2 * np.pi * DATA.n / 5))
    assert is_model_consistent(consistent)
    assert not is_model_consistent(inconsistent)
    w = np.linalg.lstsq(DATA.X, fit_true_tones(inconsistent.t, DATA.n).y, rcond=None)[0]
    assert summarise_fit(w, inconsistent).error == pytest.approx(0, abs=1e-8)


def test_course_data_follows_the_corrected_model(real_data):
    assert is_model_consistent(replace(DATA, t=np.loadtxt(real_data / "course-t.txt"), synthetic=False))


def test_chi_square_limit_has_the_level_that_the_report_states():
    assert chi2.sf(CHI_SQUARE_LIMIT, 4) == pytest.approx(1e-3, rel=0.01)


def test_lambda_is_selected_by_residual_or_by_error():
    fit = summarise_fit(np.zeros(DATA.X.shape[1]))
    rows = [(1, 0.5, 0.3), (2, 0.9, 0.4), (3, 1.3, 0.7)]
    fits = {lam: fit._replace(residual=residual, error=error) for lam, residual, error in rows}
    assert (find_nearest_residual(fits, 1.0), find_least_error(fits)) == (2, 1)

"""`predict_error` against reference values, the small-noise formula and simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lassobook.errors import InputError
from lassobook.regularizers import L1Norm, Regularizer
from lassobook.theory import (
    BlockSparse,
    LowRank,
    NonNegative,
    Prediction,
    Sparse,
    SparseGradient,
    predict_error,
    predict_sparse_error,
    simulate_errors,
)


class Ridge(Regularizer):
    def compute_value(self, weights):
        return weights @ weights / 2

    def compute_prox(self, point, step_size):
        return point / (1 + step_size)


@pytest.mark.parametrize(
    ("sigma", "expected"),
    [
        (0.01, [1.63574, 1.37689, 2.16954]),
        (3, [1.44789, 1.17170, 1.38818]),
        (10, [0.66047, 0.35040, 0.20238]),
    ],
)
def test_sparse_error_matches_reference_values(sigma, expected):
    errors = [predict_sparse_error(500, 20, m=150, sigma=sigma, tau=tau) for tau in (4, 11.74, 30)]
    assert errors == pytest.approx(expected, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(5, 300), st.floats(-3, 2), st.floats(-2, 3))
def test_sampled_error_matches_the_exact_one_on_both_sides_of_the_transition(m, log_sigma, log_tau):
    arguments = {"m": m, "sigma": 10**log_sigma, "tau": 10**log_tau}
    error = predict_error(L1Norm(), Sparse(100, 10).signal, draws=400, **arguments)
    expected = predict_sparse_error(100, 10, **arguments)
    assert error == pytest.approx(expected, abs=5 * error.standard_error + 1e-3 * expected)


@pytest.mark.parametrize(
    "model", [Sparse(200, 10), NonNegative(200, 10), BlockSparse(50, 4, 4), LowRank(10, 14, 1)]
)
@pytest.mark.parametrize("tau", [3, 40])
def test_small_noise_gives_the_chapter_formula(model, tau):
    error = predict_error(model.regularizer, model.signal, m=100, sigma=1e-6, tau=tau)
    assert 0 < error.standard_error < 0.02 * error
    assert error == pytest.approx(Prediction(model, 100).squared_error(tau), abs=4 * error.standard_error)


def test_standard_error_describes_the_scatter_between_seeds():
    model = SparseGradient.spread(60, 2)
    errors = [
        predict_error(model.regularizer, model.signal, m=25, sigma=1, tau=6, draws=200, seed=seed)
        for seed in range(60)
    ]
    assert np.std(errors) == pytest.approx(np.mean([error.standard_error for error in errors]), rel=0.3)


def test_a_custom_regularizer_matches_ridge_regression():
    rng = np.random.default_rng(0)
    signal, sigma, lam = rng.standard_normal(120), 2.0, 30.0
    eigenvalues = np.linalg.eigvalsh([X.T @ X for X in rng.standard_normal((20, 90, 120))])
    variances = (lam**2 * np.mean(signal**2) + sigma**2 * eigenvalues) / (eigenvalues + lam) ** 2
    error = predict_error(Ridge(), signal, m=90, sigma=sigma, tau=lam / sigma, draws=100)
    assert error == pytest.approx(variances.sum(axis=1).mean() / sigma**2, rel=0.015)


def test_large_noise_matches_simulation_and_refutes_the_small_noise_formula():
    model = LowRank(8, 8, 1)
    error = predict_error(model.regularizer, model.signal, m=56, sigma=0.7, tau=16)
    simulated = simulate_errors(model, 56, [16], trials=150, sigma=0.7, include_constrained=False).squared
    assert simulated.mean() == pytest.approx(error, rel=0.1)
    assert simulated.mean() < 0.7 * Prediction(model, 56).squared_error(16)


def test_error_does_not_depend_on_units_or_thread_count(monkeypatch):
    errors = []
    for thread_count, unit in (("1", 1), ("3", 1e-8), ("2", 1e8)):
        monkeypatch.setenv("LASSOBOOK_THREADS", thread_count)
        errors.append(predict_error(L1Norm(), unit * Sparse(200, 10).signal, m=80, sigma=2 * unit, tau=9))
    assert errors == pytest.approx([errors[0]] * 3, rel=1e-8)


def test_a_zero_signal_with_a_large_penalty_has_no_error():
    assert predict_error(L1Norm(), np.zeros(30), m=20, sigma=1, tau=1e3) == 0


@pytest.mark.parametrize(
    "change",
    [
        {"m": 0},
        {"m": 2.5},
        {"sigma": 0},
        {"sigma": 1e-14},
        {"tau": 0},
        {"tau": np.nan},
        {"draws": 3},
        {"seed": -1},
    ],
)
def test_invalid_arguments_are_refused_by_name(change):
    with pytest.raises(InputError, match=rf"^{next(iter(change))} "):
        predict_error(L1Norm(), [1, 0, 0], **{"m": 3, "sigma": 1, "tau": 1} | change)

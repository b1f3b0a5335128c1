import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

from lassobook.errors import InputError
from lassobook.theory import BlockSparse, LowRank, NonNegative, Prediction, Sparse, finite_sample_bound
from lassobook.theory.bounds import compute_min_measurements, compute_noise_amplification
from lassobook.theory.denoising import compute_denoising_risk


def test_reference_values():
    theory = Prediction(Sparse(500, 20), 150)
    landmarks = theory.lambda_crit, theory.lambda_max, theory.tau_best
    assert landmarks == pytest.approx((1.1011455083739, 2.5396066964354, 11.742747159249), rel=1e-12)
    assert -Sparse(1000, 10).slope(2) == pytest.approx(-6.3768176373546, rel=1e-12)  # C(2) = −2 D′(2)/2
    assert theory.constrained_error() == pytest.approx(1.359, abs=0.003)
    assert [theory.l2_error(lam) for lam in (0.5, 1.2, 2.0, 3.0)] == pytest.approx(
        [2.117, 1.709, 2.374, math.inf], abs=5e-4
    )
    assert [theory.squared_error(tau) for tau in (2, 11.74, 60)] == pytest.approx(
        [1.831, 1.377, 6.047], abs=5e-4
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from(
        [Sparse(200, 10), NonNegative(200, 10), BlockSparse(50, 4, 5), LowRank(12, 16, 1), Sparse(20, 20)]
    ),
    st.integers(70, 400),
    st.floats(1e-2, 1e3),
)
def test_the_map_is_inverted_and_no_tau_beats_the_best(model, m, tau):
    theory = Prediction(model, m)
    lam = theory.lambda_of(tau)
    assert theory.lambda_crit < lam < theory.lambda_max
    assert theory.tau_of(lam) == pytest.approx(tau, rel=1e-7)
    assert theory.squared_error(tau) >= theory.squared_error(theory.tau_best) - 1e-12


def test_the_ends_of_the_map():
    theory = Prediction(Sparse(500, 20), 150)
    assert (theory.tau_of(0.5), theory.tau_of(3)) == (0, math.inf)
    assert theory.lambda_of(0) == pytest.approx(theory.lambda_crit)


def test_with_more_rows_than_columns_no_penalty_is_least_squares():
    theory = Prediction(Sparse(50, 5), 200)
    assert theory.lambda_crit == 0
    assert theory.squared_error(0) == pytest.approx(50 / 150)


@pytest.mark.parametrize("m", [1, 20, 86])
def test_too_few_measurements_give_an_unbounded_error(m):
    theory = Prediction(Sparse(500, 20), m)
    assert {
        theory.constrained_error(),
        theory.l2_error(0),
        theory.l2_error(1.5),
        theory.squared_error(9),
    } == {math.inf}
    with pytest.raises(InputError, match="unbounded"):
        _ = theory.tau_best


@pytest.mark.parametrize(("form", "dimension", "first"), [("constrained", 86.416, 261), ("l2", 86.892, 274)])
def test_finite_sample_bounds_start_where_they_say(form, dimension, first):
    assert compute_min_measurements(dimension, 0, form) == first
    assert finite_sample_bound(dimension, first - 1, 0, form) == math.inf
    assert dimension / (first - dimension) < finite_sample_bound(dimension, first, 0, form) < math.inf


@pytest.mark.parametrize(("amplitude", "lam"), [(0.5, 1.0), (2.0, 0.3), (4.0, 3.0)])
def test_denoising_risk_against_quadrature(amplitude, lam):
    def error(h):
        return (np.sign(amplitude + h) * max(abs(amplitude + h) - lam, 0) - amplitude) ** 2 * norm.pdf(h)

    expected = quad(error, -12, 12, points=[-lam - amplitude, lam - amplitude])[0]
    assert compute_denoising_risk(Sparse(1, 1), amplitude, np.array([lam])) == pytest.approx([expected])


def test_noise_amplification_bounds_the_worst_direction_of_a_subspace():
    """A subspace is the cone for which the smallest ‖Xv‖ can be computed: it is a singular value."""
    smallest = np.linalg.svdvals(np.random.default_rng(0).standard_normal((300, 60, 15)))[:, -1]
    assert np.mean(2 / smallest <= compute_noise_amplification(15, 60, 0.9)) >= 0.9
    assert np.mean(2 / smallest <= compute_noise_amplification(15, 60, 0)) > 0.5
    assert np.mean(2 / smallest <= compute_noise_amplification(5, 60, 0)) < 0.1
    assert compute_noise_amplification(86.416, 150, 0.9) == pytest.approx(2.616, abs=1e-3)
    assert compute_noise_amplification(86.416, 131, 0.9) == math.inf

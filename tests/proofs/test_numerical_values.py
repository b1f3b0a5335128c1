"""The proved formulas, as numbers, against quadrature and reference values."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from lassobook.proofs.bias import compute_exact_bias
from lassobook.proofs.tightness import compute_chain_ratios, compute_cone_ratios, compute_tail_ratios


@pytest.mark.parametrize(("weight", "lam", "sigma"), [(0.3, 1.0, 0.5), (-2.0, 1.5, 2.0), (1.0, 1.0, 0.1)])
def test_exact_bias_matches_quadrature(weight, lam, sigma):
    def error(c):
        return (np.sign(c) * max(abs(c) - lam, 0) - weight) * norm.pdf(c, weight, sigma)

    expected, _ = quad(error, weight - 10 * sigma, weight + 10 * sigma, points=[-lam, lam])
    assert compute_exact_bias(np.array([weight]), lam, sigma) == pytest.approx([expected], abs=1e-9)


def test_bias_without_noise_is_the_handouts_limit():
    assert compute_exact_bias(np.array([-5, -2, -1, 0.5, 2, 3.0]), 2.0, 0.0).tolist() == [
        2,
        2,
        1,
        -0.5,
        -2,
        -2,
    ]


def test_tail_ratios_match_scipy():
    points = np.linspace(0, 5, 11)
    ratios = compute_tail_ratios(points)
    assert ratios["upper"] == pytest.approx(np.exp(-(points**2) / 2) / 2 / norm.sf(points))
    assert ratios["lower"] == pytest.approx(points / (1 + points**2) * norm.pdf(points) / norm.sf(points))


def test_chain_ratios_match_reference_values():
    ratios = compute_chain_ratios(np.array([0.0, 1, 2, 4]))
    assert ratios["second"] == pytest.approx([2, 4.03, 4.69, 6.39], abs=0.005)
    assert np.all(ratios["first"] <= ratios["second"])


def test_cone_ratios_match_the_least_distance():
    least = 86.892212520315  # n = 500, k = 20, from 25-digit arithmetic
    assert compute_cone_ratios(np.array([0.04]))["3/4"] == pytest.approx(
        40 * (np.log(25) + 0.75) / least, rel=1e-4
    )

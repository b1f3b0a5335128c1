import numpy as np
import pytest

from lassobook import lasso_ccd
from lassobook.errors import InputError
from lassobook.lasso.optimality import compute_objective, duality_gap
from lassobook.lasso.sweeps import apply_soft_threshold, plain_sweeps

RNG = np.random.default_rng(0)
T, X = RNG.standard_normal(12), RNG.standard_normal((12, 20))


def test_sweeps_follow_equations_3_and_4_literally():
    w = np.zeros(20)
    for i in list(range(20)) * 3:
        c = X[:, i] @ (T - np.delete(X, i, axis=1) @ np.delete(w, i))
        w[i] = c * (abs(c) - 0.5) / (X[:, i] @ X[:, i] * abs(c)) if abs(c) > 0.5 else 0
    np.testing.assert_allclose(plain_sweeps(T, X, 0.5, 3).w, w, atol=1e-13)


def test_sweeps_descend_to_the_accelerated_answer():
    history = plain_sweeps(T, X, 0.5, 5000, record_at=[1, 10, 100])
    assert history.sweep.tolist() == [1, 10, 100, 5000]
    assert (np.diff(history.objective) <= 1e-14).all()
    np.testing.assert_allclose(history.w, lasso_ccd(T, X, 0.5), atol=1e-10)


def test_an_orthonormal_basis_needs_one_sweep():
    basis = np.linalg.qr(X[:, :12])[0]
    history = plain_sweeps(T, basis, 0.5, 2, w_old=np.ones(12))
    assert history.change[0] > 0.1 and history.change[1] < 1e-14
    np.testing.assert_allclose(history.w, apply_soft_threshold(basis.T @ T, 0.5), atol=1e-14)


def test_the_gap_bounds_the_distance_to_the_minimum():
    w = plain_sweeps(T, X, 0.5, 2).w
    excess = compute_objective(T, X, w, 0.5) - compute_objective(T, X, lasso_ccd(T, X, 0.5), 0.5)
    assert 1e-3 < excess / (T @ T / 2) <= duality_gap(T, X, w, 0.5)


@pytest.mark.parametrize(("sweeps", "record_at"), [(0, None), (2.5, None), (3, [4]), (3, [0]), (3, [1.5])])
def test_impossible_counts_are_refused(sweeps, record_at):
    with pytest.raises(InputError):
        plain_sweeps(T, X, 0.5, sweeps, record_at=record_at)

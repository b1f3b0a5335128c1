import numpy as np
import pytest
from sklearn.linear_model import LassoLars

from lassobook.errors import InputError
from lassobook.lasso import lambda_max, lasso_cv, select_lambda_gcv

RNG = np.random.default_rng(0)
X = RNG.standard_normal((30, 80))
T = X[:, :3] @ [3.0, -2.0, 1.0] + 0.5 * RNG.standard_normal(30)
GRID = np.geomspace(1.0, 200.0, 12)


def test_criterion_agrees_with_an_independent_solver():
    path = np.array([LassoLars(alpha=lam / 30, fit_intercept=False).fit(X, T).coef_ for lam in GRID])
    counts = (np.abs(path) > 1e-12).sum(axis=1)
    expected = np.sqrt(30 * ((T - path @ X.T) ** 2).sum(axis=1)) / (30 - counts)
    w, lam, rmse_gcv, nonzero_counts = select_lambda_gcv(T, X, GRID)
    np.testing.assert_array_equal(nonzero_counts, counts)
    np.testing.assert_allclose(rmse_gcv, expected, rtol=1e-7)
    assert lam == GRID[expected.argmin()]
    np.testing.assert_allclose(w, path[expected.argmin()], atol=1e-9)


def test_criterion_estimates_noise_variance_plus_squared_error():
    rng, true_weights, ratios = np.random.default_rng(1), 1.0 * (np.arange(500) < 20), []
    for _ in range(20):
        matrix = rng.standard_normal((150, 500))
        result = select_lambda_gcv(matrix @ true_weights + 3 * rng.standard_normal(150), matrix, [35.0])
        ratios.append(result.rmse_gcv[0] ** 2 / (9 + ((result.w - true_weights) ** 2).sum()))
    assert np.mean(ratios) == pytest.approx(1, abs=0.12)


def test_choice_agrees_with_ten_fold_cross_validation_on_the_course_data(real_data):
    t = np.loadtxt(real_data / "course-t.txt")
    phase = 2 * np.pi * np.outer(np.arange(50), np.linspace(0.02, 0.48, 500))
    matrix = np.hstack([np.sin(phase), np.cos(phase)])
    matrix /= np.linalg.norm(matrix, axis=0)
    grid = np.geomspace(0.01, lambda_max(t, matrix), 100)
    selected = select_lambda_gcv(t, matrix, grid).lam
    assert selected == pytest.approx(lasso_cv(t, matrix, grid, 10).lam, rel=0.2)
    assert 1.5 < selected < 2.2


def test_interpolating_fits_are_excluded():
    result = select_lambda_gcv(T, X, [0, 1e-6, 10])
    assert result.lam == 10
    assert np.isinf(result.rmse_gcv).tolist() == [True, True, False]
    with pytest.raises(InputError, match="add larger values"):
        select_lambda_gcv(T, X, [0, 1e-6])


def test_degrees_of_freedom_at_zero_lambda_are_the_rank():
    assert select_lambda_gcv(T, X[:, [0, 1, 2, 2]], [0]).nonzero_counts.tolist() == [3]


def test_ties_go_to_the_largest_lambda_in_any_grid_order():
    assert select_lambda_gcv(0 * T, X, [1, 3, 2]).lam == 3

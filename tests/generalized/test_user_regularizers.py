"""A subclass with only `compute_value` and `compute_prox`, in every function and form."""

import math

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from lassobook.errors import InputError
from lassobook.generalized import solve_generalized_lasso, solve_generalized_lasso_path
from lassobook.regularizers import L1Norm, Regularizer


class Wrapper(Regularizer):
    def __init__(self, regularizer):
        self.regularizer = regularizer

    def compute_value(self, weights):
        return self.regularizer.compute_value(weights)

    def compute_prox(self, point, step_size):
        return self.regularizer.compute_prox(point, step_size)


class Ridge(Regularizer):
    def __init__(self, offset=0.0):
        self.offset = offset

    def compute_value(self, weights):
        return weights @ weights / 2 + self.offset

    def compute_prox(self, point, step_size):
        point /= 1 + step_size
        return point


class Box(Regularizer):
    def compute_value(self, weights):
        return 0.0 if np.abs(weights).max() <= 0.5 else math.inf

    def compute_prox(self, point, step_size):
        return np.clip(point, -0.5, 0.5)


class DoubledL1(L1Norm):
    def compute_value(self, weights):
        return 2 * super().compute_value(weights)

    def compute_prox(self, point, step_size):
        return super().compute_prox(point, 2 * step_size)


@pytest.mark.parametrize("name", ["l1", "non_negative", "total_variation"])
@pytest.mark.parametrize("design", ["wide", "tall"])
def test_path_matches_the_built_in_class(problems, regularizer, form, design):
    t, X = problems.make(design)
    grid = {"radii": [1.5, 0.0, 3.0]} if form == "constrained" else {"lambdas": [0.1, 1e4, 1.0]}
    expected = solve_generalized_lasso_path(t, X, regularizer, form=form, **grid)
    path = solve_generalized_lasso_path(t, X, Wrapper(regularizer), form=form, **grid)
    assert path.weights == pytest.approx(expected.weights, abs=1e-5)
    assert not path.is_duality_gap.any()
    assert path.optimality_error.max() <= 1e-8


def test_ridge_matches_its_closed_form_in_every_form(problems):
    t, X = problems.make("tall")
    expected = np.linalg.solve(X.T @ X + 3 * np.eye(X.shape[1]), t @ X)
    for arguments in (
        {"lam": 3.0},
        {"lam": 3 / np.linalg.norm(t - X @ expected), "form": "l2"},
        {"radius": expected @ expected / 2, "form": "constrained"},
    ):
        assert solve_generalized_lasso(t, X, Ridge(), **arguments).weights == pytest.approx(
            expected, abs=1e-6
        )


@pytest.mark.parametrize(
    "arguments",
    [{"lam": 1.0}, {"lam": 0.0}, {"lam": 1.0, "form": "l2"}, {"radius": 1.0, "form": "constrained"}],
)
def test_indicator_function_constrains_the_weights(problems, arguments):
    t, X = problems.make("tall")
    expected = lsq_linear(X, t, (-0.5, 0.5), method="bvls").x
    assert solve_generalized_lasso(t, X, Box(), **arguments).weights == pytest.approx(expected, abs=1e-6)


def test_subclass_of_a_built_in_class_keeps_its_own_methods(problems):
    t, X = problems.make()
    expected = solve_generalized_lasso(t, X, L1Norm(), 2.0).weights
    assert solve_generalized_lasso(t, X, DoubledL1(), 1.0).weights == pytest.approx(expected, abs=1e-6)
    assert DoubledL1().compute_prox_batch([[3.0]], 1.0) == 1.0


def test_radius_at_and_below_the_minimum(problems):
    t, X = problems.make()
    assert np.abs(solve_generalized_lasso(t, X, Ridge(), radius=0, form="constrained").weights).max() < 1e-12
    with pytest.raises(InputError, match="radius is 1, below the regularizer's minimum of 2"):
        solve_generalized_lasso(t, X, Ridge(offset=2.0), radius=1, form="constrained")


@pytest.mark.parametrize(("result", "message"), [(np.zeros(3), "shape"), (np.full(24, np.nan), "NaN")])
def test_invalid_proximal_point_is_refused(problems, result, message):
    class Broken(Box):
        def compute_prox(self, point, step_size):
            return result

    with pytest.raises(InputError, match=f"Broken.compute_prox.*{message}"):
        solve_generalized_lasso(*problems.make(), Broken(), 1.0)

"""Small problems, and their solutions by CVXPY, which shares no code with the package."""

from types import SimpleNamespace

import numpy as np
import pytest

from lassobook import regularizers

SIZE = 24
GROUPS = [[0, 7], [1, 2, 3, 23], [4], [5, 6, *range(8, 14)], list(range(14, 23))]
REGULARIZERS = {
    "l1": regularizers.L1Norm(),
    "non_negative": regularizers.NonNegativeL1(),
    "group": regularizers.GroupNorm(GROUPS),
    "nuclear": regularizers.NuclearNorm((6, 4)),
    "total_variation": regularizers.TotalVariation(),
    "low_rank_plus_sparse": regularizers.LowRankPlusSparseNorm((4, 6), 0.45),
    "tensor": regularizers.TensorNuclearNorm((2, 3, 4)),
    "sparse_low_rank": regularizers.SparseLowRankNorm((6, 4), 0.4, 0.7),
}


def make_problem(design="wide", seed=0, size=SIZE):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((2 * size if design == "tall" else 2 * size // 3, size))
    if design == "correlated":
        X = 0.2 * X + rng.standard_normal((len(X), 1))
    if design == "rank_deficient":
        X = X[:, : size // 3] @ rng.standard_normal((size // 3, size)) / 3
        X[:, 1], X[:, 5] = X[:, 0], 0.0
    signal = np.abs(rng.standard_normal(size)) * (np.arange(size) % 5 == 0)
    return X @ signal + 0.3 * rng.standard_normal(len(X)), X


def express_regularizer(name, weights):
    """Return f as a CVXPY expression, and the constraints of its domain."""
    import cvxpy as cp

    indices = np.arange(SIZE)
    match name:
        case "l1":
            return cp.norm1(weights), []
        case "non_negative":
            return cp.sum(weights), [weights >= 0]
        case "group":
            return sum(cp.norm(weights[group]) for group in GROUPS), []
        case "nuclear":
            return cp.normNuc(weights[indices.reshape(6, 4)]), []
        case "total_variation":
            return cp.tv(weights), []
        case "low_rank_plus_sparse":
            sparse = cp.Variable(SIZE)
            return cp.normNuc((weights - sparse)[indices.reshape(4, 6)]) + 0.45 * cp.norm1(sparse), []
        case "tensor":
            tensor = indices.reshape(2, 3, 4)
            unfoldings = [
                np.moveaxis(tensor, mode, 0).reshape(side, -1) for mode, side in enumerate(tensor.shape)
            ]
            return sum(cp.normNuc(weights[unfolding]) for unfolding in unfoldings), []
    return 0.4 * cp.norm1(weights) + 0.7 * cp.normNuc(weights[indices.reshape(6, 4)]), []


def solve_reference(name, t, X, form, parameter):
    """Return the optimal objective, which is accurate to about 1e-7, and the weights."""
    import cvxpy as cp

    weights = cp.Variable(SIZE)
    value, constraints = express_regularizer(name, weights)
    objective = cp.norm(t - X @ weights) if form == "l2" else cp.sum_squares(t - X @ weights) / 2
    if form == "constrained":
        constraints.append(value <= parameter)
    else:
        objective += parameter * value
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL"), weights.value


def compute_objective(regularizer, t, X, form, parameter, weights):
    residual_norm, value = np.linalg.norm(t - X @ weights), regularizer.compute_value(weights)
    if form == "constrained":
        assert value <= parameter * (1 + 1e-7)
        return residual_norm**2 / 2
    return (residual_norm if form == "l2" else residual_norm**2 / 2) + parameter * value


@pytest.fixture(scope="session")
def problems():
    return SimpleNamespace(
        make=make_problem, solve_reference=solve_reference, compute_objective=compute_objective
    )


@pytest.fixture(params=REGULARIZERS)
def name(request):
    return request.param


@pytest.fixture
def regularizer(name):
    return REGULARIZERS[name]


@pytest.fixture(params=["squared", "l2", "constrained"])
def form(request):
    return request.param

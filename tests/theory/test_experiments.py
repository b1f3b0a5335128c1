"""The simulations against theory, CVXPY and a linear program."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog

from lassobook.errors import InputError
from lassobook.theory import (
    BlockSparse,
    LowRank,
    Prediction,
    SignalModel,
    Sparse,
    compare_errors,
    compute_success_rates,
    draw_measurements,
    measurements_needed,
    simulate_errors,
)
from lassobook.theory.phase import is_recovered

PENALTIES = {
    "sparse": (Sparse(30, 3), cp.norm1),
    "block": (BlockSparse(10, 3, 2), lambda x: cp.sum(cp.norm(cp.reshape(x, (10, 3), "C"), axis=1))),
    "wide": (LowRank(5, 6, 1), lambda x: cp.normNuc(cp.reshape(x, (5, 6), "C"))),
    "tall": (LowRank(10, 3, 1), lambda x: cp.normNuc(cp.reshape(x, (10, 3), "C"))),
}


class ProjectionOnlyModel(SignalModel):
    dimension = 9

    def project(self, h, lam):
        return np.clip(h, -lam, lam)


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("m", [26, 45])
def test_simulated_errors_are_those_of_cvxpy_solutions(name, m):
    model, penalty = PENALTIES[name]
    sigma, taus, lambdas = 0.1, (0.5, 20.0), (0.1, 1.5, 50.0)
    errors = simulate_errors(model, m, taus, lambdas, trials=1, sigma=sigma, seed=3)
    t, X = draw_measurements(model.signal, m, sigma, np.random.default_rng([3, m, 0]))
    w = cp.Variable(model.dimension)
    residual = t - X @ w
    problems = [(cp.norm(residual), [penalty(w) <= model.k])]
    problems += [(cp.norm(residual) + lam * penalty(w), []) for lam in lambdas]
    problems += [(cp.sum_squares(residual) / 2 + sigma * tau * penalty(w), []) for tau in taus]
    expected = []
    for objective, constraints in problems:
        cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL")
        expected.append(np.sum((w.value - model.signal) ** 2) / sigma**2)
    np.testing.assert_allclose(
        np.hstack([errors.constrained, *errors.l2, *errors.squared]), expected, rtol=5e-3
    )
    assert errors.lambda_of_tau[0, -1] == pytest.approx(
        sigma * taus[-1] / np.linalg.norm(residual.value), rel=1e-3
    )


def test_recovery_agrees_with_basis_pursuit():
    outcomes = []
    for seed in range(60):
        A, k = np.random.default_rng(seed).standard_normal((15, 30)), 3 + seed % 7
        min_norm = linprog(np.ones(60), A_eq=np.hstack([A, -A]), b_eq=A[:, :k].sum(axis=1)).fun
        outcomes.append(is_recovered(A, k))
        assert outcomes[-1] == (min_norm > k - 1e-7)
    assert 10 < sum(outcomes) < 50


def test_recovery_needs_half_a_row_more_than_delta():
    row_counts = measurements_needed(10, [2, 10], trials=800)
    assert row_counts.mean(axis=0) == pytest.approx([4.479376886384 + 0.5, 10], abs=0.2)
    assert compute_success_rates(row_counts, 10)[[0, -1]].tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("model", [Sparse(200, 10), BlockSparse(25, 4, 3), LowRank(8, 8, 1)])
@pytest.mark.slow
def test_simulation_confirms_the_prediction_and_refutes_a_wrong_one(model):
    m = round(2 * model.least_distance())
    theory = Prediction(model, m)
    errors = simulate_errors(model, m, [theory.tau_best], [theory.lambda_best], trials=120, tolerance=1e-7)
    samples = np.column_stack([errors.constrained, errors.l2, errors.squared])
    predicted = np.array([theory.constrained_error(), *[theory.squared_error(theory.tau_best)] * 2])
    assert compare_errors(samples, predicted, m).holds
    assert not compare_errors(samples, 2 * predicted, m).holds
    assert not compare_errors(samples, predicted / 2, m).holds


def test_results_do_not_depend_on_thread_count(monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("LASSOBOOK_THREADS", threads)
        errors = simulate_errors(LowRank(5, 5, 1), 22, [3.0], [2.0], trials=6)
        results.append(np.column_stack([*errors, measurements_needed(20, [3], trials=6)]))
    np.testing.assert_allclose(*results, rtol=1e-5)


@pytest.mark.parametrize(
    ("attempt", "name"),
    [
        (lambda: simulate_errors(ProjectionOnlyModel(), 5, [1]), "model"),
        (lambda: simulate_errors(Sparse(9, 2), 0, [1]), "m"),
        (lambda: simulate_errors(Sparse(9, 2), 5, [], include_constrained=False), "taus"),
        (lambda: simulate_errors(Sparse(9, 2), 5, 1.0), "taus"),
        (lambda: simulate_errors(Sparse(9, 2), 5, [0]), "taus"),
        (lambda: simulate_errors(Sparse(9, 2), 5, [1], range(10**12)), "lambdas"),
        (lambda: simulate_errors(Sparse(9, 2), 5, [1], sigma=0), "sigma"),
        (lambda: simulate_errors(Sparse(9, 2), 5, [1], trials=10**9), "trials"),
        (lambda: simulate_errors(Sparse(10**9, 2), 5, [1]), "matrix"),
        (lambda: measurements_needed(10, [11]), "sparsities"),
        (lambda: measurements_needed(10**6, [1]), "matrix"),
    ],
)
def test_invalid_arguments_are_refused(attempt, name):
    with pytest.raises(InputError, match=rf"\b{name}\b"):
        attempt()

"""The choice of a solver for each regularizer and form."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from lassobook.generalized.groups import GroupSolver
from lassobook.generalized.l1 import L1Solver
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.problem import Form, FormName, Problem, Solution
from lassobook.generalized.proximal_gradient import ProximalGradientSolver
from lassobook.generalized.splitting import SplittingSolver
from lassobook.generalized.total_variation import TotalVariationSolver
from lassobook.lasso.least_squares import compute_column_norms
from lassobook.regularizers.base import is_built_in
from lassobook.regularizers.group import GroupNorm
from lassobook.regularizers.l1 import L1Norm, NonNegativeL1
from lassobook.regularizers.total_variation import TotalVariation
from lassobook.validation import FloatArray

MIN_GRADIENT_SIZE = 200  # if X has fewer rows or columns, its factorisation costs less than it saves


def _solve_with_fallback(
    problem: Problem, forms: list[Form], solver: GroupSolver | ProximalGradientSolver
) -> Iterator[Solution]:
    """Use the first-order `solver`, and switch to splitting from the first λ at which it is slow."""
    for index, form in enumerate(forms):
        monitor = ConvergenceMonitor(problem, form)
        solver.run(monitor)
        if not monitor.is_finished:
            fallback = SplittingSolver(problem, monitor.weights)
            yield fallback.solve(form, monitor.iteration_count)
            yield from map(fallback.solve, forms[index + 1 :])
            return
        yield monitor.get_solution()


def _solve_forms(
    problem: Problem, forms: list[Form], initial_weights: FloatArray | None
) -> Iterable[Solution]:
    if is_built_in(regularizer := problem.regularizer):
        if isinstance(regularizer, L1Norm | NonNegativeL1):
            return L1Solver(problem, initial_weights).solve_path(forms)
        if isinstance(regularizer, TotalVariation):
            return TotalVariationSolver(problem, initial_weights).solve_path(forms)
        if forms[0].name == "squared" and isinstance(regularizer, GroupNorm):
            return _solve_with_fallback(problem, forms, GroupSolver(problem, initial_weights))
        if forms[0].name == "squared" and min(problem.X.shape) >= MIN_GRADIENT_SIZE:
            return _solve_with_fallback(problem, forms, ProximalGradientSolver(problem, initial_weights))
    return map(SplittingSolver(problem, initial_weights).solve, forms)


def _solve_unpenalised(problem: Problem, form: Form) -> Solution | None:
    """Return the least-squares solution, or None if it lies outside the domain of a user's regularizer."""
    weights, regularizer = problem.least_squares_weights, problem.regularizer
    if not is_built_in(regularizer) and regularizer.compute_value(weights.copy()) == math.inf:
        return None
    correlations = (problem.t - problem.X @ weights) @ problem.X
    if problem.is_non_negative:
        correlations[(weights == 0) & (correlations < 0)] = 0.0
    scales = compute_column_norms(problem.X) * problem.data_norm
    monitor = ConvergenceMonitor(problem, form)
    monitor.record_residual(weights, float(np.max(np.abs(correlations) / np.where(scales > 0, scales, 1.0))))
    return monitor.get_solution()


def solve_sequence(
    problem: Problem, form_name: FormName, parameters: list[float], initial_weights: FloatArray | None
) -> list[Solution]:
    """Solve for `parameters`, which are ordered from the strongest regularization to the weakest."""
    forms, last_solutions = [Form(form_name, parameter) for parameter in parameters], []
    is_unpenalised = form_name != "constrained" and parameters[-1] == 0
    if is_unpenalised and (solution := _solve_unpenalised(problem, forms[-1])):
        forms, last_solutions = forms[:-1], [solution]
    return [*(_solve_forms(problem, forms, initial_weights) if forms else ()), *last_solutions]

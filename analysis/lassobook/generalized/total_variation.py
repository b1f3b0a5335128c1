"""Total variation as an ℓ1 problem in the differences of the weights."""

from dataclasses import replace

import numpy as np

from lassobook.generalized.l1 import L1Solver
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.problem import Form, Problem, Solution
from lassobook.lasso.least_squares import compute_column_norms
from lassobook.regularizers.euclidean import compute_norm
from lassobook.regularizers.l1 import L1Norm
from lassobook.validation import FloatArray

_ROUNDING_ERROR = 1e-14
_MAX_NORM_RATIO = 1e6  # between a sum of columns and one column; beyond it, the sum loses too many digits


class TotalVariationSolver:
    """With w = cumsum(d), Xw = Zd, where column j of Z sums the columns of X from j on.

    Only d₀ is not penalised. Projecting t and Z onto the orthogonal complement of Z₀ eliminates it, and
    leaves an ℓ1 problem with the same objective values and the same duality gap.
    """

    def __init__(self, problem: Problem, initial_weights: FloatArray | None = None) -> None:
        self.problem, sums = problem, np.empty(problem.X.shape)
        np.cumsum(problem.X[:, ::-1], axis=1, out=sums[:, ::-1])
        max_norm, column_norms = float(compute_column_norms(sums).max()), compute_column_norms(problem.X)
        self._is_inexact = max_norm > _MAX_NORM_RATIO * column_norms.min(
            where=column_norms > 0, initial=np.inf
        )
        # A column that cancels to this level is 0: the rows of X sum to 0, or the column is parallel to Z₀.
        noise_level, self._constant_column = _ROUNDING_ERROR * max_norm, sums[:, 0].copy()
        norm = compute_norm(self._constant_column)
        self._projector = self._constant_column / norm**2 if norm > noise_level else np.zeros(len(sums))
        self._column_levels = self._projector @ sums
        sums -= np.outer(self._constant_column, self._column_levels)
        sums[:, compute_column_norms(sums) <= noise_level] = 0.0
        sums[:, 0] = 0.0
        self._reduced = replace(problem, t=self._project(problem.t), X=sums, regularizer=L1Norm())
        differences = (
            None if initial_weights is None else np.diff(initial_weights, prepend=initial_weights[0])
        )
        self._solver = L1Solver(self._reduced, differences)

    def _project(self, vector: FloatArray) -> FloatArray:
        return vector - (self._projector @ vector) * self._constant_column

    def solve_path(self, forms: list[Form]) -> list[Solution]:
        """Return the certified solution of each form, or raise ConvergenceError."""
        norm_ratio, solutions = self._reduced.data_norm / (self.problem.data_norm or 1.0), []
        for form, reduced in zip(forms, self._solver.solve_path(forms), strict=True):
            level = self._projector @ self.problem.t - self._column_levels @ reduced.weights
            error = reduced.optimality_error * (norm_ratio if form.name == "l2" else norm_ratio**2)
            solution = Solution(reduced.weights.cumsum() + level, error, reduced.iteration_count)
            solutions.append(self._certify(form, solution) if self._is_inexact else solution)
        return solutions

    def _certify(self, form: Form, solution: Solution) -> Solution:
        """Replace the gap of the reduced problem by that of the original one."""
        problem, monitor = self.problem, ConvergenceMonitor(self.problem, form)
        monitor.iteration_count = solution.iteration_count
        residual = problem.t - problem.X @ solution.weights
        value, dual = problem.regularizer.compute_value(solution.weights), self._project(residual)
        monitor.record_weights(solution.weights, compute_norm(residual), value)
        monitor.record_dual(dual, float(np.abs(np.cumsum(dual @ problem.X)).max()))
        monitor.record_least_squares_bound()
        return monitor.get_solution()

"""The ℓ1 norm and its non-negative variant, by the active-set solver of `lassobook.lasso`.

The ℓ2 and constrained solutions lie on the path of the squared form. That path is piecewise linear in its
penalty μ, so Newton's method on μ terminates as soon as it reaches the right segment.
"""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np

from lassobook.errors import ConvergenceError
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.path_segment import PathSegment, compute_scores
from lassobook.generalized.problem import Form, Problem, Solution
from lassobook.generalized.splitting import SplittingSolver
from lassobook.lasso.design import Design
from lassobook.lasso.tall import compress_rows
from lassobook.validation import FloatArray

_MAX_NEWTON_ITERATIONS = 100
_MAX_PENALTY_RATIO = 10.0  # between consecutive iterates, unless no column enters between them
_FIRST_PENALTY_RATIO = 30.0
_PIVOTING_PENALTY = 1e-7  # relative to λ_max; below it, the active-set solver may miss violations


class L1Solver:
    """Solves a sequence of forms, each from the solution of the previous one."""

    def __init__(self, problem: Problem, initial_weights: FloatArray | None = None) -> None:
        self.problem = problem
        self._weights = np.zeros(problem.X.shape[1]) if initial_weights is None else initial_weights
        self._segment: PathSegment | None = None
        self._penalty = math.inf

    @cached_property
    def _design(self) -> Design:
        return Design(self.problem.X)

    def solve_path(self, forms: list[Form]) -> list[Solution]:
        """Return the certified solution of each form, or raise ConvergenceError."""
        try:
            if forms[0].name == "squared":
                return self._solve_squared_path(forms)
            return [self._solve_by_segments(form) for form in forms]
        except ConvergenceError:
            # Rounding errors can stall the active-set solver if X is ill-conditioned. Splitting is slower,
            # but it computes the dual vector without cancellation and accepts any tolerance.
            return list(map(SplittingSolver(self.problem).solve, forms))

    def _solve_squared_path(self, forms: list[Form]) -> list[Solution]:
        problem, penalties = self.problem, np.array([form.parameter for form in forms])
        t, X = compress_rows(problem.t, problem.X, len(forms))
        design = self._design if X is problem.X else Design(X)
        path = design.solve_path(
            t, penalties, initial_weights=self._weights, positive=problem.is_non_negative
        )
        min_penalty, solutions = _PIVOTING_PENALTY * problem.data_norm * design.norms.max(), []
        for form, weights, round_count, gap in zip(forms, *path, strict=True):
            solution, self._weights = Solution(weights, max(float(gap), 0.0), int(round_count)), weights
            if not gap <= problem.tolerance:
                solution = self._solve_by_segments(form)
            elif form.parameter < min_penalty:
                with suppress(ConvergenceError):
                    solution = self._solve_by_segments(form)
            solutions.append(solution)
        return solutions

    @cached_property
    def _max_penalty(self) -> float:
        return self._compute_dual_norm(self.problem.t)

    def _compute_dual_norm(self, dual: FloatArray) -> float:
        return max(float(compute_scores(self.problem, dual).max()), 0.0)

    def _compute_penalty_floor(self) -> float:
        """Return the least μ for the next iterate. Newton's method overshoots, into large supports."""
        if self._segment is None:
            return 0.0
        # Columns enter the support from about the μ at which they correlate with its least-squares residual.
        entry_penalty = self._compute_dual_norm(self._segment.compute_least_squares_residual())
        return min(entry_penalty / 3, self._penalty / _MAX_PENALTY_RATIO) or self._penalty / 100

    def _solve_by_segments(self, form: Form) -> Solution:
        problem, monitor = self.problem, ConvergenceMonitor(self.problem, form)
        monitor.record_zero_weights(self._max_penalty)
        lower, upper, self._penalty = 0.0, self._max_penalty, min(self._penalty, self._max_penalty)
        while not monitor.is_finished and monitor.iteration_count < _MAX_NEWTON_ITERATIONS + len(problem.t):
            segment, start = self._segment, None
            estimate = form.parameter if form.name == "squared" else self._penalty / _FIRST_PENALTY_RATIO
            if segment is not None and (estimate := segment.find_penalty(form)) < math.inf:
                weights, dual = segment.compute_weights(estimate), segment.compute_dual(estimate)
                monitor.record_scaled_weights(weights, float(np.abs(weights).sum()))
                monitor.record_dual(dual, self._compute_dual_norm(dual))
                if monitor.is_finished:
                    break
            if segment is not None and self._penalty < _PIVOTING_PENALTY * self._max_penalty:
                start = segment.pivot(self._penalty)
            if start is None:
                if form.name != "squared":
                    lower, upper = (
                        (self._penalty, upper) if estimate > self._penalty else (lower, self._penalty)
                    )
                    estimate = max(estimate, self._compute_penalty_floor())
                    estimate = estimate if lower < estimate < upper else math.sqrt(lower * upper) or upper / 2
                if estimate == self._penalty or self._penalty < 1e-17 * self._max_penalty:
                    break
                self._penalty, start = estimate, self._weights
            monitor.iteration_count += 1
            self._weights = self._design.solve_path(
                problem.t, np.array([self._penalty]), initial_weights=start, positive=problem.is_non_negative
            )[0][0]
            self._segment = PathSegment(problem, self._weights) if self._weights.any() else None
        if monitor.error > problem.tolerance:
            monitor.record_least_squares_bound()
        return monitor.get_solution()

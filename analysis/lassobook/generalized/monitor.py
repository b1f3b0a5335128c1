"""The stopping rule that all solvers share."""

import math

import numpy as np

from lassobook.errors import ConvergenceError
from lassobook.generalized.problem import Form, Problem, Solution
from lassobook.regularizers.euclidean import compute_norm
from lassobook.validation import FloatArray

_MIN_TARGET = 1e-14
_MAX_EXTRA_ITERATIONS = 2000
_MAX_CHECK_INTERVAL = 50


class ConvergenceMonitor:
    """The best weights and the best lower bound of one solve.

    The error is their difference, divided by the objective at w = 0. A solve fails unless the error reaches
    the tolerance. If the noise is small, weights that differ by more than the noise all meet the tolerance.
    The solve therefore continues, for up to `_MAX_EXTRA_ITERATIONS`, until the gap is also at most √tolerance
    times the data term. In the squared form the gap bounds ½‖X(w − ŵ)‖², so with a tolerance of 1e-8 the
    error of the fit is then below 1% of the residual.
    """

    def __init__(self, problem: Problem, form: Form) -> None:
        self.problem, self.form = problem, form
        self.iteration_count = 0
        self.weights = np.zeros(problem.X.shape[1])
        self.error = self.target = math.inf
        self.is_duality_gap = True
        self._objective, self._lower_bound = math.inf, 0.0
        self._initial_objective = form.compute_objective(problem.data_norm, 0.0) or 1.0
        self._iteration_limit = problem.max_iterations
        self._check_iteration, self._check_step_norm = 0, math.inf

    @property
    def is_finished(self) -> bool:
        """Whether the error has reached its target, or the iterations their limit."""
        return self.error <= self.target < math.inf or self.iteration_count >= self._iteration_limit

    def record_weights(self, weights: FloatArray, residual_norm: float, value: float) -> None:
        """Record feasible `weights` with ‖t − Xw‖ = `residual_norm` and f(w) ≤ `value`."""
        objective = self.form.compute_objective(residual_norm, value)
        # Near the optimum, objectives differ by rounding alone, and the later iterate is the more accurate.
        if objective <= self._objective * (1 + 1e-15):
            self.weights, self._objective = weights, objective
            target_gap = self.compute_target_gap(residual_norm, value)
            self.target = min(target_gap / self._initial_objective, self.problem.tolerance)
            self._update_gap()

    def record_scaled_weights(self, weights: FloatArray, value: float) -> None:
        """Record `weights` at which the norm f is at most `value`, scaled down if that exceeds the radius."""
        if self.form.name == "constrained" and value > self.form.parameter:
            weights = weights * (self.form.parameter / value)
        self.record_weights(weights, compute_norm(self.problem.t - self.problem.X @ weights), value)

    def record_zero_weights(self, max_lambda: float) -> None:
        """Record w = 0 and its residual t, given an upper bound `max_lambda` on the dual norm of Xᵀt."""
        self.record_weights(np.zeros(len(self.weights)), self.problem.data_norm, 0.0)
        self.record_dual(self.problem.t, max_lambda)

    def record_dual(self, dual: FloatArray, dual_norm: float) -> None:
        """Record a vector u (N,), given an upper bound `dual_norm` on the dual norm of Xᵀu."""
        bound = self.form.compute_lower_bound(float(self.problem.t.dot(dual)), compute_norm(dual), dual_norm)
        self._lower_bound = max(self._lower_bound, bound)
        self._update_gap()

    def record_least_squares_bound(self) -> None:
        """Record the bound that remains when λ is so small that rounding errors dominate Xᵀu."""
        bound = self.form.compute_objective(self.problem.min_residual_norm, 0.0)
        self._lower_bound = max(self._lower_bound, bound)
        self._update_gap()

    def record_residual(self, weights: FloatArray, residual: float) -> None:
        """Record `weights` with a relative residual, for a regularizer whose dual norm is unknown."""
        if residual < self.error:
            self.weights, self.error, self.target = weights, residual, self.problem.tolerance
        self.is_duality_gap = False

    def compute_target_gap(self, residual_norm: float, value: float) -> float:
        """Return the absolute gap at which a solve stops, given ‖t − Xw‖ and f(w)."""
        tolerance, unit, form = self.problem.tolerance, self._initial_objective, self.form
        target = math.sqrt(tolerance) * form.compute_objective(residual_norm, 0.0)
        if form.name == "l2":
            # The data term is 0 if the fit interpolates.
            target = max(target, min(math.sqrt(tolerance) * form.parameter * value, tolerance / 100 * unit))
        return min(tolerance * unit, max(target, _MIN_TARGET * unit))

    def _update_gap(self) -> None:
        tolerance = self.problem.tolerance
        self.error = max(self._objective - self._lower_bound, 0.0) / self._initial_objective
        if self.error <= tolerance:
            self._iteration_limit = min(self._iteration_limit, self.iteration_count + _MAX_EXTRA_ITERATIONS)

    def count_iteration(self, step_norm: float) -> bool:
        """Count an iteration with fixed-point residual `step_norm`. Return whether to evaluate the gap."""
        self.iteration_count += 1
        return step_norm <= self._check_step_norm or self.iteration_count >= min(
            self._check_iteration, self._iteration_limit
        )

    def schedule_check(self, step_norm: float) -> None:
        """Predict when the error will reach its target, assuming that it is proportional to `step_norm`."""
        reduction = self.target / self.error if 0 < self.error < math.inf else 1.0
        self._check_step_norm = step_norm * min(max(reduction, 1e-3), 0.7)
        self._check_iteration = self.iteration_count + _MAX_CHECK_INTERVAL

    def get_solution(self) -> Solution:
        """Return the best weights, or raise ConvergenceError if their error exceeds the tolerance."""
        tolerance, form = self.problem.tolerance, self.form
        if self.error <= tolerance:
            return Solution(self.weights, self.error, self.iteration_count, self.is_duality_gap)
        measure, unit = "duality gap", " × ‖t‖" if form.name == "l2" else " × ½‖t‖²"
        remedy = "centre and scale the columns of X, or raise max_iterations or tolerance"
        if not self.is_duality_gap:
            measure, unit = "relative residual", ""
            remedy = f"test the regularizer with check_regularizer, {remedy}"
        raise ConvergenceError(
            f"the {form.name} form did not converge at "
            f"{'radius' if form.name == 'constrained' else 'lam'} = {form.parameter:g}: after "
            f"{self.iteration_count} iterations its {measure} is {self.error:.1e}{unit}, and the "
            f"tolerance is {tolerance:.1e}{unit}; {remedy}"
        )

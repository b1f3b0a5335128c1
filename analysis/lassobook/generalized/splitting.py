"""The solver for any regularizer in any form, by Douglas–Rachford splitting.

Each iteration applies the proximal operator of the penalty, and then that of the data term. Both are exact,
so neither correlated columns nor an interpolating fit restrict the step size.
"""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from lassobook.generalized.loss import Loss, reduce_rows
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.penalties import NormPenalty, make_penalty
from lassobook.generalized.problem import Form, Problem, Solution
from lassobook.regularizers.douglas_rachford import DouglasRachford
from lassobook.regularizers.euclidean import compute_norm
from lassobook.validation import FloatArray

_LEAST_SQUARES_ITERATION = 200  # from here on, the least-squares bound is worth its factorisation


class SplittingSolver:
    """Solves a sequence of forms, each from the primal and dual solution of the previous one."""

    def __init__(self, problem: Problem, initial_weights: FloatArray | None = None) -> None:
        t, X = reduce_rows(problem.t, problem.X)
        self.problem = replace(problem, t=t, X=X)
        self.penalty = make_penalty(problem.regularizer, problem.tolerance)
        self._column_norm = compute_norm(X) / math.sqrt(X.shape[1]) or 1.0
        blocks = np.zeros((self.penalty.block_count, X.shape[1]))
        self._max_lambda = 0.0  # w = 0 solves the squared form from this λ on
        if isinstance(self.penalty, NormPenalty):
            self._max_lambda = self.penalty.bound_dual_norm(t @ X, blocks)
        if initial_weights is not None:
            blocks[: 1 if self.penalty.is_split else None] = initial_weights
        self._state = DouglasRachford(blocks, 1 / self._column_norm**2)
        self._dual = t
        self._previous_form: Form | None = None

    @cached_property
    def _loss(self) -> Loss:
        return Loss(self.problem.t, self.problem.X)

    def solve(self, form: Form, iteration_count: int = 0) -> Solution:
        """Return the certified solution of `form`, on which another solver has spent `iteration_count`."""
        monitor = ConvergenceMonitor(self.problem, form)
        monitor.iteration_count = iteration_count
        if isinstance(self.penalty, NormPenalty):
            monitor.record_zero_weights(self._max_lambda)
        if not monitor.is_finished:
            self._prepare_start(form)
            operators = partial(self.penalty.shrink, form=form), partial(self._apply_loss, form=form)
            for step_norm in self._state.iterate(*operators):
                if monitor.count_iteration(step_norm):
                    self._record_state(monitor, step_norm)
                    monitor.schedule_check(step_norm)
                    if monitor.is_finished:
                        break
        return monitor.get_solution()

    def _prepare_start(self, form: Form) -> None:
        """Scale the step size and the subgradients, which are roughly proportional to 1/λ and λ."""
        state, previous, self._previous_form = self._state, self._previous_form, form
        if form.name == "constrained":
            return
        if previous is None:
            unit = (self.problem.data_norm or 1.0) if form.name == "l2" else 1.0
            state.step_size *= unit
            if self._max_lambda:
                state.step_size *= min(max(0.03 * self._max_lambda / (unit * form.parameter), 1.0), 1e10)
        elif form.parameter > 0:
            state.subgradient = state.subgradient * (form.parameter / previous.parameter)
            state.step_size *= math.sqrt(min(previous.parameter / form.parameter, 1e10))

    def _apply_loss(self, points: FloatArray, step_size: float, form: Form) -> FloatArray:
        """Return the proximal point of the data term and the coupling of the blocks, at `points` (K, M)."""
        block_count, total, is_squared = len(points), points.sum(axis=0), form.name != "l2"
        if self.penalty.is_split:
            self._dual = self._loss.compute_dual(total, step_size * block_count, is_squared=is_squared)
            return points + (step_size * self._dual).dot(self.problem.X)
        self._dual = self._loss.compute_dual(
            total / block_count, step_size / block_count, is_squared=is_squared
        )
        return (total + (step_size * self._dual).dot(self.problem.X)) / block_count

    def _record_state(self, monitor: ConvergenceMonitor, step_norm: float) -> None:
        problem, blocks, subgradients = self.problem, self._state.primal, self._state.subgradient
        correlations = self._dual @ problem.X
        if isinstance(self.penalty, NormPenalty):
            monitor.record_scaled_weights(*self.penalty.combine_blocks(blocks))
            monitor.record_dual(self._dual, self.penalty.bound_dual_norm(correlations, subgradients))
            if monitor.iteration_count >= _LEAST_SQUARES_ITERATION:
                monitor.record_least_squares_bound()
            return
        # The second argument of each maximum applies when the solution or its subgradient is 0.
        dual_scale = 1.0 if monitor.form.name == "l2" else problem.data_norm
        weight_scale = max(compute_norm(blocks), 1e-3 * problem.data_norm / self._column_norm) or 1.0
        gradient_scale = max(compute_norm(subgradients), 1e-5 * dual_scale * self._column_norm) or 1.0
        residuals = step_norm / weight_scale, compute_norm(correlations - subgradients) / gradient_scale
        monitor.record_residual(blocks[0], max(residuals))

"""The squared form of the group LASSO, by block coordinate descent on working sets."""

import math
from typing import NamedTuple

import numpy as np

from lassobook.generalized.column_pool import ColumnPool
from lassobook.generalized.group_descent import GroupDescent, is_exhausted
from lassobook.generalized.group_screen import GroupScreen
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.problem import Problem
from lassobook.regularizers.euclidean import compute_norm
from lassobook.regularizers.group import GroupNorm
from lassobook.validation import FloatArray, IndexArray

_PREDICTOR_POINTS = 3
_MAX_PREDICTOR_GAIN = 20.0  # the factor by which an extrapolation may amplify errors
_SCORE_MARGIN = 0.025  # a group enters the working set if its predicted score is this close to λ
_MIN_NEW_GROUPS = 20
_MIN_SCREEN_SIZE = 200_000  # a smaller X stays in the cache
_CONTINUATION_RATIO = 0.5


class _PathPoint(NamedTuple):
    lam: float
    coordinates: FloatArray  # (M,), indexed by pool row
    correlations: FloatArray  # Xᵀr, (M,)


class GroupSolver:
    """Solves the squared form for decreasing λ, each from an extrapolation of the previous solutions."""

    def __init__(self, problem: Problem, initial_weights: FloatArray | None) -> None:
        assert isinstance(problem.regularizer, GroupNorm)
        self.problem, self._regularizer, self._initial_weights = problem, problem.regularizer, initial_weights
        column_count = problem.X.shape[1]
        self._pool = ColumnPool(problem.X, *self._regularizer.get_partition(column_count))
        correlations = problem.t @ problem.X
        self._max_lambda = self._regularizer.compute_dual_norm(correlations)
        self._history = [_PathPoint(self._max_lambda, np.zeros(column_count), correlations)]
        self._active_groups = np.empty(0, np.int64)
        self._descent = GroupDescent(self._pool, problem.t)
        self._screen = (
            GroupScreen(problem.X, self._regularizer) if problem.X.size >= _MIN_SCREEN_SIZE else None
        )

    def _compute_scores(self, vector: FloatArray) -> FloatArray:
        return self._regularizer.decompose(vector[None])[0][0]

    def run(self, monitor: ConvergenceMonitor) -> None:
        """Iterate until `monitor` is finished, or the sweeps have reached their limit."""
        monitor.record_zero_weights(self._max_lambda)
        if (weights := self._initial_weights) is not None:
            self._initial_weights, self._active_groups = None, np.flatnonzero(self._compute_scores(weights))
            self._pool.add_groups(self._active_groups)
            correlations = (self.problem.t - self.problem.X @ weights) @ self.problem.X
            coordinates = self._pool.convert_to_coordinates(weights)
            self._history = [_PathPoint(monitor.form.parameter, coordinates, correlations)]
        while not is_exhausted(monitor):
            self._advance(max(self._history[-1].lam * _CONTINUATION_RATIO, monitor.form.parameter), monitor)

    def _predict(self, lam: float) -> tuple[FloatArray, FloatArray]:
        """Extrapolate the coordinates and correlations to `lam`, by the polynomial through the history."""
        lambdas = [point.lam for point in self._history]
        factors = [
            math.prod((lam - other) / (own - other) for other in lambdas if other != own) for own in lambdas
        ]
        if sum(map(abs, factors)) > _MAX_PREDICTOR_GAIN:
            return self._history[-1].coordinates.copy(), self._history[-1].correlations
        coordinates = np.dot(factors, [point.coordinates for point in self._history])
        coordinates[self._history[-1].coordinates == 0] = 0.0
        return coordinates, np.dot(factors, [point.correlations for point in self._history])

    def _select_groups(self, lam: float, scores: FloatArray) -> IndexArray:
        """Return the active groups and the most promising others, in the order of the pool."""
        scores[self._active_groups], scores[scores.argmax()] = np.inf, np.inf
        groups = np.flatnonzero(scores > lam * (1 - _SCORE_MARGIN))
        capacity = len(self._active_groups) + max(len(self._active_groups), _MIN_NEW_GROUPS)
        if len(groups) > capacity:
            groups = groups[np.argpartition(-scores[groups], capacity)[:capacity]]
        self._pool.add_groups(groups)
        return groups[self._pool.starts[groups].argsort()]

    def _evaluate_other_groups(
        self, residual: FloatArray, groups: IndexArray, lam: float
    ) -> tuple[FloatArray, float]:
        """Return Xᵀr, which may be an estimate, and an upper bound on its norm in all but `groups`."""
        if self._screen is not None:
            correlations, error_bounds = self._screen.estimate_correlations(residual)
            scores = self._compute_scores(correlations)
            scores[groups] = -np.inf
            # The exact product is needed only if the estimate neither excludes nor proves a violation.
            if (bound := (scores + error_bounds).max()) <= lam or (scores - error_bounds).max() > lam:
                return correlations, float(bound)
        correlations = residual @ self.problem.X
        return correlations, self._regularizer.compute_dual_norm(correlations)

    def _advance(self, lam: float, monitor: ConvergenceMonitor) -> None:
        """Solve one working set at `lam`, evaluate all groups at its solution, and extend the history."""
        coordinates, correlations = self._predict(lam)
        groups = self._select_groups(lam, self._compute_scores(correlations))
        residual, norms, dual_norm = self._descent.solve(lam, groups, coordinates, monitor)
        self._active_groups = groups[norms > 0]
        correlations, outside_score = self._evaluate_other_groups(residual, groups, lam)
        if lam == monitor.form.parameter:
            monitor.record_weights(
                self._pool.convert_to_weights(coordinates), compute_norm(residual), norms.sum()
            )
            monitor.record_dual(residual, max(dual_norm, outside_score))
        earlier_points = [point for point in self._history if point.lam > lam]
        self._history = [*earlier_points[1 - _PREDICTOR_POINTS :], _PathPoint(lam, coordinates, correlations)]

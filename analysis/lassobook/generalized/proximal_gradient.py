"""The squared form with a matrix or tensor norm, by proximal gradient steps with Anderson acceleration.

Unlike splitting, this needs no factorisation of X, so it is faster on large, well-conditioned problems.
"""

import numpy as np

from lassobook.generalized.kernels.normal_product import ROW_BLOCK, subtract_normal_product
from lassobook.generalized.monitor import ConvergenceMonitor
from lassobook.generalized.penalties import NormPenalty, make_penalty
from lassobook.generalized.problem import Problem
from lassobook.regularizers.anderson import AndersonAccelerator
from lassobook.regularizers.base import is_built_in
from lassobook.regularizers.composite import CompositeNorm
from lassobook.regularizers.euclidean import compute_norm
from lassobook.validation import FloatArray

_MAX_ITERATIONS = 400  # beyond this, splitting is faster despite its factorisation
_HISTORY_DEPTH = 20
_CHUNK_ENTRIES = 2**14  # rows that share a quantization step, and stay in the cache while they are rounded
_MAX_INTEGER = 32767
_CONTINUATION_RATIO = 0.75  # λ decreases by this factor in each iteration, until it reaches its target


class GradientEstimator:
    """Xᵀ(t − Xw), as its exact value at a reference point plus a correction from a 16-bit copy of X.

    The correction reads an eighth of the memory, and its error vanishes as the reference is approached.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, (row_count, column_count) = problem, problem.X.shape
        self._reference, self.correlations = np.zeros(column_count), problem.t @ problem.X
        self._matrix = np.zeros((row_count + -row_count % ROW_BLOCK, column_count), np.int16)
        steps, chunk_size = np.zeros(len(self._matrix)), max(1, _CHUNK_ENTRIES // column_count)
        for first in range(0, row_count, chunk_size):
            rows = slice(first, min(first + chunk_size, row_count))
            steps[rows] = step = max(problem.X[rows].max(), -problem.X[rows].min()) / _MAX_INTEGER
            self._matrix[rows] = np.rint(problem.X[rows] * (1 / max(step, 1e-300)))
        self._scale = steps.max() or 1.0
        self._row_factors = ((steps / self._scale) ** 2).astype(np.float32)

    def set_reference(self, weights: FloatArray) -> FloatArray:
        """Compute `correlations` exactly at `weights`, and return the residual (N,)."""
        residual = self.problem.t - self.problem.X @ weights
        self._reference, self.correlations = weights, residual @ self.problem.X
        return residual

    def estimate(self, weights: FloatArray) -> FloatArray:
        """Return Xᵀ(t − Xw) at `weights`."""
        difference, correction = weights - self._reference, np.zeros(len(weights), np.float32)
        length = compute_norm(difference) or 1.0
        subtract_normal_product(
            self._matrix, self._row_factors, (difference / length).astype(np.float32), correction
        )
        return self.correlations + np.float64(length * self._scale**2) * correction


class ProximalGradientSolver:
    """Solves for decreasing λ. One warm-started sweep replaces the proximal operator of a composite norm."""

    def __init__(self, problem: Problem, initial_weights: FloatArray | None) -> None:
        penalty = make_penalty(problem.regularizer, problem.tolerance)
        assert isinstance(penalty, NormPenalty) and is_built_in(problem.regularizer)
        self._regularizer, self._penalty, self._accuracy = (
            problem.regularizer,
            penalty,
            problem.tolerance / 100,
        )
        self._gradient = GradientEstimator(problem)
        direction = self._gradient.correlations
        # Row 0 holds the weights, and the other rows the auxiliary variables of a composite norm.
        self._state = np.zeros((penalty.block_count, len(direction)))
        self._max_lambda = self._lam = penalty.bound_dual_norm(direction, self._state)
        if initial_weights is not None:
            self._state[0], self._lam = initial_weights, 0.0
        self._step_size = 2 * (compute_norm(direction) / (compute_norm(problem.X @ direction) or 1.0)) ** 2

    def _apply_prox(self, point: FloatArray, lam: float) -> FloatArray:
        steps = np.array([self._step_size * lam])
        if not isinstance(self._regularizer, CompositeNorm):
            return self._regularizer.shrink_rows(point[None], steps, self._accuracy)
        prox, auxiliary = self._regularizer.sweep_terms(
            point[None], self._state[None, 1:], steps, self._accuracy
        )
        return np.concatenate([prox, auxiliary[0]])

    def run(self, monitor: ConvergenceMonitor) -> None:
        """Iterate until `monitor` is finished, or for `_MAX_ITERATIONS`."""
        monitor.record_zero_weights(self._max_lambda)
        state, target = self._state, monitor.form.parameter
        accelerator = AndersonAccelerator(state.size, _HISTORY_DEPTH)
        weights, correlations = state[0].copy(), self._gradient.correlations
        while not monitor.is_finished and monitor.iteration_count < _MAX_ITERATIONS:
            change, previous_correlations = state[0] - weights, correlations
            weights, correlations = state[0].copy(), self._gradient.estimate(state[0])
            # Only the curvature along the iterates limits the step size, and it is often far below ‖X‖².
            curvature = change.dot(previous_correlations - correlations) / (change.dot(change) or 1.0)
            if curvature * self._step_size > 2:
                self._step_size = 1.5 / curvature
                accelerator.restart()
            self._lam = max(self._lam * _CONTINUATION_RATIO, target)
            point = weights + self._step_size * correlations
            image = self._apply_prox(point, self._lam)
            if self._lam > target:
                monitor.iteration_count += 1
                state[:] = image
                continue
            if monitor.count_iteration(step_norm := compute_norm(image - state)):
                self._record_image(monitor, point, image)
                monitor.schedule_check(step_norm)
            accelerator.extrapolate(state, image)

    def _record_image(self, monitor: ConvergenceMonitor, point: FloatArray, image: FloatArray) -> None:
        others = image[1:].sum(axis=0)
        blocks = np.vstack([image[0] - others, image[1:]]) if self._penalty.is_split else image[:1]
        weights, value = self._penalty.combine_blocks(blocks)
        residual = self._gradient.set_reference(weights)
        subgradients = np.vstack([point - image[0] - others, image[1:]]) / self._step_size
        monitor.record_weights(weights, compute_norm(residual), value)
        monitor.record_dual(
            residual, self._penalty.bound_dual_norm(self._gradient.correlations, subgradients)
        )

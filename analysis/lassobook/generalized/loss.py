"""The proximal operators of ½‖t − Xw‖² and ‖t − Xw‖, for any step size, from one eigendecomposition."""

import math

import numpy as np

from lassobook.parallel import run_interruptibly
from lassobook.validation import FloatArray

_MAX_NEWTON_ITERATIONS = 100


def reduce_rows(t: FloatArray, X: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return t and X with at most M + 1 rows and the same ‖t − Xw‖ for every w, by a QR factorisation."""
    if X.shape[0] <= X.shape[1] + 1:
        return t, X
    triangle = run_interruptibly(
        lambda: np.linalg.qr(np.column_stack([X, t]), mode="r"), 3 * X.size * X.shape[1]
    )
    return triangle[:, -1].copy(), triangle[:, :-1].copy()


class Loss:
    """The data term for t (N,) and X (N, M), with N ≤ M + 1."""

    def __init__(self, t: FloatArray, X: FloatArray) -> None:
        self.t, self.X = t, X
        eigenvalues, self._eigenvectors = run_interruptibly(
            lambda: np.linalg.eigh(X @ X.T), (X.size + 10 * len(X) ** 2) * len(X)
        )
        self._eigenvalues = np.maximum(eigenvalues, 1e-15 * eigenvalues[-1] or 1.0)
        self._residual_norm = 0.0

    def compute_dual(self, point: FloatArray, step_size: float, *, is_squared: bool) -> FloatArray:
        """Return the u (N,) for which `point` + `step_size` · Xᵀu is the proximal point w.

        u is the residual t − Xw if `is_squared`, and otherwise a subgradient of the norm at that residual.
        """
        coordinates = (self.t - self.X.dot(point)).dot(self._eigenvectors)
        diagonal = step_size * self._eigenvalues
        shift = 1.0 if is_squared else self._find_residual_norm(coordinates, diagonal)
        return self._eigenvectors.dot(coordinates / (shift + diagonal))

    def _find_residual_norm(self, coordinates: FloatArray, diagonal: FloatArray) -> float:
        """Return the least ν ≥ 0 with ‖coordinates / (ν + diagonal)‖ ≤ 1. At ν = 0 the fit interpolates.

        The reciprocal of that norm is concave in ν, so Newton's method converges from any start.
        """
        shift = self._residual_norm
        for _ in range(_MAX_NEWTON_ITERATIONS):
            denominators = shift + diagonal
            dual = coordinates / denominators
            squared_norm = float(dual.dot(dual))
            if squared_norm == 0 or (shift == 0 and squared_norm <= 1):
                break
            excess = math.sqrt(squared_norm) - 1
            shift = max(shift + excess * squared_norm / float(dual.dot(dual / denominators)), 0.0)
            if abs(excess) < 1e-8:
                break
        self._residual_norm = shift
        return shift

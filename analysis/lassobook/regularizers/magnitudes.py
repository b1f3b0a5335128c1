"""Norms that sum non-negative magnitudes: absolute values, group norms or singular values."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from lassobook.regularizers.base import BuiltInRegularizer
from lassobook.validation import FloatArray

type Decomposition = tuple[FloatArray, Callable[[FloatArray], FloatArray]]

TINY = float(np.finfo(np.float64).tiny)


class MagnitudeNorm(BuiltInRegularizer):
    """f is the sum of the magnitudes, its dual norm is their maximum, and its prox soft-thresholds them."""

    @abstractmethod
    def decompose(self, points: FloatArray, squared_error: float = 0.0) -> Decomposition:
        """Return the magnitudes (B, K) of `points` (B, M), and a function that rebuilds points from others.

        `squared_error` is the absolute error that the caller accepts in a squared magnitude.
        """

    def evaluate(self, weights: FloatArray) -> float:
        return float(self.decompose(weights[None])[0].sum())

    def compute_dual_norm(self, vector: FloatArray) -> float:
        """Return the maximum of ⟨vector, w⟩ subject to f(w) ≤ 1, for validated `vector` (M,)."""
        return float(self.decompose(vector[None])[0].max())

    def shrink_rows(self, points: FloatArray, step_sizes: FloatArray, tolerance: float) -> FloatArray:
        smallest_step = float(step_sizes.min())
        magnitudes, rebuild = self.decompose(points, tolerance * smallest_step * smallest_step)
        return rebuild(np.maximum(magnitudes - step_sizes[:, None], 0.0))

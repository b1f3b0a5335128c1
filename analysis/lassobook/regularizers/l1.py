"""The ℓ1 norm, with and without a non-negativity constraint."""

import math

import numpy as np

from lassobook.regularizers.magnitudes import Decomposition, MagnitudeNorm
from lassobook.validation import FloatArray


class L1Norm(MagnitudeNorm):
    """f(w) = Σ|wᵢ|, for sparse weights. Its proximal operator is the soft threshold."""

    def decompose(self, points: FloatArray, squared_error: float = 0.0) -> Decomposition:
        # Adding 0.0 replaces -0.0 by 0.0.
        return np.abs(points), lambda magnitudes: np.copysign(magnitudes, points) + 0.0

    def __repr__(self) -> str:
        return "L1Norm()"


class NonNegativeL1(MagnitudeNorm):
    """f(w) = Σwᵢ if every wᵢ ≥ 0, and infinity otherwise. Its proximal operator is max(point − step, 0)."""

    def decompose(self, points: FloatArray, squared_error: float = 0.0) -> Decomposition:
        return np.maximum(points, 0.0), lambda magnitudes: magnitudes

    def evaluate(self, weights: FloatArray) -> float:
        return float(weights.sum()) if weights.min() >= 0 else math.inf

    def __repr__(self) -> str:
        return "NonNegativeL1()"

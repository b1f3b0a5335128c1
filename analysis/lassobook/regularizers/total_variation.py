"""One-dimensional total variation, for piecewise-constant weights."""

import numpy as np

from lassobook.regularizers.base import BuiltInRegularizer
from lassobook.regularizers.kernels.taut_string import write_string_slopes
from lassobook.validation import FloatArray


def solve_taut_string(points: FloatArray, step_sizes: FloatArray, jump_signs: FloatArray) -> FloatArray:
    """Return each point minus its projection onto step_size · ∂f(x), where f is the total variation.

    Parameters
    ----------
    points : ndarray of shape (B, M)
    step_sizes : ndarray of shape (B,)
    jump_signs : ndarray of shape (M,)
        The signs of x[i + 1] − x[i], followed by 0. If all are 0, the result is the proximal point.
    """
    if step_sizes.shape != points.shape[:1] or jump_signs.shape != points.shape[1:] or jump_signs[-1]:
        raise ValueError("expected points (B, M), step_sizes (B,) and jump_signs (M,) that ends in 0")
    slopes = np.empty(points.shape)
    # Writable C arrays of one type, so that the kernel is compiled once.
    write_string_slopes(
        *(np.require(array, float, ("C", "W")) for array in (points, step_sizes, jump_signs)), slopes
    )
    return slopes


class TotalVariation(BuiltInRegularizer):
    """f(w) = Σ|wᵢ₊₁ − wᵢ|. It is a seminorm: adding a constant to w does not change it."""

    def evaluate(self, weights: FloatArray) -> float:
        return float(np.abs(np.diff(weights)).sum())

    def shrink_rows(self, points: FloatArray, step_sizes: FloatArray, tolerance: float) -> FloatArray:
        return solve_taut_string(points, step_sizes, np.zeros(points.shape[1]))

    def __repr__(self) -> str:
        return "TotalVariation()"

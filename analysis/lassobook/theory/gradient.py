"""Piecewise-constant signals, with f the total variation Σ|wᵢ₊₁ − wᵢ|."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from lassobook.errors import InputError
from lassobook.regularizers.total_variation import TotalVariation, solve_taut_string
from lassobook.theory.limits import MAX_DIMENSION
from lassobook.theory.model import SignalModel
from lassobook.validation import FloatArray, validate_integer


class SparseGradient(SignalModel):
    """n samples that jump by ±1 just before each index in `jumps`. `signs` alternate unless given."""

    def __init__(self, n: int, jumps: Sequence[int], signs: Sequence[int] | None = None) -> None:
        self.dimension = validate_integer(n, "n", 2, MAX_DIMENSION)
        if np.ndim(jumps) != 1 or len(jumps) == 0 or len(set(jumps)) < len(jumps):
            raise InputError("jumps must list one or more different positions")
        positions = np.array(
            [validate_integer(jump, "each of jumps", maximum=self.dimension - 1) for jump in jumps]
        )
        directions = (-1.0) ** positions.argsort().argsort() if signs is None else np.asarray(signs)
        if directions.shape != positions.shape or not np.isin(directions, (-1, 1)).all():
            raise InputError("signs must hold 1 or -1 for each of jumps")
        self.degrees_of_freedom = len(positions) + 1
        self.jump_signs = np.zeros(self.dimension)
        self.jump_signs[positions - 1] = directions
        self.signal = np.cumulative_sum(self.jump_signs[:-1], include_initial=True)
        self.regularizer = TotalVariation()

    @classmethod
    def spread(cls, n: int, k: int) -> Self:
        """Return a model with k evenly spaced jumps."""
        k = validate_integer(k, "k", maximum=validate_integer(n, "n", 2, MAX_DIMENSION) - 1)
        return cls(n, [j * n // (k + 1) for j in range(1, k + 1)])

    @classmethod
    def adjacent(cls, n: int, k: int) -> Self:
        """Return a model with k adjacent jumps in the middle."""
        k = validate_integer(k, "k", maximum=validate_integer(n, "n", 2, MAX_DIMENSION) - 1)
        return cls(n, range((n - k + 1) // 2, (n + k + 1) // 2))

    def project(self, h: FloatArray, lam: FloatArray) -> FloatArray:
        if h.shape[1:] != (self.dimension,) or lam.shape != (len(h), 1):
            raise InputError(f"h must be (draws, {self.dimension}) and lam (draws, 1)")
        return h - solve_taut_string(h, lam[:, 0], self.jump_signs)

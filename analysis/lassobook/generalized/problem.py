"""The data of a generalized LASSO, its three forms, and their primal and dual objectives."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from lassobook.lasso.least_squares import solve_least_squares
from lassobook.regularizers.base import Regularizer, is_built_in
from lassobook.regularizers.euclidean import compute_norm
from lassobook.regularizers.l1 import NonNegativeL1
from lassobook.validation import FloatArray

type FormName = Literal["squared", "l2", "constrained"]


class Form(NamedTuple):
    """One objective: the name of the form, and its λ or radius."""

    name: FormName
    parameter: float

    def compute_objective(self, residual_norm: float, value: float) -> float:
        """Return the objective of feasible weights with ‖t − Xw‖ = `residual_norm` and f(w) = `value`."""
        if self.name == "l2":
            return residual_norm + self.parameter * value
        return residual_norm**2 / 2 + (self.parameter * value if self.name == "squared" else 0.0)

    def compute_lower_bound(self, alignment: float, length: float, dual_norm: float) -> float:
        """Return the largest dual objective among the feasible multiples of a vector u.

        `alignment` is ⟨t, u⟩, `length` is ‖u‖, and `dual_norm` is an upper bound on the dual norm of Xᵀu.
        """
        if self.name == "constrained":
            alignment -= self.parameter * dual_norm
        if not (alignment > 0 and length > 0):
            return 0.0
        max_scale = self.parameter / dual_norm if self.name != "constrained" and dual_norm > 0 else math.inf
        if self.name == "l2":
            return min(1 / length, max_scale) * alignment
        scale = min(alignment / length / length, max_scale)
        return scale * alignment - (scale * length) ** 2 / 2


class Solution(NamedTuple):
    """The weights (M,) for one form, with their optimality error."""

    weights: FloatArray
    optimality_error: float
    iteration_count: int
    is_duality_gap: bool = True


@dataclass
class Problem:
    """Validated data t (N,) and X (N, M), the regularizer, and the stopping parameters."""

    t: FloatArray
    X: FloatArray
    regularizer: Regularizer
    tolerance: float
    max_iterations: int

    @cached_property
    def data_norm(self) -> float:
        """‖t‖."""
        return compute_norm(self.t)

    @cached_property
    def is_non_negative(self) -> bool:
        """Whether the regularizer is the built-in non-negative ℓ1 norm."""
        return isinstance(self.regularizer, NonNegativeL1) and is_built_in(self.regularizer)

    @cached_property
    def least_squares_weights(self) -> FloatArray:
        """A minimiser (M,) of ‖t − Xw‖, among non-negative weights if the regularizer requires them."""
        return solve_least_squares(self.t[None], self.X, positive=self.is_non_negative)[0]

    @cached_property
    def min_residual_norm(self) -> float:
        """The residual norm of least squares, which bounds every objective from below."""
        return compute_norm(self.t - self.X @ self.least_squares_weights)

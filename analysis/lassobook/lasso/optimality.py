"""Measure the optimality of a candidate solution, in plain NumPy and independently of the solver."""

import numpy as np
from numpy.typing import ArrayLike

from lassobook.lasso.kernels.tolerances import MIN_RELATIVE_PENALTY, TOLERANCE
from lassobook.lasso.least_squares import compute_column_norms, project_onto_constraints, solve_least_squares
from lassobook.validation import (
    FloatArray,
    validate_finite,
    validate_matching_vector,
    validate_matrix,
    validate_penalty,
)

_FRAMES_PER_PRODUCT = 256
_ROUNDING_FACTOR = 1e-13  # a generous multiple of the machine epsilon


def lambda_max(t: ArrayLike, X: ArrayLike) -> float:
    """Return max |xᵢᵀt|, equation (16): the least λ at which every weight is zero.

    Parameters
    ----------
    t : array_like of shape (N,) or (F, N)
        The data, or F frames, over which the maximum is taken too.
    X : array_like of shape (N, M)
        The regressors.

    Raises
    ------
    InputError
        If an argument is not finite and real, or the shapes do not match.
    """
    matrix, frames = validate_matrix(X, "X"), validate_finite(t, "t")
    if frames.shape[1:] != matrix.shape[:1]:
        frames = validate_matching_vector(frames, "t", matrix, 0)[None]
    starts = range(0, len(frames), _FRAMES_PER_PRODUCT)
    return max(float(np.abs(frames[start : start + _FRAMES_PER_PRODUCT] @ matrix).max()) for start in starts)


def compute_objective(t: ArrayLike, X: ArrayLike, w: ArrayLike, lam: float) -> float:
    """Return ½‖t − Xw‖² + λ‖w‖₁, equation (1). The parameters and errors are those of `duality_gap`."""
    matrix = validate_matrix(X, "X")
    weights = validate_matching_vector(w, "w", matrix, 1)
    residual = validate_matching_vector(t, "t", matrix, 0) - matrix @ weights
    return float(residual @ residual / 2 + validate_penalty(lam, "lam") * np.abs(weights).sum())


def duality_gap(t: ArrayLike, X: ArrayLike, w: ArrayLike, lam: float, *, positive: bool = False) -> float:
    """Return an upper bound on the objective's excess over its minimum, relative to ½‖t‖².

    The dual point is the residual, scaled until no column's product with it exceeds λ. Where rounding errors
    dominate that product, the residual is first projected so that the product is exact: ±λ for a stationary
    column of the support, and 0 for a column with λ ≤ 1e-12 ‖x‖‖t‖. At λ = 0 the result is therefore the
    exact excess, whatever the scale of each column.

    Parameters
    ----------
    t : array_like of shape (N,)
        The data.
    X : array_like of shape (N, M)
        The regressors.
    w : array_like of shape (M,)
        The candidate solution.
    lam : float
        The non-negative penalty λ.
    positive : bool
        Whether the weights are constrained to be non-negative. A negative weight then gives infinity.

    Raises
    ------
    InputError
        If an argument is not finite and real, the shapes do not match, or `lam` is negative.
    """
    matrix, lam = validate_matrix(X, "X"), validate_penalty(lam, "lam")
    data, weights = validate_matching_vector(t, "t", matrix, 0), validate_matching_vector(w, "w", matrix, 1)
    if positive and weights.min() < 0:
        return np.inf
    # The relative gap is invariant under a common scaling of t, w and λ, and this one keeps squares in range.
    scale = np.ldexp(1.0, np.frexp(np.abs(data).max())[1] - 1) if data.any() else 1.0
    data, weights, lam = data / scale, weights / scale, lam / scale
    residual = data - matrix @ weights

    def compute_gap(dual: FloatArray, correlations: FloatArray) -> float:
        max_correlation = (correlations if positive else np.abs(correlations)).max()
        dual_scale = lam / max_correlation if max_correlation > lam else 1.0
        difference = residual - dual_scale * dual
        gap = (
            difference @ difference / 2 + (lam * np.abs(weights) - dual_scale * correlations * weights).sum()
        )
        return max(float(gap), 0.0) / (float(data @ data) / 2 or 1.0)

    correlations = residual @ matrix
    gap = compute_gap(residual, correlations)
    if gap <= TOLERANCE:
        return gap
    norms, t_norm = compute_column_norms(matrix), np.linalg.norm(data)
    is_unresolved = lam <= MIN_RELATIVE_PENALTY * t_norm * norms
    targets = np.where(is_unresolved, 0, lam * np.sign(weights))
    rounding_errors = _ROUNDING_FACTOR * (t_norm + norms @ np.abs(weights)) * norms
    is_stationary = np.abs(correlations - targets) <= rounding_errors
    is_fixed = is_unresolved | ((weights != 0) & is_stationary)
    if positive and is_unresolved.any():
        # The constraint is one-sided, so only the columns of a non-negative refit get a zero correlation.
        partial_residual = residual + matrix @ (weights * is_unresolved)
        refitted = solve_least_squares(partial_residual[None], matrix[:, is_unresolved], positive=True)[0]
        dual = partial_residual - matrix[:, is_unresolved] @ refitted
        correlations = dual @ matrix
        return min(gap, compute_gap(dual, np.where(is_unresolved, np.minimum(correlations, 0), correlations)))
    if not is_fixed.any():
        return gap
    dual = project_onto_constraints(residual, matrix[:, is_fixed], targets[is_fixed])
    return gap if dual is None else min(gap, compute_gap(dual, np.where(is_fixed, targets, dual @ matrix)))

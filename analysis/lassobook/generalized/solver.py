"""The public functions: they validate the arguments and choose a solver for the regularizer and the form."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lassobook.errors import InputError
from lassobook.generalized.dispatch import solve_sequence
from lassobook.generalized.problem import FormName, Problem
from lassobook.regularizers.base import Regularizer, is_built_in, validate_regularizer
from lassobook.regularizers.euclidean import compute_norm
from lassobook.regularizers.l1 import L1Norm, NonNegativeL1
from lassobook.validation import (
    FloatArray,
    IndexArray,
    convert_real_array,
    require_matrix,
    validate_finite,
    validate_integer,
    validate_matching_vector,
    validate_penalties,
    validate_penalty,
    validate_real,
)

L1_TOLERANCE = 1e-10
DEFAULT_TOLERANCE = 1e-8
MAX_ITERATIONS = 100_000
_MAX_SCALE = 1e50  # squares of t, X, the weights and the step sizes then stay in the range of float64


@dataclass(frozen=True)
class GeneralizedLassoResult:
    """The solution for one λ or radius.

    Attributes
    ----------
    weights : ndarray of shape (M,)
    optimality_error : float
        At most the tolerance. If `is_duality_gap`, it bounds the distance of the objective from its minimum,
        in units of ½‖t‖², or of ‖t‖ for the ℓ2 form.
    iteration_count : int
        Iterations of the solver that was used. They are not comparable between regularizers.
    is_duality_gap : bool
        False if λ = 0 or the regularizer is not built in. The error is then a relative residual of the
        optimality conditions.
    """

    weights: FloatArray
    optimality_error: float
    iteration_count: int
    is_duality_gap: bool


@dataclass(frozen=True)
class GeneralizedLassoPath:
    """The fields of `GeneralizedLassoResult` for J values, in the caller's order.

    `weights` has shape (M, J), and the other fields have shape (J,).
    """

    weights: FloatArray
    optimality_error: FloatArray
    iteration_count: IndexArray
    is_duality_gap: NDArray[np.bool_]


def _validate_scale(array: FloatArray, name: str) -> None:
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        norm = compute_norm(array)
    if not 1 / _MAX_SCALE < norm < _MAX_SCALE and validate_finite(array, name).any():
        raise InputError(f"{name} is out of range: rescale it to a norm between 1e-50 and 1e50")


def _make_problem(
    t: ArrayLike, X: ArrayLike, regularizer: Regularizer, tolerance: float | None, max_iterations: int
) -> Problem:
    matrix = require_matrix(convert_real_array(X, "X"), "X")
    if not (matrix.flags.forc and matrix.flags.aligned):
        matrix = matrix.copy()
    data = validate_matching_vector(t, "t", matrix, 0)
    _validate_scale(matrix, "X")
    _validate_scale(data, "t")
    validate_regularizer(regularizer).validate_size(matrix.shape[1], f"X has {matrix.shape[1]} columns")
    if tolerance is None:
        is_l1 = isinstance(regularizer, L1Norm | NonNegativeL1) and is_built_in(regularizer)
        tolerance = L1_TOLERANCE if is_l1 else DEFAULT_TOLERANCE
    tolerance = validate_real(tolerance, "tolerance", positive=True, maximum=1)
    return Problem(data, matrix, regularizer, tolerance, validate_integer(max_iterations, "max_iterations"))


def _select_parameter(
    form: object, names: tuple[str, str], *values: ArrayLike | None
) -> tuple[ArrayLike, str]:
    """Return the value and the name of the argument that `form` takes: the penalty or the radius."""
    if not isinstance(form, str) or form not in get_args(FormName.__value__):
        raise InputError(f"form must be 'squared', 'l2' or 'constrained', got {form!r}")
    index = int(form == "constrained")
    if values[1 - index] is not None:
        raise InputError(f"form={form!r} takes {names[index]}, not {names[1 - index]}")
    if (value := values[index]) is None:
        raise InputError(f"form={form!r} requires {names[index]}")
    return value, names[index]


def solve_generalized_lasso(
    t: ArrayLike,
    X: ArrayLike,
    regularizer: Regularizer,
    lam: float | None = None,
    *,
    radius: float | None = None,
    form: FormName = "squared",
    initial_weights: ArrayLike | None = None,
    tolerance: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> GeneralizedLassoResult:
    """Solve the generalized LASSO with the regularizer f.

    Parameters
    ----------
    t : array_like of shape (N,)
    X : array_like of shape (N, M)
    regularizer : Regularizer
    lam : float
        λ ≥ 0, for the squared and ℓ2 forms.
    radius : float
        The bound on f(w), at least 0, for the constrained form.
    form : {"squared", "l2", "constrained"}
        Minimise ½‖t − Xw‖² + λf(w), or ‖t − Xw‖ + λf(w), or ½‖t − Xw‖² subject to f(w) ≤ radius.
    initial_weights : array_like of shape (M,), optional
        A warm start. It is ignored unless it fits t better than w = 0 does.
    tolerance : float, optional
        The largest accepted `optimality_error`. By default 1e-10 for the two ℓ1 classes, otherwise 1e-8.
    max_iterations : int
        The iteration limit.

    Returns
    -------
    GeneralizedLassoResult

    Raises
    ------
    InputError
        If an argument is invalid, or the regularizer's groups or shape do not match X.
    ConvergenceError
        If the optimality error does not reach `tolerance`.
    """
    parameter = validate_penalty(*_select_parameter(form, ("lam", "radius"), lam, radius))
    problem = _make_problem(t, X, regularizer, tolerance, max_iterations)
    start = None
    if initial_weights is not None:
        start = validate_matching_vector(initial_weights, "initial_weights", problem.X, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            if not compute_norm(problem.t - problem.X @ start) < problem.data_norm:
                start = None
    return GeneralizedLassoResult(*solve_sequence(problem, form, [parameter], start)[0])


def solve_generalized_lasso_path(
    t: ArrayLike,
    X: ArrayLike,
    regularizer: Regularizer,
    lambdas: ArrayLike | None = None,
    *,
    radii: ArrayLike | None = None,
    form: FormName = "squared",
    tolerance: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> GeneralizedLassoPath:
    """Solve the generalized LASSO for each of `lambdas`, or of `radii`, with warm starts.

    The J values may be in any order and may repeat. `max_iterations` applies to each value. The other
    parameters and the errors are those of `solve_generalized_lasso`.

    Returns
    -------
    GeneralizedLassoPath
        Column j of its `weights` (M, J) is the solution for value j.
    """
    parameters = validate_penalties(*_select_parameter(form, ("lambdas", "radii"), lambdas, radii)).tolist()
    problem = _make_problem(t, X, regularizer, tolerance, max_iterations)
    ordered = sorted(set(parameters), reverse=form != "constrained")
    solutions = dict(zip(ordered, solve_sequence(problem, form, ordered, None), strict=True))
    weights, *other_fields = map(np.array, zip(*(solutions[value] for value in parameters), strict=True))
    return GeneralizedLassoPath(weights.T, *other_fields)

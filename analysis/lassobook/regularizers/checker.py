"""A test of a proximal operator against the value of its regularizer."""

import math

import numpy as np

from lassobook.errors import InputError
from lassobook.regularizers.base import Regularizer, validate_regularizer
from lassobook.validation import FloatArray, validate_integer, validate_real

_POINT_SCALES = (0.1, 1.0, 10.0)
_RELATIVE_STEP_SIZES = (0.03, 0.3, 3.0)
_SEGMENT_FRACTIONS = (1.0, 1e-2)


def _compute_checked_value(regularizer: Regularizer, weights: FloatArray) -> float:
    value = regularizer.compute_value(weights.copy())
    if np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "iuf" or not value > -math.inf:
        raise InputError(
            f"{type(regularizer).__name__}.compute_value must return a real number or infinity, got {value!r}"
        )
    return float(value)


def check_regularizer(regularizer: Regularizer, size: int, *, seed: int = 0, tolerance: float = 1e-6) -> None:
    """Test that `compute_prox` is the proximal operator of the convex function `compute_value`.

    p = prox(v, s) holds exactly if g = (v − p)/s is a subgradient at p: f(y) ≥ f(p) + ⟨g, y − p⟩ for all y.
    The inequality is tested for random v and s of several scales. The points y lie on segments from p towards
    0, 2p, v, p − sg, two random points and the other proximal points. Passing is evidence, not a proof.

    Parameters
    ----------
    regularizer : Regularizer
    size : int
        The number of weights.
    seed : int
        Seed of the random points.
    tolerance : float
        The accepted violation, relative to the terms of the inequality.

    Raises
    ------
    InputError
        If the inequality fails, or a method returns a value of the wrong type or shape.
    """
    name = type(validate_regularizer(regularizer)).__name__
    size, tolerance = validate_integer(size, "size", maximum=10**7), validate_real(tolerance, "tolerance")
    regularizer.validate_size(size, f"size is {size}")
    rng = np.random.default_rng(validate_integer(seed, "seed", 0))
    for scale in _POINT_SCALES:
        step_sizes = scale * np.array(_RELATIVE_STEP_SIZES)
        points = scale * rng.standard_normal((len(step_sizes), size))
        results = regularizer.compute_prox_batch(points, step_sizes)
        for point, step_size, prox in zip(points, step_sizes, results, strict=True):
            value, subgradient = _compute_checked_value(regularizer, prox), (point - prox) / step_size
            context = f"at step_size {step_size:g} and a point of norm {np.linalg.norm(point):.3g}"
            if value == math.inf:
                raise InputError(
                    f"{name}.compute_prox returns a point where compute_value is infinite, {context}"
                )
            noise = scale * rng.standard_normal(size)
            for direction in (prox, -prox, point - prox, prox - point, noise, -noise, *(results - prox)):
                for fraction in _SEGMENT_FRACTIONS:
                    change = fraction * direction
                    bound = value + subgradient @ change
                    violation = bound - _compute_checked_value(regularizer, prox + change)
                    magnitude = abs(value) + np.linalg.norm(subgradient) * np.linalg.norm(point)
                    if violation > tolerance * magnitude:
                        raise InputError(
                            f"{name}.compute_prox is not the proximal operator of compute_value, or that "
                            f"is not convex: the subgradient inequality fails by {violation:.3g} {context}"
                        )

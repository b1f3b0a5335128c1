"""Appendix D: the error on a sparse signal against the penalty, the measurement count and the noise level."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lassobook.experiments.appendix.checks import check_errors, check_medians
from lassobook.experiments.appendix.dimension import BOUND_PROBABILITY
from lassobook.theory import (
    Agreement,
    Prediction,
    Sparse,
    compute_error_from_dimension,
    compute_min_measurements,
    compute_noise_amplification,
    compute_sparse_cone_bound,
    predict_sparse_error,
    simulate_errors,
)
from lassobook.validation import FloatArray, IndexArray

MAP_ALLOWANCE = 0.05


class Comparison(NamedTuple):
    """A predicted curve, and simulated samples of shape (trials, points) on a coarser grid."""

    grid: ArrayLike
    predicted: ArrayLike
    sampled_grid: ArrayLike
    samples: FloatArray


class PenaltyStudy(NamedTuple):
    """The three forms at small noise."""

    theory: Prediction
    l2: Comparison
    squared: Comparison
    penalty_map: Comparison
    constrained_error: float  # predicted
    best_medians: tuple[float, float, float]  # constrained, ℓ2 and squared, each at its best penalty
    agreement: Agreement
    is_map_confirmed: bool


class MeasurementStudy(NamedTuple):
    """The error at the best penalty against m, with reference curves on the same grid."""

    lasso: Comparison
    least_squares: list[float]
    oracle: list[float]
    closed_form_bound: list[float]
    proved_bound: list[float]
    is_confirmed: bool


class ClosedFormLimits(NamedTuple):
    """The measurement counts above which the chapter's closed-form bounds say something."""

    dimension_bound: float
    is_asymptotic_bound_finite: bool  # at the report's m
    min_measurements: int  # for a positive probability in the finite-sample bound (4.22)


class NoiseStudy(NamedTuple):
    """The squared form against σ, for several τ."""

    comparisons: dict[float, Comparison]  # keyed by τ/τ_best
    small_noise_limits: dict[float, float]
    is_confirmed: bool
    is_limit_confirmed: bool
    is_small_noise_worst: bool


def evaluate_penalties(model: Sparse, m: int, *, trials: int, seed: int) -> PenaltyStudy:
    """Simulate the three forms at small noise, and compare them with `Prediction`."""
    theory = Prediction(model, m)
    taus, best_index = theory.tau_best * 2.0 ** np.arange(-4, 4), 4
    lambdas = theory.lambda_max * np.linspace(0.28, 0.94, 7)
    errors = simulate_errors(model, m, taus, [theory.lambda_best, *lambdas], trials=trials, seed=seed)
    lambda_grid = theory.lambda_max * np.linspace(0, 0.99, 120)
    mapped = np.array([theory.lambda_of(tau) for tau in taus])
    # The curves against τ are parametrised by λ, which needs no root finding.
    first, last = theory.lambda_of(0.8 * taus[0]), theory.lambda_of(1.25 * taus[-1])
    map_grid = first + (last - first) * np.linspace(0, 1, 80) ** 2
    tau_grid = [theory.tau_of(lam) for lam in map_grid]
    constrained_error = theory.constrained_error()
    predicted = [constrained_error, *map(theory.l2_error, [theory.lambda_best, *lambdas, *mapped])]
    return PenaltyStudy(
        theory,
        Comparison(lambda_grid, [theory.l2_error(lam) for lam in lambda_grid], lambdas, errors.l2[:, 1:]),
        Comparison(tau_grid, [theory.l2_error(lam) for lam in map_grid], taus, errors.squared),
        Comparison(tau_grid, map_grid, taus, errors.lambda_of_tau),
        constrained_error,
        tuple(np.median([errors.constrained, errors.l2[:, 0], errors.squared[:, best_index]], axis=1)),
        check_errors(np.column_stack([errors.constrained, errors.l2, errors.squared]), predicted, m),
        check_medians(errors.lambda_of_tau, mapped, MAP_ALLOWANCE).holds,
    )


def evaluate_measurement_counts(model: Sparse, *, trials: int, seed: int) -> MeasurementStudy:
    """Simulate the squared form at small noise and its best penalty, from just above min D to m = 2n."""
    n, k, least_distance = model.dimension, model.k, model.least_distance()
    counts = np.geomspace(1.3 * least_distance, 2 * n, 6).round().astype(int)
    grid = np.unique(np.geomspace(0.8 * least_distance, 1.1 * counts[-1], 200).astype(int))
    delta = model.statistical_dimension()

    def simulate_best_errors(m: int) -> FloatArray:
        taus = [Prediction(model, m).tau_best]
        return simulate_errors(model, m, taus, trials=trials, seed=seed, include_constrained=False).squared

    def compute_curve(dimension: float, measurement_counts: IndexArray = grid) -> list[float]:
        return [compute_error_from_dimension(dimension, m) for m in measurement_counts.tolist()]

    errors = np.hstack([simulate_best_errors(m) for m in counts])
    return MeasurementStudy(
        Comparison(grid, compute_curve(least_distance), counts, errors),
        compute_curve(n),
        compute_curve(k),
        compute_curve(compute_sparse_cone_bound(n, k, 1)),
        [m * compute_noise_amplification(delta, m, BOUND_PROBABILITY) ** 2 for m in grid],  # ‖e‖² ≈ mσ²
        check_errors(errors, compute_curve(least_distance, counts), counts).holds,
    )


def evaluate_closed_form_limits(model: Sparse, m: int) -> ClosedFormLimits:
    """Return where the chapter's bounds start to apply, and whether the asymptotic one applies at m."""
    bound = compute_sparse_cone_bound(model.dimension, model.k, 1)
    return ClosedFormLimits(bound, m > bound, compute_min_measurements(bound, 0, "constrained"))


def evaluate_noise_levels(model: Sparse, m: int, *, trials: int, seed: int) -> NoiseStudy:
    """Simulate the squared form from small to large σ, and compare it with state evolution."""
    theory, ratios = Prediction(model, m), np.array([1 / 3, 1, 3])
    taus = theory.tau_best * ratios
    # At σ = √(m − D), the effective noise is about as large as the non-zero entries.
    scale = math.sqrt(m - theory.least_distance)
    grid = scale * np.geomspace(0.01, 4, 29)
    predicted = np.array(
        [
            [predict_sparse_error(model.dimension, model.k, m=m, sigma=sigma, tau=tau) for tau in taus]
            for sigma in grid
        ]
    )
    sampled = slice(None, None, 4)
    errors = np.stack(
        [
            simulate_errors(
                model, m, taus, trials=trials, sigma=sigma, seed=seed, include_constrained=False
            ).squared
            for sigma in grid[sampled]
        ],
        axis=1,
    )
    limits = np.array([theory.squared_error(tau) for tau in taus])
    at_small_noise = [
        predict_sparse_error(model.dimension, model.k, m=m, sigma=1e-6 * scale, tau=tau) for tau in taus
    ]
    return NoiseStudy(
        {
            ratio: Comparison(grid, predicted[:, index], grid[sampled], errors[..., index])
            for index, ratio in enumerate(ratios)
        },
        dict(zip(ratios, limits, strict=True)),
        is_confirmed=check_errors(errors.reshape(trials, -1), predicted[sampled].ravel(), m).holds,
        is_limit_confirmed=np.allclose(at_small_noise, limits, rtol=1e-6),
        is_small_noise_worst=is_bounded_by_limits(predicted, limits),
    )


def is_bounded_by_limits(predicted: FloatArray, limits: FloatArray) -> bool:
    """Return whether no prediction (sigmas, taus) exceeds its limit for σ → 0 (taus,), up to rounding."""
    return bool(np.all(predicted <= limits * (1 + 1e-6)))

"""The error of the squared form for any regularizer, by state evolution with sampled expectations.

A small pilot sample gives an approximate solution and the Jacobian. The full sample is then evaluated only
once or twice, to correct that solution.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lassobook.errors import InputError
from lassobook.regularizers import Regularizer
from lassobook.theory.estimate import Estimate
from lassobook.theory.regularizer_model import PROX_TOLERANCE, get_default_draws, validate_signal
from lassobook.theory.sampling import dot_rows, sample_gaussian_statistic, validate_draws
from lassobook.theory.state_evolution import Linearisation, StateEquations
from lassobook.validation import FloatArray, validate_integer

_MIN_DRAWS = 16
_MIN_RELATIVE_SIGMA = 1e-10  # below this, the noise is lost to rounding when it is added to the signal
_DRAWS_PER_PILOT_PAIR = 64
_MAX_PILOT_ENTRIES = 2**20
_PILOT_TOLERANCE = 0.1
_MAX_CORRECTIONS = 6
_MAX_FINAL_STEP = 0.05


class _Denoiser:
    """The proximal operator applied to the signal in Gaussian noise."""

    def __init__(self, regularizer: Regularizer, signal: FloatArray, draws: int, seed: int) -> None:
        self.regularizer, self.signal, self.draws, self.seed = regularizer, signal, draws, seed
        pair_count = min(max(draws // _DRAWS_PER_PILOT_PAIR, 4), _MAX_PILOT_ENTRIES // len(signal) + 1)
        # The stream [seed, draws] is not used by the full sample, whose batches start at smaller indices.
        half = np.random.default_rng([seed, draws]).standard_normal((pair_count, len(signal)))
        self.pilot = np.concatenate([half, -half])

    def compute_errors(self, h: FloatArray, states: FloatArray) -> FloatArray:
        """Return (p − w*)/ν for each row of h, at one state (1, 2) or at one state for each row."""
        noise, step_sizes = np.exp(states.T)
        points = self.signal + noise[:, None] * h
        prox = self.regularizer.compute_prox_batch(points, step_sizes, tolerance=PROX_TOLERANCE)
        return (prox - self.signal) / noise[:, None]

    def compute_pilot_moments(self, states: FloatArray) -> FloatArray:
        """Return the pilot sample's (risk, df) at each of `states`."""
        h = np.tile(self.pilot, (len(states), 1))
        errors = self.compute_errors(h, states.repeat(len(self.pilot), axis=0))
        moments = np.column_stack([dot_rows(errors, errors), dot_rows(h, errors)])
        return moments.reshape(len(states), -1, 2).mean(axis=1)

    def compute_full_moments(self, states: FloatArray) -> FloatArray:
        """Return the full sample's (risk, df) at each of `states`."""
        return np.array([self.sample_moments(state).mean(axis=0) for state in states])

    def sample_moments(self, state: FloatArray) -> FloatArray:
        """Return each draw's (risk, df), shape (draws, 2), with its regression on two controls removed.

        The control variates ‖h‖² − n and ⟨h, bias⟩ have mean 0, and explain most of the variance.
        """
        bias = self.compute_errors(self.pilot, state[None]).mean(axis=0)
        statistic = partial(self._compute_draw_statistics, state, bias)
        moments, controls = np.hsplit(
            sample_gaussian_statistic(statistic, len(self.signal), self.draws, self.seed), 2
        )
        return moments - controls @ np.linalg.lstsq(controls - controls.mean(axis=0), moments, rcond=1e-9)[0]

    def _compute_draw_statistics(self, state: FloatArray, bias: FloatArray, h: FloatArray) -> FloatArray:
        errors = self.compute_errors(h, state[None])
        return np.column_stack(
            [dot_rows(errors, errors), dot_rows(h, errors), dot_rows(h, h) - h.shape[1], h @ bias]
        )


def _correct_state(
    equations: StateEquations, denoiser: _Denoiser, state: FloatArray, local: Linearisation
) -> tuple[FloatArray, Estimate, bool]:
    """Take one Newton step on the full sample. Return the new state, its error and whether that is final.

    Each draw gives its own step. Their mean is the Newton step, and their scatter gives the standard error.
    """
    moments = denoiser.sample_moments(state)
    steps = -np.linalg.solve(local.jacobian, equations.compute_residuals(state, moments).T).T
    step, risks = steps.mean(axis=0), moments[:, 0] + steps @ local.risk_gradient
    risk = Estimate.from_samples(risks + 2 * risks.mean() * (steps[:, 0] - step[0]))
    scale = equations.compute_error(state + step.clip(-1, 1), 1.0)
    # The step uses an inexact Jacobian, so it is final only if it is comparable to the sampling error.
    step_limit = np.clip(2 * steps.std(axis=0) / np.sqrt(len(steps)), 1e-4, _MAX_FINAL_STEP)
    is_final = bool(np.all(np.abs(step) <= step_limit))
    return state + step.clip(-1, 1), Estimate(scale * risk, scale * risk.standard_error), is_final


def predict_error(
    regularizer: Regularizer,
    signal: ArrayLike,
    *,
    m: int,
    sigma: float,
    tau: float,
    draws: int | None = None,
    seed: int = 0,
) -> Estimate:
    """Predict ‖ŵ − w*‖²/σ² for the minimiser ŵ of ½‖t − Xw‖² + στ f(w), at any noise level.

    The data are t = Xw* + e, where X has m rows of standard normal entries and e has variance σ².
    As σ → 0 the result tends to `Prediction.squared_error`.

    Parameters
    ----------
    regularizer : Regularizer
        f. Only its proximal operator is used.
    signal : array_like, shape (n,)
        w*. A matrix or tensor is flattened in row-major order.
    m : int
        The number of measurements.
    sigma : float
        The standard deviation of the noise, in the unit of t. Positive.
    tau : float
        The penalty divided by `sigma`. Positive.
    draws : int, optional
        The number of Gaussian vectors in each expectation: 1000 by default, or 100 for the composite norms.
    seed : int

    Returns
    -------
    Estimate
        Its `standard_error` covers the sampling of the expectations. It does not cover the difference
        between a finite problem and the large-size limit in which state evolution is exact.

    Raises
    ------
    InputError
        If an argument is invalid, or `sigma` is below 1e-10 times the largest entry of `signal`.
    """
    weights, equations = validate_signal(regularizer, signal), StateEquations(m, sigma, tau).validate()
    if equations.sigma < (min_sigma := _MIN_RELATIVE_SIGMA * np.abs(weights).max()):
        raise InputError(
            f"sigma must be at least {min_sigma:g} for this signal, got {sigma:g}; "
            "Prediction gives the limit of small sigma"
        )
    draws = validate_draws(
        get_default_draws(regularizer) if draws is None else draws, len(weights), _MIN_DRAWS
    )
    denoiser = _Denoiser(regularizer, weights, draws, validate_integer(seed, "seed", minimum=0))
    if solution := equations.solve_by_newton(denoiser.compute_pilot_moments, _PILOT_TOLERANCE):
        state, local = solution
    else:
        state = equations.solve_by_bracketing(denoiser.compute_pilot_moments, _PILOT_TOLERANCE / 10)
        local = equations.linearise(denoiser.compute_pilot_moments, state)
    for _ in range(_MAX_CORRECTIONS):
        state, error, is_final = _correct_state(equations, denoiser, state, local)
        if is_final:
            return error
    # Near the phase transition, the pilot sample is too small to approximate the Jacobian.
    state = equations.solve_by_bracketing(denoiser.compute_full_moments, 1e-4)
    local = equations.linearise(denoiser.compute_full_moments, state)
    return _correct_state(equations, denoiser, state, local)[1]

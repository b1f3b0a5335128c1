"""Measures the bias of the LASSO with orthonormal columns by running the solver on noisy data."""

import numpy as np

from lassobook.lasso import Design, solve_frames
from lassobook.validation import FloatArray

BATCH_SIZE = 10_000  # trials; it bounds the memory


def simulate_bias(
    weights: FloatArray, lam: float, noise_std: float, trial_count: int, seed: int
) -> FloatArray:
    """Return the mean of ŵ − `weights` over `trial_count` draws of (6), for one random orthogonal matrix."""
    rng = np.random.default_rng(seed)
    size = len(weights)
    X = np.linalg.qr(rng.standard_normal((size, size))).Q
    design = Design(X, shared=True)
    total = np.zeros(size)
    for start in range(0, trial_count, BATCH_SIZE):
        noise = noise_std * rng.standard_normal((min(BATCH_SIZE, trial_count - start), size))
        total += solve_frames(X @ weights + noise, design, lam).sum(axis=0)
    return total / trial_count - weights


def compute_max_deviation(
    simulated: FloatArray, exact: FloatArray, noise_std: float, trial_count: int
) -> float:
    """Return max |simulated − exact| in units of `noise_std`/√`trial_count`.

    Soft thresholding is non-expansive, so that unit is an upper bound on the standard error of each mean.
    """
    return float(np.abs(simulated - exact).max() * np.sqrt(trial_count) / noise_std)

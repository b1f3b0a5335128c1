"""Measures how many plain sweeps of (3) it takes to reach the solution."""

import numpy as np

from lassobook.lasso import SweepHistory, duality_gap, plain_sweeps
from lassobook.validation import FloatArray

GAP_TOLERANCE = 1e-10  # relative to ½‖t‖²; the accelerated solver stops at the same gap
SKETCH_SWEEP_LIMIT, SKETCH_FULL_SWEEP_PERIOD = 50, 5
RECORDS_PER_DECADE = 20


def count_early_nonzeros(t: FloatArray, X: FloatArray, lam: float, seed: int) -> int:
    """Return the number of non-zero weights that the schedule of the course's function sketch leaves.

    The sketch runs SKETCH_SWEEP_LIMIT sweeps of (3) from zero, each in a new random order. The first two and
    every SKETCH_FULL_SWEEP_PERIOD-th update all weights; the others update those larger than `lam`.
    """
    rng, w = np.random.default_rng(seed), np.zeros(X.shape[1])
    for sweep in range(1, SKETCH_SWEEP_LIMIT + 1):
        is_updated = (np.abs(w) > lam) | (sweep <= 2 or sweep % SKETCH_FULL_SWEEP_PERIOD == 0)
        if len(order := rng.permutation(np.flatnonzero(is_updated))):
            partial_residual = t - X @ (w * ~is_updated)
            w[order] = plain_sweeps(partial_residual, X[:, order], lam, 1, w_old=w[order]).w
    return int(np.count_nonzero(w))


def sweep_until_converged(t: FloatArray, X: FloatArray, lam: float, max_sweeps: int) -> SweepHistory:
    """Run plain sweeps until the duality gap is at most GAP_TOLERANCE, or for `max_sweeps`.

    The gap is tested and the state is recorded at logarithmically spaced sweep counts.
    """
    record_count = int(RECORDS_PER_DECADE * np.log10(max_sweeps)) + 2
    sweep_counts = np.unique(np.geomspace(1, max_sweeps, record_count).round().astype(int))
    w, states = np.zeros(X.shape[1]), []
    for count in np.diff(sweep_counts, prepend=0):
        segment = plain_sweeps(t, X, lam, count, w_old=w, record_at=[count])
        w = segment.w
        states.append(segment[2:])
        if segment.gap[-1] <= GAP_TOLERANCE:
            break
    return SweepHistory(w, sweep_counts[: len(states)], *map(np.concatenate, zip(*states, strict=True)))


def is_bounded_by_gap(history: SweepHistory, t: FloatArray, least_objective: float) -> bool:
    """Test whether each objective of `history` exceeds `least_objective` by between 0 and its duality gap."""
    excess = (history.objective - least_objective) / (t @ t / 2)
    return bool(np.all((excess > -GAP_TOLERANCE) & (excess < history.gap + GAP_TOLERANCE)))


def measure_second_sweep(size: int, lam: float, seed: int) -> tuple[float, float]:
    """Sweep twice from a random start, on random data and a random orthogonal (size, size) matrix.

    Returns
    -------
    max_change : float
        The largest change of a weight in the second sweep.
    gap : float
        The relative duality gap after the first sweep.
    """
    rng = np.random.default_rng(seed)
    X = np.linalg.qr(rng.standard_normal((size, size))).Q
    t, start = rng.standard_normal((2, size))
    first, second = (plain_sweeps(t, X, lam, sweep_count, w_old=start).w for sweep_count in (1, 2))
    return float(np.abs(second - first).max()), duality_gap(t, X, first, lam)

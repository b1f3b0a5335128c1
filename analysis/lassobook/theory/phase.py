"""The phase transition: how many noiseless measurements ℓ1 minimisation needs."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lassobook.lasso.solver import lasso_ccd
from lassobook.parallel import map_jobs
from lassobook.theory.limits import MAX_DRAWS, validate_experiment
from lassobook.validation import FloatArray, validate_integer, validate_sequence

_RELATIVE_PENALTY = 1e-8  # times m; small enough to lie on the last segment of the path


def is_recovered(X: FloatArray, k: int) -> bool:
    """Return whether w*, with k leading ones, has the least ℓ1 norm among the solutions of Xw = Xw*.

    If the LASSO keeps those k entries positive, its scaled residual is a dual certificate for w*.
    """
    return bool((lasso_ccd(X[:, :k].sum(axis=1), X, _RELATIVE_PENALTY * len(X))[:k] > 0).all())


def _find_first_success(n: int, seed: int, job: tuple[int, int]) -> int:
    k, trial = job
    X = np.random.default_rng([seed, k, trial]).standard_normal((n, n))
    # Recovery is monotone in the row count and certain with n rows, so bisection applies.
    return k + bisect_left(range(k, n), True, key=lambda m: is_recovered(X[:m], k))


def measurements_needed(
    n: int, sparsities: Iterable[int], *, trials: int = 40, seed: int = 0
) -> NDArray[np.int_]:
    """Simulate how many noiseless Gaussian measurements ℓ1 minimisation needs to recover a sparse signal.

    Parameters
    ----------
    n : int
        The length of the signal.
    sparsities : iterable of int
        Numbers of non-zeros, each in [1, n].
    trials, seed : int

    Returns
    -------
    ndarray of int, shape (trials, len(sparsities))
        The smallest row count at which each trial succeeds.

    Raises
    ------
    InputError
        If a size is invalid or exceeds its limit.
    """
    validate_experiment(validate_integer(n, "n"), n, trials, seed)
    counts = [
        validate_integer(k, "each of sparsities", maximum=n)
        for k in validate_sequence(sparsities, "sparsities")
    ]
    validate_integer(trials, "trials", maximum=MAX_DRAWS // len(counts))
    jobs = [(k, trial) for trial in range(trials) for k in counts]
    return np.reshape(
        map_jobs(partial(_find_first_success, n, seed), jobs, progress="Phase diagram"), (trials, -1)
    )


def compute_success_rates(row_counts: NDArray[np.int_], n: int) -> FloatArray:
    """Return the fraction of trials that succeed with m = 1, …, n rows, shape (n, sparsities)."""
    return np.array([(row_counts <= m).mean(axis=0) for m in range(1, n + 1)])

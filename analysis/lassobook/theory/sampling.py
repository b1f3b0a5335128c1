"""Statistics of standard normal vectors, computed in reproducible batches."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lassobook.parallel import map_jobs
from lassobook.theory.limits import MAX_DIMENSION, MAX_DRAWS, MAX_SAMPLED_ENTRIES
from lassobook.validation import FloatArray, validate_integer

type Statistic = Callable[[FloatArray], FloatArray]  # maps (draws, dimension) to (draws, ...)

_BATCH_ENTRIES = 2**16


def dot_rows(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the inner product of each row of `a` with the same row of `b`."""
    return np.einsum("ij,ij->i", a, b)


def validate_draws(draws: int, dimension: int, minimum: int = 2) -> int:
    """Return `draws` if that many vectors of length `dimension` are within the sampling limits."""
    validate_integer(dimension, "the dimension of a sampled signal", maximum=MAX_DIMENSION)
    return validate_integer(draws, "draws", minimum, min(MAX_DRAWS, MAX_SAMPLED_ENTRIES // dimension))


def _sample_batch(statistic: Statistic, dimension: int, seed: int, batch: tuple[int, int]) -> FloatArray:
    first_index, draw_count = batch
    return statistic(np.random.default_rng([seed, first_index]).standard_normal((draw_count, dimension)))


def sample_gaussian_statistic(statistic: Statistic, dimension: int, draws: int, seed: int) -> FloatArray:
    """Return `statistic` of `draws` standard normal vectors, concatenated along the first axis.

    Each batch has its own random stream, so the result does not depend on the thread count.
    """
    draws = validate_draws(draws, dimension)
    batch_size = max(1, _BATCH_ENTRIES // dimension)
    batches = [(first, min(batch_size, draws - first)) for first in range(0, draws, batch_size)]
    job = partial(_sample_batch, statistic, dimension, validate_integer(seed, "seed", minimum=0))
    return np.concatenate(map_jobs(job, batches))

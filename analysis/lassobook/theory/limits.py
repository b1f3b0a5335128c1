"""Size limits of the sampled quantities and simulations, checked before anything is allocated."""

from lassobook.errors import InputError
from lassobook.validation import validate_integer

MAX_DIMENSION = 10**7  # entries of one sampled signal
MAX_DRAWS = 10**7
MAX_SAMPLED_ENTRIES = 10**10  # draws × dimension
MAX_TRIALS = 10**5
MAX_MATRIX_ENTRIES = 10**8  # entries of one measurement matrix


def validate_experiment(m: int, n: int, trials: int, seed: int) -> None:
    """Raise InputError if an experiment on m × n matrices is invalid or exceeds the limits."""
    validate_integer(m, "m")
    validate_integer(trials, "trials", maximum=MAX_TRIALS)
    validate_integer(seed, "seed", minimum=0)
    if m * n > MAX_MATRIX_ENTRIES:
        raise InputError(
            f"a measurement matrix must have at most {MAX_MATRIX_ENTRIES} entries, got {m} × {n}"
        )

"""SciPy's bracketing and Brent's method, applied to a function of a positive variable."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.optimize.elementwise import bracket_root

from lassobook.errors import ConvergenceError

_INITIAL_LOG_STEP = 0.1
_MAX_DOUBLINGS = 9  # of the logarithmic step, which covers 22 orders of magnitude


def find_increasing_root(function: Callable[[float], float], guess: float, rtol: float = 1e-14) -> float:
    """Return the x > 0 at which `function` changes from negative to positive, or 0 if it is never negative.

    The search starts at `guess` > 0. ConvergenceError is raised if `function` is never positive.
    """
    evaluate = cache(function)
    direction = 1 if evaluate(guess) < 0 else -1

    def convert_offset(log_offset: float) -> float:
        return guess * math.exp(direction * log_offset)

    # xmin=0 restricts the search to the side of `guess` that contains the root.
    search = bracket_root(
        np.vectorize(lambda log_offset: evaluate(convert_offset(log_offset)), otypes=[float]),
        0.0,
        _INITIAL_LOG_STEP,
        xmin=0.0,
        maxiter=_MAX_DOUBLINGS,
    )
    if search.success:
        return float(
            brentq(evaluate, *map(convert_offset, search.bracket), xtol=1e-300, rtol=rtol, maxiter=500)
        )
    if direction > 0:
        raise ConvergenceError(f"no root in [{guess:g}, {convert_offset(search.bracket[1]):g}]")
    return 0.0

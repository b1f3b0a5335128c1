"""The root mean square, which measures signal levels and errors throughout the package."""

import numpy as np
from numpy.typing import ArrayLike


def compute_rms(values: ArrayLike) -> float:
    """Return the root mean square of all elements of `values`, in their unit."""
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))

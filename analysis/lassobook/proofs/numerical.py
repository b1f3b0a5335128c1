"""Evaluate proved formulas as numbers."""

from collections.abc import Mapping

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from lassobook.validation import FloatArray


def evaluate_numerically(expression: sp.Expr, values: Mapping[sp.Symbol, ArrayLike]) -> FloatArray:
    """Return `expression` at the `values` of its symbols, which broadcast against each other."""
    return np.asarray(sp.lambdify(list(values), expression, "scipy")(*values.values()), dtype=float)

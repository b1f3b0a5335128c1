"""The ratio of each proved bound to the quantity that it bounds, evaluated from the proved formulas."""

import numpy as np

from lassobook.proofs.derivation import Claims
from lassobook.proofs.gaussian import evaluate_integrals, make_upper_tail, z
from lassobook.proofs.numerical import evaluate_numerically
from lassobook.proofs.sparse_bounds import SPARSE_BOUNDS, c, k, n, rho
from lassobook.validation import FloatArray

_THRESHOLD_GRID = np.linspace(0, 8, 1601)[:, None]  # contains the minimiser of (4.50) for k/n above 1e-12


def compute_tail_ratios(points: FloatArray) -> dict[str, FloatArray]:
    """Return the "upper" and "lower" tail bounds divided by Q, at the non-negative `points`."""
    claims = Claims(SPARSE_BOUNDS)
    bounds = {"upper": claims.upper_tail, "lower": claims.lower_tail}
    return {
        name: evaluate_numerically(bound / make_upper_tail(z), {z: points}) for name, bound in bounds.items()
    }


def compute_chain_ratios(thresholds: FloatArray) -> dict[str, FloatArray]:
    """Return (4.51), (4.52) and half of (4.52) divided by G, as "first", "second" and "halved"."""
    claims = Claims(SPARSE_BOUNDS)
    bounds = {
        "first": claims.first_bound_closed,
        "second": claims.second_bound,
        "halved": claims.halved_bound,
    }
    return {
        name: evaluate_numerically(bound / claims.g_closed, {rho: thresholds})
        for name, bound in bounds.items()
    }


def compute_cone_ratios(sparsities: FloatArray) -> dict[str, FloatArray]:
    """Return each cone bound over the minimum of (4.50) at k/n = `sparsities`, keyed by its constant."""
    claims, sizes = Claims(SPARSE_BOUNDS), {n: np.array(1.0), k: sparsities}
    distances = evaluate_numerically(evaluate_integrals(claims.distance), sizes | {rho: _THRESHOLD_GRID})
    return {
        str(constant): evaluate_numerically(claims.cone_bound.subs(c, constant), sizes)
        / distances.min(axis=0)
        for constant in (claims.cone_loose, claims.cone_simple, claims.cone_tight, claims.cone_sharpest)
    }

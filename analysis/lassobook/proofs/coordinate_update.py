"""Task 1: update (3) is the minimiser of the one-coordinate problem (2)."""

import sympy as sp

from lassobook.proofs.derivation import Claims, Derivation, StepBuilder
from lassobook.proofs.notation import Term
from lassobook.proofs.steps import Cases, Equal, NonNegative, Positive, SameInequality, SelectsCases
from lassobook.proofs.vectors import (
    VECTOR_NOTATION,
    ell,
    expand_sums,
    i,
    make_column,
    make_dot,
    make_partial_residual,
    make_vector,
    t,
)

w, w_hat, c, distance = sp.symbols("w w_hat c d", real=True)
a, p, q = sp.symbols("a p q", positive=True)
lam, u, v = sp.symbols("lambda u v", nonnegative=True)
r = make_vector("r")

NOTATION = {
    **VECTOR_NOTATION,
    "w": Term(w, "w_i"),
    "a": Term(a, "a_i"),
    "c": Term(c, "c_i"),
    "lam": Term(lam, r"\lambda"),
    "r": Term(r, r"\mathbf{r}_i"),
    "r_previous": Term(r, r"\mathbf{r}_i^{(j-1)}"),
    "w_hat": Term(w_hat, r"\hat w_i"),
}

CLAIMS = {
    "objective": "1/2*squared_norm(r - x(i)*w) + lam*abs(w)",
    "expanded": "1/2*squared_norm(r) - c*w + 1/2*a*w**2 + lam*abs(w)",
    "abs_slope": "w/abs(w)",
    "slope": "-c + a*w + lam*(w/abs(w))",
    "stationary": "(a + lam/abs(w))*w",
    "stationary_size": "a*abs(w) + lam",
    "size": "(abs(c) - lam)/a",
    "sign": "c/abs(c)",
    "update": "c/(a*abs(c))*(abs(c) - lam)",
    "condition_nonzero": "abs(c) > lam",
    "condition_zero": "abs(c) <= lam",
    "update_zero": "0",
    "update_in_full": "dot(x(i), r_previous)/(dot(x(i), x(i))*abs(dot(x(i), r_previous)))"
    "*(abs(dot(x(i), r_previous)) - lam)",
    "condition_nonzero_in_full": "abs(dot(x(i), r_previous)) > lam",
    "condition_zero_in_full": "abs(dot(x(i), r_previous)) <= lam",
    "excess": "1/2*a*(w - w_hat)**2 + lam*(abs(w) - c/abs(c)*w)",
    "excess_over_zero": "1/2*a*w**2 + (lam*abs(w) - c*w)",
}

# The definitions of a and c.
PRODUCTS = {a: make_dot(make_column(i), make_column(i)), c: make_dot(make_column(i), r)}
_ABBREVIATIONS = {product: symbol for symbol, product in PRODUCTS.items()}

# Together these three cover all real c and all λ ≥ 0.
ABOVE_THRESHOLD: Cases = [{c: lam + q}]
BELOW_THRESHOLD: Cases = [{c: -lam - q}]
WITHIN_THRESHOLD: Cases = [{c: sign * v, lam: v + lam} for sign in (1, -1)]
_OUTSIDE_THRESHOLD = [*ABOVE_THRESHOLD, *BELOW_THRESHOLD]
_NONZERO_WEIGHT = [{w: p}, {w: -p}]
_ANY_WEIGHT = [{w: u}, {w: -u}]


def _combine_cases(first: Cases, second: Cases) -> Cases:
    return [{**one, **other} for one in first for other in second]


def _restrict_lasso_objective() -> sp.Expr:
    """Return the terms of (1) that depend on weight i, with the other columns' residual written as r."""
    other_weight = sp.IndexedBase("w_other", real=True)[ell]
    partial_residual = make_partial_residual(other_weight, other_weight)
    residual = (partial_residual - make_column(i) * w).subs(t, r + t - partial_residual)
    return make_dot(residual, residual) / 2 + lam * sp.Abs(w)


def _get_stationary_cases(claims: Claims) -> Cases:
    return _combine_cases([{c: claims.stationary}], _NONZERO_WEIGHT)


def _compute_excess(claims: Claims, minimizer: sp.Expr) -> sp.Expr:
    return claims.expanded - claims.expanded.subs(w, minimizer)


STEPS: dict[str, StepBuilder] = {
    "restrict (1) to one weight": lambda claims: Equal(
        expand_sums(_restrict_lasso_objective()), expand_sums(claims.objective)
    ),
    "expand the square": lambda claims: Equal(
        expand_sums(claims.objective), expand_sums(claims.expanded.xreplace(PRODUCTS))
    ),
    "differentiate the absolute value": lambda claims: Equal(
        sp.Abs(w).diff(w), claims.abs_slope, cases=_NONZERO_WEIGHT
    ),
    "differentiate": lambda claims: Equal(claims.expanded.diff(w), claims.slope, cases=_NONZERO_WEIGHT),
    "set the derivative to zero": lambda claims: Equal(
        claims.slope, claims.stationary - c, cases=_NONZERO_WEIGHT
    ),
    "take absolute values": lambda claims: Equal(
        sp.Abs(c), claims.stationary_size, cases=_get_stationary_cases(claims)
    ),
    "solve for the magnitude": lambda claims: Equal(
        claims.size, sp.Abs(w), cases=_get_stationary_cases(claims)
    ),
    "solve for the sign": lambda claims: Equal(
        claims.sign, claims.abs_slope, cases=_get_stationary_cases(claims)
    ),
    "multiply sign and magnitude": lambda claims: Equal(claims.update, claims.sign * claims.size),
    "the magnitude is positive in the first case": lambda claims: SameInequality(
        claims.condition_nonzero, claims.size > 0
    ),
    "condition of the first case": lambda claims: SelectsCases(
        claims.condition_nonzero, WITHIN_THRESHOLD, cases=_OUTSIDE_THRESHOLD
    ),
    "condition of the second case": lambda claims: SelectsCases(
        claims.condition_zero, _OUTSIDE_THRESHOLD, cases=WITHIN_THRESHOLD
    ),
    "minimiser of the second case": lambda claims: Positive(
        _compute_excess(claims, claims.update_zero), cases=_combine_cases(WITHIN_THRESHOLD, _NONZERO_WEIGHT)
    ),
    "write out the update": lambda claims: Equal(
        claims.update_in_full.xreplace(_ABBREVIATIONS), claims.update
    ),
    "write out the first condition": lambda claims: SameInequality(
        claims.condition_nonzero_in_full.xreplace(_ABBREVIATIONS), claims.condition_nonzero
    ),
    "write out the second condition": lambda claims: SameInequality(
        claims.condition_zero_in_full.xreplace(_ABBREVIATIONS), claims.condition_zero
    ),
    "excess over the update": lambda claims: Equal(
        _compute_excess(claims, claims.update),
        claims.excess.subs(w_hat, claims.update),
        cases=_combine_cases(_OUTSIDE_THRESHOLD, _ANY_WEIGHT),
    ),
    # SymPy sees that a square is non-negative only while its base is one symbol.
    "minimiser of the first case": lambda claims: NonNegative(
        claims.excess.subs(w_hat, w - distance), cases=_combine_cases(_OUTSIDE_THRESHOLD, _ANY_WEIGHT)
    ),
    "excess over zero": lambda claims: Equal(
        _compute_excess(claims, claims.update_zero), claims.excess_over_zero
    ),
}

COORDINATE_UPDATE = Derivation(NOTATION, CLAIMS, STEPS)

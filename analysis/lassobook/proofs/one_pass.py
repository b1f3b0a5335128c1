"""Task 2: with orthonormal columns, the second pass changes nothing, for every N and every starting point."""

import sympy as sp

from lassobook.proofs.coordinate_update import COORDINATE_UPDATE, PRODUCTS, a, c, lam
from lassobook.proofs.derivation import Claims, Derivation, StepBuilder
from lassobook.proofs.notation import Term
from lassobook.proofs.steps import Equal, SameInequality
from lassobook.proofs.vectors import (
    VECTOR_NOTATION,
    apply_orthonormality,
    ell,
    expand_sums,
    i,
    make_column,
    make_dot,
    make_partial_residual,
)

j = sp.Symbol("j", integer=True, positive=True)
_estimates = sp.IndexedBase("w", real=True)

NOTATION = {
    **VECTOR_NOTATION,
    "j": Term(j, "j"),
    "lam": Term(lam, r"\lambda"),
    "w": Term(lambda index, sweep: _estimates[index, sweep], r"\hat w_{#1}^{(#2)}"),
}

CLAIMS = {
    "residual": "t - sum_before(x(l)*w(l, j)) - sum_after(x(l)*w(l, j - 1))",
    "correlation": "dot(x(i), t) - sum_before(dot(x(i), x(l))*w(l, j))"
    " - sum_after(dot(x(i), x(l))*w(l, j - 1))",
    "orthonormal_correlation": "dot(x(i), t)",
    "estimate": "dot(x(i), t)/abs(dot(x(i), t))*(abs(dot(x(i), t)) - lam)",
    "estimate_zero": "0",
    "condition_nonzero": "abs(dot(x(i), t)) > lam",
    "condition_zero": "abs(dot(x(i), t)) <= lam",
    "change": "0",
}


def _specialize_task1_claim(claims: Claims, name: str) -> sp.Expr:
    """Return a claim of Task 1 with the values that a and c take for orthonormal columns."""
    values = {c: claims.orthonormal_correlation, a: apply_orthonormality(PRODUCTS[a])}
    return COORDINATE_UPDATE.parse_claim(name).xreplace(values)


def _subtract_passes(estimate: sp.Expr) -> sp.Expr:
    return estimate.subs(j, 2) - estimate.subs(j, 1)


STEPS: dict[str, StepBuilder] = {
    # In pass j, the columns before i have been updated j times, and those after it j − 1 times.
    "insert the latest estimates into the residual": lambda claims: Equal(
        expand_sums(make_partial_residual(_estimates[ell, j], _estimates[ell, j - 1])),
        expand_sums(claims.residual),
    ),
    "multiply the residual by a column": lambda claims: Equal(
        expand_sums(make_dot(make_column(i), claims.residual)), expand_sums(claims.correlation)
    ),
    "apply orthonormality": lambda claims: Equal(
        apply_orthonormality(claims.correlation), claims.orthonormal_correlation
    ),
    "first case of the update": lambda claims: Equal(
        _specialize_task1_claim(claims, "update"), claims.estimate
    ),
    "second case of the update": lambda claims: Equal(
        _specialize_task1_claim(claims, "update_zero"), claims.estimate_zero
    ),
    "condition of the first case": lambda claims: SameInequality(
        _specialize_task1_claim(claims, "condition_nonzero"), claims.condition_nonzero
    ),
    "condition of the second case": lambda claims: SameInequality(
        _specialize_task1_claim(claims, "condition_zero"), claims.condition_zero
    ),
    "both passes select the same case": lambda claims: SameInequality(
        claims.condition_nonzero.subs(j, 2), claims.condition_nonzero.subs(j, 1)
    ),
    "change in the first case": lambda claims: Equal(_subtract_passes(claims.estimate), claims.change),
    "change in the second case": lambda claims: Equal(_subtract_passes(claims.estimate_zero), claims.change),
}

ONE_PASS = Derivation(NOTATION, CLAIMS, STEPS)

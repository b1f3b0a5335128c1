"""Vectors of any length N. A vector stands for its n-th entry, and an inner product is a sum over n."""

import sympy as sp

from lassobook.proofs.notation import Term

row_index, i, ell = sp.symbols("n i l", integer=True, positive=True)
# Writing N as i plus a count tells SymPy that 1 ≤ i ≤ N, and nothing more.
N = i + sp.Symbol("columns_after_i", integer=True, nonnegative=True)
_X = sp.IndexedBase("X", real=True)


def make_vector(name: str) -> sp.Expr:
    return sp.IndexedBase(name, real=True)[row_index]


def make_column(index: sp.Expr) -> sp.Expr:
    return _X[row_index, index]


def make_dot(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    return sp.Sum(left * right, (row_index, 1, N))


t = make_vector("t")


def make_partial_residual(earlier_weight: sp.Expr, later_weight: sp.Expr) -> sp.Expr:
    """Return rᵢ by definition: t minus the fit of each column ℓ ≠ i, given the weights before and after i."""
    ranges = ((earlier_weight, 1, i - 1), (later_weight, i + 1, N))
    return t - sum(sp.Sum(make_column(ell) * weight, (ell, first, last)) for weight, first, last in ranges)


def expand_sums(expression: sp.Expr) -> sp.Expr:
    """Return a normal form: multiplied out, with one Sum for each product and a fixed order of summation."""
    return sp.Add(*(_merge_nested_sums(term, ()) for term in sp.Add.make_args(sp.expand(expression))))


def _merge_nested_sums(term: sp.Expr, limits: tuple[sp.Tuple, ...]) -> sp.Expr:
    inner = next((factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.Sum)), None)
    if inner is not None:
        summands = sp.Add.make_args(sp.expand(term / inner * inner.function))
        return sp.Add(*(_merge_nested_sums(summand, limits + inner.limits) for summand in summands))
    if not limits:
        return term
    constant, summand = term.as_independent(*(limit[0] for limit in limits), as_Add=False)
    return constant * sp.Sum(summand, *sorted(limits, key=str))


def apply_orthonormality(expression: sp.Expr) -> sp.Expr:
    """Apply XᵀX = I, and evaluate the sums over columns."""
    gram = {
        make_dot(make_column(i), make_column(ell)): sp.KroneckerDelta(i, ell),
        make_dot(make_column(i), make_column(i)): sp.S.One,
    }
    return expression.xreplace(gram).replace(
        lambda part: isinstance(part, sp.Sum) and part.variables == [ell], lambda part: part.doit()
    )


VECTOR_NOTATION = {
    "i": Term(i, "i"),
    "l": Term(ell, r"\ell"),
    "t": Term(t, r"\mathbf{t}"),
    "x": Term(make_column, r"\mathbf{x}_{#1}"),
    "dot": Term(make_dot, r"#b1^\top #b2"),
    "squared_norm": Term(lambda entry: make_dot(entry, entry), r"\lVert #1 \rVert_2^2"),
    "sum_all": Term(lambda summand: sp.Sum(summand, (ell, 1, N)), r"\sum_{\ell} #b1"),
    "sum_before": Term(lambda summand: sp.Sum(summand, (ell, 1, i - 1)), r"\sum_{\ell<i} #b1"),
    "sum_after": Term(lambda summand: sp.Sum(summand, (ell, i + 1, N)), r"\sum_{\ell>i} #b1"),
    "abs": Term(sp.Abs, r"\lvert #1 \rvert"),
}

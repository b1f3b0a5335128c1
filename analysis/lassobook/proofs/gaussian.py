"""The standard normal density and upper tail, and integrals against the density."""

from functools import cache

import sympy as sp

from lassobook.proofs.notation import Term
from lassobook.proofs.steps import FormulaShapeError

z = sp.Symbol("z", real=True)  # the variable of integration


def make_density(point: sp.Expr) -> sp.Expr:
    """Return φ(point)."""
    return sp.exp(-(point**2) / 2) / sp.sqrt(2 * sp.pi)


def make_upper_tail(point: sp.Expr) -> sp.Expr:
    """Return Q(point), the probability that a standard normal variable exceeds `point`."""
    return sp.erfc(point / sp.sqrt(2)) / 2


def make_partial_mean(function: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> sp.Expr:
    """Return the unevaluated integral of `function` · φ(z) over z from `lower` to `upper`."""
    return sp.Integral(function * make_density(z), (z, lower, upper))


@cache
def _integrate_moment(power: int, lower: sp.Expr) -> sp.Expr:
    """Return the integral of z**power · φ(z) from `lower` to infinity, by parts with φ′ = −zφ."""
    if power == 0:
        return make_upper_tail(lower)
    boundary_term = 0 if lower.is_infinite else lower ** (power - 1) * make_density(lower)
    return boundary_term + ((power - 1) * _integrate_moment(power - 2, lower) if power > 1 else sp.S.Zero)


def _evaluate_integral(function: sp.Expr, limits: sp.Tuple) -> sp.Expr:
    variable, lower, upper = limits
    polynomial = sp.expand(function / make_density(variable)).as_poly(variable)
    if polynomial is None:
        raise FormulaShapeError(f"expected a polynomial times the normal density, got {function}")
    return sum(
        coefficient * (_integrate_moment(power, lower) - _integrate_moment(power, upper))
        for (power,), coefficient in polynomial.terms()
    )


def evaluate_integrals(expression: sp.Expr) -> sp.Expr:
    """Evaluate each integral in `expression`. Its integrand must be a polynomial times the normal density."""
    return expression.replace(sp.Integral, _evaluate_integral)


def get_integrand(expression: sp.Expr, lower: sp.Expr) -> sp.Expr:
    """Return the integrand of a multiple of one integral over z, which must run from `lower` to infinity."""
    coefficient, integral = expression.as_independent(sp.Integral, as_Add=False)
    if not isinstance(integral, sp.Integral) or integral.limits != ((z, lower, sp.oo),) or coefficient.has(z):
        raise FormulaShapeError(f"expected one integral over z from {lower} to infinity, got {expression}")
    return coefficient * integral.function


GAUSSIAN_NOTATION = {
    "z": Term(z, "z"),
    "phi": Term(make_density, r"\varphi(#1)"),
    "Q": Term(make_upper_tail, "Q(#1)"),
    "exp": Term(sp.exp, "e^{#s1}"),
    "sqrt": Term(sp.sqrt, r"\sqrt{#s1}"),
    "pi": Term(sp.pi, r"\pi"),
    "integral_from": Term(
        lambda function, lower: sp.Integral(function, (z, lower, sp.oo)),
        r"\int_{#2}^{\infty} #b1\,\mathrm{d}z",
    ),
    "integral_to": Term(
        lambda function, upper: sp.Integral(function, (z, -sp.oo, upper)),
        r"\int_{-\infty}^{#2} #b1\,\mathrm{d}z",
    ),
}

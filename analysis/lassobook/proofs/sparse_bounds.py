"""The chapter's (4.50) to (4.53) for sparse signals, the tail bounds behind them, and sharper constants.

SymPy decides identities, signs and limits. The lemmas that join them are stated on the page. The threshold,
which the chapter calls λ, is ρ here.
"""

import sympy as sp

from lassobook.proofs.derivation import Claims, Derivation, StepBuilder
from lassobook.proofs.gaussian import (
    GAUSSIAN_NOTATION,
    evaluate_integrals,
    get_integrand,
    make_density,
    make_partial_mean,
    make_upper_tail,
    z,
)
from lassobook.proofs.notation import Term
from lassobook.proofs.steps import (
    Cases,
    Equal,
    Limit,
    NonNegative,
    NonNegativeMultiple,
    Positive,
    SameInequality,
)

n, k, p = sp.symbols("n k p", positive=True)
rho, x, slack, u, v = sp.symbols("rho x s u v", nonnegative=True)
G, c = sp.symbols("G c", real=True)

NOTATION = {
    **GAUSSIAN_NOTATION,
    "n": Term(n, "n"),
    "k": Term(k, "k"),
    "x": Term(x, "x"),
    "c": Term(c, "c"),
    "rho": Term(rho, r"\rho"),
    "G": Term(G, r"G(\rho)"),
    "log": Term(sp.log, r"\log(#s1)"),
}

CLAIMS = {
    # The exact distance
    "on_support": "1 + rho**2",
    "g_integral": "integral_from((z - rho)**2*phi(z), rho)",
    "g_closed": "(1 + rho**2)*Q(rho) - rho*phi(rho)",
    "distance_sum": "k*(1 + rho**2) + 2*(n - k)*G",
    "distance": "k*(1 + rho**2)"
    " + (n - k)*sqrt(2/pi)*((1 + rho**2)*integral_from(exp(-z**2/2), rho) - rho*exp(-rho**2/2))",
    # The tail bounds
    "lower_tail": "z/(1 + z**2)*phi(z)",
    "lower_gap_slope": "-(2*phi(z)/(1 + z**2)**2)",
    "upper_tail": "1/2*exp(-z**2/2)",
    "upper_gap_slope": "1/2*(sqrt(2/pi) - z)*exp(-z**2/2)",
    "turning_point": "sqrt(2/pi)",
    # The chapter's bounds
    "boundary_term": "(z - rho)**2*Q(z)",
    "g_by_parts": "2*integral_from((z - rho)*Q(z), rho)",
    "first_bound": "integral_from((z - rho)*exp(-z**2/2), rho)",
    "first_bound_closed": "exp(-rho**2/2) - sqrt(2*pi)*rho*Q(rho)",
    "second_bound": "exp(-rho**2/2)/(1 + rho**2)",
    "distance_bound": "k*(1 + rho**2) + 2*(n - k)*(exp(-rho**2/2)/(1 + rho**2))",
    "threshold": "sqrt(2*log(n/k))",
    "admissible": "rho**2 >= 2*x",
    "table_bound": "(rho**2 + 3)*k",
    # Sharper constants
    "off_support_share": "(n - k)/k*(exp(-rho**2/2)/(1 + rho**2))",
    "share_at_threshold": "(1 - exp(-x))/(1 + 2*x)",
    "convex_gap": "(2 + x)*exp(-x) - 2 + x",
    "convex_gap_curvature": "x*exp(-x)",
    "share_rational": "2*x/((2 + x)*(1 + 2*x))",
    "share_limit": "2/9",
    "square_gap": "4*(x - 1)**2/(9*(2 + x)*(1 + 2*x))",
    "sharper_bound": "(rho**2 + 13/9)*k",
    "halved_bound": "exp(-rho**2/2)/(2*(1 + rho**2))",
    "halved_slope_factor": "-(exp(-rho**2/2)/(2*sqrt(pi)*(1 + rho**2)**3))",
    "cubic": "sqrt(pi)*rho**3 - 2*sqrt(2)*rho**2 + 5*sqrt(pi)*rho - 2*sqrt(2)",
    "discriminant": "32 - 60*pi",
    "sharpest_bound": "(rho**2 + 11/9)*k",
    # The bounds on the statistical dimension δ, and their constants c
    "cone_bound": "2*k*(log(n/k) + c)",
    "cone_loose": "3/2",
    "cone_sharper": "13/18",
    "cone_sharpest": "11/18",
    "cone_simple": "1",
    "cone_tight": "3/4",
}

_DEFINITION_OF_X = {n: k * sp.exp(x)}  # x = log(n/k), which is non-negative since n ≥ k

# The squared distance of a standard normal z from {ρ} on the support, and from [−ρ, ρ] off it.
_MEAN_ON_SUPPORT = make_partial_mean((z - rho) ** 2, -sp.oo, sp.oo)
_MEAN_OFF_SUPPORT = make_partial_mean((z - rho) ** 2, rho, sp.oo) + make_partial_mean(
    (z + rho) ** 2, -sp.oo, -rho
)


def _get_admissible_cases(claims: Claims) -> Cases:
    """Return the hypothesis ρ ≥ threshold without logarithms: eˣ and e^(s/2) are at least 1."""
    squared_rho = claims.threshold.subs(_DEFINITION_OF_X) ** 2 + slack
    return [{**_DEFINITION_OF_X, rho: sp.sqrt(squared_rho), sp.exp(x): 1 + u, sp.exp(slack / 2): 1 + v}]


def _compute_lower_gap(claims: Claims) -> sp.Expr:
    return make_upper_tail(z) - claims.lower_tail


def _compute_upper_gap(claims: Claims) -> sp.Expr:
    return claims.upper_tail - make_upper_tail(z)


def _compute_halved_gap(claims: Claims) -> sp.Expr:
    return (claims.halved_bound - claims.g_closed) / (1 + rho**2)


def _subtract_cone_bound(claims: Claims, constant: sp.Expr, distance_bound: sp.Expr) -> sp.Expr:
    """Return the cone bound with `constant`, minus `distance_bound` at the least admissible ρ."""
    return sp.expand(claims.cone_bound.subs(c, constant) - distance_bound.subs(rho, claims.threshold))


_DISTANCE_STEPS: dict[str, StepBuilder] = {
    "mean on the support": lambda claims: Equal(evaluate_integrals(_MEAN_ON_SUPPORT), claims.on_support),
    "mean off the support": lambda claims: Equal(
        evaluate_integrals(_MEAN_OFF_SUPPORT), 2 * evaluate_integrals(claims.g_integral)
    ),
    "integrate G": lambda claims: Equal(evaluate_integrals(claims.g_integral), claims.g_closed),
    "sum over the coordinates": lambda claims: Equal(
        evaluate_integrals(k * _MEAN_ON_SUPPORT + (n - k) * _MEAN_OFF_SUPPORT),
        claims.distance_sum.subs(G, claims.g_closed),
    ),
    "the distance increases with G": lambda claims: NonNegative(
        claims.distance_sum.diff(G), cases=[{n: k + u}]
    ),
    "(4.50)": lambda claims: Equal(
        claims.distance_sum.subs(G, claims.g_closed), evaluate_integrals(claims.distance)
    ),
}

_TAIL_STEPS: dict[str, StepBuilder] = {
    "the lower gap decreases": lambda claims: Positive(-_compute_lower_gap(claims).diff(z)),
    "the lower gap vanishes at infinity": lambda claims: Limit(_compute_lower_gap(claims), z, sp.oo, 0),
    "derivative of the lower gap": lambda claims: Equal(
        _compute_lower_gap(claims).diff(z), claims.lower_gap_slope
    ),
    "the upper gap vanishes at zero": lambda claims: Equal(_compute_upper_gap(claims).subs(z, 0), 0),
    "the upper gap has one turning point at most": lambda claims: Positive(
        -sp.expand(_compute_upper_gap(claims).diff(z) / make_density(z)).diff(z)
    ),
    "the upper gap vanishes at infinity": lambda claims: Limit(_compute_upper_gap(claims), z, sp.oo, 0),
    "derivative of the upper gap": lambda claims: Equal(
        _compute_upper_gap(claims).diff(z), claims.upper_gap_slope
    ),
    "the upper gap increases first": lambda claims: Positive(
        claims.upper_gap_slope, cases=[{z: claims.turning_point - p}]
    ),
    "the upper gap then decreases": lambda claims: Positive(
        -claims.upper_gap_slope, cases=[{z: claims.turning_point + p}]
    ),
}

_CHAPTER_STEPS: dict[str, StepBuilder] = {
    "the boundary term replaces φ by Q": lambda claims: Equal(
        claims.boundary_term, get_integrand(claims.g_integral, rho) / make_density(z) * make_upper_tail(z)
    ),
    "the boundary term vanishes at ρ": lambda claims: Equal(claims.boundary_term.subs(z, rho), 0),
    "the boundary term vanishes at infinity": lambda claims: Limit(claims.boundary_term, z, sp.oo, 0),
    "integrate by parts": lambda claims: Equal(
        get_integrand(claims.g_by_parts, rho) - get_integrand(claims.g_integral, rho),
        claims.boundary_term.diff(z),
    ),
    "(4.51) follows from the upper tail bound": lambda claims: NonNegativeMultiple(
        get_integrand(claims.first_bound, rho) - get_integrand(claims.g_by_parts, rho),
        _compute_upper_gap(claims),
        cases=[{z: rho + u}],
    ),
    "integrate (4.51)": lambda claims: Equal(
        evaluate_integrals(claims.first_bound), claims.first_bound_closed
    ),
    "(4.52) follows from the lower tail bound": lambda claims: NonNegativeMultiple(
        claims.second_bound - claims.first_bound_closed, _compute_lower_gap(claims).subs(z, rho)
    ),
    "insert (4.52)": lambda claims: Equal(
        claims.distance_sum.subs(G, claims.second_bound), claims.distance_bound
    ),
    "the threshold is non-negative": lambda claims: NonNegative(claims.threshold, cases=[_DEFINITION_OF_X]),
    "the exponential is k/n at the threshold": lambda claims: Equal(
        sp.exp(-(claims.threshold**2) / 2), k / n, cases=[_DEFINITION_OF_X]
    ),
    "the admissible range": lambda claims: SameInequality(
        claims.admissible, rho**2 >= claims.threshold**2, cases=[_DEFINITION_OF_X]
    ),
    "(4.53)": lambda claims: NonNegative(
        claims.table_bound - claims.distance_bound, cases=_get_admissible_cases(claims)
    ),
}

_SHARPER_STEPS: dict[str, StepBuilder] = {
    "the off-support share": lambda claims: Equal(
        2 * k * claims.off_support_share, claims.distance_bound - k * claims.on_support
    ),
    "the share at the threshold": lambda claims: Equal(
        claims.off_support_share.subs(rho, claims.threshold),
        claims.share_at_threshold,
        cases=[_DEFINITION_OF_X],
    ),
    "the share is largest at the threshold": lambda claims: NonNegative(
        claims.share_at_threshold - claims.off_support_share, cases=_get_admissible_cases(claims)
    ),
    "the convex gap vanishes at zero": lambda claims: Equal(claims.convex_gap.subs(x, 0), 0),
    "its derivative vanishes at zero": lambda claims: Equal(claims.convex_gap.diff(x).subs(x, 0), 0),
    "it is convex": lambda claims: NonNegative(claims.convex_gap.diff(x, 2)),
    "its second derivative": lambda claims: Equal(claims.convex_gap.diff(x, 2), claims.convex_gap_curvature),
    "the rational bound follows from the convex gap": lambda claims: NonNegativeMultiple(
        claims.share_rational - claims.share_at_threshold, claims.convex_gap
    ),
    "the constant bounds the share": lambda claims: NonNegative(claims.share_limit - claims.share_rational),
    "gap to the constant": lambda claims: Equal(
        claims.share_limit - claims.share_rational, claims.square_gap
    ),
    "the sharper (4.53) follows from the constant": lambda claims: NonNegativeMultiple(
        claims.sharper_bound - claims.distance_bound, claims.share_limit - claims.off_support_share
    ),
}

_HALVED_STEPS: dict[str, StepBuilder] = {
    "half of (4.52)": lambda claims: Equal(2 * claims.halved_bound, claims.second_bound),
    "the halved gap vanishes at zero": lambda claims: Equal(_compute_halved_gap(claims).subs(rho, 0), 0),
    "the halved gap vanishes at infinity": lambda claims: Limit(_compute_halved_gap(claims), rho, sp.oo, 0),
    "the factor is negative": lambda claims: Positive(-claims.halved_slope_factor),
    "derivative of the halved gap": lambda claims: Equal(
        _compute_halved_gap(claims).diff(rho), claims.halved_slope_factor * claims.cubic
    ),
    "the cubic is negative at zero": lambda claims: Positive(-claims.cubic.subs(rho, 0)),
    "the cubic increases at zero": lambda claims: Positive(claims.cubic.diff(rho).subs(rho, 0)),
    "discriminant of the cubic's derivative": lambda claims: Equal(
        sp.discriminant(claims.cubic.diff(rho), rho), claims.discriminant
    ),
    "the cubic has no turning point": lambda claims: Positive(-claims.discriminant),
    "the sharpest (4.53) follows from the constant": lambda claims: NonNegativeMultiple(
        claims.sharpest_bound - claims.distance_sum.subs(G, claims.halved_bound),
        claims.share_limit - claims.off_support_share,
    ),
}

_CONE_STEPS: dict[str, StepBuilder] = {
    "the form of the cone bound": lambda claims: Equal(claims.cone_bound, k * (claims.threshold**2 + 2 * c)),
    "the loose cone bound": lambda claims: Equal(
        _subtract_cone_bound(claims, claims.cone_loose, claims.table_bound), 0
    ),
    "the sharper cone bound": lambda claims: Equal(
        _subtract_cone_bound(claims, claims.cone_sharper, claims.sharper_bound), 0
    ),
    "the sharpest cone bound": lambda claims: Equal(
        _subtract_cone_bound(claims, claims.cone_sharpest, claims.sharpest_bound), 0
    ),
    "the simple cone bound": lambda claims: NonNegative(
        _subtract_cone_bound(claims, claims.cone_simple, claims.sharper_bound)
    ),
    "the tight cone bound": lambda claims: NonNegative(
        _subtract_cone_bound(claims, claims.cone_tight, claims.sharper_bound)
    ),
}

SPARSE_BOUNDS = Derivation(
    NOTATION,
    CLAIMS,
    _DISTANCE_STEPS | _TAIL_STEPS | _CHAPTER_STEPS | _SHARPER_STEPS | _HALVED_STEPS | _CONE_STEPS,
)

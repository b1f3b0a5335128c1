"""Task 3: the bias of the LASSO with orthonormal columns, at any noise level, and its limit (7)."""

import sympy as sp

from lassobook.proofs.coordinate_update import ABOVE_THRESHOLD, BELOW_THRESHOLD, WITHIN_THRESHOLD, c, lam
from lassobook.proofs.derivation import Claims, Derivation, StepBuilder
from lassobook.proofs.gaussian import GAUSSIAN_NOTATION, evaluate_integrals, make_partial_mean, z
from lassobook.proofs.notation import Term
from lassobook.proofs.numerical import evaluate_numerically
from lassobook.proofs.one_pass import ONE_PASS
from lassobook.proofs.steps import Cases, Equal, Limit, SameInequality, SelectsCases, Step
from lassobook.proofs.vectors import (
    VECTOR_NOTATION,
    N,
    apply_orthonormality,
    ell,
    expand_sums,
    i,
    make_column,
    make_dot,
    make_vector,
    t,
)
from lassobook.validation import FloatArray

w, alpha, beta = sp.symbols("w alpha beta", real=True)
sigma, p, q = sp.symbols("sigma p q", positive=True)
e = make_vector("e")
_true_weights = sp.IndexedBase("w_true", real=True)

NOTATION = {
    **VECTOR_NOTATION,
    **GAUSSIAN_NOTATION,
    "w": Term(w, "w_i^*"),
    "weight": Term(lambda index: _true_weights[index], "w_{#1}^*"),
    "e": Term(e, r"\mathbf{e}"),
    "c": Term(c, "c_i"),
    "lam": Term(lam, r"\lambda"),
    "sigma": Term(sigma, r"\sigma"),
    "alpha": Term(alpha, r"\alpha"),
    "beta": Term(beta, r"\beta"),
}

CLAIMS = {
    "projected_data": "dot(x(i), sum_all(x(l)*weight(l)) + e)",
    "projected_terms": "sum_all(dot(x(i), x(l))*weight(l)) + dot(x(i), e)",
    "correlation": "weight(i) + dot(x(i), e)",
    "standardized": "w + sigma*z",
    "condition_above": "c > lam",
    "condition_within": "abs(c) <= lam",
    "condition_below": "c < -lam",
    "estimate_above": "c - lam",
    "estimate_within": "0",
    "estimate_below": "c + lam",
    "alpha": "(lam - w)/sigma",
    "beta": "(lam + w)/sigma",
    "noise_condition_above": "z > alpha",
    "noise_condition_below": "z < -beta",
    "mean": "integral_from((w + sigma*z - lam)*phi(z), alpha)"
    " + integral_to((w + sigma*z + lam)*phi(z), -beta)",
    "bias": "(w - lam)*Q(alpha) + (w + lam)*Q(beta) + sigma*(phi(alpha) - phi(beta)) - w",
    "limit_condition_above": "w > lam",
    "limit_condition_within": "abs(w) <= lam",
    "limit_condition_below": "w < -lam",
    "limit_above": "-lam",
    "limit_within": "-w",
    "limit_below": "lam",
}

_CORRELATION_CASES = {"above": ABOVE_THRESHOLD, "within": WITHIN_THRESHOLD, "below": BELOW_THRESHOLD}
# A limit needs strict signs, so the boundaries are cases of their own.
_WEIGHT_CASES: dict[str, Cases] = {
    "above": [{w: lam + p, lam: q}, {w: p, lam: 0}],
    "within": [{w: sign * p, lam: abs(sign) * p + margin} for sign in (1, 0, -1) for margin in (q, 0)],
    "below": [{w: -lam - p, lam: q}, {w: -p, lam: 0}],
}


def _make_condition_step(condition: sp.Expr, partition: dict[str, Cases], branch: str) -> Step:
    complement = [case for name, cases in partition.items() if name != branch for case in cases]
    return SelectsCases(condition, complement, cases=partition[branch])


def _insert_data_model() -> sp.Expr:
    """Return Task 2's correlation for the data (6), t = Xw* + e."""
    data = sp.Sum(make_column(ell) * _true_weights[ell], (ell, 1, N)) + e
    return ONE_PASS.parse_claim("orthonormal_correlation").xreplace({t: data})


def _standardize_correlation(claims: Claims) -> sp.Expr:
    """Write xᵀe as its standard deviation times z. The entries of e are independent, so variances add."""
    variance = sigma**2 * apply_orthonormality(make_dot(make_column(i), make_column(i)))
    return claims.correlation.xreplace(
        {make_dot(make_column(i), e): sp.sqrt(variance) * z, _true_weights[i]: w}
    )


def _make_soft_threshold() -> sp.Expr:
    """Return both cases of Task 2's estimate, as a function of c."""
    task2 = Claims(ONE_PASS)
    branches = (task2.estimate, task2.condition_nonzero), (task2.estimate_zero, task2.condition_zero)
    abbreviation = {task2.orthonormal_correlation: c}
    return sp.Piecewise(
        *((value.xreplace(abbreviation), case.xreplace(abbreviation)) for value, case in branches)
    )


def _make_mean(claims: Claims) -> sp.Expr:
    """Return the expectation of the estimate: one integral for each case, over the range that it selects."""
    lower, upper = claims.noise_condition_below.gts, claims.noise_condition_above.lts
    branches = (
        (claims.estimate_below, -sp.oo, lower),
        (claims.estimate_within, lower, upper),
        (claims.estimate_above, upper, sp.oo),
    )
    return sum(make_partial_mean(value.subs(c, claims.standardized), *limits) for value, *limits in branches)


def _expand_bias(claims: Claims) -> sp.Expr:
    return claims.bias.subs({alpha: claims.alpha, beta: claims.beta})


def _make_case_steps(branch: str) -> dict[str, StepBuilder]:
    return {
        f"condition {branch} the threshold": lambda claims: _make_condition_step(
            getattr(claims, f"condition_{branch}"), _CORRELATION_CASES, branch
        ),
        f"estimate {branch} the threshold": lambda claims: Equal(
            _make_soft_threshold(), getattr(claims, f"estimate_{branch}"), cases=_CORRELATION_CASES[branch]
        ),
    }


def _make_limit_steps(branch: str) -> dict[str, StepBuilder]:
    return {
        f"condition for a weight {branch} the threshold": lambda claims: _make_condition_step(
            getattr(claims, f"limit_condition_{branch}"), _WEIGHT_CASES, branch
        ),
        f"limit for a weight {branch} the threshold": lambda claims: Limit(
            _expand_bias(claims), sigma, 0, getattr(claims, f"limit_{branch}"), cases=_WEIGHT_CASES[branch]
        ),
    }


STEPS: dict[str, StepBuilder] = {
    "insert (6)": lambda claims: Equal(expand_sums(_insert_data_model()), expand_sums(claims.projected_data)),
    "expand the product": lambda claims: Equal(
        expand_sums(claims.projected_data), expand_sums(claims.projected_terms)
    ),
    "apply orthonormality": lambda claims: Equal(
        apply_orthonormality(claims.projected_terms), claims.correlation
    ),
    "standardize the noise": lambda claims: Equal(_standardize_correlation(claims), claims.standardized),
    **{name: step for branch in _CORRELATION_CASES for name, step in _make_case_steps(branch).items()},
    "noise at the upper threshold": lambda claims: Equal(
        claims.standardized.subs(z, claims.alpha), claims.condition_above.lts
    ),
    "noise at the lower threshold": lambda claims: Equal(
        claims.standardized.subs(z, -claims.beta), claims.condition_below.gts
    ),
    "noise above the threshold": lambda claims: SameInequality(
        claims.condition_above.subs(c, claims.standardized),
        claims.noise_condition_above.subs(alpha, claims.alpha),
    ),
    "noise below the threshold": lambda claims: SameInequality(
        claims.condition_below.subs(c, claims.standardized),
        claims.noise_condition_below.subs(beta, claims.beta),
    ),
    "average the three cases": lambda claims: Equal(
        evaluate_integrals(_make_mean(claims)), evaluate_integrals(claims.mean)
    ),
    "integrate": lambda claims: Equal(evaluate_integrals(claims.mean) - w, claims.bias),
    **{name: step for branch in _WEIGHT_CASES for name, step in _make_limit_steps(branch).items()},
}

BIAS = Derivation(NOTATION, CLAIMS, STEPS)


def compute_exact_bias(weights: FloatArray, penalty: float, noise_std: float) -> FloatArray:
    """Evaluate the proved bias E(ŵ − w*) for orthonormal columns.

    Parameters
    ----------
    weights : ndarray
        The true weights w*. The result has the same shape and unit.
    penalty : float
        The non-negative penalty λ.
    noise_std : float
        The noise's standard deviation σ. Zero gives the limit (7).
    """
    claims = Claims(BIAS)
    limit = sp.Piecewise(
        *(
            (getattr(claims, f"limit_{branch}"), getattr(claims, f"limit_condition_{branch}"))
            for branch in _WEIGHT_CASES
        )
    )
    bias = _expand_bias(claims) if noise_std > 0 else limit
    return evaluate_numerically(bias, {w: weights, lam: penalty, sigma: noise_std})

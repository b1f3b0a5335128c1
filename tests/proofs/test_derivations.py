"""Each derivation holds, and a mistake in any formula fails a step, whatever the later formulas say."""

import ast
import copy
import os
import random
from functools import cache

import numpy as np
import pytest
import sympy as sp

from lassobook.proofs import BIAS, COORDINATE_UPDATE, ONE_PASS, SPARSE_BOUNDS
from lassobook.proofs.derivation import Claims
from lassobook.proofs.gaussian import evaluate_integrals, make_upper_tail, z
from lassobook.proofs.numerical import evaluate_numerically
from lassobook.proofs.sparse_bounds import k, n, rho, x

DERIVATIONS = {"task1": COORDINATE_UPDATE, "task2": ONE_PASS, "task3": BIAS, "appendix": SPARSE_BOUNDS}
# A seeded sample of each formula's mutants runs by default. LASSOBOOK_ALL_MUTANTS=1 runs all of them.
MUTANTS_PER_CLAIM = 1000 if os.environ.get("LASSOBOOK_ALL_MUTANTS") else 4
OPERATOR_MUTATIONS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
}

# A bound may be replaced by a weaker bound, which is true as well. For each, this slack must be non-negative.
BOUND_SLACKS = {
    "lower_tail": lambda claims: make_upper_tail(z) - claims.lower_tail,
    "upper_tail": lambda claims: claims.upper_tail - make_upper_tail(z),
    "first_bound": lambda claims: evaluate_integrals(claims.first_bound) - claims.g_closed,
    "second_bound": lambda claims: claims.second_bound - claims.first_bound_closed,
    "table_bound": lambda claims: claims.table_bound - claims.distance_bound,
    "convex_gap": lambda claims: claims.convex_gap,
    "share_rational": lambda claims: claims.share_rational - claims.share_at_threshold,
    "share_limit": lambda claims: claims.share_limit - claims.share_rational,
    "sharper_bound": lambda claims: claims.sharper_bound - claims.distance_bound,
    "halved_slope_factor": lambda claims: -claims.halved_slope_factor,
    "sharpest_bound": lambda claims: (
        claims.sharpest_bound - (claims.distance_bound + k * claims.on_support) / 2
    ),
    "cone_simple": lambda claims: claims.cone_simple - claims.cone_sharper,
    "cone_tight": lambda claims: claims.cone_tight - claims.cone_sharper,
}


def mutate_node(node):
    """Yield changed copies of `node` itself."""
    match node:
        case ast.Constant(value):
            yield from (ast.Constant(value + step) for step in (1, -1) if step == 1 or value > 1)
        case ast.Name():
            yield ast.BinOp(ast.Constant(2), ast.Mult(), node)
        case ast.UnaryOp(operand=operand) | ast.Call(args=[operand, *_]):
            yield operand
        case ast.BinOp(left, operator, right):
            yield from (
                ast.BinOp(left, other(), right) for other in OPERATOR_MUTATIONS.get(type(operator), [])
            )
            yield left
        case ast.Compare(left, [operator], comparators):
            yield from (
                ast.Compare(left, [other()], comparators) for other in OPERATOR_MUTATIONS[type(operator)]
            )


def mutate_tree(node):
    """Yield copies of `node` with one change at any depth. Function names and indices of vectors stay."""
    yield from mutate_node(node)
    if isinstance(node, ast.Call) and node.func.id in ("x", "weight"):
        return
    for field in ("left", "right", "operand", "args", "comparators"):
        value = getattr(node, field, [])
        children = value if isinstance(value, list) else [value]
        for index, child in enumerate(children):
            for mutant in mutate_tree(child):
                parent = copy.copy(node)
                replaced = [*children[:index], mutant, *children[index + 1 :]]
                setattr(parent, field, replaced if isinstance(value, list) else mutant)
                yield parent


def generate_mutants(derivation, claim):
    source = derivation.claims[claim]
    tree = ast.parse(source, mode="eval").body
    sources = sorted({ast.unparse(mutant) for mutant in mutate_tree(tree)})
    if not isinstance(tree, ast.Compare):
        sources += [f"-({source})", f"{source} + 1"]
    random.Random(claim).shuffle(sources)
    for mutated_source in sources[:MUTANTS_PER_CLAIM]:
        mutant = derivation.replace_claims(**{claim: mutated_source})
        if mutant.parse_claim(claim) != derivation.parse_claim(claim):
            yield mutant


@cache
def find_all_dependencies(name):
    return {step: DERIVATIONS[name].find_dependencies(step) for step in DERIVATIONS[name].steps}


def find_deriving_steps(name, claim):
    """Return the steps that read `claim` and no later claim, so that no later formula can make them pass."""
    order = list(DERIVATIONS[name].claims)
    return [step for step, used in find_all_dependencies(name).items() if max(used, key=order.index) == claim]


def is_true_bound(mutant, claim):
    """Check a mutated bound numerically, over admissible values."""
    log_ratio, excess = np.meshgrid(np.linspace(0, 6, 61), np.linspace(0, 4, 41))
    threshold = np.sqrt(2 * log_ratio) + excess
    values = {z: threshold, rho: threshold, x: log_ratio, k: 3.0, n: 3 * np.exp(log_ratio)}
    return (
        claim in BOUND_SLACKS
        and evaluate_numerically(BOUND_SLACKS[claim](Claims(mutant)), values).min() > -1e-12
    )


@pytest.mark.parametrize("name", DERIVATIONS)
def test_every_step_holds(name):
    assert [step for step, passed in DERIVATIONS[name].verify().items() if not passed] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", DERIVATIONS)
def test_every_wrong_formula_fails_a_step_that_reads_no_later_formula(name):
    survivors = []
    for claim in DERIVATIONS[name].claims:
        steps, mutants = find_deriving_steps(name, claim), list(generate_mutants(DERIVATIONS[name], claim))
        assert steps and mutants, claim
        survivors += [
            (claim, mutant.claims[claim])
            for mutant in mutants
            if all(map(mutant.verify_step, steps)) and not is_true_bound(mutant, claim)
        ]
    assert survivors == []


@pytest.mark.slow
@pytest.mark.parametrize("name", DERIVATIONS)
def test_every_step_can_fail(name):
    derivation = DERIVATIONS[name]

    def generate_mutants_for(claims):
        for claim in sorted(claims):
            source = derivation.claims[claim]
            if not isinstance(derivation.parse_claim(claim), sp.Rel):
                yield from (
                    derivation.replace_claims(**{claim: text}) for text in (f"-({source})", f"{source} + 1")
                )
            yield from generate_mutants(derivation, claim)

    never_failed = {
        step
        for step, claims in find_all_dependencies(name).items()
        if all(mutant.verify_step(step) for mutant in generate_mutants_for(claims))
    }
    assert never_failed <= {step for _, _, step in MISTAKES}


def replace_everywhere(name, old, new):
    return {
        claim: source.replace(old, new) for claim, source in DERIVATIONS[name].claims.items() if old in source
    }


# The derivation, wrong formulas that agree with each other, and the step that must reject them.
MISTAKES = [
    ("task1", replace_everywhere("task1", "lam", "(2*lam)"), "restrict (1) to one weight"),
    ("task1", replace_everywhere("task1", "> lam", "> 2*lam"), "condition of the first case"),
    (
        "task2",
        replace_everywhere("task2", "- sum_", "+ sum_"),
        "insert the latest estimates into the residual",
    ),
    ("task2", {"condition_nonzero": "abs(w(i, j - 1)) > lam"}, "both passes select the same case"),
    ("task3", replace_everywhere("task3", "weight(", "2*weight("), "insert (6)"),
    ("task3", {"correlation": "2*weight(i) + dot(x(i), e)"}, "standardize the noise"),
    ("task3", replace_everywhere("task3", "-beta)", "beta)"), "average the three cases"),
    ("appendix", {"first_bound": "(z - rho)*exp(-z**2/2)"}, "(4.51) follows from the upper tail bound"),
    ("appendix", {"g_by_parts": "2*integral_from((z - rho)*Q(z), 0)"}, "integrate by parts"),
    ("appendix", replace_everywhere("appendix", "+ 2*(n - k)", "- 2*(n - k)"), "sum over the coordinates"),
    (
        "appendix",
        {"sharpest_bound": "(rho**2 + 7/9)*k", "cone_sharpest": "7/18"},
        "the sharpest (4.53) follows from the constant",
    ),
    ("appendix", {"table_bound": "(rho**2 + 1)*k", "cone_loose": "1/2"}, "(4.53)"),
]


@pytest.mark.parametrize(("name", "sources", "step"), MISTAKES)
def test_a_consistent_mistake_is_rejected_by_its_step(name, sources, step):
    assert not DERIVATIONS[name].replace_claims(**sources).verify_step(step)

"""A regularizer as the splitting solver uses it: a separable function of K blocks of M variables each."""

import math

import numpy as np

from lassobook.errors import InputError
from lassobook.generalized.problem import Form
from lassobook.regularizers.base import Regularizer, apply_prox, is_built_in
from lassobook.regularizers.composite import CompositeNorm, Term
from lassobook.regularizers.euclidean import compute_norm
from lassobook.regularizers.low_rank_plus_sparse import LowRankPlusSparseNorm
from lassobook.regularizers.magnitudes import MagnitudeNorm
from lassobook.validation import FloatArray

_MAX_BRACKET_EXPANSIONS = 40


class NormPenalty:
    """A built-in norm, with one block for each term.

    If `is_split`, the weights are the sum of the blocks. Otherwise every block equals the weights.
    """

    def __init__(self, terms: list[Term], *, is_split: bool, tolerance: float) -> None:
        self.terms, self.is_split, self.block_count = terms, is_split, len(terms)
        self._term_weights = np.array([term.weight for term in terms])
        self._accuracy = tolerance / 100
        self._threshold = 0.0

    def shrink(self, points: FloatArray, step_size: float, form: Form) -> FloatArray:
        """Return the proximal point (K, M) of λf, or the projection onto f ≤ radius."""
        threshold = self._threshold if form.name == "constrained" else step_size * form.parameter
        decompositions = [
            norm.decompose(points[index : index + 1], self._accuracy * (weight * threshold) ** 2)
            for index, (weight, norm) in enumerate(self.terms)
        ]
        if form.name == "constrained":
            magnitudes = [decomposition[0][0] for decomposition in decompositions]
            threshold = self._threshold = self._find_threshold(magnitudes, form.parameter)
        blocks = np.empty(points.shape)
        for index, (values, rebuild) in enumerate(decompositions):
            blocks[index] = rebuild(np.maximum(values - self.terms[index].weight * threshold, 0.0))
        return blocks

    def _find_threshold(self, magnitudes: list[FloatArray], radius: float) -> float:
        """Return the least θ ≥ 0 with Σ weight · max(magnitude − θ · weight, 0) ≤ radius."""
        weights = self._term_weights.repeat([len(values) for values in magnitudes])
        values = np.concatenate(magnitudes)
        order = (values / weights).argsort()[::-1]
        thresholds = ((weights * values)[order].cumsum() - radius) / (weights * weights)[order].cumsum()
        return max(float(thresholds.max()), 0.0)

    def combine_blocks(self, blocks: FloatArray) -> tuple[FloatArray, float]:
        """Return the weights (M,) that `blocks` represent, and an upper bound on f at those weights."""
        if self.is_split:
            pairs = zip(self.terms, blocks, strict=True)
            return blocks.sum(axis=0), sum(weight * norm.evaluate(block) for (weight, norm), block in pairs)
        return blocks[-1].copy(), sum(weight * norm.evaluate(blocks[-1]) for weight, norm in self.terms)

    def bound_dual_norm(self, vector: FloatArray, subgradients: FloatArray) -> float:
        """Return an upper bound on the dual norm of `vector` (M,), which is exact unless f is a sum.

        The dual norm of a sum is the minimum, over all decompositions of `vector` into K summands, of the
        largest of their dual norms. `subgradients` (K, M) is an approximate decomposition.
        """
        summands = np.broadcast_to(vector, subgradients.shape)
        if not self.is_split:
            shares = self._term_weights[:, None] / self._term_weights.sum()
            summands = subgradients + shares * (vector - subgradients.sum(axis=0))
        pairs = zip(self.terms, summands, strict=True)
        return max(norm.compute_dual_norm(summand) / weight for (weight, norm), summand in pairs)


class GeneralPenalty:
    """A regularizer that is known only by its value and proximal operator, as one block."""

    block_count, is_split = 1, False

    def __init__(self, regularizer: Regularizer) -> None:
        self.regularizer = regularizer
        self._multiplier = 0.0

    def shrink(self, points: FloatArray, step_size: float, form: Form) -> FloatArray:
        """Return the proximal point (1, M) of λf, or the projection onto f ≤ radius."""
        if form.name == "constrained":
            return self._project(points, form.parameter)
        return self._apply_prox(points, step_size * form.parameter)

    def _apply_prox(self, points: FloatArray, step_size: float) -> FloatArray:
        return apply_prox(self.regularizer, points, np.array([step_size]), 0.0)

    def _project(self, points: FloatArray, radius: float) -> FloatArray:
        """The projection is the proximal point of the least step size at which f ≤ radius."""
        from scipy.optimize import brentq

        if self.regularizer.compute_value(points[0].copy()) <= radius:
            return points.copy()
        evaluations: dict[float, tuple[float, FloatArray]] = {}

        def compute_excess(step_size: float) -> float:
            if step_size not in evaluations:
                prox = self._apply_prox(points, step_size)
                evaluations[step_size] = float(self.regularizer.compute_value(prox[0].copy())) - radius, prox
            return evaluations[step_size][0]

        step_size = self._multiplier or compute_norm(points) or 1.0
        is_feasible = compute_excess(step_size) <= 0
        for expansion in range(_MAX_BRACKET_EXPANSIONS):
            previous, factor = step_size, min(1 + 0.01 * 10.0**expansion, 100.0)
            step_size = step_size / factor if is_feasible else step_size * factor
            if (compute_excess(step_size) <= 0) != is_feasible:
                brentq(compute_excess, previous, step_size, xtol=math.ulp(0.0), rtol=1e-14, disp=False)
                break
        else:
            # The step size tends to 0 if only the domain of f is binding, and to infinity if radius = min f.
            excess, prox = evaluations[step_size]
            if excess > 1e-30 * evaluations[min(evaluations)][0] and not is_feasible:
                raise InputError(
                    f"radius is {radius:g}, below the regularizer's minimum of {radius + excess:g}"
                )
            return prox
        self._multiplier = min(step for step, (excess, _) in evaluations.items() if excess <= 0)
        return evaluations[self._multiplier][1]


def make_penalty(regularizer: Regularizer, tolerance: float) -> NormPenalty | GeneralPenalty:
    """Return the block form of `regularizer`."""
    is_known = is_built_in(regularizer)
    if is_known and isinstance(regularizer, CompositeNorm):
        is_split = isinstance(regularizer, LowRankPlusSparseNorm)
        return NormPenalty(regularizer.terms, is_split=is_split, tolerance=tolerance)
    if is_known and isinstance(regularizer, MagnitudeNorm):
        return NormPenalty([Term(1.0, regularizer)], is_split=False, tolerance=tolerance)
    return GeneralPenalty(regularizer)

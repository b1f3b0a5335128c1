"""Every model's distances against an independent convex solver."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lassobook.theory import (
    BlockSparse,
    LowRank,
    LowRankPlusSparse,
    LowRankTensor,
    NonNegative,
    SignalModel,
    Sparse,
    SparseGradient,
    SparseLowRank,
)

EXACT_RTOL, ITERATIVE_RTOL = 1e-6, 3e-4
CASES = {
    "sparse": (Sparse(30, 4), EXACT_RTOL),
    "non-negative": (NonNegative(30, 4), EXACT_RTOL),
    "block": (BlockSparse(8, 3, 2), EXACT_RTOL),
    "wide low-rank": (LowRank(4, 7, 2), EXACT_RTOL),
    "tall low-rank": (LowRank(6, 3, 1), EXACT_RTOL),
    "gradient": (SparseGradient(40, [1, 12, 13, 30], [1, -1, -1, 1]), EXACT_RTOL),
    "low-rank plus sparse": (LowRankPlusSparse(7, 1, 3), ITERATIVE_RTOL),
    "rank two plus sparse": (LowRankPlusSparse(10, 2, 2, 0.5), ITERATIVE_RTOL),
    "tensor": (LowRankTensor(2, 4, 1), ITERATIVE_RTOL),
    "tensor of rank two": (LowRankTensor(3, 3, 2), ITERATIVE_RTOL),
    "sparse and low-rank": (SparseLowRank(7, 3, 0.4), ITERATIVE_RTOL),
    "nuclear norm alone": (SparseLowRank(5, 2, 1), ITERATIVE_RTOL),
}
quick_settings = settings(derandomize=True, deadline=None, max_examples=40)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("lam", [None, 0.3, 2.5])
def test_distances_match_cvxpy(convex_distance, name, lam):
    model, rtol = CASES[name]
    h = np.random.default_rng(1).standard_normal((3, model.dimension))
    ours = model.cone_distances(h) if lam is None else model.distances(h, lam)
    np.testing.assert_allclose(ours, convex_distance(model, lam)(h), rtol=rtol)


@quick_settings
@given(st.integers(1, 12), st.integers(0, 12), st.integers(1, 4), st.integers(0, 99))
def test_the_sort_agrees_with_a_search_over_lambda(k, extra, size, seed):
    models = Sparse(k + extra, k), NonNegative(k + extra, k), BlockSparse(k + extra, size, k)
    for model in (*models, LowRank(size + extra % 3, size + extra % 4, size)):
        h = np.random.default_rng(seed).standard_normal((5, model.dimension))
        np.testing.assert_allclose(model.cone_distances(h), SignalModel.cone_distances(model, h), atol=1e-7)


@quick_settings
@given(
    st.lists(st.sampled_from([0, 0, 0, 1, -1]), min_size=1, max_size=40).filter(any),
    st.floats(0, 9),
    st.booleans(),
)
def test_gradient_projection_meets_its_optimality_conditions(pattern, lam, with_ties):
    signs = np.array(pattern)
    model = SparseGradient(len(signs) + 1, np.flatnonzero(signs) + 1, signs[signs != 0])
    h = np.random.default_rng(len(signs)).standard_normal((1, model.dimension))
    h = h.round() if with_ties else h
    projection = model.project(h, np.array([[lam]]))[0]
    dual, differences = -np.cumsum(projection), np.diff(h[0] - projection)
    assert dual[-1] == pytest.approx(0, abs=1e-9)
    assert np.abs(dual).max() <= lam + 1e-9
    active_signs = np.where(signs != 0, signs, np.sign(differences) * (np.abs(differences) > 1e-9))
    np.testing.assert_allclose(dual[:-1][active_signs != 0], lam * active_signs[active_signs != 0], atol=1e-9)


@pytest.mark.parametrize("gamma", [1.01 / 8, 0.99])
def test_distances_match_cvxpy_near_the_ends_of_the_planted_range(convex_distance, gamma):
    model = LowRankPlusSparse(8, 1, 4, gamma)
    h = np.random.default_rng(0).standard_normal((1, 64))
    assert model.is_planted_split_optimal
    np.testing.assert_allclose(model.distances(h, 1.0), convex_distance(model, 1.0)(h), rtol=2e-3)


@pytest.mark.parametrize(
    ("rank", "gamma"), [(1, 0.05), (1, 0.99 / 8), (1, 1.01), (1, 5), (2, 0.2), (3, 0.27), (3, 0.35)]
)
def test_a_suboptimal_planted_split_uses_the_subdifferential_of_the_norm(rank, gamma):
    """The reference knows no split: a subgradient of a norm has dual norm at most 1 and attains f(w*)."""
    model = LowRankPlusSparse(8, rank, 4, gamma)
    h = np.random.default_rng(0).standard_normal((1, 64))
    W, S, G = model.signal.reshape(8, 8), cp.Variable((8, 8)), cp.Variable((8, 8))
    value = cp.Problem(cp.Minimize(cp.normNuc(W - S) + gamma * cp.sum(cp.abs(S)))).solve("CLARABEL")
    constraints = [cp.sigma_max(G) <= 1, cp.abs(G) <= gamma, cp.sum(cp.multiply(G, W)) >= value * (1 - 1e-7)]
    expected = cp.Problem(cp.Minimize(cp.sum_squares(h.reshape(8, 8) - 2 * G)), constraints).solve("CLARABEL")
    assert not model.is_planted_split_optimal
    # The slack of 1e-7 in the last constraint noticeably enlarges a subdifferential that is thin.
    assert model.distances(h, 2.0)[0] == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("gamma", [1 / 8, 1])
def test_the_ends_of_the_planted_range_have_a_dimension(gamma):
    expected = 63.5 if gamma < 1 else LowRank(8, 8, 5).statistical_dimension()
    delta = LowRankPlusSparse(8, 1, 4, gamma).statistical_dimension(draws=400)
    assert delta == pytest.approx(expected, abs=4 * delta.standard_error)

"""The summary parameters against high-precision values, and the interface."""

import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lassobook.errors import InputError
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
    closed_form_bounds,
)
from lassobook.theory.singular_values import MAX_EXACT_SIDE
from lassobook.theory.sparse import compute_chi_excess_moment


@pytest.mark.parametrize(
    ("model", "lam", "expected"),
    [
        (Sparse(1000, 10), 1, 169.17277102067),
        (Sparse(1000, 10), 2, 61.422078894749),
        (Sparse(1000, 10), 3, 100.40280145936),
        (Sparse(10**6, 1), 5, 26.038686551689),
        (Sparse(10**15, 1), 8, 65.036150128943),
        (BlockSparse(100, 5, 10), 3, 142.60401032556),
        (NonNegative(100, 10), 0, 55),
    ],
)
def test_squared_distance(model, lam, expected):
    assert model.squared_distance(lam) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("model", "least", "best"),
    [
        (Sparse(100, 10), 32.879350545363, 1.1401711458357),
        (Sparse(500, 20), 86.892212520315, 1.4781831001043),
        (Sparse(1000, 10), 61.243959436386, 1.9451113746545),
        (Sparse(7, 7), 7, 0),
        (BlockSparse(100, 5, 10), 118.34251033944, 2.1964274692169),
        (NonNegative(1000, 100), 265.3043247629, 0.90146159626303),
        (LowRank(1000, 1000, 100), 0.35114428452978e6, 1.1038692193973 * 900**0.5),
        (LowRank(1000, 1000, 250), 0.65524501886441e6, 0.77999118190206 * 750**0.5),
        (LowRank(2000, 1000, 100), 0.28086457001925 * 2e6, 1.0173889364094 * 1900**0.5),
    ],
)
def test_minimum(model, least, best):
    assert (model.least_distance(), model.best_lambda()) == pytest.approx((least, best), rel=1e-10)


@pytest.mark.parametrize("size", [1, 2, 5, 400])
@pytest.mark.parametrize("lam", [0, 0.5, 3, 8, 19, 30])
def test_the_tail_term_keeps_its_digits_at_large_lambda(size, lam):
    with mpmath.workdps(50):
        half = mpmath.mpf(size) / 2
        tails = [mpmath.sqrt(2) ** j * mpmath.gammainc(half + j / 2, lam**2 / 2) for j in range(3)]
        expected = (tails[2] - 2 * lam * tails[1] + lam**2 * tails[0]) / mpmath.gamma(half)
    assert compute_chi_excess_moment(size, lam, 2) == pytest.approx(float(expected), rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("n", "k", "exact"),
    [(2, 1, 1), (9, 9, 8.5), (10, 2, 4.479376886384), (100, 10, 32.319030075906), (500, 20, 86.416126239588)],
)
def test_sampled_dimension_against_intrinsic_volumes(n, k, exact):
    for delta in (Sparse(n, k).statistical_dimension(), Sparse(n, k).sampled_dimension()):
        assert 0 < delta.standard_error < 0.6
        assert float(delta) == pytest.approx(exact, abs=4 * delta.standard_error)


def test_standard_errors_describe_the_scatter_between_seeds():
    model = SparseGradient.spread(30, 2)
    for method in (model.statistical_dimension, model.best_lambda):
        estimates = [method(draws=100, seed=seed) for seed in range(40)]
        assert np.std(estimates) == pytest.approx(
            np.mean([each.standard_error for each in estimates]), rel=0.35
        )


@pytest.mark.parametrize(
    ("model", "undersampling", "threshold"),
    [
        (Sparse, 0.1, 0.18942936775967),
        (Sparse, 0.5, 0.38568966618148),
        (Sparse, 0.9, 0.6781693781345),
        (NonNegative, 0.5, 0.55822769131418),
    ],
)
def test_donoho_tanner_curve(model, undersampling, threshold):
    n = 10**14
    assert model(n, round(n * undersampling * threshold)).least_distance() / n == pytest.approx(undersampling)


@pytest.mark.parametrize("shape", [(3, 3, 2), (6, 6, 1), (5, 9, 1), (8, 5, 2), (4, 4, 4), (3, 400, 1)])
def test_low_rank_quadrature_is_exact_at_small_sizes(shape):
    model = LowRank(*shape)
    assert model.squared_distance(0) == pytest.approx(model.dimension, rel=1e-8)
    lam = model.best_lambda()
    sampled = model.sampled_distance(lam, draws=2_000_000 // max(model.dimension, 200))
    assert model.squared_distance(lam) == pytest.approx(sampled, abs=4 * sampled.standard_error)


@pytest.mark.parametrize("lam", [1.0, 4.0, 7.0])
def test_one_row_of_singular_values_is_a_chi_variable(lam):
    assert LowRank(2, 7, 1).compute_excess_moment(lam, 2) == pytest.approx(
        compute_chi_excess_moment(6, lam, 2), rel=1e-8, abs=0
    )


def test_the_limit_law_is_continuous_with_the_exact_density():
    exact, limit = (LowRank(MAX_EXACT_SIDE + 20 + extra, 300, 20) for extra in (0, 1))
    assert limit.least_distance() / exact.least_distance() == pytest.approx(1.002, abs=0.002)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 12), st.integers(0, 12), st.integers(1, 50), st.floats(1, 3))
def test_table_bounds_hold(k, extra, size, factor):
    for model in (
        Sparse(k + extra**5, k),
        BlockSparse(k + extra**3, size, k),
        LowRank(k + extra, k + extra, k),
    ):
        bounds = closed_form_bounds(model)
        lam = factor * bounds.least_lambda
        assert model.least_distance() <= bounds.dimension
        assert model.squared_distance(lam) <= bounds.squared_distance(lam)


def test_adjacent_jumps_cost_far_more_than_spread_ones():
    assert SparseGradient.spread(400, 5).statistical_dimension() == pytest.approx(27, abs=3)
    assert SparseGradient.adjacent(400, 5).statistical_dimension() == pytest.approx(76, abs=4)


def test_tensor_relaxations_rank_as_published():
    tensor = LowRankTensor(6, 4, 1)
    deltas = [
        model.statistical_dimension(draws=40)
        for model in (tensor.unfold_modes(2), tensor, tensor.unfold_modes(1))
    ]
    assert deltas == pytest.approx([158, 278, 406], rel=0.12)


def test_mixing_norms_helps_but_respects_the_lower_bound():
    sparse, mixed, nuclear = (
        SparseLowRank(20, 4, theta).statistical_dimension(draws=30) for theta in (0, 0.5, 1)
    )
    assert min(4**2, 20) - 2 <= mixed < min(sparse, nuclear)
    assert sparse == pytest.approx(Sparse(400, 16).least_distance(), abs=4 * sparse.standard_error)


class CustomSparse(SignalModel):
    dimension = 100

    def project(self, h, lam):
        return np.where(np.arange(100) < 10, lam, np.clip(h, -lam, lam))


def test_a_custom_projection_matches_the_built_in_model():
    custom, built_in = CustomSparse(), Sparse(100, 10)
    assert custom.statistical_dimension() == pytest.approx(built_in.sampled_dimension(), rel=1e-9)
    for method in ("best_lambda", "least_distance"):
        estimate = getattr(custom, method)()
        assert estimate == pytest.approx(getattr(built_in, method)(), abs=4 * estimate.standard_error)


def test_a_faulty_projection_is_named():
    model = CustomSparse()
    model.project = lambda h, lam: h[0]
    with pytest.raises(InputError, match=r"CustomSparse\.project"):
        model.squared_distance(1)


@pytest.mark.parametrize("model", [Sparse(900, 9), SparseGradient.spread(900, 3), LowRankTensor(6, 4, 1)])
def test_results_do_not_depend_on_threads_or_pickling(monkeypatch, model):
    results = []
    for threads in "13":
        monkeypatch.setenv("LASSOBOOK_THREADS", threads)
        delta = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)).statistical_dimension(draws=160)))
        results.append((float(delta), delta.standard_error))
    assert results[0] == pytest.approx(results[1], rel=1e-12)
    assert results[0][1] > 0


@pytest.mark.parametrize(
    ("attempt", "name"),
    [
        (lambda: Sparse(5, 6), "k"),
        (lambda: Sparse(5, 0), "k"),
        (lambda: Sparse(5.5, 1), "n"),
        (lambda: BlockSparse(4, 0, 1), "block_size"),
        (lambda: BlockSparse(4, 2, 5), "k"),
        (lambda: LowRank(3, 9, 4), "rank"),
        (lambda: SparseGradient(9, [9]), "jumps"),
        (lambda: SparseGradient(9, [2, 2]), "jumps"),
        (lambda: SparseGradient(9, [2], [0]), "signs"),
        (lambda: SparseGradient.adjacent(5, 5), "k"),
        (lambda: LowRankPlusSparse(4, 1, 17), "spikes"),
        (lambda: LowRankPlusSparse(4, 1, 1, 0), "gamma"),
        (lambda: LowRankTensor(3, 4, 4), "rank"),
        (lambda: LowRankTensor(1000, 4, 1), "side"),
        (lambda: SparseLowRank(4, 2, 1.5), "theta"),
        (lambda: Sparse(9, 2).squared_distance(-1), "lam"),
        (lambda: Sparse(9, 2).squared_distance(float("nan")), "lam"),
        (lambda: Sparse(9, 2).squared_distance(np.ones(99)), "lam"),
        (lambda: Sparse(9, 2).statistical_dimension(draws=1), "draws"),
        (lambda: Sparse(9, 2).statistical_dimension(draws=10**9), "draws"),
        (lambda: Sparse(9, 2).statistical_dimension(seed=-1), "seed"),
        (lambda: Sparse(10**15, 2).statistical_dimension(), "dimension"),
        (lambda: closed_form_bounds(NonNegative(9, 2)), "model"),
    ],
)
def test_impossible_or_oversized_input_is_refused_in_one_line(attempt, name):
    with pytest.raises(InputError, match=rf"\b{name}\b") as refusal:
        attempt()
    assert "\n" not in str(refusal.value)

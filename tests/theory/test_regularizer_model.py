"""`SignalModel.from_regularizer` against the models that know their subdifferential."""

import numpy as np
import pytest

from lassobook.errors import InputError
from lassobook.regularizers import GroupNorm, L1Norm, NonNegativeL1, NuclearNorm, Regularizer, TotalVariation
from lassobook.theory import (
    BlockSparse,
    LowRank,
    LowRankPlusSparse,
    LowRankTensor,
    NonNegative,
    Prediction,
    SignalModel,
    Sparse,
    SparseGradient,
    SparseLowRank,
)

MODELS = [
    Sparse(60, 5),
    NonNegative(60, 5),
    BlockSparse(12, 4, 2),
    LowRank(5, 8, 2),
    SparseGradient(50, [7, 8, 30], [1, 1, -1]),
    LowRankPlusSparse(7, 1, 3),
    LowRankTensor(3, 3, 1),
    SparseLowRank(7, 3),
]


class ScaledL1(Regularizer):
    """A user's regularizer, whose proximal points are rounded to `dtype`."""

    def __init__(self, scale=1.0, dtype=np.float64):
        self.scale, self.dtype = scale, dtype

    def compute_value(self, weights):
        return self.scale * np.abs(weights).sum()

    def compute_prox(self, point, step_size):
        return (np.sign(point) * np.maximum(np.abs(point) - self.scale * step_size, 0)).astype(self.dtype)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_distances_match_the_built_in_model(model):
    derived = SignalModel.from_regularizer(model.regularizer, model.signal)
    h = np.random.default_rng(0).standard_normal((4, model.dimension))
    np.testing.assert_allclose(derived.cone_distances(h), model.cone_distances(h), rtol=2e-3)
    for lam in (0, 0.4, 2.5):
        np.testing.assert_allclose(derived.distances(h, lam), model.distances(h, lam), rtol=2e-3)


@pytest.mark.parametrize(
    ("regularizer", "amplitude"),
    [(ScaledL1(), 1e-8), (ScaledL1(1e6), 1.0), (ScaledL1(1e-6), 1e8), (ScaledL1(dtype=np.float32), 0.7)],
)
def test_a_custom_regularizer_matches_the_formula_at_any_scale(regularizer, amplitude):
    signal = np.zeros(60)
    signal[[3, 17, 40, 41, 59]] = amplitude * np.array([1, -2, 0.3, -0.5, 3])
    model, expected = SignalModel.from_regularizer(regularizer, signal), Sparse(60, 5)
    delta, best = model.statistical_dimension(draws=150), model.best_lambda(draws=150)
    assert delta == pytest.approx(expected.statistical_dimension(), abs=4 * delta.standard_error)
    assert best == pytest.approx(expected.best_lambda() / regularizer.scale, abs=4 * best.standard_error)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_rotated_matrix_has_the_dimension_of_its_rank(dtype):
    rng = np.random.default_rng(0)
    matrix = (rng.standard_normal((6, 2)) @ rng.standard_normal((2, 9))).astype(dtype)
    delta = SignalModel.from_regularizer(NuclearNorm((6, 9)), matrix).statistical_dimension(draws=300)
    assert delta == pytest.approx(LowRank(6, 9, 2).statistical_dimension(), abs=4 * delta.standard_error)


def test_small_jumps_on_a_large_offset_are_resolved():
    expected = SparseGradient.spread(40, 3)
    model = SignalModel.from_regularizer(TotalVariation(), 1e5 + expected.signal)
    assert model.statistical_dimension(draws=50) == pytest.approx(
        expected.statistical_dimension(draws=50), rel=1e-3
    )


def test_prediction_accepts_the_derived_model():
    model = SignalModel.from_regularizer(L1Norm(), Sparse(60, 5).signal.tolist())
    assert Prediction(model, 40).squared_error(5) == pytest.approx(
        Prediction(Sparse(60, 5), 40).squared_error(5), rel=0.08
    )


def test_a_zero_signal_has_dimension_zero():
    assert SignalModel.from_regularizer(L1Norm(), np.zeros(20)).statistical_dimension(draws=10) < 1e-9


@pytest.mark.parametrize(
    ("regularizer", "signal", "message"),
    [
        (L1Norm, [1, 0], "regularizer"),
        (L1Norm(), [1, np.nan], "signal"),
        (GroupNorm(3), np.ones(4), "signal"),
        (NuclearNorm((2, 3)), np.ones((3, 2)), "signal"),
        (NonNegativeL1(), [1, -1], "domain"),
        (ScaledL1(dtype=np.int8), [1.5, 0, 0], "inexact"),
    ],
)
def test_invalid_arguments_are_refused(regularizer, signal, message):
    with pytest.raises(InputError, match=message):
        SignalModel.from_regularizer(regularizer, signal)

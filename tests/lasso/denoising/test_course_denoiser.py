import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LassoLars

from lassobook import lasso_denoise
from lassobook.data.dictionary import make_course_frequencies, make_unit_dictionary
from lassobook.errors import InputError
from lassobook.lasso.denoising import course_denoiser

X = make_unit_dictionary(32, make_course_frequencies(40))
T = np.sin(0.9 * np.arange(300)) + 0.2 * np.random.default_rng(0).standard_normal(300)


def compute_reference(signal, atoms, lam):
    frame_length, hop = len(atoms), len(atoms) // 2
    window = np.sin(np.pi * np.arange(1, frame_length + 1) / (frame_length + 1)) ** 2
    padded = np.pad(signal, (2 * hop, 2 * frame_length))
    total, weight = np.zeros((2, len(padded)))
    for start in range(0, len(padded) - frame_length, hop):
        frame = padded[start : start + frame_length]
        support = np.abs(LassoLars(lam / frame_length, fit_intercept=False).fit(atoms, frame).coef_) > 1e-12
        selected_atoms = window[:, None] * atoms[:, support]
        total[start : start + frame_length] += (
            selected_atoms @ np.linalg.pinv(selected_atoms) @ (window * frame)
        )
        weight[start : start + frame_length] += window
    inside = slice(2 * hop, 2 * hop + len(signal))
    return total[inside] / weight[inside]


@pytest.mark.parametrize(("row_count", "sample_count"), [(32, 300), (33, 203), (32, 5)])
def test_matches_reference_with_independent_solver(monkeypatch, row_count, sample_count):
    monkeypatch.setattr(course_denoiser, "FRAMES_PER_BATCH", 7)
    atoms = np.random.default_rng(1).standard_normal((row_count, 80)) / 6
    expected = compute_reference(T[:sample_count], atoms, 0.3)
    assert expected.any()
    np.testing.assert_allclose(lasso_denoise(T[:sample_count], atoms, 0.3), expected, atol=1e-10)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 20), st.integers(1, 100), st.sampled_from([0, 1e-7]))
def test_zero_penalty_reconstructs_every_sample(row_count, sample_count, lam):
    atoms = np.random.default_rng(row_count).standard_normal((row_count, 2 * row_count))
    np.testing.assert_allclose(lasso_denoise(T[:sample_count], atoms, lam), T[:sample_count], atol=1e-6)


@pytest.mark.parametrize("separation", [1e-3, 1e-6, 1e-9, 0])
def test_refit_handles_nearly_dependent_columns(separation):
    basis = np.linalg.qr(np.random.default_rng(2).standard_normal((20, 3)))[0].T
    rows = np.array([basis[0], basis[1], basis[0] + separation * basis[2]])
    spanned = basis[: 3 if separation else 2]
    np.testing.assert_allclose(
        course_denoiser._project_onto_rows(T[:20], rows), spanned @ T[:20] @ spanned, atol=1e-6
    )


def test_reduces_noise_on_sinusoid():
    assert np.std(lasso_denoise(T, X, 0.6) - np.sin(0.9 * np.arange(300))) < 0.13


def test_result_is_invariant_to_input_layout_and_scale():
    expected = lasso_denoise(T, X, 0.5)
    read_only = np.repeat(T, 2)[::2]
    read_only.flags.writeable = False
    for signal in (T.tolist(), T[:, None], T[None], read_only):
        actual = lasso_denoise(signal, np.asfortranarray(X), 0.5)
        assert actual.shape == np.shape(signal)
        np.testing.assert_allclose(actual.ravel(), expected, atol=1e-12)
    for scale in (1e-8, 1e8):
        np.testing.assert_allclose(lasso_denoise(scale * T, X, scale * 0.5) / scale, expected, atol=1e-10)
    np.testing.assert_allclose(lasso_denoise(T, np.hstack([X, X, 0 * X]), 0.5), expected, atol=1e-9)


def test_silence_and_a_large_penalty_give_zeros():
    assert not lasso_denoise(np.zeros(100, int), X, 0.5).any()
    assert not lasso_denoise(T, X, 100).any()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((T, X, -1), "lam"),
        ((T, X, np.nan), "lam"),
        ((T * np.inf, X, 1), "T"),
        ((T * 1j, X, 1), "T"),
        (([], X, 1), "T"),
        ((T.reshape(-1, 2), X, 1), "T"),
        ((T, X[0], 1), "X"),
    ],
)
def test_bad_input_is_refused(arguments, name):
    with pytest.raises(InputError, match=f"^{name} "):
        lasso_denoise(*arguments)


def test_memory_beyond_the_result_does_not_grow(monkeypatch):
    monkeypatch.setattr(course_denoiser, "FRAMES_PER_BATCH", 16)
    lasso_denoise(T, X, 2)
    working_bytes = []
    for repeats in (10, 400):
        signal = np.tile(T, repeats)
        tracemalloc.start()
        lasso_denoise(signal, X, 2)
        working_bytes.append(tracemalloc.get_traced_memory()[1] - signal.nbytes)
        tracemalloc.stop()
    # The constant allows for the interpreter's bounded type cache. The longer signal has 940 KiB.
    assert working_bytes[1] < 1.5 * working_bytes[0] + 2**18

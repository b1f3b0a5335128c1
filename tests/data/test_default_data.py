import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lassobook.data.dictionary import estimate_column_frequencies, make_unit_dictionary
from lassobook.data.music import load_music
from lassobook.data.piano import synthesise_piano
from lassobook.data.sinusoids import load_sinusoids


def test_sinusoids_follow_the_handout():
    data = load_sinusoids(None, 0)
    n = np.arange(50)
    f = (5 * np.exp(2j * np.pi * (n / 20 + 1 / 3)) + np.exp(2j * np.pi * (n / 5 - 1 / 4))).real
    np.testing.assert_allclose(data.f, f, atol=1e-12)
    assert data.X.shape == (50, 1000) and data.Xinterp.shape == (1000, 1000) and data.synthetic
    np.testing.assert_allclose(np.linalg.norm(data.X, axis=0), 1)
    sine = np.sin(2 * np.pi * 0.02 * n)
    np.testing.assert_allclose(data.X[:, 0], sine / np.linalg.norm(sine), atol=1e-15)
    np.testing.assert_allclose(data.Xinterp[[0, -1]], data.X[[0, -1]], atol=1e-12)


def test_the_seed_draws_unit_noise():
    draws = [load_sinusoids(None, seed) for seed in range(8)]
    assert np.std([data.t - data.f for data in draws]) == pytest.approx(1, abs=0.1)
    assert np.array_equal(draws[3].t, load_sinusoids(None, 3).t)
    assert not np.array_equal(draws[0].t, draws[1].t)


def test_music_has_the_course_sizes_and_level():
    music = load_music(audio_snr_db=10)
    assert (len(music.Ttrain), len(music.Ttest), music.Xaudio.shape) == (19404, 24697, (352, 2000))
    assert (music.fs, music.source) == (8820, "synthetic")
    clean = np.concatenate([music.clean_train, music.clean_test])
    noise = np.concatenate([music.Ttrain, music.Ttest]) - clean
    assert clean.std() == pytest.approx(0.02, rel=1e-3)
    assert 20 * np.log10(clean.std() / noise.std()) == pytest.approx(10, abs=0.1)
    assert noise.std() == pytest.approx(music.noise_std, rel=0.01)


def test_the_piano_opens_on_a_g_major_chord_with_stretched_partials():
    spectrum = np.abs(np.fft.rfft(synthesise_piano()[:3400] * np.hanning(3400), 88200))  # 0.1 Hz a bin

    def find_peak_near(hertz):
        first = round(9.7 * hertz)
        return (first + spectrum[first : round(10.3 * hertz)].argmax()) / 10

    for note in (196.0, 246.9, 293.7, 587.3):
        assert find_peak_near(note) == pytest.approx(note, rel=0.004)
    assert find_peak_near(4 * 587.3) > 4 * 587.3 * 1.004


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(3, 400), st.lists(st.floats(0.01, 0.49), min_size=1, max_size=5))
def test_frequencies_are_read_back_from_the_columns(row_count, frequencies):
    actual = estimate_column_frequencies(make_unit_dictionary(row_count, np.array(frequencies)))
    np.testing.assert_allclose(actual, np.repeat(frequencies, 2), atol=1e-9)

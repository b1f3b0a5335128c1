import numpy as np
import pytest

from lassobook.experiments.assignment import compute_playback_gain, compute_spectrogram


def test_playback_gain_scales_the_peak_to_one_half():
    assert compute_playback_gain(np.array([0.01, -0.02])) == pytest.approx(25)


def test_spectrogram_shows_the_noise_variance_and_a_tone_in_its_bin():
    signal = 3 * np.random.default_rng(0).standard_normal(100_000) + 9 * np.sin(
        np.pi / 2 * np.arange(100_000)
    )
    power = compute_spectrogram(signal, 64, 10)
    assert power.shape == (33, 10)
    assert power.argmax(axis=0).tolist() == 10 * [16]
    assert np.median(power) == pytest.approx(9, rel=0.05)

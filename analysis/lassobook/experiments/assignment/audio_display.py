"""Prepares audio for the report's players and spectrograms."""

import numpy as np

from lassobook.lasso.denoising import Stft, compute_power
from lassobook.validation import FloatArray


def compute_playback_gain(noisy: FloatArray) -> float:
    """Return the gain that brings the peak of `noisy` to half of full scale, for all of its versions."""
    return 0.5 / float(np.abs(noisy).max())


def compute_spectrogram(signal: FloatArray, frame_length: int, max_column_count: int) -> FloatArray:
    """Return the power of half-overlapping frames, averaged over consecutive frames to bound the width.

    Returns
    -------
    ndarray of shape (frame_length // 2 + 1, at most max_column_count)
        White noise of variance σ² has the expected power σ² in every entry.
    """
    powers = compute_power(Stft(frame_length, overlap=2).compute_spectra(signal))
    groups = np.array_split(powers, min(max_column_count, len(powers)))
    return np.array([group.mean(axis=0) for group in groups]).T

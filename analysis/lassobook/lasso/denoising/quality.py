"""The quality of a denoiser's output, where the clean signal is known."""

import numpy as np


def snr_gain(clean: np.ndarray, noisy: np.ndarray, cleaned: np.ndarray) -> float:
    """Return the improvement of the signal-to-noise ratio, in dB.

    Parameters
    ----------
    clean, noisy, cleaned : ndarray
        The true signal, the denoiser's input and its output, all of one shape.

    Returns
    -------
    float
        10 log₁₀(‖noisy − clean‖² / ‖cleaned − clean‖²). It is 0 for a denoiser that returns its input.
    """
    return float(10 * np.log10(np.sum((noisy - clean) ** 2) / np.sum((cleaned - clean) ** 2)))

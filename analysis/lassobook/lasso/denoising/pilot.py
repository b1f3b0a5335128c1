"""The pilot: a first estimate of the clean signal, by soft thresholding of short-time Fourier coefficients.

Soft thresholding solves the LASSO for an orthonormal dictionary. Solving the LASSO over an overcomplete
dictionary of windowed sinusoids instead gave no better result.
"""

import numpy as np
from scipy.ndimage import convolve1d

from lassobook.lasso.denoising.noise_model import NoiseModel
from lassobook.lasso.denoising.stft import Stft, compute_power

FRAME_MULTIPLES = (2, 8, 32)  # of the base frame length
THRESHOLD_FACTOR = 3.0  # in standard deviations of the noise in a coefficient
NEIGHBOUR_WEIGHTS = np.array([1, 3, 4, 3, 1]) / 12  # of a frame and the two on each side


def compute_pilot(signal: np.ndarray, noise: NoiseModel, base_length: int) -> np.ndarray:
    """Return the mean of `threshold_spectra` over the frame lengths `FRAME_MULTIPLES`."""
    estimates = (threshold_spectra(signal, noise, multiple * base_length) for multiple in FRAME_MULTIPLES)
    return sum(estimates, np.zeros(len(signal))) / len(FRAME_MULTIPLES)


def threshold_spectra(
    signal: np.ndarray, noise: NoiseModel, frame_length: int, *, adaptive: bool = True
) -> np.ndarray:
    """Soft-threshold the coefficients of `signal` at one frame length, and return the reconstruction.

    With noise of standard deviation σ, the adaptive threshold is `THRESHOLD_FACTOR` σ / (1 + ρ), where ρ is
    the RMS of the bin over neighbouring frames in units of σ. Otherwise the threshold is σ.
    """
    stft = Stft(frame_length, overlap=2, window_power=1)
    spectra = stft.compute_spectra(signal)
    snrs = compute_power(spectra) / noise.compute_variances(stft, len(spectra))
    thresholds: np.ndarray | float = 1.0
    if adaptive:
        thresholds = THRESHOLD_FACTOR / (
            1 + np.sqrt(convolve1d(snrs, NEIGHBOUR_WEIGHTS, axis=0, mode="constant"))
        )
    spectra *= 1 - thresholds / np.maximum(np.sqrt(snrs), thresholds)
    return stft.reconstruct_signal(spectra, len(signal))

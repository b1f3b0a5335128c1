"""Estimates the noise in one channel of a block: first hum, then the spectrum and level of the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import minimum_filter1d

from lassobook.errors import InputError
from lassobook.lasso.denoising.cells import SILENCE_RATIO
from lassobook.lasso.denoising.hum import Hum, detect_hum
from lassobook.lasso.denoising.noise_level import LevelTracker
from lassobook.lasso.denoising.noise_model import CONSTANT_LEVEL, NoiseLevel, NoiseModel, NoiseSpectrum
from lassobook.lasso.denoising.noise_spectrum import SpectrumFit, fit_noise_spectrum, measure_sample_spectrum
from lassobook.lasso.denoising.stft import Stft, compute_base_frame_length, compute_power

NEGLIGIBLE_RATIO = 1e-6  # noise this far below the signal's variance is ignored
# Without a noise sample, hum and coloured noise are kept if their weighted power is this far below the
# signal's: they are then barely audible, and may be the bass of the signal. The weights approximate the
# ear's sensitivity, which falls below the corner frequency.
FAINT_RATIO, WEIGHTING_CORNER_HZ, WEIGHTING_EXPONENT = 1e-4, 400.0, 2.5
MIN_SAMPLE_SECONDS = 0.1
# A varying level must explain this fraction of the cells, and this many times as many as a constant level.
MIN_TRACKING_SCORE, MIN_TRACKING_IMPROVEMENT = 0.2, 1.5
MAX_UNVERIFIED_RATIO = 0.15  # of the signal's variance, if most of the noise estimate is interpolated
# A floor that is verified in less than this fraction of the spectrum may be the quietest part of the signal.
MIN_SUPPORT = 0.4
MIN_CONFIDENCE = 0.25  # the factor on the noise power of a fit that has no support
QUIET_QUANTILE, QUIET_FRAME_MULTIPLE = 0.1, 16  # the quiet frames: the lowest tenth, 116 ms each
STEADY_RATIO = 0.5  # a signal is steady if its quiet frames have this fraction of its variance
# The range of the variance of the quiet frames relative to that of a coloured floor. Below it, the floor
# vanishes with the signal. Above it, no pause exposes the floor, which then needs `MIN_MASKED_SCORE`.
MIN_QUIET_RATIO, MAX_QUIET_RATIO, MIN_MASKED_SCORE = 0.2, 10.0, 0.6
PROMINENCE_FRAME_MULTIPLE, PROMINENCE_RATIO = 16, 20.0


@dataclass(frozen=True)
class BlockNoise:
    """The noise in one channel of a block. A component that was not detected is None."""

    model: NoiseModel | None = None
    hum: Hum | None = None

    def subtract_hum(self, signal: np.ndarray, fs: float) -> np.ndarray:
        """Return `signal` without the hum. Digital silence is preserved."""
        if self.hum is None:
            return signal
        base_length = compute_base_frame_length(fs)
        is_silent = minimum_filter1d(signal == 0, base_length)
        return np.where(is_silent, 0, signal - self.hum.estimate_waveform(signal, fs))


@dataclass(frozen=True)
class NoiseEstimate:
    """The result of `estimate_noise`.

    `prominence` is the power that is far above `noise`, divided by the power of `noise`. If it is low
    throughout a recording, the recording is itself noise-like, and only `white_floor` should be removed.
    """

    noise: BlockNoise = BlockNoise()
    white_floor: BlockNoise = BlockNoise()
    prominence: float = 0.0


@dataclass(frozen=True)
class NoiseProfile:
    """What a noise sample says about one channel."""

    spectrum: NoiseSpectrum
    hum: Hum | None


@dataclass(frozen=True)
class _NormalisedSignal:
    """The base frames of a signal that are not digital silence, joined and scaled to unit variance."""

    samples: np.ndarray
    frame_indices: np.ndarray
    base_length: int
    variance: float

    def measure_quiet_variance(self, level: NoiseLevel = CONSTANT_LEVEL) -> float:
        """Return the `QUIET_QUANTILE` quantile of the frame variances, each divided by `level`."""
        frame_count = max(len(self.frame_indices) // QUIET_FRAME_MULTIPLE, 1)
        variances = np.array([frame.var() for frame in np.array_split(self.samples, frame_count)])
        centres = (np.arange(frame_count) + 0.5) * len(self.samples) / frame_count
        return float(np.quantile(variances / level.interpolate_factors(centres), QUIET_QUANTILE))

    def create_model(self, spectrum: NoiseSpectrum, level: NoiseLevel) -> NoiseModel | None:
        """Convert a fit to `samples` to the original scale and time axis. Return None if it is negligible."""
        if spectrum.compute_variance() * level.factors.mean() < NEGLIGIBLE_RATIO:
            return None
        frame_indices = np.interp(
            level.times / self.base_length, range(len(self.frame_indices)), self.frame_indices
        )
        return NoiseModel(
            spectrum, NoiseLevel(frame_indices * self.base_length, level.factors * self.variance)
        )


def _normalise_signal(signal: np.ndarray, base_length: int) -> _NormalisedSignal | None:
    frames = signal[: len(signal) // base_length * base_length].reshape(-1, base_length)
    variances = frames.var(axis=1)
    # The neighbours of a silent frame are excluded too, since they are partly silent.
    frame_indices = np.flatnonzero(minimum_filter1d(variances, 3) > SILENCE_RATIO * variances.max(initial=0))
    if not frame_indices.size:
        return None
    samples = frames[frame_indices].ravel()
    variance = float(samples.var())
    return _NormalisedSignal(
        (samples - samples.mean()) / np.sqrt(variance), frame_indices, base_length, variance
    )


def measure_noise_profile(sample: np.ndarray, fs: float) -> NoiseProfile | None:
    """Measure a mono noise `sample`. Return None if it has less than `MIN_SAMPLE_SECONDS` of sound."""
    base_length = compute_base_frame_length(fs)
    hum = detect_hum(sample, fs)
    normalised = _normalise_signal(BlockNoise(hum=hum).subtract_hum(sample, fs), base_length)
    if normalised is None or len(normalised.samples) + base_length < MIN_SAMPLE_SECONDS * fs:
        return None
    spectrum = measure_sample_spectrum(normalised.samples, base_length)
    return NoiseProfile(NoiseSpectrum(spectrum.frequencies, spectrum.powers * normalised.variance), hum)


def estimate_noise(signal: np.ndarray, fs: float, profile: NoiseProfile | None = None) -> NoiseEstimate:
    """Estimate the noise in about 15 s or less of a mono `signal` sampled at `fs` Hz."""
    base_length = compute_base_frame_length(fs)
    hum = detect_hum(signal, fs, profile.hum if profile else None)
    residual = BlockNoise(hum=hum).subtract_hum(signal, fs)
    if hum and not profile:
        hum_variance = _compute_weighted_variance(compute_power(rfft(signal - residual)) / len(signal), fs)
        if hum_variance < FAINT_RATIO * signal.var():
            hum, residual = None, signal
    if (normalised := _normalise_signal(residual, base_length)) is None:
        return NoiseEstimate()
    if profile:
        spectrum = NoiseSpectrum(profile.spectrum.frequencies, profile.spectrum.powers / normalised.variance)
        level = LevelTracker(normalised.samples, base_length).track_known_spectrum(spectrum)
        return NoiseEstimate(BlockNoise(normalised.create_model(spectrum, level), hum), prominence=np.inf)
    model, white_model = _fit_models(normalised, fs)
    prominent_power, noise_power = float(residual.var()), float(np.var(signal - residual))
    if model:
        stft = Stft(PROMINENCE_FRAME_MULTIPLE * base_length, overlap=2)
        powers = compute_power(stft.compute_spectra(residual - residual.mean()))
        is_prominent = powers > PROMINENCE_RATIO * model.compute_variances(stft, len(powers))
        prominent_power *= powers[is_prominent].sum() / powers.sum()
        noise_power += model.compute_mean_variance(normalised.frame_indices * base_length)
    prominence = prominent_power / noise_power if noise_power else np.inf
    return NoiseEstimate(BlockNoise(model, hum), BlockNoise(white_model), prominence)


def _compute_weighted_variance(powers: np.ndarray, fs: float) -> float:
    """Return the variance of a spectrum on a uniform grid from 0 to `fs` / 2, with the bass attenuated."""
    hertz = np.linspace(0, fs / 2, len(powers))
    return float(np.mean(powers * np.minimum(hertz / WEIGHTING_CORNER_HZ, 1) ** WEIGHTING_EXPONENT))


def _fit_models(signal: _NormalisedSignal, fs: float) -> tuple[NoiseModel | None, NoiseModel | None]:
    """Return the best noise model of `signal`, and the model of its white floor."""
    if (fit := fit_noise_spectrum(signal.samples, signal.base_length)) is None:
        return None, None
    tracker = LevelTracker(signal.samples, signal.base_length)
    white_model = None
    if white := fit.white_spectrum:
        # Without a pause or a decay, even the lowest floor may be part of the signal.
        is_steady = signal.measure_quiet_variance() > STEADY_RATIO
        white_level = tracker.track_fades(white)
        white_model = signal.create_model(_discount_spectrum(white, fit) if is_steady else white, white_level)
    level = None
    if tracked_level := tracker.track_unknown_spectrum():
        factors = tracked_level.interpolate_factors(np.arange(len(signal.samples)))
        tracked_fit = fit_noise_spectrum(signal.samples / np.sqrt(factors), signal.base_length)
        if tracked_fit and tracked_fit.score > max(MIN_TRACKING_SCORE, MIN_TRACKING_IMPROVEMENT * fit.score):
            fit, level = tracked_fit, tracked_level
    if fit.spectrum is None:
        return white_model, white_model
    level = level or tracker.track_fades(fit.spectrum)
    unverified_variance = (1 - fit.verified_fraction) * fit.spectrum.compute_variance() * level.factors.mean()
    if fit.verified_fraction < 0.5 and unverified_variance > MAX_UNVERIFIED_RATIO:
        return white_model, white_model
    variance = fit.spectrum.compute_variance()
    is_masked = signal.measure_quiet_variance() > MAX_QUIET_RATIO * variance * level.factors.mean()
    vanishes_in_pauses = signal.measure_quiet_variance(level) < MIN_QUIET_RATIO * variance
    if vanishes_in_pauses or (is_masked and fit.score < MIN_MASKED_SCORE):
        return white_model, white_model
    spectrum = fit.spectrum
    excess = np.maximum(spectrum.interpolate_powers(np.linspace(0, 0.5, 4096)) - fit.white_variance, 0)
    if _compute_weighted_variance(excess, fs) * level.factors.mean() < FAINT_RATIO:
        spectrum = NoiseSpectrum(spectrum.frequencies, np.minimum(spectrum.powers, fit.white_variance))
    return signal.create_model(_discount_spectrum(spectrum, fit), level), white_model


def _discount_spectrum(spectrum: NoiseSpectrum, fit: SpectrumFit) -> NoiseSpectrum:
    """Reduce `spectrum` if little of `fit` is verified.

    A floor is an upper bound on the noise. Underestimating the noise only lowers the SNR gain towards 0,
    whereas overestimating it removes signal.
    """
    support = max(fit.verified_fraction, fit.score)
    confidence = np.interp(support, [0, MIN_SUPPORT], [MIN_CONFIDENCE, 1])
    return NoiseSpectrum(spectrum.frequencies, confidence * spectrum.powers)


def estimate_noise_std(signal: np.ndarray, fs: float) -> float:
    """Estimate the standard deviation of stationary white noise from the noisy signal alone.

    Parameters
    ----------
    signal : ndarray of shape (n,)
    fs : float
        The sample rate in Hz.

    Returns
    -------
    float
        In the unit of `signal`. If no noise floor is visible, this is an upper bound.

    Raises
    ------
    InputError
        If `signal` has less than about 40 ms of sound.
    """
    normalised = _normalise_signal(signal, compute_base_frame_length(fs))
    fit = normalised and fit_noise_spectrum(normalised.samples, normalised.base_length)
    if not (normalised and fit):
        raise InputError(
            f"the audio has too little sound to estimate its noise: {len(signal)} samples at {fs:g} Hz"
        )
    return float(np.sqrt(fit.white_variance * normalised.variance))

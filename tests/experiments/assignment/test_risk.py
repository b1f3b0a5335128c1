import numpy as np
import pytest

from lassobook.errors import InputError
from lassobook.experiments.assignment import RiskProbe, compute_true_risk, risk

NOISE_STD = 0.2
RNG = np.random.default_rng(0)
CLEAN = 5 * NOISE_STD * RNG.standard_normal(200_000) * (RNG.random(200_000) < 0.1)
NOISY = CLEAN + NOISE_STD * RNG.standard_normal(len(CLEAN))


def apply_hard_threshold(signal):
    """Select and refit for an orthonormal dictionary: discontinuous, like `lasso_denoise`."""
    return signal * (np.abs(signal) > 1.5 * NOISE_STD)


def apply_soft_threshold(signal):
    return signal - np.clip(signal, -NOISE_STD, NOISE_STD)


@pytest.mark.parametrize(
    "denoiser",
    [lambda signal: signal, lambda signal: 0.8 * signal, apply_soft_threshold, apply_hard_threshold],
)
def test_estimate_matches_true_risk(denoiser):
    estimate = RiskProbe.from_signal(NOISY, NOISE_STD, seed=0).estimate_risk(denoiser)
    assert estimate.value == pytest.approx(compute_true_risk(CLEAN, NOISY, denoiser(NOISY)), abs=0.025)


def test_infinitesimal_step_misses_the_discontinuities(monkeypatch):
    monkeypatch.setattr(risk, "PROBE_STEP", 1e-9)
    estimate = RiskProbe.from_signal(NOISY, NOISE_STD, seed=0).estimate_risk(apply_hard_threshold)
    assert estimate.value < 0.2 * compute_true_risk(CLEAN, NOISY, apply_hard_threshold(NOISY))


def test_standard_error_matches_the_scatter_between_seeds():
    probes = [RiskProbe.from_signal(NOISY[:2000], NOISE_STD, seed) for seed in range(300)]
    values, errors = np.transpose([probe.estimate_risk(apply_hard_threshold)[:2] for probe in probes])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.15)


def test_removed_power_is_in_units_of_the_noise_power():
    estimate = RiskProbe.from_signal(NOISY, NOISE_STD, seed=0).estimate_risk(lambda signal: signal - 0.4)
    assert estimate.removed_power == pytest.approx(4)


@pytest.mark.parametrize(("noise_std", "probe_count"), [(0, 4), (1, 1)])
def test_invalid_arguments_are_refused(noise_std, probe_count):
    with pytest.raises(InputError):
        RiskProbe.from_signal(NOISY, noise_std, 0, probe_count)

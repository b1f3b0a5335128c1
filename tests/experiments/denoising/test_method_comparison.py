from dataclasses import replace
from itertools import pairwise

import jinja2
import numpy as np
import pytest

from lassobook import denoise
from lassobook.data import load_music
from lassobook.experiments.denoising import classify_difference, classify_output, compare_methods

MUSIC = load_music()
SHORT = replace(
    MUSIC, Ttrain=MUSIC.Ttrain[:6000], Ttest=MUSIC.Ttest[:14000], clean_test=MUSIC.clean_test[:14000]
)


def test_steps_improve_the_piano_and_estimates_match_truth():
    results = compare_methods(SHORT, seed=0).results
    gains = {name: result.gain for name, result in results.items()}
    steps = [gains[name] for name in ("fixed", "averaged", "wiener", "blended")]
    assert all(earlier < later for earlier, later in pairwise([2, *steps]))
    assert gains["adaptive"] > gains["fixed"] + 1
    assert gains["unpiloted"] + 2 < gains["garrote"] < gains["blended"]
    np.testing.assert_array_equal(results["blended"].output, denoise(SHORT.Ttest, SHORT.fs))
    for result in results.values():
        assert result.risk.value == pytest.approx(10 ** (-result.gain / 10), abs=0.06)
        assert replace(result, true_gain=None).gain == pytest.approx(-10 * np.log10(result.risk.value))


@pytest.mark.parametrize(
    ("gain", "is_better", "is_worse"),
    [(5.11, True, False), (5.09, False, False), (4.91, False, False), (4.89, False, True)],
)
def test_classify_difference(gain, is_better, is_worse):
    assert classify_difference(gain, 5.0) == {"is_better": is_better, "is_worse": is_worse}


def test_classify_output():
    assert classify_output(np.ones(3), np.ones(3)) == {"is_noise_detected": False}
    assert classify_output(np.ones(3), np.zeros(3)) == {"is_noise_detected": True}


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        ({"is_clean_known"}, "are true values"),
        (set(), "are estimates too"),
        (set(), "returned it unchanged"),
        ({"is_noise_detected"}, "The gain of `denoise` is"),
        ({"is_better_than_garrote"}, "no parameter to choose"),
        ({"is_worse_than_garrote"}, "audio the baseline is"),
        (set(), "equally well"),
        ({"is_noise_detected", "is_better_than_unpiloted"}, "measures the contribution"),
        ({"is_noise_detected"}, "contributes nothing"),
    ],
)
def test_page_selects_sentence_by_verdict(checkout, flags, sentence):
    template = jinja2.Template((checkout.book / "task7-denoiser.md").read_text("utf-8"))
    verdicts = ["is_clean_known", "is_noise_detected", "is_better_than_unpiloted"]
    verdicts += ["is_better_than_garrote", "is_worse_than_garrote"]
    assert sentence in template.render(task7_better={name: name in flags for name in verdicts})
    assert sentence not in template.render(task7_better={name: name not in flags for name in verdicts})

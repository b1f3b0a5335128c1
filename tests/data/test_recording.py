import os

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from lassobook.data.inspect import validate_data_files
from lassobook.data.music import load_music
from lassobook.data.sinusoids import load_sinusoids
from lassobook.errors import InputError


def synthesise_tones(seconds, fs):
    time = np.arange(round(seconds * fs)) / fs
    return 0.4 * np.cos(2 * np.pi * 220 * time) + 0.2 * np.cos(2 * np.pi * (500 + 40 * time) * time)


def load_clean_excerpt(path, start=0.0):
    music = load_music(audio=path, audio_start=start)
    assert (music.source, music.fs) == ("recording", 8820)
    return np.concatenate([music.clean_train, music.clean_test])


def assert_matches_after_scaling(actual, expected, tolerance):
    assert len(actual) == len(expected)
    assert np.std((actual - expected * 0.02 / expected.std())[50:-50]) < tolerance * 0.02


@pytest.mark.parametrize(
    ("name", "subtype", "fs", "level", "channel_count", "tolerance"),
    [
        ("a.wav", "PCM_U8", 8000, 1, 1, 0.02),
        ("a.wav", "PCM_16", 44100, 1 / 0.6, 2, 0.005),
        ("a.WAV", "PCM_24", 96000, 1e-3, 2, 0.005),
        ("a.wav", "PCM_32", 22050, 1, 6, 0.005),
        ("a.wav", "FLOAT", 48000, 1e-7, 1, 0.005),
        ("a.flac", "PCM_16", 16000, 1, 2, 0.005),
        ("a.ogg", "VORBIS", 44100, 1, 2, 0.05),
        ("a.mp3", "MPEG_LAYER_III", 44100, 1, 2, 0.05),
    ],
)
def test_every_format_gives_the_same_excerpt(tmp_path, name, subtype, fs, level, channel_count, tolerance):
    soundfile.write(
        tmp_path / name, np.tile(level * synthesise_tones(1, fs)[:, None], channel_count), fs, subtype
    )
    assert_matches_after_scaling(load_clean_excerpt(tmp_path / name), synthesise_tones(1, 8820), tolerance)


def test_silence_and_audio_start_are_skipped_and_five_seconds_are_taken(tmp_path):
    dither = np.random.default_rng(0).integers(-1, 2, 70001) / 32768
    soundfile.write(tmp_path / "a.wav", np.concatenate([dither, synthesise_tones(7, 8820)]), 8820)
    assert_matches_after_scaling(
        load_clean_excerpt(tmp_path / "a.wav", 1.5), synthesise_tones(7, 8820)[13230:][:44101], 0.001
    )


def test_a_short_recording_is_split_in_the_course_proportion(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.concatenate([synthesise_tones(0.1, 8820), np.zeros(50000)]), 8820)
    music = load_music(audio=tmp_path / "a.wav")
    assert (len(music.Ttrain), len(music.Ttest)) == (388, 494)


def test_a_recording_replaces_only_the_music_of_an_archive(tmp_path):
    default = load_sinusoids(None, 4)
    savemat(tmp_path / "a.mat", {name: vars(default)[name] for name in ("t", "X", "Xinterp", "n", "ninterp")})
    soundfile.write(tmp_path / "a.wav", synthesise_tones(1, 8820), 8820)
    validate_data_files(tmp_path / "a.mat", tmp_path / "a.wav")
    assert load_music(tmp_path / "a.mat", tmp_path / "a.wav").source == "recording"
    assert np.array_equal(load_sinusoids(tmp_path / "a.mat", 0).t, default.t)


@pytest.mark.parametrize(
    ("samples", "fs", "start", "message"),
    [
        (synthesise_tones(0.08, 8820), 8820, 0, "too little for one frame"),
        (synthesise_tones(1, 8820), 8820, 3, "0.00 s of sound from audio_start = 3"),
        (np.zeros(9000), 8820, 0, "silent"),
        (np.zeros(0), 8820, 0, "contains no samples"),
        (np.full(9000, np.nan), 8820, 0, "NaN"),
        (np.ones(9000), 500, 0, "sample rate .* got 500"),
        (np.ones((100, 17)), 8820, 0, "17 channels"),
    ],
)
def test_an_unusable_recording_is_refused(tmp_path, samples, fs, start, message):
    soundfile.write(tmp_path / "a.wav", samples, fs, "FLOAT")
    with pytest.raises(InputError, match=f"^a.wav: .*{message}"):
        validate_data_files(None, tmp_path / "a.wav", start)


def test_a_damaged_or_foreign_file_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.flac", synthesise_tones(3, 8820), 8820)
    os.truncate(tmp_path / "a.flac", (tmp_path / "a.flac").stat().st_size // 2)
    (tmp_path / "a.wav").write_text("not audio")
    (tmp_path / "b.flac").write_text("not audio")
    for name, message in {
        "a.flac": "truncated",
        "a.wav": "not a readable",
        "b.flac": "not a readable",
        "b.wav": "no file",
    }.items():
        with pytest.raises(InputError, match=message):
            validate_data_files(None, tmp_path / name)

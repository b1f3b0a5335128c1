"""Validates the data files before any notebook runs."""

from pathlib import Path

from lassobook.data.archive import read_music_variables, read_sinusoid_variables
from lassobook.data.recording import read_excerpt


def validate_data_files(
    archive: str | Path | None, audio: str | Path | None, audio_start: float = 0.0
) -> None:
    """Read everything that the report takes from `archive` and `audio`.

    The parameters are those of `load_music`.

    Raises
    ------
    InputError
        If a file is missing, unreadable or past a limit.
    """
    if archive is not None:
        read_sinusoid_variables(Path(archive))
    if audio is not None:
        read_excerpt(Path(audio), audio_start)
    elif archive is not None:
        read_music_variables(Path(archive))

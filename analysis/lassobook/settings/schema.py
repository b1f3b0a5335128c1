"""The type and range of each built-in setting. A field's description completes "KEY must be ..."."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

MAX_TEXT_LENGTH = 200
MAX_NOTES_LENGTH = 20_000
MAX_AUTHOR_COUNT = 50
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def is_null(value: object) -> bool:
    return str(value).lower() in ("", "~", "null", "none")


def _reject_control_characters(text: str) -> str:
    if _CONTROL_CHARACTER.search(text):
        raise ValueError
    return text


def _convert_to_float(value: Any) -> Any:
    return float(value) if isinstance(value, str) else value


Nullable = BeforeValidator(lambda value: None if is_null(value) else value)
Printable = AfterValidator(_reject_control_characters)
Line = Annotated[
    str, Field(max_length=MAX_TEXT_LENGTH), Printable, AfterValidator(lambda text: " ".join(text.split()))
]
# pydantic reads "1000" as an integer, but not "1e3".
Integer = Annotated[int, BeforeValidator(_convert_to_float)]
Penalty = Annotated[float, Field(gt=0, le=1e6)]
_LINE_DESCRIPTION = f"printable text of at most {MAX_TEXT_LENGTH} characters (in quotes if it holds `: `)"
OptionalLine = Annotated[Line | None, Nullable, Field(description=_LINE_DESCRIPTION)]
DataFile = Annotated[Path | None, Nullable, Field(description="the path of a file")]


def _define_range(minimum: float, maximum: float) -> Any:
    """Return a field in [`minimum`, `maximum`]. Its default is in the notebooks' parameters cells."""
    kind = "an integer" if isinstance(minimum, int) else "a number"
    return Field(None, ge=minimum, le=maximum, description=f"{kind} in [{minimum:.10g}, {maximum:.10g}]")


class CommonSettings(BaseModel):
    """The settings of every report."""

    model_config = ConfigDict(extra="forbid", defer_build=True, protected_namespaces=())

    author: Line | Annotated[list[Line], Field(min_length=1, max_length=MAX_AUTHOR_COUNT)] = Field(
        "Anonymous", description=f"a name or a list of names, each {_LINE_DESCRIPTION}"
    )
    student_id: OptionalLine = None
    course: OptionalLine = None
    date: OptionalLine = None
    scheduler: OptionalLine = None


class AssignmentSettings(CommonSettings):
    """The settings of the LASSO assignment."""

    appendix: bool = Field(True, description="true or false")
    listening_notes: Annotated[
        Annotated[str, Field(max_length=MAX_NOTES_LENGTH), Printable] | None, Nullable
    ] = Field(None, description=f"Markdown text of at most {MAX_NOTES_LENGTH} characters")

    seed: Integer = _define_range(0, 2**32 - 1)
    archive: DataFile = None
    audio: DataFile = None
    audio_start: float = _define_range(0.0, 86_400)
    audio_snr_db: float = _define_range(-10.0, 80)

    bias_trials: Integer = _define_range(100, 1_000_000)
    lambda_user: float = _define_range(1e-6, 1e6)
    task5_folds: Integer = _define_range(2, 50)
    task5_lambdas: Integer = _define_range(5, 2000)
    task5_repeats: Integer = _define_range(2, 1000)
    task6_folds: Integer = _define_range(2, 50)
    task6_lambdas: Integer = _define_range(5, 2000)
    task7_lambda: Literal["cv", "best"] | Penalty = Field(
        "cv", description="cv, best or a number in (0, 1e6]"
    )

    sparse_length: Integer = _define_range(100, 5000)
    sparse_nonzeros: Integer = _define_range(5, 250)
    sparse_measurements: Integer = _define_range(30, 5000)
    error_trials: Integer = _define_range(20, 10_000)
    structured_blocks: Integer = _define_range(20, 200)
    structured_side: Integer = _define_range(10, 40)
    structured_trials: Integer = _define_range(20, 10_000)
    phase_length: Integer = _define_range(40, 2000)
    phase_trials: Integer = _define_range(20, 10_000)
    model_side: Integer = _define_range(12, 60)
    model_draws: Integer = _define_range(16, 10_000)
    tuning_trials: Integer = _define_range(20, 10_000)


# Pairs of the appendix's settings in which the first must be less than the second.
ORDERED_PAIRS = (
    ("sparse_nonzeros", "sparse_length"),
    ("sparse_nonzeros", "sparse_measurements"),
)

"""A number with its standard error."""

from typing import Self

import numpy as np

from lassobook.validation import FloatArray


class Estimate(float):
    """A float with a `standard_error`, which is 0 unless the value was sampled."""

    standard_error: float

    def __new__(cls, value: float, standard_error: float = 0.0) -> Self:
        estimate = super().__new__(cls, value)
        estimate.standard_error = float(standard_error)
        return estimate

    @classmethod
    def from_samples(cls, samples: FloatArray) -> Self:
        """Return the mean of two or more independent samples."""
        return cls(samples.mean(), samples.std(ddof=1) / np.sqrt(samples.size))

    def __repr__(self) -> str:
        if not self.standard_error:
            return repr(float(self))
        return f"{self:.6g} ± {self.standard_error:.2g}"

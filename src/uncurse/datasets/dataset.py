"""What every generator returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from uncurse._native import Array

Seed = int | Sequence[int] | np.random.Generator | None


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """It can stand wherever its `data` can."""

    name: str
    data: Array  # one item a row
    dimension: int | None  # the true one, if there is one
    parameters: Array | None = None  # what each item was made from
    target: Array | None = None  # something to learn
    image_shape: tuple[int, ...] | None = None  # of a row, if it is an image

    def __len__(self) -> int:
        return len(self.data)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __repr__(self) -> str:
        known = "" if self.dimension is None else f", dimension {self.dimension}"
        return f"Dataset({self.name}: {len(self):,}×{self.data.shape[1]:,}{known})"


def start(n: int, dimension: int, rng: Seed) -> np.random.Generator:
    """Check a generator's arguments, and return its source of randomness."""
    for name, value in (("n", n), ("dimension", dimension)):
        if not isinstance(value, Integral) or value < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}.")
    return np.random.default_rng(rng)

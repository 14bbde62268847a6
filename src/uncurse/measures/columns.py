"""Whether one column's units decide the distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._text import printable
from uncurse.measures.results import Result, percent
from uncurse.measures.subject import Subject
from uncurse.spaces.dense.vectors import Vectors

_VALUES = 1 << 21


@dataclass(frozen=True, repr=False)
class Column(Result):
    name: Any  # or its number
    share: float  # of the distances, raised to their power p

    def __str__(self) -> str:
        return f"Column {printable(repr(self.name)[:40])} makes up {percent(self.share)} of the distance"


def dominant_column(subject: Subject, rng: np.random.Generator) -> Column | None:
    """Find the column that counts for more than all the others together, and far more than its due."""
    space = subject.space
    if not isinstance(space, Vectors) or not space.keeps_columns or space.width < 2:
        return None
    rows = rng.permutation(
        subject.coordinates(subject.sample(min(max(_VALUES // space.width, 64), 4000), rng))
    )
    gaps = np.abs(rows - np.roll(rows, 1, axis=0))
    gaps = gaps[gaps.any(axis=1)]
    if not len(gaps):
        return None
    terms = np.where(gaps > 0, (gaps / gaps.max(axis=1, keepdims=True)) ** space.power, 0)  # 0⁰ is 0 here
    shares = (terms / terms.sum(axis=1, keepdims=True)).mean(axis=0)
    column = int(shares.argmax())
    if shares[column] < max(0.5, 1.75 / space.width):
        return None
    return Column(column if space.columns is None else space.columns[column], float(shares[column]))

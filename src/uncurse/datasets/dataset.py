"""What the generators and the readers of files return."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array

Seed = int | Sequence[int] | np.random.Generator | None


class Layout(NamedTuple):
    """How a file became items, so that its queries can be read alike."""

    columns: list[str] | None = None
    is_table: bool = False
    is_text: bool = False
    is_packed: bool = False  # bits
    image_shape: tuple[int, ...] | None = None
    means: Array | None = None  # what was subtracted from each row,
    scales: Array | None = None  # and what it was then divided by
    base: int | None = None  # 10 or 16, if the items are hashes that were written so
    white: int | None = None  # the value of white in images; 0 if their values have no fixed range
    is_mixed: bool = False  # cells may be categories, or missing


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Items, and what is known of them. It can stand wherever its `data` can.

    Attributes:
        name: What to call it in a report.
        data: An array with an item in each row, a sparse matrix, `Bits`, or a list of strings or sets.
        dimension: The true intrinsic dimension, if it is known.
        parameters: What each item was made from, if it was generated.
        target: Something to learn about each item.
        labels: A name for each item.
        metric: The metric that the file names, if it names one.
        layout: How the file became items.
        notes: What reading it decided, in sentences.
        groups: The group of each item, if `read` was given such a column.

    Example:
        >>> import uncurse
        >>> uncurse.datasets.sphere(100, 2)
        Dataset(sphere: 100×3, dimension 2)
    """

    name: str
    data: Any
    dimension: int | None = None
    parameters: Array | None = None
    target: Array | None = None
    labels: Array | None = None
    metric: str | None = None
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
    groups: Array | None = None

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.data, "shape", None) or (len(self.data),)

    @property
    def columns(self) -> list[str] | None:
        """A name for each coordinate, if they have names."""
        names = self.layout.columns
        return names if names is not None and self.shape[1:] == (len(names),) else None

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        return self.layout.image_shape

    def part(self, rows: Array | slice) -> "Dataset":
        """Take some of the items, with what is known of each.

        Args:
            rows: Their positions, as an array or a slice.

        Returns:
            A `Dataset` of those items.

        Example:
            >>> import uncurse
            >>> len(uncurse.datasets.digits().part(slice(100)).target)
            100
        """
        columns = {name: getattr(self, name) for name in ("data", "parameters", "target", "labels", "groups")}
        return replace(
            self, **{name: rows_of(each, rows) for name, each in columns.items() if each is not None}
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __repr__(self) -> str:
        known = "" if self.dimension is None else f", dimension {self.dimension}"
        return f"Dataset({self.name}: {'×'.join(f'{length:,}' for length in self.shape)}{known})"


def length(items: Any) -> int:
    return items.shape[0] if hasattr(items, "shape") else len(items)


def rows_of(items: Any, rows: Array | slice) -> Any:
    if isinstance(items, list) and not isinstance(rows, slice):
        return [items[row] for row in rows.tolist()]
    return (items.tocsr() if hasattr(items, "tocsr") else getattr(items, "iloc", items))[rows]


def start(n: int, dimension: int, rng: Seed) -> np.random.Generator:
    """Check a generator's arguments, and return its source of randomness."""
    for name, value in (("n", n), ("dimension", dimension)):
        if not isinstance(value, Integral) or value < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}.")
    return np.random.default_rng(rng)

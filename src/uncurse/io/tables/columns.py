"""One column of a table, as the kind of values that it holds."""

import unicodedata
from functools import cached_property
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.io.tables.cells import classify, plain_integers

NUMBERS, TEXT, VECTORS, SETS, OTHER, EMPTY = "numbers", "text", "vectors", "sets", "other", "empty"
_FEWEST_NUMBERED = 10  # rows; fewer may count up by chance


class Column:
    def __init__(self, name: str, cells: Any, decimal_mark: str | None) -> None:
        """Without a `decimal_mark`, the file has types of its own, and its text is never numbers."""
        import pyarrow as pa
        from pyarrow import types

        self.name, self.odd = name, np.zeros(0, bool)
        self.cells = self.values = (
            cells.cast(cells.type.value_type) if types.is_dictionary(cells.type) else cells
        )
        kind = self.cells.type
        if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
            self.cells = self.values = self.cells.cast(pa.large_string())
            numbers = None if decimal_mark is None else classify(self.cells, decimal_mark)
            self.kind = TEXT if numbers is None else NUMBERS
            self.values, self.odd = numbers or (self.values, self.odd)
        elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            self.kind = (
                VECTORS
                if _is_numeric(kind.value_type)
                else OTHER
                if types.is_nested(kind.value_type)
                else SETS
            )
        else:
            self.kind = NUMBERS if _is_numeric(kind) else OTHER
            self.values = self.cells.cast(pa.float64()) if types.is_decimal(kind) else self.cells
        if self.values.null_count == len(cells) and not self.odd.any():
            self.kind = EMPTY

    @property
    def is_text(self) -> bool:
        return str(self.cells.type) == "large_string"

    @cached_property
    def missing(self) -> Array:
        import pyarrow.compute as pc

        if self.kind == TEXT:
            return pc.equal(pc.utf8_trim_whitespace(self.cells), "").fill_null(True).to_numpy()
        return self.values.is_null(nan_is_null=True).to_numpy()

    @property
    def is_whole(self) -> bool:
        return self.kind == NUMBERS and not np.any(np.nan_to_num(self.values.to_numpy()) % 1)

    @property
    def counts_rows(self) -> bool:
        if (
            self.kind != NUMBERS
            or len(self.values) < _FEWEST_NUMBERED
            or (first := self.values[0].as_py()) not in (0, 1)
        ):
            return False
        return np.array_equal(self.values.to_numpy(), first + np.arange(len(self.values)))

    @property
    def is_unique(self) -> bool:
        if self.kind == NUMBERS and np.all(np.diff(self.values.to_numpy().astype(float)) > 0):
            return True
        return len(self.cells.unique()) == len(self.cells) and not self.missing.any()

    def texts(self) -> list[str]:
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = pc.utf8_trim_whitespace(self.cells.cast(pa.large_string())).fill_null("").to_pylist()
        return [unicodedata.normalize("NFC", cell) for cell in cells]  # older Arrows' own never composes

    def labels(self) -> Array:
        """Whole numbers if they are written plainly, and otherwise the cells as they stand."""
        import pyarrow.compute as pc

        if not self.is_text:
            is_count = (
                self.is_whole and not self.missing.any() and np.abs(self.values.to_numpy()).max() < 2**63
            )
            return (
                self.values.to_numpy().astype(np.int64)
                if is_count
                else np.fromiter(self.cells.to_pylist(), object)
            )
        whole = self.values if str(self.values.type) == "int64" else None
        if whole is None and self.kind == NUMBERS:
            whole = plain_integers(pc.replace_substring_regex(self.cells, r"^\s+|(\.0)?\s*$", ""))
        return np.array(self.texts(), object) if whole is None else whole.to_numpy()

    def target(self) -> Array:
        if self.kind == NUMBERS:
            return self.labels() if self.is_whole and not self.is_text else self.values.to_numpy()
        return np.array(self.texts(), object)


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return (
        types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind)
    )

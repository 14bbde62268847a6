"""One column of a table, as the kind of values that it holds."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.io import arrow_types
from uncurse.io.tables import lists
from uncurse.io.tables.cells import NUMERIC, integers, matches, numbers, present
from uncurse.io.tables.names import is_code
from uncurse.spaces.tables.coding import ISO_DATE

NUMBERS, CODES, TEXT, VECTORS, SETS = "numbers", "codes", "text", "vectors", "sets"
OTHER, EMPTY = "other", "empty"
DECIDING_ROWS = 1 << 14  # A typed file may be read in batches, so only its first rows decide the roles.
_FEWEST_NUMBERED = 10  # Fewer rows may count up by chance.


class Column:
    def __init__(self, name: str, cells: Any, decimal_mark: str | None, kind: str | None = None) -> None:
        """Without a `decimal_mark` the file has its own types. `kind` is given once it is settled."""
        from pyarrow import types

        self.name, self.odd = name, np.zeros(0, bool)
        self.cells = self.values = arrow_types.plain(cells)
        self.is_text = types.is_large_string(self.cells.type)
        self._is_plain = False  # The cells are whole numbers, written just as they print.
        self._deciding = slice(DECIDING_ROWS if decimal_mark is None else None)
        if self.is_text:
            self.kind = self._parse(decimal_mark, kind)
        else:
            inner, depth = arrow_types.innermost(self.cells.type)
            if arrow_types.is_numeric(inner):
                self.kind = VECTORS if depth else NUMBERS
            else:
                self.kind = SETS if depth == 1 and not types.is_nested(inner) else OTHER
            if types.is_decimal(self.cells.type):  # It may have more digits than any other type holds.
                values, self.odd = numbers(self.cells.cast("large_string"), "")
                self.values = values if types.is_floating(values.type) else arrow_types.whole(self.cells)
        if self.values.null_count == len(cells) and not self.odd.any():
            self.kind = EMPTY
        elif self.kind == NUMBERS and (self.is_padded or is_code(name)) and self.is_whole:
            self.kind = CODES
        self.kind = kind or self.kind

    def _parse(self, decimal_mark: str | None, kind: str | None) -> str:
        if decimal_mark is not None and (whole := integers(self.cells, plainly=True)) is not None:
            self.values, self._is_plain = whole, True
            return NUMBERS
        first = [cell for cell in present(self.cells[:1000]).drop_null()[:20].to_pylist() if cell != "[]"]
        if kind is None and 2 * sum(bool(re.fullmatch(lists.SET, cell)) for cell in first) > len(first):
            kind = SETS if any(re.search("""['"]|, """, cell) for cell in first) else None
        if kind is None and 2 * sum(map(lists.is_vector, first)) > len(first):
            kind = VECTORS
        if kind == VECTORS:
            self.values, self.odd = lists.vectors(present(self.cells))
        elif kind == SETS:
            self.values = present(self.cells)
            self.odd = ~matches(self.values.fill_null("[]"), lists.SET)
        elif decimal_mark is not None:
            cells = present(self.cells)
            if 2 * matches(cells, NUMERIC).sum() >= len(cells) - cells.null_count:
                kind, (self.values, self.odd) = NUMBERS, numbers(cells, decimal_mark)
        return kind or TEXT

    @cached_property
    def missing(self) -> Array:
        import pyarrow.compute as pc

        if self.kind == TEXT:
            return pc.equal(pc.utf8_trim_whitespace(self.cells), "").fill_null(True).to_numpy()
        return self.values.is_null(nan_is_null=True).to_numpy()

    @property
    def is_padded(self) -> bool:
        """Whether some cell has a leading zero, which a quantity would not."""
        return self.is_text and not self._is_plain and bool(matches(self.cells, r"\s*0[0-9]+\s*").any())

    @property
    def is_whole(self) -> bool:
        values = self.values[self._deciding]
        return self.kind in (NUMBERS, CODES) and not np.any(np.nan_to_num(values.to_numpy()) % 1)

    @property
    def counts_rows(self) -> bool:
        values = self.values[self._deciding]
        if self.kind != NUMBERS or len(values) < _FEWEST_NUMBERED or values[0].as_py() not in (0, 1):
            return False
        return np.array_equal(values.to_numpy(), values[0].as_py() + np.arange(len(values)))

    @property
    def is_unique(self) -> bool:
        cells = self.cells[self._deciding]
        return len(cells.unique()) == len(cells) and not self.missing[self._deciding].any()

    @property
    def is_nearly_unique(self) -> bool:
        """Whether it could name the rows, as an id with the odd repeat can, and a patient's code cannot."""
        cells = self.cells[self._deciding]
        return len(cells) - len(cells.unique()) <= max(len(cells) // 10, 2)

    @property
    def is_time(self) -> bool:
        """Whether it holds dates, times or durations: typed, or spelled as ISO 8601 has it."""
        if self.kind == TEXT:
            cells = present(self.cells[self._deciding]).drop_null()
            return bool(matches(cells, rf"\s*{ISO_DATE}([ T][0-9:.+Z-]+)?\s*").all())
        return str(self.cells.type).startswith(("timestamp", "date", "duration"))

    def cells_as_they_are(self) -> Array:
        """Return numbers with NaN for the gaps, or else text or times with None."""
        if self.kind == OTHER:
            return np.array(self.cells.to_pylist(), object)
        if self.kind in (NUMBERS, EMPTY):
            return np.where(self.missing, np.nan, self.values.to_numpy())
        is_gap = present(self.cells).is_null().to_numpy() if self.is_text else self.missing
        return np.where(is_gap, np.array(None), np.array(self.texts(), object))

    def texts(self) -> list[str]:
        import pyarrow.compute as pc

        cells = pc.utf8_trim_whitespace(self.cells.cast("large_string")).fill_null("").to_pylist()
        return [unicodedata.normalize("NFC", cell) for cell in cells]  # Older Arrows never compose.

    def labels(self) -> Array:
        """Return whole numbers if they are written plainly, and otherwise the cells as they stand."""
        import pyarrow.compute as pc

        if not self.is_text:
            return arrow_types.labels(self.cells)
        whole = None
        if self.kind in (NUMBERS, CODES):
            whole = (
                self.values
                if self._is_plain
                else integers(pc.replace_substring_regex(self.cells, r"^\s+|(\.0)?\s*$", ""), plainly=True)
            )
        return np.array(self.texts(), object) if whole is None else whole.to_numpy()

    def target(self) -> Array:
        if self.kind == CODES or (self.is_whole and not self.is_text):
            labels = self.labels()
            return labels if self.is_text or labels.dtype != object else self.values.to_numpy()
        return self.values.to_numpy() if self.kind == NUMBERS else np.array(self.texts(), object)

"""What a cell of text stands for: a number, a missing value, or neither."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from uncurse.io.source import FileError

MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None", "<NA>", "#N/A", "?"]
PLAIN = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[iI]nf(inity)?)"
# What its writer meant as a number, though perhaps not plainly: 1,5 or 1.234,5 or (12) or $5 or 40%.
_GROUPED = "[0-9]{1,3}([., \u00a0\u202f'][0-9]{3})+([.,][0-9]+)?"
NUMERIC = f"{PLAIN}|[-+(−]?[$€£]?({_GROUPED}|[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?)[-)%]?"
_NUMERIC = re.compile(NUMERIC)


def is_number(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    commas, has_point = [], False
    for cell in cells:
        if re.fullmatch(r"[-+−]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?", cell):
            commas.append(cell)
        has_point |= "." in cell and is_number(cell)
    if any(not re.fullmatch(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}", cell) for cell in commas):
        return ","
    if commas and not has_point:
        if delimiter != ";":
            raise FileError(
                f"{commas[0]!r} may hold a decimal comma or a thousands comma. "
                "Save the numbers without either"
            )
        return ","
    return "."


def plain_integers(column: Any) -> Any:
    """A column of text as whole numbers, if it is just how they would be written; else None."""
    import pyarrow as pa

    try:
        whole = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return whole if not whole.null_count and whole.cast(column.type).equals(column) else None


def classify(column: Any, mark: str) -> tuple[Any, Any] | None:
    """For a column of text that is mostly numbers: its values, and where a cell is odd. Otherwise None."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if (whole := plain_integers(column)) is not None:
        return whole, np.zeros(0, bool)
    cells = pc.utf8_trim_whitespace(column)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
    if (
        2 * (pc.sum(pc.match_substring_regex(cells, f"^({NUMERIC})$")).as_py() or 0)
        < len(cells) - cells.null_count
    ):
        return None
    cells = pc.replace_substring(pc.utf8_ltrim(cells, "+"), "−", "-")
    if mark == ",":  # a point is then no part of a plain number
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "x"), ",", ".")
    is_odd = pc.invert(pc.match_substring_regex(cells, f"^({PLAIN})$")).fill_null(False)
    return pc.if_else(is_odd, None, cells).cast(pa.float64()), is_odd.to_numpy()

"""What a cell of text stands for: a number, a missing value, or neither."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.io.integers import EXACT
from uncurse.io.source import FileError

MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None", "<NA>", "#N/A", "?"]
PLAIN = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[iI]nf(inity)?)"
# What its writer meant as a number, though perhaps not plainly: 1,5 or 1.234,5 or (12) or $5 or 40%.
_GROUPED = "[0-9]{1,3}([., \u00a0\u202f'][0-9]{3})+([.,][0-9]+)?"
NUMERIC = f"{PLAIN}|[-+(−]?[$€£]?({_GROUPED}|[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?)[-)%]?"
_NUMERIC = re.compile(NUMERIC)
_could_be_grouped = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_OTHER_MARK = {".": ",", ",": "."}


def is_number(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Return the decimal mark that the cells show, or "" if they show none."""
    sure, unsure = Counter[str](), dict[str, str]()
    for cell in islice((cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)), 5000):
        mark = max(".,", key=cell.rfind)
        if _could_be_grouped(cell):
            unsure.setdefault(mark, cell)
        else:
            sure[mark if cell.count(mark) == 1 else _OTHER_MARK[mark]] += 1
    usual = {",": ".", ";": ","}.get(delimiter, "")
    mark = max(sure, key=sure.__getitem__, default=usual if usual in unsure else "")
    doubtful = {".": None, ",": unsure.get("."), "": unsure.get(",")}[mark]
    if doubtful and not (sure and mark == usual):
        word = "comma" if "," in doubtful else "point"
        raise FileError(
            f"{doubtful!r} may hold a decimal {word} or a thousands {word}. Give --decimal . or --decimal ,"
        )
    return mark


def matches(cells: Any, pattern: str) -> Array:
    import pyarrow.compute as pc

    return np.asarray(pc.match_substring_regex(cells, f"(?s)^(?:{pattern})$").fill_null(False))


def present(cells: Any) -> Any:
    """Trim the cells, and make the missing ones null."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)


def integers(cells: Any, *, plainly: bool = False) -> Any:
    """Return text as int64 or uint64, or None. `plainly` asks that they be written just as they print."""
    for kind in ("int64", "uint64"):
        with contextlib.suppress(ValueError):
            cells[:100].cast(kind)  # A cast that fails is slow, so a few cells go first.
            whole = cells.cast(kind)
            return whole if not plainly or whole.cast(cells.type).equals(cells) else None
    return None


def numbers(cells: Any, mark: str) -> tuple[Any, Array]:
    """Return the values of cells of text, and which cells are no number or would lose digits."""
    import pyarrow.compute as pc

    cells = pc.replace_substring(pc.utf8_ltrim(cells, "+"), "−", "-")
    if group := _OTHER_MARK.get(mark):
        is_grouped = matches(cells, rf"-?[1-9][0-9]{{0,2}}(\{group}[0-9]{{3}})+(\{mark}[0-9]*)?")
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, group, ""), cells)
    if mark == ",":  # A point is then no part of a plain number.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "x"), ",", ".")
    is_odd = ~matches(cells, PLAIN) & np.asarray(cells.is_valid())
    if (values := integers(cells := pc.if_else(is_odd, None, cells))) is None:
        values = cells.cast("float64")
        is_odd |= matches(cells, "-?[0-9]{16,}") & (np.abs(np.asarray(values)) >= EXACT)
    return values, is_odd

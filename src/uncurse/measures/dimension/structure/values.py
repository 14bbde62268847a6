"""Whether the coordinates are counts, or answers of yes or no. Chance then scatters each item widely."""

import numpy as np

from uncurse.measures.subject import Subject
from uncurse.spaces.dense.vectors import Transformed
from uncurse.spaces.inputs import is_sparse

_ROWS = 128
_FEWEST_COLUMNS = 8


def kind_of_values(subject: Subject) -> str | None:
    """Return "binary", "counts" or None."""
    if subject.space.family == "bits":
        return "binary"
    if (subject.width or 0) < _FEWEST_COLUMNS or isinstance(subject.space, Transformed):
        return None
    rows = subject.originals(np.unique(np.linspace(0, len(subject) - 1, _ROWS).astype(int)))
    values = (rows.data if is_sparse(rows) else rows.ravel()).astype(float)
    if not len(values) or values.min() < 0 or np.any(values % 1):
        return None
    if values.max() == 1:
        return "binary"
    # Pixels and ratings are whole numbers too, but their frequencies do not die away.
    positive = values[values > 0]
    return "counts" if np.mean(positive > values.max() / 2) < 0.1 and values.max() != 255 else None

"""Whether the coordinates are counts, or answers of yes or no. Chance then scatters each item widely."""

import numpy as np

from uncurse.measures.subject import Subject
from uncurse.spaces.dense.vectors import Transformed
from uncurse.spaces.inputs import is_sparse

_ROWS = 128
_FEWEST_COLUMNS, _MOST_COLUMNS = 8, 20_000
_DISPERSED = 0.8  # variance over mean, which is 1 for Poisson counts


def kind_of_values(subject: Subject) -> str | None:
    """Return "binary", "counts" or None."""
    if subject.space.family == "bits":
        return "binary"
    if (subject.width or 0) < _FEWEST_COLUMNS or isinstance(subject.space, Transformed):
        return None
    rows = subject.originals(np.unique(np.linspace(0, len(subject) - 1, _ROWS).astype(int)))
    if is_sparse(rows):  # its empty columns say nothing, and may be millions
        rows = rows[:, np.unique(rows.tocsr().indices)[:_MOST_COLUMNS]].toarray()
    values = rows.reshape(len(rows), -1).astype(float)
    if not values.any() or values.min() < 0 or np.any(values % 1):
        return None
    if np.ptp(values) == 1:
        return "binary"
    # Pixels and ratings are whole numbers too, but their frequencies do not die away.
    positive = values[values > 0]
    dies_away = np.mean(positive > values.max() / 2) < 0.1 and values.max() != 255
    used = values[:, values.any(axis=0)]
    return "counts" if dies_away and np.median(used.var(axis=0) / used.mean(axis=0)) > _DISPERSED else None

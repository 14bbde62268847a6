"""The stages that need no target: scalings and projections."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from uncurse._native import Array
from uncurse.measures.components import leading_components
from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.transforms.steps import Curves, Linear, Matrix, Normalize, Scale, Squash, Step
from uncurse.treatment.answers import Answers

MOST_AXES = 256
_QUANTILES = 64
_MOST_FITTED = 10_000  # rows


@dataclass(frozen=True)
class Candidate:
    """Fits one stage of a transform."""

    name: ClassVar[str] = ""  # in words; empty if it only prepares the next stage

    def __str__(self) -> str:
        return self.name

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        raise NotImplementedError


def spaced(rows: Matrix, most: int = _MOST_FITTED) -> Matrix:
    return rows[:: -(-rows.shape[0] // most)]


def _by(centers: Array, spreads: Array) -> list[Step]:
    is_varying = spreads > 1e-12 * np.abs(centers)
    return [Scale(centers, is_varying / np.where(is_varying, spreads, 1))]


@dataclass(frozen=True)
class Standard(Candidate):
    name = "standardised"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=False).fit(rows)
        return _by(scaler.mean_, np.sqrt(scaler.var_))


@dataclass(frozen=True)
class Range(Candidate):
    name = "scaled by range"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        return _by(rows.mean(axis=0), np.ptp(rows, axis=0))


@dataclass(frozen=True)
class Robust(Candidate):
    name = "scaled by quartiles"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        low, middle, high = np.quantile(spaced(rows), [0.25, 0.5, 0.75], axis=0)
        return _by(middle, np.where(high > low, high - low, np.ptp(rows, axis=0)))


@dataclass(frozen=True)
class Rank(Candidate):
    name = "ranks"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        ordered = np.sort(spaced(rows), axis=0)
        knots = np.ascontiguousarray(ordered[np.linspace(0, len(ordered) - 1, _QUANTILES).astype(int)].T)
        middles = [(each.searchsorted(each) + each.searchsorted(each, "right")) / 2 for each in knots]
        return [Curves(np.arange(len(knots)), knots, np.array(middles) / _QUANTILES - 0.5)]


@dataclass(frozen=True)
class Root(Candidate):
    name = "square roots"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        return [Squash(is_root=True)]


@dataclass(frozen=True)
class Log(Candidate):
    name = "logarithms"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        return [Squash(is_root=False)]


@dataclass(frozen=True)
class EqualTotals(Candidate):
    name = "equal row totals"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        return [Normalize(1, float(np.median(np.asarray(abs(rows).sum(axis=1)))) or 1.0)]


@dataclass(frozen=True)
class TfIdf(Candidate):
    name = "TF-IDF"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        from sklearn.feature_extraction.text import TfidfTransformer

        return [Scale(np.zeros(rows.shape[1]), TfidfTransformer().fit(rows).idf_), Normalize(2)]


@dataclass(frozen=True)
class UnitLength(Candidate):
    name = "unit length"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        return [Normalize(2)]


@dataclass(frozen=True)
class Rotate(Candidate):
    """Turns the rows onto their principal axes, once for all the widths that are tried."""

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        most = max(min(MOST_AXES, (1 << 25) // rows.shape[1]), 32)
        mean, _, axes = leading_components(spaced(rows), most)
        return [Linear(mean, axes if axes.size else np.eye(len(mean), 1))]


@dataclass(frozen=True)
class Axes(Candidate):
    """Keeps the leading axes of rotated rows, and evens out their variances by a power."""

    width: int
    whitening: float

    def __str__(self) -> str:
        how = {0.0: "", 1.0: " whitened"}.get(self.whitening, " partly whitened")
        return f"{self.width}{how} principal axes"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        spreads = spaced(rows).std(axis=0)
        weights = np.maximum(spreads / (spreads[0] or 1), 1e-3) ** -self.whitening
        return [Scale(np.zeros(len(weights)), weights * (np.arange(len(weights)) < self.width))]


PER_TOTAL = EqualTotals(), Log()  # the usual treatment of counts


def scalings(rows: Matrix) -> list[tuple[Candidate, ...]]:
    """List the first stages that suit the data."""
    found: list[tuple[Candidate, ...]] = [()]
    if not is_sparse(rows):
        found += [(Standard(),), (Range(),), (Robust(),), (Rank(),)]
    if _values(rows).min(initial=0) >= 0:
        found += [(Root(),), (Log(),) if is_sparse(rows) else (Log(), Standard())]
    return found + [(TfIdf(),), (Log(), TfIdf()), PER_TOTAL] * is_like_counts(rows)


def is_like_counts(rows: Matrix) -> bool:
    values = _values(rows)
    return bool(
        rows.shape[1] > 30 and values.min(initial=0) >= 0 and (is_sparse(rows) or np.mean(values == 0) > 0.3)
    )


def _values(rows: Matrix) -> Array:
    return rows.data if is_sparse(rows) else spaced(rows, 1000)

"""The figures that a report is made from."""

from dataclasses import dataclass

from uncurse._native import Array
from uncurse.measures.columns import Column
from uncurse.measures.compression import Compression
from uncurse.measures.concentration import Concentration
from uncurse.measures.dimension.result import Dimension
from uncurse.measures.forecast import Forecast
from uncurse.measures.hubs.api import Hubness
from uncurse.measures.learning.curve import LearningCurve
from uncurse.measures.results import Result
from uncurse.measures.shortcut import Shortcut
from uncurse.report.cleaning import Cleaning
from uncurse.report.remedies import Correction
from uncurse.treatment.result import Cure


@dataclass(frozen=True, repr=False, eq=False)
class Measurements(Result):
    items: str  # the data and the metric, in words
    n_items: int
    width: int | None
    is_costly: bool  # a distance is a call of the user's function
    duplicates: int  # items that repeat an earlier one
    strays: Array  # the ids of items far from all the rest
    dominant_column: Column | None
    dimension: Dimension | None
    concentration: Concentration | None
    hubness: Hubness | None
    forecast: Forecast | None
    simplex_forecast: Forecast | None  # where the metric allows that tighter bound
    shortcut: Shortcut | None  # where the triangle inequality prunes little
    compression: Compression | None
    learning_curve: LearningCurve | None
    is_predicted_perfectly: bool  # so that there is no learning curve
    cleaning: Cleaning | None
    treatment: Cure | None
    correction: Correction | None  # where there are hubs
    skipped: dict[str, str]  # the measures left out, and why

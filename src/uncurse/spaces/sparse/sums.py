"""Sums over the entries of sparse rows, in the very order in which dense rows are summed.

Adding a zero changes no sum. So if each term joins the same partial sum as it would in `dense.rows.row_sum`,
the two totals agree to the last bit, and so do ties.
"""

from collections.abc import Iterator
from typing import Any

from uncurse._native.simd import F64, I32, I64, Code, Value, Variable
from uncurse.spaces.dense.rows import LANES, STRETCH

END = 2**31 - 1  # no column reaches this
_PARTIAL_SUMS = 2 * LANES


class DenseOrderSum:
    """The sum of terms that come in order of column."""

    def __init__(self, code: Code, width: Value) -> None:
        self._code, self._tail = code, width & -LANES  # the last few columns are added one by one
        self._partials = Variable(code.constant(0, F64, _PARTIAL_SUMS))
        self._earlier = Variable(code.constant(0, F64))  # the stretches before this one
        self._stretch, self._stop = Variable(code.index(0)), Variable(self._tail.min(STRETCH))

    def add(self, column: Value, term: Value) -> None:
        column = column.to(I64)
        lane = Variable(column & _PARTIAL_SUMS - 1)
        with self._code.when(column.compare(">=", self._stop.value)):
            folded, stretch = self._partials.value.reduce(), column / STRETCH
            goes_on = stretch.compare("==", self._stretch.value)
            self._earlier.value += folded.where(~goes_on, 0)
            self._partials.value = self._in_lane(self._code.index(0), folded.where(goes_on, 0))
            self._stretch.value, self._stop.value = stretch, self._tail.min((stretch + 1) * STRETCH)
            lane.value = lane.value.where(column.compare("<", self._tail), 0)
        self._partials.value += self._in_lane(lane.value, term)

    @property
    def total(self) -> Value:
        return self._earlier.value + self._partials.value.reduce()

    def _in_lane(self, lane: Value, value: Value) -> Value:
        is_there = self._code.lane_numbers(_PARTIAL_SUMS).to(I32).compare("==", lane.to(I32))
        return value.splat(_PARTIAL_SUMS).where(is_there, 0)


def entries_of(code: Code, rows: Any, row: Value) -> Iterator[tuple[Value, Value]]:
    """Loop over the column and the value of each entry of a row."""
    for place in code.range(rows.spans[row].load(0), rows.spans[row].load(1)):
        yield rows.columns.load(place), rows.values.load(place)


def merged(code: Code, queries: Any, row: Value, items: Any, item: Value) -> Iterator[tuple[Value, ...]]:
    """Loop over the columns that either of two rows has, with the item's value and the query's."""
    one, other = Variable(queries.spans[row].load(0)), Variable(items.spans[item].load(0))
    one_end, other_end = queries.spans[row].load(1), items.spans[item].load(1)
    for _ in code.repeat_while(lambda: one.value.compare("<", one_end) | other.value.compare("<", other_end)):
        # An entry is spare at the end, so both may be read whichever is used.
        left = queries.columns.load(one.value).where(one.value.compare("<", one_end), END)
        right = items.columns.load(other.value).where(other.value.compare("<", other_end), END)
        has_left, has_right = left.compare("<=", right), right.compare("<=", left)
        values = items.values.load(other.value).where(has_right, 0)
        yield left.min(right), values, queries.values.load(one.value).where(has_left, 0)
        one.value += has_left.to(I64, signed=False)
        other.value += has_right.to(I64, signed=False)

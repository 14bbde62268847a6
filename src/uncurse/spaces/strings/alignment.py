"""Edit distances by bit-parallel dynamic programming, for one pair or for one in each lane of a vector.

A pattern runs down the rows of the table and a text along its columns. A word holds the differences between
the rows of one strip of a column: `plus` and `minus` mark the steps of +1 and −1 (Myers 1999; Hyyrö 2003).
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from uncurse._native.simd import I64, Code, Memory, Value, Variable

STRIP = 64
Matches = Callable[[Value], Value]  # from a column, the rows of the strip that hold its symbol


class Carry(NamedTuple):
    """What crosses the edge of a strip in one column, each as 0 or 1."""

    plus: Value
    minus: Value
    swap: Value


class Strip:
    """Levenshtein's recurrence, as it moves along the columns."""

    swaps = False

    def __init__(self, zero: Value) -> None:
        self.plus, self.minus, self._top = Variable(~zero), Variable(zero), zero.element.width - 1
        self._unmatched, self._matches = Variable(zero), Variable(zero)  # in the column before

    def step(self, matches: Value, carry: Carry) -> Carry:
        plus, minus, swap, plain = self.plus.value, self.minus.value, carry.swap, matches
        if self.swaps:  # a swap counts as a match
            crossed = self._unmatched.value & matches
            matches = matches | ((crossed << 1) | carry.swap) & self._matches.value
            swap = crossed.shift_right(self._top)
        # Arranged so that only five operations wait on the column before.
        seeds, level = matches | carry.minus, matches | minus
        total = (seeds & plus) + plus
        steady, falls = (total | (plus | seeds)) & ~minus, plus & (~total | seeds)
        from_above = (steady << 1) | (carry.plus ^ 1)
        self.plus.value = (falls << 1) | carry.minus | (from_above & ~level)
        self.minus.value = level & ~from_above
        if self.swaps:
            self._unmatched.value, self._matches.value = ~((total ^ plus) | seeds | minus), plain
        return Carry((~steady).shift_right(self._top), falls.shift_right(self._top), swap)

    def total(self, rows: Value) -> Value:
        """Return how far the value changes down the rows in this mask."""
        return (self.plus.value & rows).count_ones() - (self.minus.value & rows).count_ones()


class SwapStrip(Strip):
    """Neighbours may also trade places, once: the optimal string alignment."""

    swaps = True


class IndelStrip(Strip):
    """Insertions and deletions alone, by way of the longest common subsequence."""

    def step(self, matches: Value, carry: Carry) -> Carry:
        plus = self.plus.value
        taken = plus & matches
        total = plus + taken + carry.minus
        self.plus.value = total | (plus & ~matches)
        self.minus.value = ~self.plus.value
        overflow = (taken | (plus & ~total)).shift_right(self._top)
        return Carry(overflow ^ 1, overflow, carry.swap)


def within_a_strip(code: Code, kind: type[Strip], matches: Matches, columns: Value, rows: Value) -> Value:
    """Return the distance, less `columns`, of patterns that fit in a lane. `rows` masks their length."""
    zero = rows & 0
    strip = kind(zero)
    for column in code.range(0, columns):
        strip.step(matches(column), Carry(zero + 1, zero, zero))
    return strip.total(rows)


class Band(NamedTuple):
    limit: Value  # no greater distance need be exact
    least_excess: Value  # of the text's length over a pattern's
    most_excess: Value


def across_strips(
    code: Code,
    kind: type[Strip],
    opened: Callable[[Value], AbstractContextManager[Matches]],
    strips: Value,
    columns: Value,
    last_rows: Value,
    band: Band,
    scratch: Memory,
) -> Value:
    """Return the distance if it is within the band's limit, and otherwise some greater number.

    Only cells that a path within the limit can reach are filled (Ukkonen 1985). `scratch` holds, for each
    column and one more, the strip's last row and then its swaps.
    """
    zero, lanes = last_rows & 0, last_rows.lanes
    above, below = (
        ((band.limit + reach) >> 1).max(0) + 1
        for reach in (band.most_excess, code.index(0) - band.least_excess)
    )
    result = Variable(zero + band.limit + 1)
    filled = Variable(code.index(0))
    is_alive = Variable(code.index(1))

    def edge(column: Value, part: int = 0) -> Value:
        return scratch.load((column * 2 + part) * lanes, lanes)

    def write(column: Value, value: Value, swap: Value) -> None:
        scratch.store(column * 2 * lanes, value)
        if kind.swaps:
            scratch.store((column * 2 + 1) * lanes, swap)

    write(code.index(0), zero, zero)
    for number in code.range(0, strips):
        with code.when(is_alive.value.compare("!=", 0)), opened(number) as matches:
            top, is_last = number * STRIP, number.compare("==", strips - 1)
            first = (top - below).max(0).min(columns)
            stop = columns.where(is_last, (top + STRIP + above).min(columns))
            for column in code.range(filled.value, stop):  # beyond the last strip's band, cells only rise
                write(column + 1, edge(column) + 1, zero)
            filled.value, corner = stop, edge(stop)
            strip, upper, lower = kind(zero), Variable(edge(first)), Variable(edge(first) + STRIP)
            write(first, lower.value, zero)
            for column in code.range(first, stop):
                rise = edge(column + 1) - upper.value
                upper.value += rise
                carry = Carry(
                    (rise + 1).shift_right(1),
                    rise.shift_right(63),
                    edge(column + 1, 1) if kind.swaps else zero,
                )
                carry = strip.step(matches(column), carry)
                lower.value += carry.plus - carry.minus
                write(column + 1, lower.value, carry.swap)
            with code.when(is_last):
                result.value = corner + strip.total(last_rows)
            # Values never fall along the diagonal that ends in the answer.
            is_alive.value = code.index(0)
            ends = ((top + STRIP + excess).max(first).min(stop) for excess in band[1:])
            for column in code.range(next(ends), next(ends) + 1):
                is_alive.value |= edge(column).compare("<=", band.limit).any().to(I64, signed=False)
    return result.value

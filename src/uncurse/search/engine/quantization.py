"""Scalar quantisation: rounds a point to small whole numbers, times a step of its own."""

from uncurse._native.simd import F32, I8, I16, I32, Code, Memory, Value, Variable
from uncurse.search.engine.projection import LANES

LONGEST = 45_000  # of a code before rounding, so that dot products fit in int32
_LEAST_STEP = 2.0**-50
# Squared lengths are stored this much too small, which outweighs all rounding in the float32 comparison.
_DEFLATION = 1 - 2.0**-19


def encode(
    code: Code, point: Memory, anchor: Memory, error: Value, levels: int, is_fine: Value, out: Memory
) -> list[Value]:
    """Emit the rounding of `point` into `out`. Gives its step, square and error, and the code's sum."""
    width = point.shape[0]
    peaks, lengths = (Variable(code.constant(0, F32, LANES)) for _ in range(2))

    def offset(column: Value) -> Value:
        return point.load(column, LANES) - anchor.load(column, LANES)

    for column in code.range(0, width, LANES):
        peaks.value = offset(column).abs().max(peaks.value)
    step = Variable(peaks.value.reduce(Value.max) / code.constant(32_767, F32).where(is_fine, levels))
    with code.when(is_fine | width.compare(">", (LONGEST // 127) ** 2)):
        for column in code.range(0, width, LANES):
            lengths.value = offset(column).fma(offset(column), lengths.value)
        step.value = step.value.max(lengths.value.reduce().sqrt() / LONGEST)
    unit = step.value.max(_LEAST_STEP)
    inverse = code.constant(1, F32) / unit

    misses = Variable(code.constant(0, F32, LANES))
    squares, sums = (Variable(code.constant(0, I32, LANES)) for _ in range(2))
    for element, is_used in ((I8, ~is_fine), (I16, is_fine)):
        for column in code.range(0, width.where(is_used, 0), LANES):
            exact = offset(column) * inverse
            nearest, level = exact.rounded()
            miss = exact - nearest
            misses.value = miss.fma(miss, misses.value)
            squares.value += level * level
            sums.value += level
            out.view(element).store(column, level.to(element))

    # `exact` is itself off by three roundings of its length; 1.01 covers the sums and the comparison.
    missed = misses.value.reduce().sqrt() + LONGEST * 2.0**-22
    square = squares.value.reduce().to(F32) * (unit * unit) * _DEFLATION
    return [unit, square, missed.fma(unit, error.to(F32)) * 1.01, sums.value.reduce()]

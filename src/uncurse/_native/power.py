"""Logarithms and powers in vector registers, where the C library would take one lane at a time."""

import math

from uncurse._native.simd import F64, I32, I64, Value, Variable

_BIAS, _MANTISSA_BITS = 1023, 52
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def polynomial(x: Value, coefficients: list[float]) -> Value:
    """Evaluate a polynomial by Estrin's scheme, whose short chains of steps keep the registers busy."""
    terms = [x.code.constant(coefficient, F64, x.lanes) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms, x = [low + high * x for low, high in pairs] + terms[len(terms) // 2 * 2 :], x * x
    return terms[0]


def log2(x: Value) -> Value:
    """Return the binary logarithm of x ≥ 0. It is finite: about −1023 at 0."""
    exponent = (x.view(I64) - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = (x.view(I64) - (exponent << _MANTISSA_BITS)).view(F64)  # between √½ and √2
    ratio = (mantissa - 1) / (mantissa + 1)
    logarithm = ratio * polynomial(ratio * ratio, [2 / math.log(2) / odd for odd in range(1, 21, 2)])
    return logarithm + exponent.to(I32).to(F64)


def power(x: Value, p: Value) -> Value:
    """2^(p·log₂ x), for x ≥ 0 and p > 0. Results under 2⁻¹⁰²² become 0, and those over 2¹⁰²³ infinite."""
    scaled = (log2(x) * p).max(-_BIAS).min(_BIAS + 1)
    nearest, doublings = scaled.rounded()
    fraction = polynomial(scaled - nearest, [math.log(2) ** n / math.factorial(n) for n in range(13)])
    whole = ((doublings + _BIAS) << _MANTISSA_BITS).view(F64)
    return (fraction * whole).where(x.compare(">", 0), 0)


def half_integer_power(x: Value, p: Value) -> Value:
    """Raise to p = ½, 1, 1½, … by multiplying, which is exact on small integers."""
    code = x.code
    halves = (p * 2).rounded()[1]
    product = Variable(code.constant(1, F64, x.lanes))
    with code.when((halves & 1).compare("!=", 0)):
        product.value = x.sqrt()
    for _ in code.range(0, halves >> 1):
        product.value *= x
    return product.value

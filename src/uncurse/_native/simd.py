"""Explicit vector code, written as Python.

A function under `@emitted` runs once, while a kernel compiles. Its numbers are `Value`s, its arrays are
`Memory`, and operating on them emits LLVM instructions. So Python's own `for` and `if` unroll and
specialise, while `code.range` and `code.when` loop and branch at run time. Floating-point operations are
never reordered or fused, unless `fma` asks for it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uncurse._native import Array


class HalfType(ir.Type):  # type: ignore[misc]
    """float16, only ever loaded and widened."""

    def _to_string(self) -> str:
        return "half"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HalfType)

    def __hash__(self) -> int:
        return hash(HalfType)


IntType = ir.IntType
I1, I8, I16, I32, I64 = (IntType(bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64 = HalfType(), ir.FloatType(), ir.DoubleType()
_FLOAT_BITS = {F16: 16, F32: 32, F64: 64}


def _bits(element: ir.Type) -> int:
    return _FLOAT_BITS.get(element) or element.width


def _shaped(element: ir.Type, lanes: int) -> ir.Type:
    return element if lanes == 1 else ir.VectorType(element, lanes)


def _operator(on_integers: str, on_floats: str = "") -> Callable[[Value, Operand], Value]:
    def apply(self: Value, other: Operand) -> Value:
        emit = getattr(self.code.builder, on_floats if self.is_float else on_integers)
        return Value(self.code, emit(self.raw, self._like(other).raw))

    return apply


class Value:
    """A scalar or a vector in a register. A right operand is broadcast to the left one's type."""

    def __init__(self, code: Code, raw: ir.Value) -> None:
        self.code, self.raw = code, raw
        is_vector = isinstance(raw.type, ir.VectorType)
        self.lanes: int = raw.type.count if is_vector else 1
        self.element: ir.Type = raw.type.element if is_vector else raw.type
        self.is_float = self.element in _FLOAT_BITS

    __add__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("sdiv", "fdiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("ashr")

    def __neg__(self) -> Value:
        return Value(self.code, self.code.builder.fneg(self.raw))

    def __invert__(self) -> Value:
        return self ^ -1

    def _like(self, other: Operand) -> Value:
        if isinstance(other, Value):
            return other if other.lanes == self.lanes else other.splat(self.lanes)
        return self.code.constant(other, self.element, self.lanes)

    def compare(self, relation: str, other: Operand) -> Value:
        emit = self.code.builder.fcmp_ordered if self.is_float else self.code.builder.icmp_signed
        return Value(self.code, emit(relation, self.raw, self._like(other).raw))

    def where(self, condition: Value, otherwise: Operand) -> Value:
        return Value(self.code, self.code.builder.select(condition.raw, self.raw, self._like(otherwise).raw))

    def max(self, other: Operand) -> Value:
        return self.where(self.compare(">", other), other)

    def min(self, other: Operand) -> Value:
        return self.where(self.compare("<", other), other)

    def _builtin(self, name: str, *operands: Operand) -> Value:
        suffix = f"{f'v{self.lanes}' * (self.lanes > 1)}{'f' if self.is_float else 'i'}{_bits(self.element)}"
        return self.code.call(f"llvm.{name}.{suffix}", self.raw.type, self, *map(self._like, operands))

    def abs(self) -> Value:
        return self._builtin("fabs")

    def sqrt(self) -> Value:
        return self._builtin("sqrt")

    def fma(self, factor: Operand, addend: Operand) -> Value:
        """self * factor + addend, fused where the CPU can: for bounds, never for distances."""
        return self._builtin("fmuladd", factor, addend)

    def rounded(self) -> tuple[Value, Value]:
        """Round each small float, and return it as a float and as an integer of the same width."""
        # Adding this leaves no room for a fraction, and the low bits then hold the integer.
        shift, integer = (1.5 * 2.0**23, I32) if self.element == F32 else (1.5 * 2.0**52, I64)
        shifted = self + shift
        return shifted - shift, shifted.view(integer) - self._like(shift).view(integer)

    def mask(self) -> Value:
        """Return a comparison's lanes as the bits of an int64."""
        return self.view(ir.IntType(self.lanes)).to(I64, signed=False)

    def shift_right(self, bits: int) -> Value:
        """Shift zeros in, where `>>` repeats the sign."""
        return Value(self.code, self.code.builder.lshr(self.raw, self._like(bits).raw))

    def unsigned_max(self, other: Value) -> Value:
        return self._builtin("umax", other)

    def unsigned_distance(self, other: Value) -> Value:
        return self.unsigned_max(other) - self._builtin("umin", other)

    def count_ones(self) -> Value:
        return self._builtin("ctpop")

    def summed_into(self, element: ir.Type) -> Value:
        """Add up the unsigned lanes that lie within each lane of a wider type."""
        folded = self
        while (bits := folded.element.width) < element.width:
            folded = folded.view(IntType(2 * bits))
            folded = (folded & (1 << bits) - 1) + folded.shift_right(bits)
        return folded

    def any(self) -> Value:
        """Tell whether a comparison holds in any lane."""
        return self.view(ir.IntType(self.lanes)).compare("!=", 0)

    def trailing_zeros(self) -> Value:
        return Value(self.code, self.code.builder.cttz(self.raw, I1(0)))

    def to(self, element: ir.Type, *, signed: bool = True) -> Value:
        """Convert each lane. Floats convert only to floats."""
        if element == self.element:
            return self
        wider = _bits(element) > _bits(self.element)
        if self.is_float:
            conversion = "fpext" if wider else "fptrunc"
        elif element in _FLOAT_BITS:
            conversion = "sitofp" if signed else "uitofp"
        else:
            conversion = ("sext" if signed else "zext") if wider else "trunc"
        emit = getattr(self.code.builder, conversion)
        return Value(self.code, emit(self.raw, _shaped(element, self.lanes)))

    def view(self, element: ir.Type) -> Value:
        """Return the same bits, cut into lanes of another type."""
        lanes = self.lanes * _bits(self.element) // _bits(element)
        return Value(self.code, self.code.builder.bitcast(self.raw, _shaped(element, lanes)))

    def _shuffle(self, other: Value, lanes: Sequence[int]) -> Value:
        order = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
        return Value(self.code, self.code.builder.shuffle_vector(self.raw, other.raw, order))

    def splat(self, lanes: int) -> Value:
        if lanes == 1:
            return self
        empty = ir.Constant(ir.VectorType(self.element, lanes), ir.Undefined)
        first = Value(self.code, self.code.builder.insert_element(empty, self.raw, I32(0)))
        return first._shuffle(first, [0] * lanes)

    def pushed(self, filler: float) -> tuple[Value, Value]:
        """Move each lane up by one, with `filler` in the first. The last, which falls off, comes too."""
        moved = self._shuffle(self._like(filler), [self.lanes, *range(self.lanes - 1)])
        return moved, self.lane(self.lanes - 1)

    def lane(self, place: Value | int) -> Value:
        return Value(self.code, self.code.builder.extract_element(self.raw, self.code.index(place).raw))

    @staticmethod
    def join(parts: Sequence[Value]) -> Value:
        """Concatenate a power of two of equal vectors."""
        if len(parts) == 1:
            return parts[0]
        low, high = Value.join(parts[: len(parts) // 2]), Value.join(parts[len(parts) // 2 :])
        return low._shuffle(high, range(2 * low.lanes))

    def every(self, stride: int, first: int = 0) -> Value:
        """Take every so many lanes, from the `first` on."""
        return self._shuffle(self, range(first, self.lanes, stride))

    @staticmethod
    def sums(parts: Sequence[Value]) -> Value:
        """Sum the lanes of each of a power of two of equal vectors, into one lane for each."""
        total = Value.join(parts)
        while (run := total.lanes // len(parts)) > 1:
            lows = [lane for lane in range(total.lanes) if lane % run < run // 2]
            total = total._shuffle(total, lows) + total._shuffle(total, [lane + run // 2 for lane in lows])
        return total

    def reduce(self, combine: Callable[[Value, Value], Value] = __add__) -> Value:
        """Fold the lanes by halves, in the same order on every CPU."""
        half = self.lanes // 2
        if half == 1:
            return combine(self.lane(0), self.lane(1))
        low, high = self._shuffle(self, range(half)), self._shuffle(self, range(half, self.lanes))
        return combine(low, high).reduce(combine)


Operand = Value | int | float


class Memory:
    """A pointer into a C-contiguous array. Nothing is checked, and no alignment is assumed."""

    def __init__(self, code: Code, pointer: ir.Value, element: ir.Type, shape: Sequence[Value]) -> None:
        self.code, self.element, self.shape = code, element, shape
        self.pointer = code.builder.bitcast(pointer, element.as_pointer())

    def _address(self, offset: Value | int, lanes: int = 1) -> ir.Value:
        address = self.code.builder.gep(self.pointer, [self.code.index(offset).raw])
        return self.code.builder.bitcast(address, _shaped(self.element, lanes).as_pointer())

    def __getitem__(self, index: Value | int) -> Memory:
        """Return the sub-array at `index` along the first axis."""
        offset = self.code.index(index)
        for length in self.shape[1:]:
            offset *= length
        return Memory(self.code, self._address(offset), self.element, self.shape[1:])

    def view(self, element: ir.Type) -> Memory:
        return Memory(self.code, self.pointer, element, ())

    def where(self, condition: Value, otherwise: Memory) -> Memory:
        chosen = self.code.builder.select(condition.raw, self.pointer, otherwise.pointer)
        return Memory(self.code, chosen, self.element, ())

    def load(self, offset: Value | int = 0, lanes: int = 1) -> Value:
        return Value(self.code, self.code.builder.load(self._address(offset, lanes), align=1))

    def store(self, offset: Value | int, value: Value) -> None:
        self.code.builder.store(value.raw, self._address(offset, value.lanes), align=1)

    def prefetch(self, offset: Value | int) -> None:
        address = Value(self.code, self.code.builder.bitcast(self._address(offset), I8.as_pointer()))
        for_reading, into_every_level, of_data = (self.code.constant(flag, I32) for flag in (0, 3, 1))
        self.code.call("llvm.prefetch.p0", ir.VoidType(), address, for_reading, into_every_level, of_data)


class Variable:
    """A register that changes across `code.range` or `code.when`."""

    def __init__(self, initial: Value) -> None:
        self._code = initial.code
        self._slot = cgutils.alloca_once_value(initial.code.builder, initial.raw)

    @property
    def value(self) -> Value:
        return Value(self._code, self._code.builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        self._code.builder.store(new.raw, self._slot)


class Code:
    """The function being emitted: its constants and control flow."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def constant(self, number: float, element: ir.Type, lanes: int = 1) -> Value:
        return Value(self, ir.Constant(_shaped(element, lanes), number if lanes == 1 else [number] * lanes))

    def lane_numbers(self, lanes: int) -> Value:
        return Value(self, ir.Constant(_shaped(I64, lanes), list(range(lanes))))

    def index(self, number: Value | int) -> Value:
        return number.to(I64) if isinstance(number, Value) else self.constant(number, I64)

    def call(self, name: str, returns: ir.Type, *operands: Value) -> Value:
        signature = ir.FunctionType(returns, [operand.raw.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Value(self, self.builder.call(function, [operand.raw for operand in operands]))

    def when(self, condition: Value) -> AbstractContextManager[None]:
        return self.builder.if_then(condition.raw)

    def repeat_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        """Emit a loop that tests its condition before each pass."""
        test, body, end = (self.builder.append_basic_block(name) for name in ("test", "body", "end"))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().raw, body, end)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(end)

    def set_bits(self, mask: Value) -> Iterator[Value]:
        """Emit a loop over the places of a mask's ones."""
        left = Variable(mask)
        for _ in self.range(0, mask.count_ones()):
            place = left.value.trailing_zeros()
            left.value &= left.value - 1
            yield place

    def range(self, start: Value | int, stop: Value, step: Value | int = 1) -> Iterator[Value]:
        """Emit a loop, kept as written: LLVM's unrolling would only cost compile time."""
        builder = self.builder
        with cgutils.for_range_slice(builder, self.index(start).raw, stop.raw, self.index(step).raw) as (
            index,
            _,
        ):
            yield Value(self, index)
            latch = builder.basic_block
        hint = builder.module.add_metadata([ir.MetaDataString(builder.module, "llvm.loop.unroll.disable")])
        loop = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
        loop.operands = (loop, hint)  # LLVM tells loops apart by a reference to themselves
        latch.terminator.set_metadata("llvm.loop", loop)


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Uninitialised memory that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _lift(context: Any, code: Code, kind: Any, raw: ir.Value) -> Any:
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError(f"Emitted code takes C-contiguous arrays, not {kind}.")
        array = context.make_array(kind)(context, code.builder, raw)
        shape = [Value(code, length) for length in cgutils.unpack_tuple(code.builder, array.shape)]
        return Memory(code, array.data, context.get_data_type(kind.dtype), shape)
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(code.builder, raw), strict=True)
        lifted = [_lift(context, code, *member) for member in members]
        return kind.instance_class(*lifted) if isinstance(kind, types.BaseNamedTuple) else lifted
    return Value(code, raw)


def emitted(returns: str = "none") -> Callable[[Callable[..., Value | None]], Callable[..., Any]]:
    """Make `body(code, *arguments)` callable from kernels as `body(*arguments)`; name its Numba type."""

    def decorate(body: Callable[..., Value | None]) -> Callable[..., Any]:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> ir.Value:
            code = Code(builder)
            result = body(code, *_lift(context, code, signature.args[0], packed[0]))
            return context.get_dummy_value() if result is None else result.raw

        def declare(typing_context: Any, *arguments: Any) -> Any:
            return getattr(types, returns)(types.StarArgTuple.from_types(arguments)), generate

        declare.__name__ = declare.__qualname__ = body.__name__
        declare.__module__ = body.__module__
        return intrinsic(declare)

    return decorate


@emitted("int64")
def lowest_bit(code: Code, mask: Value) -> Value:
    return mask.trailing_zeros()


@emitted("int64")
def count_bits(code: Code, mask: Value) -> Value:
    return mask.count_ones()


def at_most(lanes: int) -> Callable[..., Any]:
    """Makes `(values, start, limit)`: the mask of the `lanes` values from `start` on that don't exceed it."""

    def mask(code: Code, values: Memory, start: Value, limit: Value) -> Value:
        return values.load(start, lanes).compare("<=", limit).mask()

    return emitted("int64")(mask)

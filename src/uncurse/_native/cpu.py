"""What differs between CPUs: three operations on small integers, and the shape of a register tile."""

from collections.abc import Callable
from typing import NamedTuple

import numba
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

from uncurse._native.simd import I8, I16, I32, I64, Value

_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %bytes, <16 x i8> %others) {
  %left = sext <16 x i8> %bytes to <16 x i32>
  %right = sext <16 x i8> %others to <16 x i32>
  %products = mul <16 x i32> %left, %right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


def _target_features() -> frozenset[str]:
    """Return what Numba compiles for, which NUMBA_CPU_NAME and NUMBA_CPU_FEATURES may narrow."""
    listed = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
    features = {feature[1:] for feature in listed.split(",") if feature.startswith("+")}
    triple = binding.get_process_triple()
    if triple.startswith(("aarch64", "arm64")):
        # LLVM infers `dotprod` from the CPU's name without listing it, so see whether it would use it.
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        name = numba.config.CPU_NAME or binding.get_host_cpu_name()
        machine = binding.Target.from_triple(triple).create_target_machine(name, listed)
        assembly = machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT))
        features |= {"neon", "dotprod"} if "sdot" in assembly else {"neon"}
    return frozenset(features)


FEATURES = _target_features()

# Elsewhere LLVM widens float16 through a library routine that the JIT may lack.
WIDENS_FLOAT16 = bool(FEATURES & {"f16c", "neon"})

# The lanes in which ones are counted. Most CPUs count bytes, and would add those up anew for every word.
COUNTED_LANE = I32 if "avx512vpopcntdq" in FEATURES else I8


class ByteDot(NamedTuple):
    """`add(sums, items, query)` adds to each int32 lane the dot product of its four bytes of each."""

    name: str
    add: Callable[[Value, Value, Value], Value]
    lanes: int  # int32 lanes in a register
    registers: int  # a tile is this many registers of items,
    queries: int  # by this many queries
    item_offset: int = 0  # added to item codes, where the instruction wants them unsigned
    query_levels: int = 127  # the largest query code that cannot saturate

    @property
    def block(self) -> int:
        """Items in a tile."""
        return self.lanes * self.registers


def _vnni(sums: Value, items: Value, query: Value) -> Value:
    # LLVM 22 upgrades this older signature, with bytes packed in int32 lanes, as it parses.
    return sums.code.call(f"llvm.x86.avx512.vpdpbusd.{32 * sums.lanes}", sums.raw.type, sums, items, query)


def _multiply_add(sums: Value, items: Value, query: Value) -> Value:
    name = {8: "avx2.pmadd.ub.sw", 16: "avx512.pmaddubs.w.512"}[sums.lanes]
    ones = sums.code.constant(1, I16, 2 * sums.lanes)
    pairs = sums.code.call(f"llvm.x86.{name}", ones.raw.type, items.view(I8), query.view(I8))
    return add_word_products(sums, pairs, ones)


def _sdot(sums: Value, items: Value, query: Value) -> Value:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return sums.code.call(name, sums.raw.type, sums, items.view(I8), query.view(I8))


def _portable(sums: Value, items: Value, query: Value) -> Value:
    left, right = items.view(I16), query.view(I16)
    pairs = (((left << 8) >> 8) * ((right << 8) >> 8) + (left >> 8) * (right >> 8)).view(I32)  # 2·127² fits
    return sums + ((pairs << 16) >> 16) + (pairs >> 16)


# Best first. `vpmaddubsw` saturates above 32767, which 2·255·64 stays under.
_CHOICES = [
    ({"avx512vnni", "avx512bw"}, ByteDot("AVX-512 VNNI", _vnni, 16, 4, 6, item_offset=128)),
    ({"avxvnni"}, ByteDot("AVX-VNNI", _vnni, 8, 2, 6, item_offset=128)),
    ({"avx512bw"}, ByteDot("AVX-512", _multiply_add, 16, 4, 5, item_offset=128, query_levels=64)),
    ({"avx2"}, ByteDot("AVX2", _multiply_add, 8, 2, 5, item_offset=128, query_levels=64)),
    ({"dotprod"}, ByteDot("Arm dot product", _sdot, 4, 4, 6)),
    (set(), ByteDot("portable", _portable, 4, 2, 4)),
]
BYTE_DOT = next(dot for needed, dot in _CHOICES if needed <= FEATURES)


# The bytes of the registers that one of a kernel's working vectors may fill.
WORKING_BYTES = 4 * BYTE_DOT.block


def add_word_products(sums: Value, items: Value, query: Value) -> Value:
    """Add to each int32 lane the dot product of its two int16 of each."""
    feature, name = {
        4: ("sse2", "sse2.pmadd.wd"),
        8: ("avx2", "avx2.pmadd.wd"),
        16: ("avx512bw", "avx512.pmaddw.d.512"),
    }[sums.lanes]
    if feature in FEATURES:
        return sums + sums.code.call(f"llvm.x86.{name}", sums.raw.type, items.view(I16), query.view(I16))
    return sums + ((items << 16) >> 16) * ((query << 16) >> 16) + (items >> 16) * (query >> 16)


def add_byte_distances(sums: Value, items: Value, query: Value) -> Value:
    """Add to each int64 lane the absolute differences between its eight unsigned bytes of each."""
    feature, name = {
        2: ("sse2", "sse2.psad.bw"),
        4: ("avx2", "avx2.psad.bw"),
        8: ("avx512bw", "avx512.psad.bw.512"),
    }[sums.lanes]
    if feature in FEATURES:
        return sums + sums.code.call(f"llvm.x86.{name}", sums.raw.type, items.view(I8), query.view(I8))
    return sums + items.view(I8).unsigned_distance(query.view(I8)).summed_into(I64)

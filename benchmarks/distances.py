"""Costly distances on real objects. They are compiled, so that a benchmark can afford millions of calls."""

import ast
import sysconfig
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks import datasets

Objects = tuple[list[Any], Callable[[Any, Any], float]]

_POINTS, _GAP = 12, 8


@numba.njit
def warping(a: Any, b: Any) -> float:
    """Dynamic time warping, with a window of 5."""
    costs = np.full((len(a) + 1, len(b) + 1), np.inf)
    costs[0, 0] = 0
    for i in range(len(a)):
        for j in range(max(i - 5, 0), min(i + 6, len(b))):
            costs[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
    return np.sqrt(costs[-1, -1])


def series(count: int) -> Objects:
    return list(datasets.crop()[:count]), warping


def _earth_movers(a: Any, b: Any) -> float:
    costs = cdist(a, b)
    return costs[linear_sum_assignment(costs)].sum()


def digits(count: int) -> Objects:
    """Each MNIST digit is a dozen points of equal mass, so its transport is an assignment."""
    file = datasets.need(
        datasets.DATA / "mnist_test.npz", "save MNIST's test set as mnist_test.npz in $UNCURSE_DATA"
    )
    clouds = []
    for image in np.load(file)["images"][:count]:
        mass = image.cumsum() / image.sum()
        pixels = mass.searchsorted((np.arange(_POINTS) + 0.5) / _POINTS)
        clouds.append(np.column_stack(np.divmod(pixels, 28)).astype(float))
    return clouds, _earth_movers


@numba.njit
def _aligned(a: Any, b: Any, costs: Any) -> float:
    row = np.arange(len(b) + 1) * float(_GAP)
    for i in range(len(a)):
        diagonal, row[0] = row[0], row[0] + _GAP
        for j in range(len(b)):
            diagonal, row[j + 1] = (
                row[j + 1],
                min(diagonal + costs[a[i], b[j]], min(row[j], row[j + 1]) + _GAP),
            )
    return row[-1]


def sequences(count: int) -> Objects:
    """CDR3 sequences under a global alignment, whose substitutions cost what BLOSUM62 implies."""
    from Bio.Align import substitution_matrices

    scores = substitution_matrices.load("BLOSUM62")
    matrix = np.array(scores)
    costs = ((matrix.diagonal() + matrix.diagonal()[:, np.newaxis]) / 2 - matrix).clip(0, 2 * _GAP)
    coded = [
        np.array(list(map(scores.alphabet.index, each))) for each in datasets.lines("vdjdb_cdr3")[:count]
    ]
    return coded, lambda a, b: _aligned(a, b, costs)


@numba.njit
def _tree_edits(a: Any, b: Any) -> float:
    """Zhang and Shasha's. Each node has a row: label, leftmost leaf, and if it is a key root."""
    trees, forests = np.zeros((len(a), len(b))), np.zeros((len(a) + 1, len(b) + 1))
    for i in np.flatnonzero(a[:, 2]):
        for j in np.flatnonzero(b[:, 2]):
            first, other = a[i, 1], b[j, 1]
            for x in range(first, i + 2):
                for y in range(other, j + 2):
                    if x == first or y == other:
                        forests[x, y] = x - first + y - other
                        continue
                    least = min(forests[x - 1, y], forests[x, y - 1]) + 1
                    if a[x - 1, 1] == first and b[y - 1, 1] == other:
                        least = min(least, forests[x - 1, y - 1] + (a[x - 1, 0] != b[y - 1, 0]))
                        trees[x - 1, y - 1] = least
                    else:
                        least = min(least, forests[a[x - 1, 1], b[y - 1, 1]] + trees[x - 1, y - 1])
                    forests[x, y] = least
    return trees[-1, -1]


def _flattened(node: ast.AST, rows: list[tuple[int, int, int]], is_key_root: bool = True) -> int:
    children = [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr_context)]
    leftmost = min(
        (_flattened(child, rows, place > 0) for place, child in enumerate(children)), default=len(rows)
    )
    rows.append((zlib.crc32(type(node).__name__.encode()), leftmost, is_key_root))
    return leftmost


def trees(count: int) -> Objects:
    """Distinct syntax trees of 12 to 24 nodes, from the statements of Python's own library."""
    found: dict[tuple[Any, ...], None] = {}
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.stmt):
                _flattened(node, rows := [])
                if 12 <= len(rows) <= 24:
                    found[tuple(rows)] = None
    every = list(found)
    return [
        np.array(every[each]) for each in np.random.default_rng(0).permutation(len(every))[:count]
    ], _tree_edits

"""The saved state of a graph. Another kind of CPU changes the offset of its codes."""

from typing import Any

import numpy as np

from uncurse._native.cpu import BYTE_DOT
from uncurse._native.simd import aligned
from uncurse.search.engine import saved_state as saved
from uncurse.search.engine.projection import SubspaceProjection
from uncurse.search.methods.graph.beam import DEGREE, Graph
from uncurse.search.methods.graph.codes import LINE, TERM_BYTES
from uncurse.search.methods.graph.coding import MAX_SIZE, Coding
from uncurse.search.methods.graph.filter import CodedGraph
from uncurse.spaces.dense.vectors import EuclideanSpace

VERSION = 1


def save(built: CodedGraph) -> dict[str, Any]:
    projection = built.coding.projection
    return {
        **{name: getattr(projection, name) for name in ("origin", "scale", "axes", "kept", "relative_error")},
        **built.graph._asdict(),
        "errors": built.errors,
        "margin": built.margin,
        "item_offset": BYTE_DOT.item_offset,
    }


def restore(space: EuclideanSpace, state: saved.State) -> CodedGraph:
    rows = saved.array(state, "rows", np.uint8, None, None)
    count, size = rows.shape
    saved.require(
        count and 0 < size <= MAX_SIZE and size % LINE == 0 and state["item_offset"] in (0, 128), "rows"
    )
    saved.require(np.isfinite(rows.view(np.float32)[:, -2:]), "rows")
    if state["item_offset"] != BYTE_DOT.item_offset:  # adding 128 flips a byte's top bit
        flips = np.where(np.arange(size) < size - TERM_BYTES, 128, 0).astype(np.uint8)
        rows = np.bitwise_xor(rows, flips, out=aligned(rows.shape, np.uint8))
    projection = SubspaceProjection(
        space,
        saved.finite(state, "origin", np.float64, space.width),
        saved.scale(state),
        saved.finite(state, "axes", np.float32, space.width, size),
        np.empty(0, np.float32),
        int(saved.number(state, "kept", 1, size - TERM_BYTES)),
        saved.number(state, "relative_error", 0, 1),
    )
    graph = Graph(rows, *_layers(state, count), *_members(state, count, len(space)))
    errors = saved.finite(state, "errors", np.float32, count)
    return CodedGraph(Coding(projection), graph, errors, saved.number(state, "margin", 0, 1))


def _layers(state: saved.State, count: int) -> tuple[Any, Any]:
    layers = saved.array(state, "layers", np.int64, None)
    sizes = np.diff(layers)
    saved.require(len(sizes) and layers[0] == 0 and sizes[0] == count and sizes[-1] > 0, "layers")
    saved.require(np.diff(sizes) < 0, "layers")
    links = saved.indices(state, "links", np.int32, int(layers[-1]), DEGREE, stop=count)
    for start, size in zip(layers[1:], sizes[1:], strict=False):
        saved.require(links[start : start + size] < size, "links")
    return links, layers


def _members(state: saved.State, count: int, items: int) -> tuple[Any, Any, Any]:
    members = saved.indices(state, "members", np.int32, items, stop=items)
    saved.require_each_once(members, items)
    starts = saved.indices(state, "starts", np.int32, count + 1, stop=items + 1)
    saved.require(starts[0] == 0 and starts[-1] == items and np.all(np.diff(starts) > 0), "starts")
    nodes = saved.array(state, "nodes", np.int32, items)
    saved.require(nodes[members] == np.arange(count).repeat(np.diff(starts)), "nodes")
    return members, starts, nodes

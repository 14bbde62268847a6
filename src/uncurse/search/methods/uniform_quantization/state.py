"""The saved state of uniformly quantised codes. Another kind of CPU re-blocks them."""

from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.uniform_quantization.filter import BLOCK, Codes, UniformQuantization
from uncurse.spaces.base import Space
from uncurse.spaces.dense.minkowski import ChebyshevVectors, ManhattanVectors

VERSION = 1


def save(built: UniformQuantization) -> dict[str, Any]:
    return {"corner": built.corner, "scale": built.scale, **built.codes._asdict()}


def restore(space: Space[Any], state: saved.State, team: Team) -> UniformQuantization:
    vectors = saved.of_kind(space, ChebyshevVectors if space.metric == "chebyshev" else ManhattanVectors)
    block, sizes = saved.saved_block(state["words"]), np.array([len(space)])
    blocks = -(-len(space) // block)
    words = saved.array(state, "words", np.int64, blocks, -(-vectors.width // 8), block)
    errors = saved.array(state, "errors", np.float32, blocks * block)
    # Anything else could make a hit of the padding among the items, or of that among the queries.
    saved.require(
        np.isfinite(errors[: len(space)]).all() and (errors[len(space) :] == -np.inf).all(), "errors"
    )
    codes = Codes(
        saved.reblocked(words, sizes, BLOCK),
        saved.reblocked(errors.reshape(blocks, 1, block), sizes, BLOCK, -np.inf).reshape(-1),
    )
    corner = saved.finite(state, "corner", np.float64, vectors.width)
    return UniformQuantization(vectors, corner, saved.scale(state), codes)

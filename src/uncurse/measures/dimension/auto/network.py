"""The calibration: a few small networks that weigh the readings, fitted on simulated data."""

import functools
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from uncurse._native import Array
from uncurse.measures.dimension.auto.statistics import Statistics

TABLE = "calibration.npz"
KINDS = 3  # clean, noisy, and without a dimension
LARGEST_INPUT = 5  # standard deviations


class Belief(NamedTuple):
    """Holds the logarithms of dimensions: a median, and the 2.5% and 97.5% quantiles."""

    middle: Any
    low: Any
    high: Any
    kinds: Any  # their logits
    novelty: Any = None  # above 1, the statistics are unlike those of 99% of the simulations
    margins: Any = None  # what new kinds of data add to the interval, by how many measurements agree


def standardized(table: Any, readings: Any, clues: Any, xp: Any) -> Any:
    inputs = (xp.concatenate([readings, clues], -1) - table["center"]) / table["scale"]
    return inputs.clip(-LARGEST_INPUT, LARGEST_INPUT)


def forward(table: Any, readings: Any, clues: Any, xp: Any) -> Belief:
    """Compute each member's belief about each row. `xp` has what NumPy and JAX each have their own of."""
    inputs = standardized(table, readings, clues, xp)
    hidden = xp.silu(inputs @ table["weights0"] + table["biases0"])
    for layer in (1, 2):
        hidden = hidden + xp.silu(hidden @ table[f"weights{layer}"] + table[f"biases{layer}"])
    out = hidden @ table["weights3"] + table["biases3"]
    middle = (xp.softmax(out[..., 3 + KINDS :]) * readings).sum(-1) + out[..., 0] / 4
    return Belief(
        middle, middle - xp.exp(out[..., 1] - 2), middle + xp.exp(out[..., 2] - 2), out[..., 3 : 3 + KINDS]
    )


class _NumPy:
    concatenate, exp = np.concatenate, np.exp
    softmax = functools.partial(softmax, axis=-1)

    @staticmethod
    def silu(values: Array) -> Array:
        return values * expit(values)


@functools.cache
def _table() -> dict[str, Array]:
    with (resources.files(__package__) / TABLE).open("rb") as file:
        return {name: values.astype(np.float64) for name, values in np.load(file).items()}


def novelty(table: Any, inputs: Array) -> Array:
    """Measure how far the inputs lie from the span of the simulations' leading principal axes."""
    return np.linalg.norm(inputs - inputs @ table["axes"] @ table["axes"].T, axis=-1) / table["residual"]


def believe(statistics: Statistics, table: Any = None, members: Any = slice(None)) -> Belief:
    """Join the members' beliefs, with chances for `kinds`. Where they disagree, the interval is wider."""
    table = table or _table()
    beliefs = forward(table, statistics.readings[np.newaxis], statistics.clues[np.newaxis], _NumPy)
    middles, lows, highs, kinds = (each[members, 0] for each in beliefs[:4])
    middle = np.median(middles)
    disagreement = np.sort(np.abs(middles - middle))[-2:][0]  # one member may never have seen such data
    below, above = (max(abs(np.median(ends - middles)), 1.5 * disagreement) for ends in (lows, highs))
    unusual = novelty(table, standardized(table, *statistics[:2], _NumPy))
    return Belief(
        middle,
        middle - below,
        middle + above,
        softmax(kinds, axis=-1).mean(axis=0),
        unusual,
        table["margins"],
    )

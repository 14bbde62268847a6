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


def forward(table: Any, readings: Any, clues: Any, xp: Any) -> Belief:
    """Compute each member's belief about each row. `xp` has what NumPy and PyTorch name differently."""
    inputs = ((xp.join([readings, clues]) - table["center"]) / table["scale"]).clip(
        -LARGEST_INPUT, LARGEST_INPUT
    )
    hidden = xp.silu(inputs @ table["weights0"] + table["biases0"])
    for layer in (1, 2):
        hidden = hidden + xp.silu(hidden @ table[f"weights{layer}"] + table[f"biases{layer}"])
    out = hidden @ table["weights3"] + table["biases3"]
    middle = (xp.softmax(out[..., 3 + KINDS :]) * readings).sum(-1) + out[..., 0] / 4
    return Belief(
        middle, middle - xp.exp(out[..., 1] - 2), middle + xp.exp(out[..., 2] - 2), out[..., 3 : 3 + KINDS]
    )


class _NumPy:
    join, exp = np.hstack, np.exp
    softmax = functools.partial(softmax, axis=-1)

    @staticmethod
    def silu(values: Array) -> Array:
        return values * expit(values)


@functools.cache
def _table() -> dict[str, Array]:
    with (resources.files(__package__) / TABLE).open("rb") as file:
        return {name: values.astype(np.float64) for name, values in np.load(file).items()}


def believe(statistics: Statistics, table: Any = None) -> Belief:
    """Join the members' beliefs, with chances for `kinds`. Where they disagree, the interval is wider."""
    members = forward(
        table or _table(), np.atleast_2d(statistics.readings), np.atleast_2d(statistics.clues), _NumPy
    )
    middle, disagreement = members.middle.mean(axis=0), members.middle.std(axis=0)
    below, above = (np.hypot((end - members.middle).mean(axis=0), 2 * disagreement) for end in members[1:3])
    return Belief(middle, middle - below, middle + above, softmax(members.kinds, axis=-1).mean(axis=0))

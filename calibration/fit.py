"""Fits the networks to the simulated worlds: quantiles of the log dimension, and the kind of world.

Each member is fitted without some families of shapes and one kind of noise. So each family has a member that
never saw it, and the members disagree most about what is new.
"""

from types import SimpleNamespace

import jax
import numpy as np
import optax
from jax import numpy as jnp

from uncurse.measures.dimension.auto.network import KINDS, forward, novelty, standardized

LEFT_OUT = [
    {"waves", "bumps", "frames", "uneven", "signals", "carpet", "sphere", "skewed", "autoregressive"},
    {"network", "warp", "flags", "textures", "turned_copies", "ball", "dependent", "lineage", "coloured"},
    {"curves", "low_rank", "paired", "iterations", "leaves", "hull", "blobs", "irregular"},
    {"interactions", "polynomial", "rays", "trail", "product", "simplex", "lattice", "answers"},
    {"graph", "coil", "torus", "counts"},
]
_HIDDEN, _AXES = 80, 48
_BATCH, _RATE, _DECAY = 256, 3e-3, 0.1
_JITTER = 0.05  # standard deviations, added to each clue
_JAX = SimpleNamespace(concatenate=jnp.concatenate, exp=jnp.exp, silu=jax.nn.silu, softmax=jax.nn.softmax)


def strangers_to(world):
    """List the members that never saw this world's shape, or else its noise."""
    return [member for member, names in enumerate(LEFT_OUT) if names & {world.family, world.noise}]


def _pinball(error, quantile):
    return jnp.maximum(quantile * error, (quantile - 1) * error)


def _loss(belief, truth, kinds):
    ends = zip(belief, (0.5, 0.025, 0.975), strict=False)
    misses = sum(2 * _pinball(jnp.nan_to_num(truth) - end, quantile) for end, quantile in ends)
    confusion = optax.softmax_cross_entropy_with_integer_labels(belief.kinds, kinds)
    return (misses * jnp.isfinite(truth) + 0.05 * confusion).mean()


def _first_weights(widths, rng):
    learned = {}
    for layer in range(4):
        size = (0.1 if layer == 3 else 1) / widths[layer] ** 0.5
        learned[f"weights{layer}"] = rng.standard_normal((len(LEFT_OUT), *widths[layer : layer + 2])) * size
        learned[f"biases{layer}"] = np.zeros((len(LEFT_OUT), 1, widths[layer + 1]))
    return jax.tree.map(jnp.float32, learned)


def fit(worlds, steps):
    rng = np.random.default_rng(0)
    readings, clues = (np.float32([world.statistics[part] for world in worlds]) for part in (0, 1))
    truth, kinds = np.log([world.dimension for world in worlds]), np.array([world.kind for world in worlds])
    inputs = np.hstack([readings, clues])
    table = {"center": inputs.mean(0), "scale": inputs.std(0) + 1e-3}
    learned = _first_weights([inputs.shape[1], *[_HIDDEN] * 3, 3 + KINDS + readings.shape[1]], rng)
    optimizer = optax.adamw(optax.cosine_onecycle_schedule(steps, _RATE, 0.1), weight_decay=_DECAY)

    @jax.jit
    def step(learned, state, readings, clues, truth, kinds):
        slopes = jax.grad(lambda own: _loss(forward(table | own, readings, clues, _JAX), truth, kinds))(
            learned
        )
        updates, state = optimizer.update(slopes, state, learned)
        return optax.apply_updates(learned, updates), state

    state, strangers = optimizer.init(learned), list(map(strangers_to, worlds))
    seen = [np.flatnonzero([member not in some for some in strangers]) for member in range(len(LEFT_OUT))]
    jitter = (
        _JITTER * table["scale"][-clues.shape[1] :] * rng.standard_normal((9973, clues.shape[1]), np.float32)
    )
    for _ in range(steps):
        rows = np.array([rng.choice(some, _BATCH) for some in seen])
        shaken = clues[rows] + jitter[rng.integers(len(jitter), size=_BATCH)]
        learned, state = step(learned, state, readings[rows], shaken, truth[rows], kinds[rows])

    inputs = standardized(table, readings, clues, np)
    table |= {"axes": np.linalg.eigh(inputs.T @ inputs)[1][:, -_AXES:], "residual": 1, "margins": np.zeros(3)}
    table["residual"] = np.quantile(novelty(table, inputs), 0.99)
    return {name: np.asarray(values, np.float16) for name, values in (table | learned).items()}

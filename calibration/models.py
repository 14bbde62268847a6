"""What a model with a few parameters gives, when it is run many times.

Each takes the parameters, of about unit size, and returns the outputs. They are far from isotropic.
"""

import numpy as np
from scipy.special import expit, ndtr

from calibration.latents import between

_TEMPLATES = [
    lambda t: 1 / np.cosh(t.clip(-50, 50)),
    expit,
    lambda t: np.exp(-np.abs(t)),
    lambda t: np.sinc(t / 2),
    lambda t: np.sin(2 * t) / (1 + t**2),
    lambda t: np.maximum(1 - np.abs(t) / 2, 0),
]


def signals(rng, parameters):
    """Add up templates, each with up to three free parameters: its place, height and width."""
    n, d = parameters.shape
    each, free = rng.integers(1, 4), 2 * ndtr(parameters) - 1
    count = -(-d // each)
    times, total = np.linspace(0, count, int(between(rng, 20, 60) * count**0.7) + d), 0
    for number in range(count):
        own, columns = np.zeros((3, n, 1)), free[:, number * each : (number + 1) * each].T
        own[rng.permutation(3)[: len(columns)]] = columns[..., None]
        place = number + 0.5 + own[0] * between(rng, 0.04, 0.3)
        width = between(rng, 0.06, 0.2) * np.exp(own[1] * between(rng, 0.2, 0.7))
        total = total + rng.choice(_TEMPLATES)((times - place) / width) * (
            1 + own[2] * between(rng, 0.2, 0.9)
        )
    return total


def textures(rng, parameters):
    """Warp a random picture along smooth vector fields."""
    side = int(between(rng, 8, 20))
    grid = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    d, strength = parameters.shape[1], between(rng, 0.05, 0.35)
    fields = np.sin(rng.normal(0, np.sqrt(d) / 2, (2, d, 2)) @ grid + rng.uniform(0, 7, (2, d, 1)))
    x, y = (grid[:, None] + strength / np.sqrt(d) * parameters @ fields).astype(np.float32)
    tones = rng.normal(0, between(rng, 2, 6), (4, 3)).astype(np.float32)
    picture = sum(np.sin(a * x + b * y + phase) for a, b, phase in tones)
    return expit(picture * float(between(rng, 0.3, 4)))


def iterations(rng, parameters):
    """Follow a random nonlinear map for some steps. The parameters set its start, and drive it."""
    d = parameters.shape[1]
    size = int(between(rng, d / 2 + 2, 2 * d + 6))
    state, drive = (parameters @ rng.standard_normal((d, size)) / np.sqrt(d) for _ in range(2))
    turn, step = np.linalg.qr(rng.standard_normal((size, size)))[0], between(rng, 0.1, 0.6)
    offset, states = rng.standard_normal(size), []
    state = state * between(rng, 0.2, 1) + offset
    for _ in range(rng.integers(4, 14)):
        state = state + step * (np.sin(state @ turn * 1.5 + drive / 2) * (1 + np.tanh(drive) / 2) - state / 4)
        states.append(state)
    return np.hstack(states)


def rays(rng, parameters):
    """Exponentiate or normalise a linear map, as rates, shares and directions are."""
    d = parameters.shape[1]
    width = int(between(rng, d + 2, 10 * d + 30))
    values = parameters @ rng.standard_normal((d, width)) / np.sqrt(d) * between(rng, 0.15, 0.9)
    values = values + rng.normal(0, between(rng, 0.3, 1.2), width)
    values = np.exp(values) if rng.random() < 0.7 else values
    return values / np.linalg.norm(values, rng.integers(1, 3), 1, True) if rng.random() < 0.5 else values


MODELS = {signals: 4, textures: 2, iterations: 3, rays: 2}

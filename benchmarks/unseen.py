"""Manifolds that the dimension estimate was neither fitted nor tuned on."""

import numpy as np
from numpy import cos, pi, sin
from scipy.spatial.transform import Rotation

_TIMES = np.linspace(0, 1, 100)


def _uniform(rng, n, *spans):
    """A column of values for each (low, high)."""
    return [rng.uniform(low, high, (n, 1)) for low, high in spans]


def _lissajous(rng, n):
    return cos(rng.uniform(0, 2 * pi, (n, 1)) * [2, 3, 5, 7] + [0.1, 0.7, 0, 1.3])


def _enneper(rng, n):
    u, v = _uniform(rng, n, (-1.5, 1.5), (-1.5, 1.5))
    return np.hstack([u - u**3 / 3 + u * v**2, v - v**3 / 3 + v * u**2, u**2 - v**2])


def _chirps(rng, n):
    start, sweep, loudness = _uniform(rng, n, (10, 16), (0, 10), (0.6, 1.4))
    return loudness * sin(start * _TIMES + sweep * _TIMES**2)


def _rings(rng, n):
    """24×24 images: a position, a radius and a brightness."""
    x, y, radius, brightness = (
        each[..., None] for each in _uniform(rng, n, (9, 14), (9, 14), (4, 8), (0.5, 1.5))
    )
    return brightness * np.exp(-((np.hypot(np.arange(24) - x, np.arange(24)[:, None] - y) - radius) ** 2) / 5)


def _spectra(rng, n):
    """Two Lorentzian lines on a background."""
    first, second, one, other, level = _uniform(
        rng, n, (0.2, 0.35), (0.65, 0.8), (0.5, 1.5), (0.5, 1.5), (0, 0.3)
    )
    return one / (1 + ((_TIMES - first) / 0.07) ** 2) + other / (1 + ((_TIMES - second) / 0.07) ** 2) + level


def _rigid_body(rng, n):
    return rng.standard_normal((12, 3)) @ Rotation.random(n, rng).as_matrix() + rng.uniform(-1, 1, (n, 1, 3))


def _hyperboloid(rng, n):
    points = rng.standard_normal((n, 8))
    return np.c_[points, np.sqrt(1 + (points**2).sum(axis=1))]


def _correlations(rng, n):
    rows = rng.standard_normal((n, 5, 9))
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    return rows @ rows.transpose(0, 2, 1)


def _conformers(rng, n):
    """The distances among 7 atoms that shake about their places."""
    atoms = rng.standard_normal((7, 3)) + 0.3 * rng.standard_normal((n, 7, 3))
    return np.linalg.norm(atoms[:, :, None] - atoms[:, None], axis=3)


def _amplitudes(rng, n):
    """The magnitudes of a spectrum, about a fixed signal."""
    return np.abs(np.fft.rfft(4 * np.eye(20)[0] + 0.4 * rng.standard_normal((n, 20)), 96))


def _inverses(rng, n):
    matrices = np.eye(5) + rng.uniform(-0.3, 0.3, (n, 5, 5))
    return np.hstack([matrices, np.linalg.inv(matrices)])


def _embeddings(rng, n):
    hidden = rng.standard_normal((n, 32)) @ rng.standard_normal((32, 200)) / 6
    hidden = hidden / (1 + np.exp(-hidden)) + 1
    return hidden / np.linalg.norm(hidden, axis=1, keepdims=True)


UNSEEN = {
    "Lissajous knot": (1, _lissajous),
    "Enneper's surface": (2, _enneper),
    "chirps": (3, _chirps),
    "images of rings": (4, _rings),
    "spectra": (5, _spectra),
    "poses of a rigid body": (6, _rigid_body),
    "hyperboloid": (8, _hyperboloid),
    "5×5 correlations": (10, _correlations),
    "conformers": (15, _conformers),
    "amplitudes": (20, _amplitudes),
    "matrices and their inverses": (25, _inverses),
    "embeddings": (32, _embeddings),
}


def unseen(name, noise, n=2500, seed=0):
    """With `noise`, in 100 coordinates or more: its length is that share of the data's own spread."""
    rng = np.random.default_rng(seed)
    points = UNSEEN[name][1](rng, n).reshape(n, -1)
    if not noise:
        return points
    points = np.pad(points, ((0, 0), (0, max(100 - points.shape[1], 0))))
    return points + rng.normal(0, noise * np.sqrt(points.var(axis=0).mean()), points.shape)

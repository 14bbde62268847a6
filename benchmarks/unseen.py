"""Manifolds that the dimension estimate was neither fitted nor tuned on."""

import numpy as np
from numpy import cos, pi, sin
from scipy.linalg import expm
from scipy.stats import ortho_group


def _klein_bottle(rng, n):
    u, v = rng.uniform(0, 2 * pi, (2, n))
    return np.c_[(2 + cos(v)) * cos(u), (2 + cos(v)) * sin(u), sin(v) * cos(u / 2), sin(v) * sin(u / 2)]


def _trefoil(rng, n):
    t = rng.uniform(0, 2 * pi, n)
    return np.c_[sin(t) + 2 * sin(2 * t), cos(t) - 2 * cos(2 * t), -sin(3 * t)]


def _planes(rng, n):
    frames = ortho_group.rvs(6, n, rng)[:, :, :2]
    return frames @ frames.transpose(0, 2, 1)


def _low_rank(rng, n):
    return rng.standard_normal((n, 6, 2)) @ rng.standard_normal((n, 2, 5))


def _arm(rng, n):
    """The joints of a planar arm with 7 links."""
    return np.exp(1j * rng.uniform(-1.2, 1.2, (n, 7)).cumsum(axis=1)).cumsum(axis=1).view(float)


def _damped_waves(rng, n):
    frequency, damping, phase = rng.uniform([[8], [0.5], [0]], [[14], [3], [2 * pi]], (3, n))[:, :, None]
    t = np.linspace(0, 1, 120)
    return np.exp(-damping * t) * sin(frequency * t + phase)


def _ellipses(rng, n):
    """Soft-edged 24×24 images: a position, two radii and a tilt."""
    x, y, a, b, tilt = rng.uniform([-2, -2, 6, 2.5, 0], [2, 2, 9, 5, 1.2], (n, 5)).T[:, :, None, None]
    across, down = np.arange(24) - 11.5 - x, np.arange(24)[:, None] - 11.5 - y
    reach = np.hypot((across * cos(tilt) + down * sin(tilt)) / a, (down * cos(tilt) - across * sin(tilt)) / b)
    return np.tanh(3 * (1 - reach))


def _covariances(rng, n):
    halves = 0.2 * rng.standard_normal((n, 5, 5))
    return expm(halves + halves.transpose(0, 2, 1))


def _softmax(rng, n):
    scores = np.exp(rng.standard_normal((n, 12)) @ rng.standard_normal((12, 80)) / 6)
    return scores / scores.sum(axis=1, keepdims=True)


def _spheres(rng, n):
    points = rng.standard_normal((n, 3, 11))
    return points / np.linalg.norm(points, axis=2, keepdims=True)


UNSEEN = {
    "trefoil knot": (1, _trefoil),
    "Klein bottle": (2, _klein_bottle),
    "damped waves": (3, _damped_waves),
    "images of ellipses": (5, _ellipses),
    "rotations of 4-space": (6, lambda rng, n: ortho_group.rvs(4, n, rng)),
    "arm with 7 joints": (7, _arm),
    "planes in 6-space": (8, _planes),
    "softmax of 12 factors": (12, _softmax),
    "5×5 covariances": (15, _covariances),
    "6×5 matrices of rank 2": (18, _low_rank),
    "3-frames in 9-space": (21, lambda rng, n: ortho_group.rvs(9, n, rng)[:, :, :3]),
    "three 10-spheres": (30, _spheres),
}


def unseen(name, noise, n=2500, seed=0):
    """With `noise`, in 100 coordinates or more: its length is that share of the data's own spread."""
    rng = np.random.default_rng(seed)
    points = UNSEEN[name][1](rng, n).reshape(n, -1)
    if not noise:
        return points
    points = np.pad(points, ((0, 0), (0, max(100 - points.shape[1], 0))))
    return points + rng.normal(0, noise * np.sqrt(points.var(axis=0).mean()), points.shape)

"""Random distributions of a known dimension, before they are bent."""

import numpy as np
from scipy.special import expit


def between(rng, low, high, size=None):
    """Log-uniform."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def pick(rng, weights):
    options = list(weights)
    return options[rng.choice(len(options), p=np.array([*weights.values()]) / sum(weights.values()))]


def cube(rng, n, d):
    return rng.random((n, d))


def gaussian(rng, n, d):
    return rng.standard_normal((n, d))


def sphere(rng, n, d):
    points = gaussian(rng, n, d + 1)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def ball(rng, n, d):
    return sphere(rng, n, d + 1)[:, :d]


def skewed(rng, n, d):
    size = d if rng.random() < 0.3 else None
    kind = rng.random()
    if kind < 0.6:
        return rng.beta(between(rng, 0.4, 12, size), between(rng, 0.4, 12, size), (n, d))
    if kind < 0.8:
        return rng.gamma(between(rng, 0.4, 5, size), size=(n, d))
    return rng.standard_t(between(rng, 2.5, 10), (n, d)) if kind < 0.9 else rng.lognormal(0, 0.7, (n, d))


def dependent(rng, n, d):
    """One factor scales or shifts every coordinate: heavy tails, or a crowd along one direction."""
    shared = rng.gamma(between(rng, 0.7, 6), size=(n, 1))
    kind = rng.integers(5)
    if kind == 0:
        return gaussian(rng, n, d) / np.sqrt(shared + 0.01)
    if kind == 1:
        return cube(rng, n, d) * shared
    points = (
        gaussian(rng, n, d) if rng.random() < 0.5 else np.log(rng.gamma(between(rng, 0.7, 3), size=(n, d)))
    )
    points = points + rng.uniform(0.5, 1.5) * np.log(shared)
    return (
        points if kind == 2 else expit(rng.uniform(0.5, 1.5) * (points - points.mean()) + rng.normal(0, 0.7))
    )


def simplex(rng, n, d):
    return rng.dirichlet(np.full(d + 1, between(rng, 0.6, 4)), n)


def hull(rng, n, d):
    """The boundary of an Lp ball, for a finite p."""
    points = gaussian(rng, n, d + 1) if rng.random() < 0.4 else 2 * cube(rng, n, d + 1) - 1
    points /= np.abs(points).max(axis=1, keepdims=True)
    return points / np.linalg.norm(points, between(rng, 1, 60), axis=1, keepdims=True)


def product(rng, n, d):
    """Of spheres and simple solids: tori and cylinders among them."""
    largest = rng.integers(1, max(d // 2, 1) + 1)
    kinds = [sphere] if rng.random() < 0.5 else [sphere, cube, gaussian, ball]
    factors = []
    while d:
        size = min(rng.integers(1, largest + 1), d)
        factors.append(standardized(rng.choice(kinds)(rng, n, size)) * np.sqrt(size))
        d -= size
    return np.hstack(factors)


def blobs(rng, n, d):
    count = rng.integers(2, 12)
    members = rng.choice(count, n, p=rng.dirichlet(np.full(count, 3)))
    spreads = between(rng, 1, between(rng, 1.01, 4), (count, 1))
    return gaussian(rng, n, d) * spreads[members] + between(rng, 1, 8) * gaussian(rng, count, d)[members]


def lattice(rng, n, d):
    side = max(round(n ** (1 / d)), 2)
    points = np.indices((side,) * d).reshape(d, -1).T.astype(float)
    return points + (rng.random() < 0.3) * between(rng, 0.01, 0.3) * rng.standard_normal(points.shape)


def standardized(points):
    """Centred, at a typical length of 1."""
    points = points - np.median(points[:200], axis=0)
    points -= np.clip(points, *np.quantile(points[:200], [0.02, 0.98], axis=0)).mean(axis=0)
    return points / np.sqrt(np.quantile((points[:500] ** 2).sum(axis=1), 0.6) + 1e-300)


SHAPES = {
    cube: 26,
    gaussian: 15,
    sphere: 9,
    ball: 5,
    skewed: 14,
    dependent: 13,
    simplex: 2,
    hull: 6,
    product: 10,
    blobs: 5,
}
# Unbent, these are benchmark manifolds.
RESERVED = {(sphere, 10), (cube, 3), (cube, 20), (gaussian, 20)}

"""Random smooth maps that keep the dimension.

Each takes points whose coordinates are of about unit size, and how many radians a unit step may turn.
"""

import numpy as np

from calibration.latents import between, standardized


def _width(rng, d):
    return int(between(rng, 2 * d + 1, max(8 * d, 60)))


def _directions(rng, d, count):
    return rng.standard_normal((d, count)) / np.sqrt(d)


def _wiggle(rng, values, turn):
    """A random smooth function of each column."""
    count = values.shape[1]
    angles = values * turn * rng.uniform(0.3, 1.3, count) + rng.uniform(0, 7, count)
    kind = rng.integers(4)
    if kind == 0:
        return np.sin(angles + np.sin(angles * rng.uniform(0.5, 1.5) + rng.uniform(0, 7)))
    return np.sin(angles) * (1 if kind > 1 else values + rng.normal(0, 1.5))


def waves(rng, points, turn):
    count = _width(rng, points.shape[1])
    return np.sin(points @ _directions(rng, points.shape[1], count) * turn + rng.uniform(0, 7, count))


def network(rng, points, turn):
    activation = rng.choice([np.tanh, lambda x: np.maximum(x, 0), lambda x: np.logaddexp(0, x)])
    count = 2 * _width(rng, points.shape[1])
    for _ in range(rng.integers(1, 3)):
        points = points @ _directions(rng, points.shape[1], count)
        points = activation(points / points.std() * min(turn, 2.5) + rng.normal(0, 0.5, count))
    return points


def curves(rng, points, turn):
    """Each coordinate follows a curve of its own."""
    d = points.shape[1]
    copies = int(between(rng, 2, max(min(150 // d, 16), 2) + 1))
    if rng.random() < 0.5:  # all alike
        shared = rng.integers(1 << 32)
        return np.hstack([_arc(np.random.default_rng(shared), column, copies, turn) for column in points.T])
    return np.hstack([_arc(rng, column, copies, turn) for column in points.T])


def _arc(rng, values, copies, turn):
    if copies <= 3:
        return _wiggle(rng, np.repeat(values[:, None], copies, axis=1), turn)
    angles = values[:, None] * turn * np.abs(rng.normal(0, 1, copies // 2) + 0.1)
    return np.hstack([np.sin(angles), np.cos(angles)])


def interactions(rng, points, turn):
    """Each output is a product of functions of two coordinates."""
    d = points.shape[1]
    blocks = []
    for _ in range(rng.integers(2, 5)):
        columns = slice(None) if rng.random() < 0.5 else slice(1)  # the same function for all, or not
        frequencies, phases, offsets = (
            rng.uniform(*span, (2, d))[:, columns] for span in ((0.2, 1), (0, 7), (-1, 1))
        )
        first = np.sin(points * turn * frequencies[0] + phases[0]) + offsets[0]
        second = (
            np.sin(points[:, rng.permutation(d)] * min(turn, 1) * frequencies[1] + phases[1]) + offsets[1]
        )
        blocks.append(first * second)
    return np.hstack(blocks)


def graph(rng, points, turn):
    """The points, and a few heights above them."""
    d = points.shape[1]
    count = int(between(rng, 1, 2 * d + 2))
    kind = rng.integers(4)
    if kind == 0:
        heights = (points @ _directions(rng, d, count)) * (points @ _directions(rng, d, count))
    elif kind == 1:
        heights = points**2 @ (_directions(rng, d, count) + rng.normal(0, 1, count) / np.sqrt(d))
    else:
        mixed = points @ _directions(rng, d, count) if kind == 2 else points[:, np.arange(count) % d]
        heights = _wiggle(rng, mixed, turn)
    return np.hstack([points, heights * between(rng, 0.2, 2) / max(np.sqrt(turn), 1)])


def coil(rng, points, turn):
    """Some coordinates become angles, about a radius that others may set."""
    d = points.shape[1]
    wound = rng.permutation(d)[: d if rng.random() < 0.4 else rng.integers(1, d + 1)]
    angles = points[:, wound] * turn * rng.uniform(0.6, 1.2)
    setters = (
        np.roll(wound, 1) if len(wound) == d and rng.random() < 0.7 else rng.integers(d, size=len(wound))
    )
    radii = points[:, setters] - points.min(axis=0)[setters] * rng.uniform(0.7, 1.5)
    radii = radii if rng.random() < 0.7 else 1
    rise = between(rng, 0.03, 2)
    kept = np.delete(points, wound, axis=1) * between(rng, 0.7, 3)
    overlaps = turn > 1.7 and np.ndim(radii) == 0
    risen = points[:, wound] * rise if overlaps or rng.random() < 0.4 else points[:, :0]
    return np.hstack([radii * np.cos(angles), radii * np.sin(angles), kept, risen])


def bumps(rng, points, turn):
    """Distances to random anchors, squashed."""
    d = points.shape[1]
    anchors = points[rng.integers(len(points), size=3 * _width(rng, d))]
    anchors = anchors + 0.5 * rng.standard_normal(anchors.shape)
    squares = (points**2).sum(axis=1, keepdims=True) - 2 * points @ anchors.T + (anchors**2).sum(axis=1)
    squares *= min(turn, 3) ** 2 / (2 * d)
    return np.exp(-squares) if rng.random() < 0.6 else 1 / (1 + squares)


def warp(rng, points, turn):
    """In the same number of coordinates: the density grows uneven."""
    d = points.shape[1]
    for _ in range(rng.integers(1, 4)):
        moved = rng.random(d) < 0.5
        pull = np.tanh((points * ~moved) @ _directions(rng, d, d) * min(turn, 2) + rng.normal(0, 0.5, d))
        points = points * np.exp(moved * pull * rng.uniform(0, 0.8)) + moved * pull[:, ::-1] * rng.normal()
    return points


BENDS = {waves: 16, network: 10, curves: 16, interactions: 14, graph: 16, coil: 17, bumps: 6, warp: 5}


def unit_columns(points):
    return standardized(points) * np.sqrt(points.shape[1])

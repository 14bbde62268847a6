"""One random data set from a seed: its points, its metric and what is true of it.

None is a benchmark manifold or a spot image. The plain shapes that the benchmark has are never drawn.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from calibration import latents
from calibration.bends import BENDS, graph, network, unit_columns, warp, waves
from calibration.fractals import FRACTALS
from calibration.latents import between, pick, standardized
from calibration.models import MODELS
from calibration.noises import MOST_VALUES, NOISES
from calibration.structures import STRUCTURES

CLEAN, NOISY, TAPERING = range(3)


class World(NamedTuple):
    data: np.ndarray
    dimension: float  # NaN if there is none
    kind: int
    family: str
    noise: str = ""
    metric: str = "euclidean"
    metric_params: dict | None = None


def world(seed):
    rng = np.random.default_rng([seed, 1])
    n = int(between(rng, *pick(rng, {(14, 100): 5, (100, 700): 23, (700, 3500): 66, (3500, 50_000): 6})))
    make = pick(rng, _MAKERS)
    while (made := make(rng, n)) is None:
        pass
    return _spoiled(rng, made)


def _structure(rng, n):
    n, make = min(max(n, 100), 20_000), pick(rng, STRUCTURES)
    points, d = make(rng, n)
    if not 0 < d <= min(n // 3, 70) or (d, points.shape[1]) == (10, 11):  # a plain 10-sphere is a frame
        return None
    points = standardized(points)
    if rng.random() < 0.12 and points.shape[1] < 60:
        points = standardized(waves(rng, unit_columns(points), between(rng, 0.3, 1)))
    return _measured(rng, points, points, d, make.__name__)


def _model(rng, n):
    n, make = min(max(n, 100), 10_000), pick(rng, MODELS)
    d = int(between(rng, *pick(rng, {(1, 4): 3, (4, 10): 5, (10, 25): 2})))
    source = unit_columns(pick(rng, {latents.cube: 3, latents.gaussian: 2})(rng, n, d))
    points = standardized(make(rng, source).astype(float))
    return _measured(rng, source, points, d, make.__name__) if _resolved(source, points, 1) else None


def _measured(rng, source, points, d, family):
    """Leave the points clean, or add noise under which the shape can still be seen."""
    if rng.random() < 0.52:
        return World(points, d, CLEAN, family)
    noise = pick(rng, NOISES) if d < 25 else next(iter(NOISES))
    for _ in range(3):
        noisy = noise(rng, points, d)
        if _resolved(source, noisy, max(len(points) // 25, 1)):
            return World(noisy, d, NOISY, family, noise.__name__)
    return None


def _manifold(rng, n):
    d = int(between(rng, *pick(rng, {(1, 4): 24, (4, 13): 44, (13, 33): 23, (33, 110): 9})))
    d = min(d, max(n // 2, 1), MOST_VALUES // (8 * n) + 1)
    shape = latents.lattice if d <= 4 and n > 100 and rng.random() < 0.05 else pick(rng, latents.SHAPES)
    source = unit_columns(shape(rng, n, d))
    bends = pick(rng, {0: 27, 1: 55, 2: 18} if d < 33 else {0: 60, 1: 38, 2: 2})
    if (not bends and (shape, d) in latents.RESERVED) or (d == 1 and shape is latents.sphere and bends == 2):
        return None

    points, family = _stretched(rng, source) if rng.random() < 0.2 else source, shape.__name__
    # A step between neighbours may turn by about a radian, or the bend could not be seen in a sample.
    spacing = np.median(_nearest(points, 1)[1]) / np.sqrt(points.shape[1])
    sharpest = np.clip(1.0 / spacing, 2.2, 40)
    for step in range(bends):
        turn = between(rng, 0.3, 1.5) if step else between(rng, 0.3, sharpest, rng.integers(1, 4)).max()
        if points.shape[1] < 150:
            bend = pick(rng, BENDS)
            points, family = unit_columns(bend(rng, points, turn)), family if step else bend.__name__
    if rng.random() < 0.25:
        points = _stretched(rng, points)
    if not np.isfinite(points).all() or not _resolved(source, points, 1):
        return None
    if rng.random() < 0.08:
        points = _scattered(rng, points)
    return _measured(rng, source, standardized(points), d, family)


def _nearest(points, rank):
    """For some of the points: all their distances, and the one of this rank."""
    some = points[np.linspace(0, len(points) - 1, 24).astype(int)]
    squares = (some**2).sum(axis=1, keepdims=True) - 2 * some @ points.T + (points**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares, 0))
    return distances, np.partition(distances, rank, axis=1)[:, rank]


def _resolved(source, points, rank):
    """Whether most neighbours were near before the bend: a curve that fills a solid has no one dimension."""
    before, limit = _nearest(source, min(40 * rank, len(source) // 3))
    after, radius = _nearest(points, rank)
    neighbors = (after <= radius[:, None]) & (before > 1e-6)
    return (before <= limit[:, None])[neighbors].mean() > 0.7 if neighbors.any() else False


def _stretched(rng, points):
    width = points.shape[1]
    if rng.random() < 0.5:
        return unit_columns(points * between(rng, 1, between(rng, 1.2, 6), width))
    wider = min(int(width * between(rng, 1.2, 6)) + 1, max(MOST_VALUES // len(points), 2 * width))
    return unit_columns(points @ rng.standard_normal((width, wider)))


def _scattered(rng, points):
    """Several copies of the shape, each turned and placed at random."""
    count = rng.integers(2, 9)
    points = np.pad(points, ((0, 0), (0, rng.integers(min(2 * points.shape[1], 40) + 1))))
    members, reach = rng.integers(count, size=len(points)), between(rng, 1, 10)
    for copy in range(count):
        turned = points[members == copy][:, rng.permutation(points.shape[1])]
        points[members == copy] = turned * between(rng, 0.6, 1.6) + rng.normal(0, reach, points.shape[1])
    return points


def _flat_and_wide(rng, n):
    d = int(between(rng, 100, 1100))
    shape = rng.choice([latents.cube, latents.gaussian, latents.sphere, latents.ball, latents.skewed])
    return World(shape(rng, min(n, MOST_VALUES // d), d), d, CLEAN, "wide")


def _fractal(rng, n):
    make = pick(rng, FRACTALS)
    points, dimension = make(rng, min(max(n, 100), 20_000))
    if rng.random() < 0.15:
        points = np.hstack([points, rng.random((len(points), 1)) * points.std() * 3])
        dimension = dimension + 1
    points = unit_columns(points)
    if rng.random() < 0.35:
        points = pick(rng, {waves: 2, warp: 1, graph: 1})(rng, points, between(rng, 0.5, 1.5))
    if rng.random() < 0.15:
        return _measured(rng, points, standardized(points), dimension, make.__name__)
    return World(points, dimension, CLEAN, make.__name__)


def _bits(rng, n):
    d = int(between(rng, 5, 300))
    points = rng.integers(2 if rng.random() < 0.8 else 4, size=(min(n, 8000), d))
    return World(points, d, CLEAN, "bits", "", pick(rng, {"euclidean": 1, "manhattan": 1}))


def _tapering(rng, n):
    """As much real data is: each closer look shows more directions, and they never run out."""
    n = min(n, 20_000)
    width = int(between(rng, 40, min(500, MOST_VALUES // n)))
    scales = (np.arange(width) + between(rng, 1, 5)) ** -between(rng, 0.45, 1.4)
    if rng.random() < 0.25:
        scales = np.exp(-np.arange(width) / between(rng, 2, width / 8))
    draw = pick(rng, {latents.gaussian: 3, latents.cube: 1, latents.skewed: 1})
    points = unit_columns(draw(rng, n, width)) * scales / np.linalg.norm(scales)
    points *= np.exp(rng.normal(0, rng.uniform(0, 0.35), (n, 1)))
    for count in np.sort(between(rng, 2, max(n / 15, 3), pick(rng, {0: 2, 1: 4, 2: 4})).astype(int))[::-1]:
        members = rng.choice(count, n, p=rng.dirichlet(np.full(count, 2)))
        mixing, reach = between(rng, 0.2, 3), between(rng, 0.3, 1.5) * np.sqrt((points**2).sum(axis=1).mean())
        turns = np.argsort(np.log(np.arange(width) + 3) + rng.normal(0, mixing, (count, width)), axis=1)
        places = rng.standard_normal((count, width)) * scales / np.linalg.norm(scales) * reach
        points = np.take_along_axis(points * between(rng, 0.6, 1.4, (count, 1))[members], turns[members], 1)
        points += places[members]
    finish = rng.random()
    if finish < 0.3 and width < 150:
        points = network(rng, unit_columns(points), between(rng, 0.5, 2))[:, :500]
    elif finish < 0.45:  # sparse counts or bits
        points = points @ rng.standard_normal((width, width))
        points = np.floor(np.maximum(points / points.std() - rng.uniform(0, 1), 0) * between(rng, 1, 8))
        return World(points, np.nan, TAPERING, "tapering", "", pick(rng, {"euclidean": 1, "manhattan": 1}))
    elif finish < 0.6:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    elif finish < 0.8 and n < 5000:
        noise = pick(rng, NOISES)
        return World(noise(rng, standardized(points), 3), np.nan, TAPERING, "tapering", noise.__name__)
    return World(points, np.nan, TAPERING, "tapering")


def _lineage(rng, n):
    """Items that descend from each other, as words and embeddings do: the closer, the fewer directions."""
    n = min(3 * n, 20_000)
    width = int(between(rng, 25, min(500, MOST_VALUES // n)))
    scales = (np.arange(width) + between(rng, 1, 10)) ** -between(rng, 0.15, 1)
    points = latents.gaussian(rng, n, width) * scales
    closeness, born = between(rng, 2, 40), int(between(rng, 3, max(n / 4, 4)))
    is_sparse = rng.random() < 0.3
    while born < n:
        children = points[born : born + born // 4 + 1]
        parents = points[rng.integers(born, size=len(children))]
        change = rng.power(closeness, (len(children), 1))
        change = change * rng.uniform(0.8, 1)
        change = rng.random(children.shape) < change**2 if is_sparse else change
        children[:] = parents * np.sqrt(1.0 - change**2) + change * children
        born += len(children)
    finish = rng.random()
    if finish < 0.25:
        return World(
            np.floor(points / points.std()).clip(0),
            np.nan,
            TAPERING,
            "lineage",
            "",
            pick(rng, {"euclidean": 1, "manhattan": 1}),
        )
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return World(
        points / lengths if finish < 0.6 else points * rng.lognormal(0, 0.1, (n, 1)),
        np.nan,
        TAPERING,
        "lineage",
    )


def _spoiled(rng, made):
    """What befalls real data: rounding, outliers, near copies and other metrics."""
    points, fate = made.data, rng.random()
    n, width = points.shape
    if made.metric != "euclidean" or points.dtype.kind != "f":
        return made
    if fate < 0.05 and width < 100:
        step = np.median(points.std(axis=0)) * between(rng, 0.02, 0.6) + 1e-12
        return made._replace(data=np.round(points / step))
    if fate < 0.11:
        odd = rng.random(n) < between(rng, 0.001, 0.03)
        points[odd] += rng.standard_normal((odd.sum(), width)) * points.std() * between(rng, 0.3, 4)
    elif fate < 0.135:
        copies = np.flatnonzero(rng.random(n) < between(rng, 0.02, 0.5))
        spacing = np.median(_nearest(points, 1)[1]) * between(rng, 1e-4, 0.1) / np.sqrt(width)
        points[copies] = points[rng.integers(n, size=len(copies))] + rng.normal(
            0, spacing, (len(copies), width)
        )
    elif fate < 0.16 and n < 2500:  # geodesic, kernel and other distances that agree only nearby
        distances = cdist(points, points)
        ratio = distances / (np.quantile(distances[:20], 0.99) * between(rng, 0.7, 2))
        bent = np.arcsin(distances / distances.max()) if rng.random() < 0.5 else np.tanh(ratio)
        return made._replace(data=bent, metric="precomputed")
    elif fate < 0.27:
        if width <= 300 and rng.random() < 0.4:
            points = points @ np.linalg.qr(rng.standard_normal((width, width)))[0]
        p = pick(
            rng, {1: 5, np.inf: 2.5, 3: 1, 1.5: 1, 0.5: 0.5} if n * width < 200_000 else {1: 2, np.inf: 1}
        )
        return made._replace(data=points, metric="minkowski", metric_params={"p": p})
    return made._replace(data=points)


_MAKERS = {
    _manifold: 49,
    _structure: 18,
    _model: 12,
    _fractal: 8,
    _flat_and_wide: 1.5,
    _bits: 1,
    _tapering: 7.5,
    _lineage: 3,
}

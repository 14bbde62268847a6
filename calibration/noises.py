"""How a measurement blurs a shape. Each takes points of unit length and their dimension."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from calibration.latents import between, pick

MOST_VALUES = 1_500_000


def _widened(rng, points, d, least=0):
    n, width = points.shape
    if (width <= d + 1 and (d > 3 or width == d)) or width < least or rng.random() < 0.6:
        narrowest = max(width + 2, least)
        wide = int(between(rng, narrowest, max(min(3000, MOST_VALUES // n), 2 * narrowest)))
        return np.pad(points, ((0, 0), (0, wide - width)))
    return points


def _added(rng, points, d, noise, widest=1):
    """Add noise of unit variance. In its `widest` direction it stays well below the shape's own extent."""
    strongest = min((0.3 if widest == 1 else 0.45) / np.sqrt(d) / widest, 2 / np.sqrt(points.shape[1]))
    return points + noise * strongest * between(rng, *pick(rng, {(0.1, 1): 65, (0.003, 0.1): 35}))


def _mixed(rng, points, narrowest):
    """Spread the shape over many columns, each of unit variance."""
    width = int(between(rng, narrowest, max(min(2000, MOST_VALUES // len(points)), narrowest + 1)))
    loadings = rng.standard_normal((points.shape[1], width))
    if rng.random() < 0.3:
        loadings *= (rng.random(loadings.shape) < 0.3) / np.sqrt(0.3)
    return points @ loadings


def white(rng, points, d):
    points = _widened(rng, points, d)
    noise = rng.standard_normal(points.shape, np.float32)
    if rng.random() < 0.2:
        noise *= between(rng, 0.6, 1.4, points.shape[1] if rng.random() < 0.7 else (len(points), 1))
    return _added(rng, points, d, noise)


def autoregressive(rng, points, d):
    points, memory = _widened(rng, points, d, 30), 1 - between(rng, 0.04, 0.6)
    if rng.random() < 0.5 and points.shape[1] < 300:
        points = points[:, rng.permutation(points.shape[1])]
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(points.shape, np.float32))
    return _added(rng, points, d, noise, np.sqrt(min((1 + memory) / (1 - memory), points.shape[1] / 2)))


def coloured(rng, points, d):
    points = _widened(rng, points, d, 12)
    width = points.shape[1]
    scales = (np.arange(width) + between(rng, 1, 10)) ** -between(rng, 0.2, 1)
    scales = rng.permutation(scales if rng.random() < 0.6 else rng.lognormal(0, 0.7, width))
    scales /= np.sqrt(np.mean(scales**2))
    return _added(rng, points, d, rng.standard_normal(points.shape, np.float32) * scales, scales.max())


def irregular(rng, points, d):
    """Noise with heavy tails, in a few entries, or in proportion to the values."""
    points, kind = _mixed(rng, points, 4 * d + 10), rng.integers(3)
    points /= np.sqrt(points.shape[1])
    noise = rng.standard_normal(points.shape, np.float32)
    if kind == 0:
        noise *= rng.lognormal(0, 0.6, points.shape if rng.random() < 0.6 else (len(points), 1))
    elif kind == 1:
        noise *= rng.random(points.shape) < between(rng, 0.02, 0.3)
    else:
        noise *= points + points.std() * between(rng, 0.1, 2)
    return _added(rng, points, d, noise / (noise.std() + 1e-30))


def answers(rng, points, d):
    """Yes or no, or a few levels."""
    logits = _mixed(rng, points, 12 * d + 20) * between(rng, 0.7, 4)
    logits += rng.normal(-between(rng, 0.05, 3), rng.uniform(0, 1.2), logits.shape[1])
    chances, trials = expit(logits), pick(rng, {1: 7, 2: 1, 4: 2})
    return sum((rng.random(chances.shape, np.float32) < chances).astype(float) for _ in range(trials))


def counts(rng, points, d):
    logs = _mixed(rng, points, 10 * d + 20).clip(-5, 5) * between(rng, 0.25, 1.1)
    rates = np.exp(logs) if rng.random() < 0.7 else np.logaddexp(0, 3 * logs) + 0.02
    rates *= between(rng, 0.5, 60) * rng.lognormal(0, rng.uniform(0, 1), rates.shape[1])
    if rng.random() < 0.4:
        rates *= rng.lognormal(0, between(rng, 0.15, 0.7), rates.shape)
    drawn = pick(rng, {np.float64: 5, np.log1p: 3, np.sqrt: 1})(rng.poisson(rates))
    return drawn / (drawn.std(axis=0) + 1e-9) if rng.random() < 0.2 else drawn


NOISES = {white: 50, autoregressive: 12, coloured: 9, irregular: 8, answers: 10, counts: 11}

"""Sets whose dimension need not be whole. Each gives its points, and that dimension."""

import numpy as np

from calibration.latents import between, pick


def carpet(rng, n):
    """Keep some cells of a grid, and do the same within each."""
    width, side = rng.integers(1, 5), rng.integers(2, 5 if rng.random() < 0.3 else 4)
    corners = rng.permutation(np.indices((side,) * width).reshape(width, -1).T)
    corners = corners[: rng.integers(max(2, len(corners) // 4), len(corners) + 1)]
    ratio = 1 / side / (1 if len(corners) < side**width and rng.random() < 0.7 else rng.uniform(1.05, 1.4))
    points = sum(corners[rng.integers(len(corners), size=n)] * ratio**depth for depth in range(26))
    return points, np.log(len(corners)) / -np.log(ratio)


def turned_copies(rng, n):
    """Iterate random similarities. Where the space has room to spare, their copies hardly overlap."""
    count = int(between(rng, 2, 14))
    ratios = rng.uniform(0.25, 0.6) * between(rng, 0.8, 1.2, count)
    chances = ratios**2 / np.sum(ratios**2)
    dimension = (chances @ np.log(chances)) / (chances @ np.log(ratios))
    width = int(dimension + between(rng, 1.5, 6))
    maps = np.linalg.qr(rng.standard_normal((count, width, width)))[0] * ratios[:, None, None]
    shifts, points = rng.standard_normal((count, width)), np.zeros((n, width))
    for which in rng.choice(count, (20, n), p=chances):
        points = np.einsum("nij,nj->ni", maps[which], points) + shifts[which]
    return points, dimension


def leaves(rng, n):
    """Stack smooth leaves along a Cantor set, as stretching and folding does."""
    smooth, ratio, points = pick(rng, {1: 6, 2: 3, 3: 1}), between(rng, 0.02, 0.47), 0
    along = rng.random((n, smooth))
    for depth in range(14):
        sway = 1 + 0.8 * (0.5 - ratio) * np.sin(along @ rng.normal(0, 3, smooth) + rng.uniform(0, 7))
        points = points + rng.integers(2, size=n) * sway * ratio**depth
    return np.c_[along * between(rng, 1, 5), points], smooth + np.log(2) / -np.log(ratio)


def trail(rng, n):
    """Follow a fractional Brownian motion, at even or at random times."""
    hurst = 0.5 if rng.random() < 0.2 else between(rng, 0.25, 0.9)
    width, length = int(1 / hurst + between(rng, 2, 40)), n * pick(rng, {1: 3, 4: 2})
    lags = np.arange(length + 1.0)
    covariance = ((lags + 1) ** (2 * hurst) + np.abs(lags - 1) ** (2 * hurst)) / 2 - lags ** (2 * hurst)
    power = np.fft.hfft(covariance)[: length + 1].clip(0)
    steps = np.fft.irfft(np.sqrt(power) * rng.standard_normal((width, 2 * length + 2)).view(complex))
    return rng.permutation(steps[:, :length].cumsum(axis=1).T)[:n], 1 / hurst


FRACTALS = {carpet: 3, turned_copies: 2, leaves: 3, trail: 2}

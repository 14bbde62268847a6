"""Manifolds with algebraic structure, whose neighbourhoods are more regular than those of random bends.

Each gives its points, and their dimension.
"""

import numpy as np

from calibration import latents
from calibration.latents import between, pick, standardized


def _unitary(rng, n, size, is_complex):
    draws = rng.standard_normal((n, size, size)) + (
        1j * rng.standard_normal((n, size, size)) if is_complex else 0
    )
    frames, triangles = np.linalg.qr(draws)
    return frames * np.sign(np.diagonal(triangles, axis1=1, axis2=2).real)[:, None]


def _flat(matrices):
    rows = np.ascontiguousarray(matrices.reshape(len(matrices), -1))
    return rows.view(float) if np.iscomplexobj(rows) else rows


def frames(rng, n):
    """The first few columns of a rotation or a unitary matrix."""
    is_complex = rng.random() < 0.3
    size = int(between(rng, 2, 6 if is_complex else 12))
    columns = int(between(rng, 1, size + 1))
    turned = _unitary(rng, n, size, is_complex)
    if not is_complex and rng.random() < 0.6:
        turned[:, :, 0] *= np.linalg.det(turned)[:, None]
    weights = between(rng, 1, 2, columns) if rng.random() < 0.3 else 1
    d = 2 * size * columns - columns**2 if is_complex else size * columns - columns * (columns + 1) // 2
    return _flat(turned[:, :, :columns] * weights), d


def flags(rng, n):
    """Symmetric matrices with given eigenvalues: projective spaces and Grassmannians among them."""
    is_complex, size = rng.random() < 0.3, int(between(rng, 3, 10))
    levels = np.r_[0, 1, rng.integers(pick(rng, {1: 3, 2: 4, 3: 3}), size=size - 2)]
    turned = _unitary(rng, n, size, is_complex)
    d = (size**2 - np.sum(np.bincount(levels) ** 2)) // (1 if is_complex else 2)
    return _flat(turned * levels @ turned.conj().transpose(0, 2, 1)), d


def low_rank(rng, n):
    rows, columns = between(rng, 2, 10, 2).astype(int)
    rank, draw = int(between(rng, 1, min(rows, columns))), pick(rng, {latents.gaussian: 2, latents.cube: 1})
    left, right = draw(rng, n, rows * rank).reshape(n, rows, rank), draw(rng, n, rank * columns)
    is_symmetric, is_scaled = rng.random(2) < 0.3
    points = _flat(left @ (left.transpose(0, 2, 1) if is_symmetric else right.reshape(n, rank, columns)))
    d = rows * rank - rank * (rank - 1) // 2 if is_symmetric else rank * (rows + columns - rank)
    return (points / np.linalg.norm(points, axis=1, keepdims=True), d - 1) if is_scaled else (points, d)


def polynomial(rng, n):
    d = int(between(rng, 1, 25))
    source = pick(rng, {latents.gaussian: 2, latents.cube: 2, latents.sphere: 1})(rng, n, d)
    source = standardized(source) * np.sqrt(d)
    width, offset = int(between(rng, 2 * d + 2, 8 * d + 20)), between(rng, 0.1, 3)
    factors = [
        source @ rng.standard_normal((source.shape[1], width)) / np.sqrt(d) for _ in range(rng.integers(2, 4))
    ]
    return np.prod([factor + offset * rng.standard_normal(width) for factor in factors], axis=0), d


def torus(rng, n):
    """Waves on a flat torus: shifts of a periodic signal are such."""
    d = int(between(rng, 1, 16))
    angles, harmonics = rng.uniform(0, 2 * np.pi, (n, d)), int(between(rng, 1, max(12 / d, 2)))
    waves = [
        np.exp(1j * turn * angles) * np.exp(-((1.5 * (turn - 1) / harmonics) ** 2))
        for turn in range(1, harmonics + 1)
    ]
    if rng.random() < 0.3:
        waves.append(np.exp(1j * (angles + np.roll(angles, 1, axis=1))) * rng.uniform(0.2, 1))
    return _flat(np.hstack(waves)), d


def uneven(rng, n):
    """Directions that shrink steadily, and then stop."""
    d = int(between(rng, 3, 25))
    source = standardized(pick(rng, {latents.gaussian: 1, latents.cube: 1})(rng, n, d)) * np.sqrt(d)
    steps = np.linspace(0, 1, d) ** between(rng, 0.4, 2)
    source *= between(rng, 4, 25) ** -steps
    if rng.random() < 0.25:
        return source, d
    mixed = source @ rng.standard_normal((d, int(between(rng, 2 * d, 8 * d)))) * between(rng, 0.1, 1)
    return (np.sin(mixed + rng.uniform(0, 7, mixed.shape[1])) if rng.random() < 0.6 else np.tanh(mixed)), d


def plain(rng, n):
    shape = pick(rng, dict.fromkeys([latents.cube, latents.gaussian, latents.sphere, latents.ball], 1))
    d = rng.integers(1, 70)
    return shape(rng, n, d), 0 if (shape, d) in latents.RESERVED else d


def paired(rng, n):
    (one, first), (other, second) = (pick(rng, _SIMPLE)(rng, n) for _ in range(2))
    if not (first and second):
        return one, 0
    return np.hstack(
        [standardized(one) * np.sqrt(first), standardized(other) * np.sqrt(second)]
    ), first + second


_SIMPLE = {frames: 16, flags: 13, low_rank: 14, polynomial: 12, torus: 12}
STRUCTURES = {**_SIMPLE, uneven: 13, plain: 16, paired: 4}

"""Neighbourhood components analysis (Goldberger et al. 2004), by minibatches and with a penalty.

scikit-learn's has neither, so it takes quadratic memory, and fits noise as readily as signal.
"""

import numpy as np

from uncurse._native import Array
from uncurse.treatment.answers import CLASSES, Answers

_QUERIES, _REFERENCES = 256, 768
_MOST_QUERIES, _MOST_REFERENCES = 768, 3072
_SHARPNESS = 2.0  # at first, of the logits between the nearest neighbour and the tenth
_PENALTY = 1.0  # in rows: it draws weights towards 0, and a matrix towards the identity
_MOMENTA = 0.85, 0.99


def learn(rows: Array, answers: Answers, *, is_diagonal: bool, rate: float) -> Array:
    """Find the column weights, or the square matrix, under which soft neighbours predict best."""
    rng, count = np.random.default_rng(0), len(rows)
    queries = int(np.clip(count // 16, _QUERIES, _MOST_QUERIES))
    references = int(np.clip(count // 4, _REFERENCES, _MOST_REFERENCES))
    steps = int(np.clip(count // 300, 40, 160))
    points = rows - rows.mean(axis=0)
    points = (points / (np.sqrt(np.mean(points**2)) or 1)).astype(np.float32)
    unit = _unit(points[rng.permutation(count)[:references]])
    points *= unit
    start = np.ones(rows.shape[1], np.float32) if is_diagonal else np.eye(rows.shape[1], dtype=np.float32)
    learned, mean, square = start.copy(), np.zeros_like(start), np.zeros_like(start)
    rate = rate if is_diagonal else rate / np.sqrt(len(start))
    for step in range(1, steps + 1):
        batch = rng.permutation(count)[:references]
        some = points[batch]
        slopes = _slopes(some * learned if is_diagonal else some @ learned, answers.at(batch), queries)
        slope = np.sum(some * slopes, axis=0) if is_diagonal else some.T @ slopes
        slope += _PENALTY / count * (learned - start * (not is_diagonal))
        mean = _MOMENTA[0] * mean + (1 - _MOMENTA[0]) * slope
        square = _MOMENTA[1] * square + (1 - _MOMENTA[1]) * slope**2
        scale = np.sqrt(np.mean(square) / (1 - _MOMENTA[1] ** step)) + 1e-12
        learned -= np.float32(rate * (1 - step / (steps + 1)) / (1 - _MOMENTA[0] ** step) / scale) * mean
    return np.abs(learned, dtype=float) if is_diagonal else learned.astype(float)


def _logits(points: Array, queries: int) -> Array:
    logits = points[:queries] @ (2 * points).T
    logits -= np.einsum("ij,ij->i", points, points)
    np.fill_diagonal(logits, -np.inf)
    logits -= logits.max(axis=1, keepdims=True)
    return logits


def _unit(points: Array) -> np.float32:
    gaps = -np.sort(_logits(points, _QUERIES), axis=1)[:, -min(10, len(points) - 1)]
    return np.float32(np.sqrt(_SHARPNESS / max(float(np.mean(gaps)), 0.02)))


def _slopes(points: Array, answers: Answers, queries: int) -> Array:
    """Differentiate the first few points' mean loss by every point."""
    chances = _logits(points, queries)
    np.exp(np.maximum(chances, -40, out=chances), out=chances)
    chances /= chances.sum(axis=1, keepdims=True)
    if answers.task == CLASSES:  # the loss is minus the logarithm of the right class's chance
        is_same = answers.values[:queries, np.newaxis] == answers.values
        right = np.einsum("ij,ij->i", chances, is_same)[:, np.newaxis]
        chances *= (right - is_same) / (right + np.float32(0.1))
    else:
        values = answers.matrix().astype(np.float32)
        guesses = chances @ values
        chances *= (guesses - values[:queries]) * (values.T - guesses)
    slopes = chances.T @ points[:queries] - chances.sum(axis=0)[:, np.newaxis] * points
    slopes[:queries] += chances @ points
    return slopes * np.float32(2 / len(chances))

"""Johnsson, Soneson and Fontes (2015), "Low bias local intrinsic dimension estimation from expected simplex
skewness", IEEE TPAMI 37."""

import numpy as np
from scipy.special import gammaln

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods, centered_products

_DIMENSIONS = np.arange(1, 10_000)


def local(near: Neighborhoods, *, k: int = 100) -> Array:
    """Find the dimension of the ball whose pairs of points have the same mean sine (ESSa, with triangles)."""
    halves = _DIMENSIONS / 2
    in_balls = np.exp(2 * gammaln(halves) - gammaln(halves + 0.5) - gammaln(halves - 0.5))
    return np.interp(near.map(_skewness, k), in_balls, _DIMENSIONS)


def _skewness(radii: Array, between: Array) -> Array:
    products = centered_products(between)
    squares = np.maximum(np.diagonal(products, axis1=1, axis2=2), 0)
    areas = np.sqrt(np.maximum(squares[:, :, np.newaxis] * squares[:, np.newaxis] - products**2, 0))
    return areas.sum(axis=(1, 2)) / (np.sqrt(squares).sum(axis=1) ** 2 - squares.sum(axis=1))

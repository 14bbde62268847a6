"""Denti, Doimo, Laio and Mira (2022), "The generalized ratios intrinsic dimension estimator", Scientific
Reports 12."""

import numpy as np

from uncurse.measures.dimension.neighborhoods import Neighborhoods, likeliest


def estimate(near: Neighborhoods, *, k: tuple[int, int] = (1, 2)) -> float:
    """Estimate the dimension from the ratio of the distances at two ranks. Higher ranks see larger scales."""
    inner, outer = k
    distances = near.distances(outer)
    ratios = distances[:, -1] / distances[:, inner - 1]
    ratios = ratios[ratios > 1]
    if len(ratios) < 2:
        return np.nan
    # As in the authors' software: wild ratios are dropped, and one degree of freedom removes the bias.
    middle, high = np.quantile(ratios, [0.5, 0.95])
    logs = np.log(ratios[ratios <= middle + 20 * (high - middle)])
    return likeliest(
        lambda d: (len(logs) - 1) / d - np.sum(logs * (outer - 1 + (outer - inner - 1) / np.expm1(-d * logs)))
    )

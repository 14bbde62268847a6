"""Amsaleg et al. (2019), "Intrinsic dimensionality estimation within tight localities", SDM."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods

_SHORTEST = 1e-4  # of the neighbourhood's radius: shorter measurements are left out


def local(near: Neighborhoods, *, k: int = 20) -> Array:
    return near.map(_tight_estimates, k)


def _tight_estimates(radii: Array, between: Array) -> Array:
    """Each neighbour measures each other one, and its reflection in the centre, within the unit ball."""
    own, other = radii[:, :, np.newaxis] ** 2, radii[:, np.newaxis] ** 2
    direct = _share_to_boundary(between**2, own, other)
    reflected = _share_to_boundary(np.maximum(2 * own + 2 * other - between**2, 0), own, other)
    is_usable = (np.minimum(direct, reflected) >= _SHORTEST) & np.isfinite(direct * reflected)
    is_central = radii >= _SHORTEST
    logs = np.log(np.where(is_usable, direct * reflected, 1)).sum(axis=(1, 2)) / 2
    logs += np.log(np.where(is_central, radii, 1)).sum(axis=1)
    return -(is_usable.sum(axis=(1, 2)) + is_central.sum(axis=1)) / logs


def _share_to_boundary(step: Array, own: Array, other: Array) -> Array:
    """Solve the paper's quadratic, given three squared lengths. This root holds on the boundary too."""
    along = own + step - other
    return 2 * step / (np.sqrt(along**2 + 4 * step * (1 - own)) + along)

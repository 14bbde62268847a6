"""Closed forms of the curse of dimensionality. They take numbers or arrays, and hold at d = 10⁶.

What can leave float64's range has a `log10=True` form.
"""

from uncurse.theory.concentration import (
    mean_sphere_distance,
    near_orthogonality,
    particles_needed,
    sphere_concentration,
    sphere_concentration_bound,
)
from uncurse.theory.pivots import (
    deviation_probability,
    discard_bound,
    pivot_vc_dimension,
    query_cost,
    vc_dimension,
)
from uncurse.theory.projection import jl_width, jl_width_squared
from uncurse.theory.volumes import (
    ball_share,
    ball_volume,
    cell_count,
    core_share,
    data_factor,
    edge_length,
    neighbor_radius,
    shell_share,
    shell_share_bound,
)

__all__ = [
    "ball_share",
    "ball_volume",
    "cell_count",
    "core_share",
    "data_factor",
    "deviation_probability",
    "discard_bound",
    "edge_length",
    "jl_width",
    "jl_width_squared",
    "mean_sphere_distance",
    "near_orthogonality",
    "neighbor_radius",
    "particles_needed",
    "pivot_vc_dimension",
    "query_cost",
    "shell_share",
    "shell_share_bound",
    "sphere_concentration",
    "sphere_concentration_bound",
    "vc_dimension",
]

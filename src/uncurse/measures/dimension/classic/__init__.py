"""The named estimators, one a module.

Each has `estimate(neighborhoods, *, k, …)`, or `local` with the same arguments for a value per centre, or
both. Without `estimate`, the answer is the mean of the local values.
"""

from types import ModuleType

from uncurse.measures.dimension.classic import (
    correlation,
    danco,
    ess,
    fisher,
    gride,
    levina_bickel,
    lpca,
    mada,
    mle,
    mom,
    mst,
    tle,
    twonn,
)

ESTIMATORS: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2].replace("_", "-"): module
    for module in (
        levina_bickel,
        mle,
        twonn,
        gride,
        danco,
        tle,
        ess,
        mom,
        mada,
        correlation,
        lpca,
        fisher,
        mst,
    )
}

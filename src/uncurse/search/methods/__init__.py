"""The search methods, one package each, and the registry of their strategies.

A method proposes the items that may lie within each query's threshold, and so serves every kind of query. Its
module `strategy` declares it to the planner. May import `planning` and `engine`, and no other method.
"""

from typing import Any

from uncurse.search.methods.brute_force.strategy import Bounded, Direct, Matrix, Products, Vectorized
from uncurse.search.methods.edit_distance.strategy import BitParallel
from uncurse.search.methods.graph.strategy import GraphForOneJoin, NavigableGraph
from uncurse.search.methods.hash_joins.strategy import BitsByKeys, StringsByKeys
from uncurse.search.methods.inverted_index.strategy import Inverted, InvertedForOneBatch
from uncurse.search.methods.kd_tree.strategy import Tree, TreeForOneBatch
from uncurse.search.methods.landmarks.strategy import Descent, Landmarks
from uncurse.search.methods.pivots.strategy import Pivots, QueriesAsPivots, Simplex
from uncurse.search.methods.popcount.strategy import Popcount
from uncurse.search.methods.quantized_lists.strategy import ByteScan, CellSkipping, Lists, WordScan
from uncurse.search.methods.uniform_quantization.strategy import Grid, GridScan
from uncurse.search.methods.warping.strategy import Warping
from uncurse.search.planning.approximation import Approximation
from uncurse.search.planning.registry import Registry

STRATEGIES: Registry = [
    # These are built for one call.
    Direct,
    Vectorized,
    Products,
    Matrix,
    Bounded,
    QueriesAsPivots,
    ByteScan,
    WordScan,
    GridScan,
    InvertedForOneBatch,
    TreeForOneBatch,
    BitsByKeys,
    StringsByKeys,
    # These are kept. A space takes the first that suits it.
    Tree,
    Lists,
    Grid,
    Popcount,
    BitParallel,
    Inverted,
    Warping,
    Simplex,
    Pivots,
]

# These are used only where a recall below 1 is asked for.
APPROXIMATIONS: list[type[Approximation[Any]]] = [
    CellSkipping,
    GraphForOneJoin,
    NavigableGraph,
    Landmarks,
    Descent,
]

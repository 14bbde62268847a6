"""The approximation in a saved index, with what is known of its recall."""

from typing import Any

import numpy as np

from uncurse.search.engine import saved_state
from uncurse.search.planning.approximator import plain_key
from uncurse.search.planning.evidence import LEVELS, Evidence
from uncurse.search.planning.ledger import Ledger, Pool
from uncurse.search.store.segments import Segment


def describe(segment: Segment) -> dict[str, Any] | None:
    """Describe a segment's approximation in plain values, or return None if it has none."""
    if (way := segment.built_approximation) is None:
        return None
    ledgers = [
        {"k": key[0], "costs": pool.costs, **pool.evidence.columns()}
        for key, ledger in way.ledgers.copy().items()
        if key[0] is not None and key == plain_key(key[0]) and (pool := ledger.usual) is not None
    ]
    return {"method": way.saved_as, "version": way.version, "state": way.saved(), "ledgers": ledgers}


def restore(saved: Any, segment: Segment) -> None:
    """Give a segment its saved approximation, unless that is to be built anew. Raise if it is damaged."""
    if saved is None or (way := segment.approximator.kept) is None:
        return
    if saved["method"] == way.saved_as and saved["version"] <= way.version:
        way.restore(saved["state"])
        way.ledgers = {
            plain_key(int(saved_state.number(each, "k", 1))): _ledger(each) for each in saved["ledgers"]
        }


def _ledger(saved: saved_state.State) -> Ledger:
    # These are copied, so that no later ledger depends on a mapped file.
    sizes = saved_state.finite(saved, "sizes", np.float64, None)
    costs = saved_state.finite(saved, "costs", np.float64, LEVELS)
    misses = saved_state.finite(saved, "misses", np.float64, len(sizes), LEVELS)
    saved_state.require(
        len(sizes) and np.all((misses >= 0) & (misses <= sizes[:, np.newaxis] + 1)), "evidence"
    )
    statistics = saved_state.finite(saved, "statistics", np.float64, len(sizes), LEVELS + 1)
    is_own = saved_state.array(saved, "is_own", np.bool_, len(sizes))
    return Ledger(Pool(Evidence(misses.copy(), sizes.copy(), statistics.copy(), is_own.copy()), costs.copy()))

import argparse
from pathlib import Path

import numpy as np
import platformdirs

from calibration import score
from calibration.fit import fit
from calibration.simulate import BATCH, simulate
from uncurse.measures.dimension.auto.network import TABLE

_TARGET = Path(__file__).parents[1] / "src" / "uncurse" / "measures" / "dimension" / "auto" / TABLE


def main():
    parser = argparse.ArgumentParser(
        prog="python -m calibration", description=f"Simulate, fit, and write {TABLE}."
    )
    parser.add_argument(
        "--batches", type=int, default=126, help=f"of {BATCH} worlds; half a minute each on a core"
    )
    parser.add_argument("--steps", type=int, default=36_000)
    parser.add_argument(
        "--cache",
        type=Path,
        default=platformdirs.user_cache_path("uncurse-calibration"),
        help="where simulated batches are kept; empty it after changing the worlds or the statistics",
    )
    parser.add_argument("--output", type=Path, default=_TARGET)
    options = parser.parse_args()

    worlds = simulate(options.batches, options.cache)
    table, unseen = fit(worlds, options.steps), score.unseen(worlds)
    exact = {name: values.astype(float) for name, values in table.items()}
    table["margins"] = exact["margins"] = np.float16(score.margins(unseen, exact))
    np.savez_compressed(options.output, **table)
    score.report(unseen, exact)


if __name__ == "__main__":
    main()

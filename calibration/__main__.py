import argparse
from pathlib import Path

import numpy as np
import platformdirs

from calibration.fit import fit
from calibration.simulate import BATCH, simulate
from uncurse.measures.dimension.auto.network import TABLE, believe
from uncurse.measures.dimension.auto.statistics import Statistics

_HELD_OUT = 2000
_TARGET = Path(__file__).parents[1] / "src" / "uncurse" / "measures" / "dimension" / "auto" / TABLE


def main():
    parser = argparse.ArgumentParser(
        prog="python -m calibration", description=f"Simulate, fit, and write {TABLE}."
    )
    parser.add_argument(
        "--batches", type=int, default=78, help=f"of {BATCH} worlds; about a minute each on one core"
    )
    parser.add_argument("--epochs", type=int, default=130)
    parser.add_argument(
        "--cache",
        type=Path,
        default=platformdirs.user_cache_path("uncurse-calibration"),
        help="where simulated batches are kept; empty it after changing the worlds or the statistics",
    )
    parser.add_argument("--output", type=Path, default=_TARGET)
    options = parser.parse_args()

    worlds = simulate(options.batches, options.cache)
    order = np.random.default_rng(0).permutation(len(worlds["seeds"]))
    worlds = {name: column[order] for name, column in worlds.items()}
    table = fit({name: column[_HELD_OUT:] for name, column in worlds.items()}, options.epochs)
    np.savez_compressed(options.output, **table)

    held = {name: column[:_HELD_OUT] for name, column in worlds.items()}
    belief, truth = believe(Statistics(held["readings"], held["clues"]), table), np.log(held["dimensions"])
    for kind, name in enumerate(("clean", "noisy")):
        errors = np.abs(np.expm1(belief.middle - truth))[held["kinds"] == kind]
        holds = ((belief.low <= truth) & (truth <= belief.high))[held["kinds"] == kind]
        print(f"{name}: error {errors.mean():.1%}, median {np.median(errors):.1%}; holds {holds.mean():.1%}")
    print(f"kinds told right: {np.mean(belief.kinds.argmax(axis=1) == held['kinds']):.1%}")


if __name__ == "__main__":
    main()

"""Scores each world by the member that never saw its family, and widens the interval until it holds."""

from itertools import islice

import numpy as np

from calibration.fit import strangers_to
from uncurse.measures.dimension.auto.evidence import Evidence
from uncurse.measures.dimension.auto.network import believe
from uncurse.measures.dimension.auto.verdict import judge, proposal

_FEWEST_ITEMS = 100
_MOST = 8000  # worlds


def unseen(worlds):
    """Keep worlds of a family that some member never saw, if a direct measurement comes near their truth."""
    return list(islice((world for world in worlds if strangers_to(world) and _shows_truth(world)), _MOST))


def _shows_truth(world):
    evidence = Evidence.of(world.statistics, world.profile)
    readings = np.r_[evidence.gaps, evidence.nearby, evidence.denoised]
    return world.items >= _FEWEST_ITEMS and bool(np.any(np.abs(readings / world.dimension - 1) < 0.1))


def beliefs(worlds, table):
    return [believe(world.statistics, table, strangers_to(world)[:1]) for world in worlds]


def margins(worlds, table):
    """Find, for each count of agreeing measurements, the margin at which 95% of the sure intervals hold."""
    believed = beliefs(worlds, table)
    supports = [
        proposal(belief, Evidence.of(world.statistics, world.profile))[1]
        for world, belief in zip(worlds, believed, strict=True)
    ]
    found = np.zeros(3)
    for support in (1, 2):
        some = [
            (world, belief)
            for world, belief, each in zip(worlds, believed, supports, strict=True)
            if each == support
        ]
        low, high = 0.03, 0.35
        for _ in range(6):
            found[support] = middle = (low + high) / 2
            results = [
                (
                    world.dimension,
                    judge(belief._replace(margins=found), world.statistics, world.profile, world.items),
                )
                for world, belief in some
            ]
            holds = np.mean(
                [each.interval[0] <= truth <= each.interval[1] for truth, each in results if each.calibrated]
            )
            low, high = (middle, high) if holds < 0.95 else (low, middle)
    found[0] = found[1]  # without support no interval is claimed, and this only sets a range
    return found


def report(worlds, table):
    results = [
        judge(belief, world.statistics, world.profile, world.items)
        for world, belief in zip(worlds, beliefs(worlds, table), strict=True)
    ]
    truth = np.array([world.dimension for world in worlds])
    values, lows, highs = np.transpose([(each.value, *each.interval) for each in results])
    errors, holds = np.abs(values / truth - 1), (lows <= truth) & (truth <= highs)
    is_sure = np.array([each.kind in ("stable", "noise") for each in results])
    print(f"Of the intervals that are called 95%, {holds[is_sure].mean():.1%} hold.\n")
    shapes, noises = (np.array([world[place] for world in worlds]) for place in (2, 3))
    groups = {"all": holds | True, "clean": noises == "", "noisy": noises != ""}
    groups |= {name: (shapes == name) | (noises == name) for name in sorted({*shapes, *noises} - {""})}
    print("| Left out | Sets | Mean error | Median | Holds | Half-width | Sure | Sure and wrong |")
    for name, some in groups.items():
        figures = (
            errors[some].mean(),
            np.median(errors[some]),
            holds[some].mean(),
            np.median(((highs - lows) / 2 / values)[some]),
            is_sure[some].mean(),
            (is_sure & (errors > 0.2) & ~holds)[some].mean(),
        )
        print(f"| {name} | {some.sum()} | {' | '.join(f'{each:.1%}' for each in figures)} |")

"""The default estimate: looks past clumps and trajectories, divides mixtures, and judges what is left."""

import itertools
from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.auto.levels import FEWEST_ITEMS, WHOLE, Centers, nearest, survey
from uncurse.measures.dimension.auto.network import believe
from uncurse.measures.dimension.auto.profile import profile_of
from uncurse.measures.dimension.auto.statistics import describe
from uncurse.measures.dimension.auto.verdict import judge
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.dimension.result import Dimension, Part
from uncurse.measures.dimension.structure import mixture
from uncurse.measures.dimension.structure.clumps import find_clumps
from uncurse.measures.dimension.structure.trajectory import find_trajectory
from uncurse.measures.dimension.structure.values import kind_of_values
from uncurse.measures.results import figure, percent
from uncurse.measures.subject import Subject

_APART, _FAR_APART = 1.55, 1.65  # the least ratios between the dimensions of two parts: sure, and in doubt
_UNDERESTIMATED = 14  # dimensions
_VALUES = {"binary": "The values are yes or no", "counts": "The values are counts"}


def estimate(whole: Subject, ids: Array, rng: np.random.Generator) -> Dimension:
    """Judge the items at `ids`, which are distinct. The parts of a mixture share out all the items."""
    rng = np.random.default_rng(0) if len(ids) <= WHOLE else rng  # it then only parts tied distances
    (subject := whole.subset(ids)).require(FEWEST_ITEMS, "The intrinsic dimension", "distinct items")
    near, notes, traits = nearest(subject.unrestricted(), rng), [], {}

    if clumps := find_clumps(near):
        ids = ids[clumps.leaders]
        near, traits["clump_size"] = nearest(whole.subset(ids).unrestricted(), rng), clumps.size
        which = "Items come" if clumps.share > 0.8 else f"{percent(clumps.share)} of the items come"
        notes.append(
            f"{which} in clumps of about {clumps.size:.0f}, as replicates or copies do, so each clump "
            f"counts once: this is the dimension above distance {figure(clumps.scale)}."
        )
    if path := find_trajectory(near.subject, near.graph):
        ids, traits["stride"] = ids[:: path.stride], path.stride
        near = near if path.stride == 1 else nearest(whole.subset(ids).unrestricted(), rng)
        notes.append(
            "The rows follow a trajectory, so neighbours are consecutive rows. "
            + (
                f"To leave those out, one row in {path.stride} was used."
                if path.stride > 1
                else "It fills out no larger shape, so this is the dimension of the path."
            )
        )
    if whole.exclusions is not None:
        (subject := whole.subset(ids)).require(FEWEST_ITEMS, "The intrinsic dimension", "distinct items")
        near = nearest(subject, rng)

    result = _judged(near)
    # Along a path, the local dimension tells only how near its other turns pass.
    result = _mixed(result, near, whole, ids, only_apart=traits.get("stride") == 1) or result
    if (values := kind_of_values(whole)) is not None:
        effect = ", whose chance variation is that noise." if result.kind == "noise" else "."
        notes.append(_VALUES[values] + effect)
    return replace(result, notes=(*result.notes, *notes), values=values, **traits)  # type: ignore[arg-type]


def _judged(near: Neighborhoods) -> Dimension:
    seen = survey(near)
    statistics = describe(seen)
    return judge(believe(statistics), statistics, profile_of(seen.searches), len(near.subject))


def _mixed(
    single: Dimension, near: Neighborhoods, whole: Subject, ids: Array, *, only_apart: bool
) -> Dimension | None:
    """Estimate each proposed part, and join those that agree. Return None if one part is left."""
    rng = near.rng
    if len(ids) < 3 * mixture.FEWEST_MEMBERS or near.k < 32:
        return None
    if len(near.centers) < len(ids):
        ids = ids[near.subject.sample(near.subject.afford(WHOLE, Centers().near), rng)]
        near = nearest(whole.subset(ids), rng)

    def judged(members: Array) -> tuple[Dimension, Array]:
        return _judged(nearest(near.subject.subset(np.sort(members)).unrestricted(), rng)), members

    if only_apart:
        proposed = mixture.by_component(near)
    else:
        proposed = mixture.by_local_dimension(near) or mixture.by_component(near)
    parts = sorted(map(judged, proposed), key=lambda part: part[0].value)
    cuts = [place for place in range(1, len(parts)) if _differ(parts[place - 1][0], parts[place][0])]
    if not cuts:
        return None
    runs = [parts[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(parts)])]
    parts = [run[0] if len(run) == 1 else judged(np.concatenate([ids for _, ids in run])) for run in runs]
    if not all(_differ(low, high) for (low, _), (high, _) in itertools.pairwise(parts)):
        return None

    labels = np.full(len(whole), -1)
    for number, (_, members) in enumerate(parts):
        labels[ids[members]] = number
    if len(others := np.flatnonzero(labels < 0)):
        labels[others] = labels[
            whole.unrestricted().nearest_among(np.flatnonzero(labels >= 0), 1, others).ids[:, 0]
        ]
    found = [
        Part(each.value, each.bounds, float(np.mean(labels == number)), np.flatnonzero(labels == number))
        for number, (each, _) in enumerate(parts)
    ]
    return replace(
        single,
        value=sum(part.value * part.share for part in found),
        interval=(found[0].interval[0], found[-1].interval[1]),
        calibrated=False,
        kind="mixed",
        verdict=f"mixed: the items fall into parts of different dimensions, {' and '.join(map(str, found))}.",
        noise_scale=None,
        notes=(),
        parts=found,
    )


def _differ(lower: Dimension, higher: Dimension) -> bool:
    """Parts whose dimensions depend on the scale have none to compare."""
    if any((each.verdict or "").startswith("no plateau") for each in (lower, higher)):
        return False
    if higher.value <= max(_APART * lower.value, lower.bounds[1]):
        return False
    if higher.calibrated:
        return higher.bounds[0] > lower.value
    # A doubtful range reaches down to what neighbours show, which is always too low in many dimensions.
    is_high = higher.value > max(_FAR_APART * lower.value, _UNDERESTIMATED)
    return is_high or higher.bounds[0] > (lower.value if lower.calibrated else lower.bounds[1])

"""Intrinsic dimension: accuracy and speed, beside scikit-dimension."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import ortho_group

import uncurse
from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.fields import FIELDS, field_set
from benchmarks.harness import alone, best_of, duration, print_table
from benchmarks.unseen import UNSEEN, unseen
from uncurse.datasets import BENCHMARK, cube, gaussian, manifold, sphere, spots

SEEDS = range(100, 105)
NOISES = (0, 0.1, 0.3)


def _peers() -> dict[str, Callable[[Any], float]]:
    from skdim import id as peer

    def fitted(estimator: Any, **settings: Any) -> Callable[[Any], float]:
        return lambda data: estimator.fit(data, **settings).dimension_

    return {
        "levina-bickel": fitted(peer.MLE(), comb="mean", n_jobs=THREADS),  # at k = 20 alone
        "mle": fitted(peer.MLE(), n_jobs=THREADS),
        "twonn": fitted(peer.TwoNN()),
        "gride": fitted(peer.GRIDE()),
        "danco": lambda data: peer.DANCo(D=100, ver="DANCoFit").fit(data[:5000]).dimension_,  # its limit
        "tle": fitted(peer.TLE()),
        "ess": fitted(peer.ESS(), n_jobs=THREADS),
        "mom": fitted(peer.MOM(), n_jobs=THREADS),
        "mada": fitted(peer.MADA()),
        "correlation": fitted(peer.CorrInt()),
        "lpca": fitted(peer.lPCA()),
        "fisher": fitted(peer.FisherS()),
        "mst": fitted(peer.PH(nsteps=2, subsamples=1, random_state=0)),  # 2 trees; its default is 1,000
    }


def _error(data: Any, truth: float, method: str = "auto") -> float:
    try:
        return abs(uncurse.intrinsic_dimension(data, method=method).value / truth - 1)
    except uncurse.NotApplicableError:
        return 1


def _padded(data: Any) -> Any:
    return data @ ortho_group.rvs(data.shape[1] + 50, random_state=0)[: data.shape[1]]


def run_accuracy() -> None:
    drawn = [[manifold(name, rng=seed) for name in BENCHMARK] for seed in SEEDS]
    plain, padded = (
        np.array([[_error(form(each.data), each.dimension) for each in some] for some in drawn])
        for form in (np.asarray, _padded)
    )
    worst = ", ".join(f"{BENCHMARK[i]} {plain[:, i].mean():.0%}" for i in np.argsort(-plain.mean(axis=0))[:4])
    means = plain.mean(axis=1)
    rows = [
        [
            "24 benchmark manifolds",
            f"{plain.mean():.1%} ({means.min():.1%} to {means.max():.1%} by seed); worst: {worst}",
        ],
        ["the same, padded and rotated", f"{padded.mean():.1%}"],
    ]
    for noise in (0, 0.01, 0.02, 0.05):
        errors = [
            max(_error(spots(2000, d, noise=noise, rng=seed), d) for seed in SEEDS) for d in (1, 2, 4, 8)
        ]
        rows.append(
            [f"spots, d = 1, 2, 4, 8, noise {noise}: worst seed", ", ".join(f"{e:.0%}" for e in errors)]
        )
    for n in (500, 2500, 10_000):
        shapes = [shape(n, d, rng=[n, d]) for shape in (cube, gaussian, sphere) for d in range(2, 51)]
        low, high = np.transpose(
            [np.divide(uncurse.intrinsic_dimension(each).interval, each.dimension) for each in shapes]
        )
        widths = (high - low) / 2
        holds = np.mean((low <= 1) & (high >= 1))
        found = f"holds {holds:.0%}; half-width {widths.mean():.1%}, at most {widths.max():.1%}"
        rows.append([f"interval on cubes, Gaussians and spheres, d = 2…50, n = {n:,}", found])
    print_table("Intrinsic dimension: error of the default", ["Data", "Result"], rows)

    # Ours equal the peer's, and are quicker; its DANCo differs, so that runs too.
    methods, rows = ["auto", *_peers()], []
    for noise in NOISES:
        sets = [(unseen(name, noise), truth) for name, (truth, _) in UNSEEN.items()]
        errors = {method: np.mean([_error(*each, method) for each in sets]) for method in methods}
        errors["DANCoFit"] = np.mean([abs(_peers()["danco"](data) / truth - 1) for data, truth in sets])
        results = [(uncurse.intrinsic_dimension(data), truth) for data, truth in sets]
        holds = sum(result.interval[0] <= truth <= result.interval[1] for result, truth in results)
        ours, best = errors.pop("auto"), min(errors, key=lambda method: np.nan_to_num(errors[method], nan=9))
        values = ", ".join(f"{result.value:.1f}" for result, _ in results)
        rows.append(
            [
                f"{noise:.0%}",
                f"**{ours:.1%}**",
                f"{errors[best]:.1%} ({best})",
                f"{holds} of {len(sets)}",
                values,
            ]
        )
    truths = ", ".join(str(truth) for truth, _ in UNSEEN.values())
    print_table(
        "Unseen manifolds",
        ["Noise", "Error", "Best classic", "Interval holds", f"Estimates of {truths}"],
        rows,
    )


def run_fields() -> None:
    rows, scores = [], {}
    for name, (field, truth, _) in FIELDS.items():
        for seed in SEEDS[:3]:
            found = uncurse.intrinsic_dimension(data := field_set(name, seed=seed))
            (low, high), error = found.interval, abs(found.value / truth - 1)
            holds, is_sure = low <= truth <= high, found.kind in ("stable", "noise")
            score = (
                error,
                holds,
                is_sure and error > 0.2 and not holds,
                found.kind == "mixed",
                _error(data, truth, "mle"),
            )
            for group in ("all", field):
                scores.setdefault(group, []).append((*score, (high - low) / 2 / found.value))
    for group, some in scores.items():
        figures = *np.mean(some, axis=0)[:-1], np.median(some, axis=0)[-1]
        rows.append([group, str(len(some)), *(f"{each:.1%}" for each in figures)])
    header = [
        "Field",
        "Sets",
        "Error",
        "Holds",
        "Sure and wrong",
        "Called mixed",
        "`mle`'s error",
        "Half-width",
    ]
    print_table("Kinds of data that the fit never saw", header, rows)


def _mixture(rng: np.random.Generator) -> tuple[Any, list[int]]:
    """Two shapes, flat or bent, that cross, touch or lie apart. One has two or three times the dimensions."""
    low, share = int(rng.choice([1, 2, 3, 4, 5, 8, 10, 16])), rng.choice([0.15, 0.3, 0.5, 0.8])
    dimensions, parts = [low, low * int(rng.choice([2, 2, 3]))], []
    width, is_bent = max(3 * dimensions[1], 12), rng.random() < 0.5
    for dimension, count in zip(dimensions, (int(2500 * share), 2500 - int(2500 * share)), strict=True):
        points = _unit(rng.choice([cube, gaussian, sphere])(count, dimension, rng=rng).data)
        if is_bent:
            points = _unit(
                np.sin(points @ rng.standard_normal((points.shape[1], width)) + rng.uniform(0, 7, width))
            )
        parts.append(points @ ortho_group.rvs(width, random_state=rng)[: points.shape[1]])
    points = np.vstack([parts[0], parts[1] + rng.choice([0, 1, 6]) / np.sqrt(width)])
    return points + rng.normal(0, rng.choice([0, 0, 0, 0.03]) / np.sqrt(width), points.shape), dimensions


def _unit(points: Any) -> Any:
    return (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum())


def run_mixtures() -> None:
    scores = []
    for seed in range(100):
        data, truth = _mixture(np.random.default_rng([seed, 7]))
        parts = [part.value for part in uncurse.intrinsic_dimension(data).parts or []]
        scores.append([bool(parts), len(parts) == 2 and np.allclose(parts, truth, rtol=0.2)])
    named, right = np.mean(scores, axis=0)
    print_table(
        "Mixtures",
        ["Sets", "Called mixed", "Both parts within 20%"],
        [["100", f"{named:.0%}", f"{right:.0%}"]],
    )


def _time(method: str, items: int, ours: bool) -> tuple[float, float]:
    data = datasets.fashion()[0][:items]
    work = (lambda x: uncurse.intrinsic_dimension(x, method=method).value) if ours else _peers()[method]
    work(data[:300])
    return best_of(lambda: work(data), most=3)


def _time_default(items: int, flat: bool) -> float:
    rng = np.random.default_rng(0)
    data = rng.standard_normal((items, 128 if flat else 8), np.float32)
    data = data if flat else np.sin(data @ rng.standard_normal((8, 128), np.float32) / 3)
    uncurse.intrinsic_dimension(data[:30_000])
    return best_of(lambda: uncurse.intrinsic_dimension(data), most=3).seconds


def run_speed() -> None:
    rows = []
    for method, items in [("levina-bickel", 60_000), *((name, 10_000) for name in _peers())]:
        # Two peers can't take so many: one has a limit, and one would need ten minutes.
        items = {"danco": 5000, "ess": 1000}.get(method, items)
        (ours, value), (theirs, their_value) = (alone(_time, method, items, side) for side in (True, False))
        times = f"**{theirs / ours:.1f}x** {duration(ours)}; {duration(theirs)}"
        rows.append([f"`{method}`, {items:,} images", times, f"{value:.2f}; {their_value:.2f}"])
    print_table("Estimators on Fashion-MNIST", ["Method", "Ours; scikit-dimension", "Values"], rows)

    rows = []
    for name, flat in (("Gaussian", True), ("8-d manifold", False)):
        small, large = (alone(_time_default, items, flat) for items in (100_000, 1_000_000))
        rows.append([name, duration(small), duration(large), f"{large / small:.1f}"])
    print_table("The default, in 128 coordinates", ["Data", "100,000", "1,000,000", "Ratio"], rows)

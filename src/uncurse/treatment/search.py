"""Decides which recipes to try: scalings, then projections of the best, then what a target can teach."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.spaces.inputs import is_sparse
from uncurse.treatment import candidates
from uncurse.treatment.answers import COLUMNS
from uncurse.treatment.bench import Bench, Recipe
from uncurse.treatment.candidates import (
    PER_TOTAL,
    Axes,
    Range,
    Rank,
    Robust,
    Rotate,
    Standard,
    UnitLength,
    is_like_counts,
)
from uncurse.treatment.learners import MOST_MAPPED, Importance, Map, Votes, Weights

_WIDTHS = (3, 6, 12, 25, 50, 100, 200)
_WHITENINGS = (0.5, 1.0)
_NARROWEST_FOR_ANGLES = 8  # columns
_MOST_LEARNED = 512  # columns, beyond which learning starts from a projection
# The standard errors by which a treatment must beat no treatment, random neighbours, and the forest's votes.
_CLEAR, _INFORMED, _RIVAL = 0.7, 2.8, 2.0
_CLEAR_UNAIDED = 2.0  # likewise, without a target
_LEAST_GAIN = 0.02  # of the untreated loss, or of what neighbours gain at all


class Settings(NamedTuple):
    metric: str  # of the untreated data
    k: int
    is_quick: bool
    is_metric_fixed: bool = False


def choose(bench: Bench, settings: Settings) -> Recipe:
    """Return the best recipe that was found, or the untreated one unless that is clearly worse."""
    bench.ranked([untreated := Recipe((), settings.metric)])
    scaled = _scaled(bench)
    bench.keep_only(scaled[:2])
    # Counts are so noisy that their best scaling may show only after a projection.
    is_missing = is_like_counts(bench.rows(untreated)) and all(each.chain != PER_TOTAL for each in scaled)
    projected = _projected(bench, scaled[:2] + [Recipe(PER_TOTAL)] * is_missing)
    bench.keep_only([*scaled[:2], *projected[:1]])
    has_target, voted = bench.folds[0].truth.task != COLUMNS, None
    if has_target:
        voted = _learned(bench, scaled[0], projected[0] if projected else None, is_quick=settings.is_quick)
    allowed = list(bench.outcomes)
    if settings.is_metric_fixed:
        # The best few are tried again under that metric. Cosine is the distance between unit rows.
        leading = bench.ranked(allowed)[:4]
        allowed += bench.ranked(
            [
                each.then(
                    *[UnitLength()] * (each.metric == "cosine" != settings.metric), metric=settings.metric
                )
                for each in leading
            ]
        )
        allowed = [each for each in allowed if each.metric == settings.metric]
    best = min(allowed, key=bench.loss)
    # The best of dozens is flattered by chance, so it must clearly beat what is most often best.
    if voted is not None and voted in allowed and bench.outcomes[best].errors.any():
        best = (
            best if _exceeds(bench.outcomes[voted].losses - bench.outcomes[best].losses, _RIVAL, 0) else voted
        )
    found, before = bench.outcomes[best], bench.outcomes[untreated]
    needed = _CLEAR if has_target else _CLEAR_UNAIDED
    at_stake = min(before.losses.mean(), np.mean(found.by_chance - found.losses))
    is_clear = _exceeds(before.losses - found.losses, needed, _LEAST_GAIN * at_stake)
    return best if is_clear and _exceeds(found.by_chance - found.losses, _INFORMED, 0) else untreated


def _exceeds(gains: Array, errors: float, least: float) -> bool:
    return bool(gains.mean() > max(errors * gains.std() / np.sqrt(len(gains)), least))


def _scaled(bench: Bench) -> list[Recipe]:
    """Return each scaling under its best metric, best first."""
    rows = bench.rows(Recipe())
    metrics = ["euclidean", "manhattan", *["cosine"] * (rows.shape[1] >= _NARROWEST_FOR_ANGLES)]
    chains, found = candidates.scalings(rows), list[Recipe]()
    for chain in chains:
        found.append(bench.ranked([Recipe(chain, metric) for metric in metrics], 0.3 / len(chains))[0])
        bench.keep_only(found := bench.ranked(found)[:2])
    return found


def _projected(bench: Bench, scaled: list[Recipe]) -> list[Recipe]:
    """Try each width; then whiten the best, and its wider neighbour, which whitening tends to favour."""
    tried = []
    for recipe in scaled:
        rotated = recipe.then(*[UnitLength()] * (recipe.metric == "cosine"), Rotate())
        if (most := min(fold.fitted(rotated.chain).known.shape[1] for fold in bench.folds)) < 3:
            continue
        widths = [width for width in _WIDTHS if width < 0.8 * most] + [most] * (most <= _WIDTHS[-1])
        metric = "cosine" if recipe.metric == "cosine" else "euclidean"
        plain = bench.ranked([rotated.then(Axes(width, 0), metric=metric) for width in widths], 0.08)
        place = widths.index(plain[0].chain[-1].width)  # type: ignore[attr-defined]
        tried += plain + [
            rotated.then(Axes(width, whitening), metric=metric)
            for width in widths[place : place + 2]
            for whitening in (0, *_WHITENINGS)
            for metric in ["euclidean", *["cosine"] * (width >= _NARROWEST_FOR_ANGLES)]
        ]
    return bench.ranked(tried, 0.1)


def _learned(bench: Bench, scaled: Recipe, projected: Recipe | None, *, is_quick: bool) -> Recipe | None:
    """Try what a target can teach. Return the recipe with a forest's votes, if there is one."""
    rows, starts = bench.rows(scaled), []
    if is_sparse(rows):
        bench.ranked([scaled.then(Importance(), metric=scaled.metric)])
    elif rows.shape[1] <= _MOST_LEARNED or projected is None or bench.loss(scaled) < bench.loss(projected):
        chain = tuple(each for each in scaled.chain if each != Robust())  # standardising would undo it
        is_level = chain[-1:] in ((Standard(),), (Range(),), (Rank(),))
        level = Recipe(chain if is_level else (*chain, Standard()))
        weighted = level.then(Importance(), Weights())
        bench.ranked(
            [
                Recipe(weighted.chain[:end], metric)
                for end in (-1, None)
                for metric in ("euclidean", "manhattan")
            ],
            0.12,
        )
        starts += [level, level.then(Importance())]
    if projected is not None and (not starts or bench.loss(projected) < 0.8 * bench.loss(scaled)):
        starts.append(projected.then(*[UnitLength()] * (projected.metric == "cosine")))

    mapped = [each for each in starts if bench.rows(each).shape[1] <= MOST_MAPPED]
    bench.ranked([each.then(Map()) for each in mapped], 0.12)
    if is_quick or not starts:
        return None
    # A forest weighs columns itself, so it starts from all of them, unless others are clearly better.
    choices = [each for each in mapped if each in starts[:2]]
    start = min(
        choices,
        key=lambda each: bench.loss(each.then(Map())) * (0.9 if each is starts[0] else 1),
        default=starts[:2][-1],
    )
    return bench.ranked([start.then(Votes(bool(choices)))], 0.1)[0]

"""`treat`."""

from itertools import cycle
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Progress, Team
from uncurse.datasets.dataset import Dataset, Layout, Seed
from uncurse.measures.frames import set_aside
from uncurse.measures.subject import NotApplicableError, Subject
from uncurse.measures.targets import checked_column, interpret
from uncurse.search import arguments
from uncurse.search.api.excluding import exclusions_among
from uncurse.search.api.progress import reporter
from uncurse.search.engine.exclusions import Exclusions
from uncurse.search.index import Index
from uncurse.search.store.labels import Labels
from uncurse.spaces.inputs import unwrapped
from uncurse.spaces.registry import canonical
from uncurse.spaces.transforms.steps import Matrix, Step
from uncurse.treatment.answers import COLUMNS, NUMBER, Answers
from uncurse.treatment.bench import Bench, Fold, Recipe
from uncurse.treatment.learners import importances
from uncurse.treatment.result import Cure, Trial
from uncurse.treatment.search import Settings, choose
from uncurse.treatment.splits import Sides
from uncurse.treatment.table import Table

METRICS = ("euclidean", "manhattan", "cosine")
FEWEST_ROWS = 40
_MOST_ROWS, QUICK_ROWS = 100_000, 3000
_MOST_VALUES = 1 << 26  # in the rows that are used
_MOST_CHOSEN_ON = 12_000  # rows
_FOLDS, _ENOUGH_TESTED = 4, 1200
_HELD_OUT, _MOST_HELD_OUT = 5, 5000  # one row in so many, and at most so many rows


def treat(
    data: Any,
    target: Any = None,
    *,
    metric: str | None = None,
    task: str | None = None,
    k: int = 5,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    quick: bool = False,
    workers: int = -1,
    progress: Progress | bool | None = None,
    rng: Seed = 0,
) -> Cure:
    """Find the scaling, projection, weights and metric under which neighbours predict best.

    A fifth of the rows is held out, to measure the error that is quoted. The choice is made on the others, by
    cross-validation, and is then fitted again on all the rows, or on 100,000 of them.

    Args:
        data: Rows of numbers, dense or sparse; a table, which may have categories and gaps; or an `Index`.
        target: A class or a number for each row, or the name of that column of a data frame; by default a
            `Dataset`'s own. Without one, some columns are hidden, and are predicted from the others.
        metric: What you would use untreated: "euclidean", which is the default, "manhattan" or "cosine".
        task: "classification" or "regression", where the target could be either.
        k: The number of neighbours that predict the target.
        exclude_same: A group for each row, such as its patient, or the name of that column of a data frame.
            No group is on both sides of a split, and nor are copies of a row.
        exclude_within: For rows in order of time: none is tested against one within so many rows of it.
        quick: Whether to use at most 3,000 rows, and no forest's votes, as `diagnose` does.
        workers: The number of threads; -1 means every core that is allowed.
        progress: As for `Index`. By default a bar shows on a terminal after two seconds.
        rng: A seed or a generator, for the splits.

    Returns:
        A `Cure`. If nothing clearly helps, it changes nothing.

    Raises:
        NotApplicableError: There are too few rows or groups, or nothing to predict.
        ValueError: An argument is invalid, or the data holds infinite values.
        TypeError: The items are strings, sets or other objects.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.cube(300, 10).data
        >>> cure = uncurse.treat(data, data[:, 3] > 0.5)
        >>> cure.error < cure.error_untreated / 2
        True
    """
    if hasattr(data, "_relay"):
        raise TypeError("treat needs the rows in one place. Give it a sample of the data.")
    data, target, exclude_same = set_aside(data, target=target, exclude_same=exclude_same)
    data, labels = unwrapped(data), None
    if isinstance(data, Index):
        subject = Subject(data)
        data, labels = items_of(subject, np.arange(len(subject))), subject.labels
    if isinstance(data, Dataset):
        target = data.target if target is None else target
        metric = metric or (data.metric if data.metric in METRICS else None)
    settings, excluded = Settings(metric or "euclidean", k, quick), (exclude_same, exclude_within)
    threads = arguments.thread_count(workers, "workers")
    with Team(threads, reporter(progress, may_be_slow=True), "Treating") as team:
        return treated(data, target, task, excluded, settings, team, np.random.default_rng(rng), labels)


def treated(
    data: Any,
    target: Any,
    task: str | None,
    excluded: tuple[Any, int | None],
    settings: Settings,
    team: Team,
    rng: np.random.Generator,
    labels: Labels | None = None,
) -> Cure:
    """Check the arguments of `treat`, and run it."""
    settings = settings._replace(metric=canonical(settings.metric), k=arguments.whole_number(settings.k, "k"))
    arguments.one_of(settings.metric, METRICS, "metric")
    table = Table.of(data)
    labels = labels or Labels.of(data, table.admitted.shape[0])
    answers = None if target is None else Answers.of(interpret(checked_column(target, labels), task))
    return cure_of(
        table, answers, exclusions_among(labels, np.arange(labels.count), *excluded), settings, team, rng
    )


def items_of(subject: Subject, ids: Array) -> Dataset:
    """Return some of an index's items, with the names of their columns."""
    if subject.space.family == "table":
        return Dataset("data", subject.originals(ids), layout=Layout(subject.space.coding.names))  # type: ignore[attr-defined]
    if getattr(subject.index, "_treatment", None) is not None:
        raise NotApplicableError("This index has a treatment already. Treat the data itself.")
    names = None if subject.width is None else subject.inputs().names
    return Dataset("data", subject.originals(ids), metric=subject.space.metric, layout=Layout(names))


def cure_of(
    table: Table,
    answers: Answers | None,
    exclusions: Exclusions | None,
    settings: Settings,
    team: Team,
    rng: np.random.Generator,
) -> Cure:
    untreated, k, is_quick = Recipe((), settings.metric), settings.k, settings.is_quick
    count, quiet = table.admitted.shape[0], Team(team.size)
    table.check(quiet)
    most = QUICK_ROWS if is_quick else _MOST_ROWS
    most = most if table.inputs.is_sparse else min(most, max(_MOST_VALUES // len(table.sources), 1000))
    ids = np.sort(rng.permutation(count)[:most])
    rows, answers = table.rows(ids, quiet), None if answers is None else answers.at(ids)
    sides = Sides.of(rows, exclusions and exclusions._replace(items=exclusions.items[ids]), rng)
    _require_enough(table, answers, sides, k)
    hidden = rng.permutation(table.admitted.shape[1])[table.sources] % _FOLDS

    def folds(splits: list[tuple[Array, Array]]) -> list[Fold]:
        # The rows are shuffled, so that no class gains from the order in which ties are broken.
        splits = [(rng.permutation(known), asked) for known, asked in splits]
        if min(len(known) for known, _ in splits) < 2 * k:
            raise NotApplicableError(
                "treat needs more rows than the groups and exclusions leave to learn from."
            )
        if answers is not None:
            return [
                Fold(rows[known], rows[asked], answers.at(known), answers.at(asked), k)
                for known, asked in splits
            ]
        return [
            Fold.hiding(rows[known], rows[asked], hidden == part)
            for part, (known, asked) in zip(np.unique(hidden), cycle(splits))
        ]

    everyone = np.arange(len(ids))
    rest, held_out = sides.folds(everyone, max(_HELD_OUT, len(ids) // _MOST_HELD_OUT))[0]
    chosen_on = np.sort(rng.permutation(rest)[: _MOST_CHOSEN_ON // (1 if answers else 3)])
    splits = sides.folds(chosen_on, _FOLDS)
    bench = Bench(folds(splits[: -(-_ENOUGH_TESTED * _FOLDS // len(chosen_on))] if answers else splits), team)
    best = choose(bench, settings)
    bench.keep_only([])

    test = Bench(folds([(rest, held_out)]), team)
    test.ranked([untreated, best], 0.1)
    task = COLUMNS if answers is None else answers.task
    if answers is not None and len(rest) > 0.9 * len(ids):  # so few more rows would not repay another fit
        steps = test.folds[0].fitted(best.chain).steps
    else:
        steps = _fitted(best, rows, answers or Answers(COLUMNS, everyone))

    def error(errors: Array) -> float:
        return float(errors.mean() ** (0.5 if task == NUMBER else 1))

    def name(recipe: Recipe) -> str:
        return "untreated, " * (recipe == untreated) + str(recipe)

    trials = [
        Trial(name(each), each.metric, error(bench.outcomes[each].errors))
        for each in bench.ranked(list(bench.outcomes))
    ]
    return Cure(
        name=name(best),
        metric=best.metric,
        changed=best != untreated,
        task=task,
        k=test.folds[0].k,
        error=error(test.outcomes[best].errors),
        error_untreated=error(test.outcomes[untreated].errors),
        error_blind=error(test.outcomes[untreated].blind),
        n_tested=len(held_out),
        trials=sorted(trials, key=lambda trial: trial.error),
        columns=table.columns,
        weights=_weights(table, rows, answers, bench, best),
        _transform=table.inputs.then(*steps, metric=best.metric),
        _workers=team.size,
    )


def _require_enough(table: Table, answers: Answers | None, sides: Sides, k: int) -> None:
    if (count := len(sides.groups)) < (least := max(FEWEST_ROWS, 5 * k)):
        raise NotApplicableError(f"treat needs at least {least} rows, and the data has {count:,}.")
    if (groups := len(np.unique(sides.groups))) < 3:
        raise NotApplicableError(
            f"treat needs at least 3 groups or distinct rows, and the data has {groups}."
        )
    if answers is None and len(np.unique(table.sources)) < 2:
        raise NotApplicableError("Without a target, treat needs two columns: one to hide, and one to show.")
    if answers is not None and np.ptp(answers.values) == 0:
        raise NotApplicableError("The target has one value alone, so there is nothing to predict.")


def _fitted(recipe: Recipe, rows: Matrix, answers: Answers) -> list[Step]:
    return Fold(rows, rows[:1], answers, answers, 1).fitted(recipe.chain).steps


def _weights(table: Table, rows: Matrix, answers: Answers | None, bench: Bench, best: Recipe) -> Array:
    """Score the user's columns. One that became several has the best of their scores."""
    weights = np.full(table.admitted.shape[1], np.nan)
    weights[np.setdiff1d(np.arange(len(weights)), table.sources)] = 0
    if answers is not None:
        np.fmax.at(weights, table.sources, np.sqrt(importances(rows, answers)))
    else:
        explained = bench.outcomes[best].by_column
        assert explained is not None
        by_chance = 4 / np.mean([len(fold.truth.values) for fold in bench.folds])
        hidden = np.concatenate([fold.hidden for fold in bench.folds])
        np.fmax.at(weights, table.sources[hidden], explained * (explained > by_chance))
    return weights

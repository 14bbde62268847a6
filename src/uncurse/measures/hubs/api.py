"""Whether a few items are everyone's neighbours (Radovanović, Nanopoulos and Ivanović 2010)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import bdtr

from uncurse._native import Array
from uncurse._text import printable, python_values
from uncurse.datasets.dataset import Seed
from uncurse.measures import plots
from uncurse.measures.duplicates import Census, take_census
from uncurse.measures.frames import set_aside
from uncurse.measures.hubs.occurrences import occurrences, occurrences_in
from uncurse.measures.relay import beside_the_data
from uncurse.measures.results import Result, figure, percent
from uncurse.measures.subject import MetricChoice, Subject
from uncurse.measures.targets import checked_column, interpret
from uncurse.search import arguments
from uncurse.search.results import Neighbors
from uncurse.search.store.labels import Labels

_LISTED = 12


@dataclass(frozen=True, repr=False)
class Hub(Result):
    """An item that many others list among their neighbours.

    Attributes:
        id: The number of the item.
        name: Its label, or None if the items have none.
        count: The number of lists of neighbours that it is in.
        target: Its class, or None without a target.
        bad_count: The number of those lists that belong to items of another class, or None without a target.
    """

    id: int
    name: Any
    count: float
    target: Any
    bad_count: float | None

    def __str__(self) -> str:
        return f"item {self.id}" if self.name is None else printable(repr(self.name)[:60])


@dataclass(frozen=True, repr=False)
class Inequality(Result):
    """How unevenly the counts of k-occurrences are spread over the items.

    Attributes:
        skewness: The skewness of the counts.
        robin_hood: The share of all counts that would have to move to make them equal.
        antihub_fraction: The share of the items that are nobody's neighbour.
    """

    skewness: float
    robin_hood: float
    antihub_fraction: float

    def __str__(self) -> str:
        return (
            f"skewness {self.skewness:.2f}, Robin Hood {self.robin_hood:.2f}, "
            f"{percent(self.antihub_fraction)} antihubs"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Hubness(Inequality):
    """How often each item is among the others' k nearest, as `hubness` returns it.

    Attributes:
        skewness: The skewness of the counts.
        robin_hood: The share of all counts that would have to move to make them equal.
        antihub_fraction: The share of the items that are nobody's neighbour.
        k: The number of neighbours that each item lists.
        n_items: The number of items that were measured.
        baseline: The first three figures, were each item's neighbours drawn at random.
        hubs: The items with the largest counts, largest first.
        bad_hubs: The items with the largest counts from other classes, or None without a target.
        bad_fraction: The share of all neighbours that are of another class, or None without a target.
        occurrences: Each item's count. Items that tie for a place each get a share of it.

    Example:
        >>> import uncurse
        >>> uncurse.hubness([[0], [1], [3], [7]], k=1).occurrences.tolist()
        [1.0, 2.0, 1.0, 0.0]
    """

    k: int
    n_items: int
    baseline: Inequality
    hubs: list[Hub]
    bad_hubs: list[Hub] | None
    bad_fraction: float | None
    occurrences: Array = field(repr=False)

    def __str__(self) -> str:
        lines = [f"Hubness at k = {self.k}: {super().__str__()}", f"Random neighbours: {self.baseline}"]
        lines.append(f"Top hubs: {', '.join(f'{hub} ({figure(hub.count)})' for hub in self.hubs[:5])}")
        if self.bad_hubs:
            bad = (f"{hub} ({figure(hub.bad_count or 0)})" for hub in self.bad_hubs[:5])
            lines.append(f"Bad hubs: {', '.join(bad)}")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draw the histogram of counts, beside that of random neighbours.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.hubness(uncurse.datasets.cube(300, 20)).plot().figure.savefig("plot.png")
        """
        ax = plots.axes(ax, f"times among the {self.k} nearest", "items", log="y")
        top = max(self.occurrences.max(), 2 * self.k)
        step = np.ceil(top / 60)
        edges = np.arange(0, top + 2 * step, step) - 0.5
        counts = np.histogram(self.occurrences, edges)[0]
        ax.stairs(counts, edges, fill=True, baseline=0.7, color=plots.DATA, label="this data")
        by_chance = self.n_items * np.diff(_chance_of_at_most(edges, self.n_items, self.k))
        ax.plot(edges[:-1] + step / 2, by_chance, color=plots.MODEL, label="random neighbours")
        ax.set(xlim=(edges[0], None), ylim=(0.7, 2 * max(by_chance.max(), counts.max())))
        ax.legend(frameon=False)
        return ax


@beside_the_data
def hubness(
    data: Any,
    k: int = 10,
    metric: MetricChoice = None,
    *,
    target: Any = None,
    labels: Any = None,
    sample: int | None = None,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Hubness:
    """Count how often each item is among the others' k nearest. Items that tie for a place share it.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads. Or a whole
            graph, such as that of `reduce_hubness`, in which the tied items that a row lists share a place.
        k: The number of neighbours that each item lists.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        target: The class of each item, or the name of that column of a data frame, to find the bad hubs:
            those that items of other classes list.
        labels: A name for each item; by default the data's own.
        sample: How many random items to measure among themselves; by default all.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `Hubness`.

    Raises:
        NotApplicableError: There are fewer than k + 2 items, or the metric is "dot".
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> star = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]
        >>> hub = uncurse.hubness(star, k=1).hubs[0]
        >>> hub.id, hub.count
        (0, 4.0)
    """
    k = arguments.whole_number(k, "k")
    if isinstance(data, Neighbors):
        if len(data) != data.n_items or data.indices.shape[1] < k:
            raise ValueError(f"The graph must have a row for every item, and at least k = {k} columns.")
        if exclude_same is not None or exclude_within is not None:
            raise ValueError("Give exclude_same and exclude_within to the call that makes the graph.")
        known = Labels.of(None, len(data), data.query_labels)
        items, names = len(data), known.values if labels is None else known.one_each(labels, "labels")
    else:
        data, target, exclude_same = set_aside(data, target=target, exclude_same=exclude_same)
        subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
        if target is not None:
            subject.require_unseen_targets()
        generator = np.random.default_rng(rng)
        items, known, names = len(subject), subject.labels, subject.names(labels)
    classes, kinds = (
        (None, None) if target is None else interpret(checked_column(target, known), "classification")
    )

    if isinstance(data, Neighbors):
        ids, (counts, bad) = np.arange(items), occurrences_in(data, k, classes)
    else:
        ids = subject.sample(items if sample is None else arguments.whole_number(sample, "sample"), generator)
        subject = subject.subset(ids)
        subject.require(k + 2, f"Hubness at k = {k}")
        everyone = np.arange(len(subject))  # copies are interchangeable only without exclusions
        census = (
            Census(everyone, everyone, ids[:0]) if subject.exclusions else take_census(subject, generator)
        )
        counts, bad = occurrences(subject, census, k, None if classes is None else classes[ids])

    def top(by: Array) -> list[Hub]:
        return [
            Hub(
                id=int(ids[place]),
                name=None if names is None else python_values(names[ids[place : place + 1]])[0],
                count=float(counts[place]),
                target=None if classes is None or kinds is None else kinds[classes[ids[place]]],
                bad_count=None if bad is None else float(bad[place]),
            )
            for place in np.argsort(-by, kind="stable")[:_LISTED]
            if by[place] > 1e-9
        ]

    values = np.arange(min(len(ids), 10 * k + 50))
    return Hubness(
        *_inequality(counts, np.full(len(ids), 1 / len(ids)), k),
        k=k,
        n_items=len(ids),
        baseline=Inequality(
            *_inequality(values, np.diff(_chance_of_at_most(values, len(ids), k), prepend=0), k)
        ),
        hubs=top(counts),
        bad_hubs=None if bad is None else top(bad),
        bad_fraction=None if bad is None else float(bad.sum() / counts.sum()),
        occurrences=counts,
    )


def _chance_of_at_most(counts: Array, items: int, k: int) -> Array:
    return np.where(counts < 0, 0, bdtr(np.floor(counts).clip(0, items - 1), items - 1, k / (items - 1)))


def _inequality(counts: Array, shares: Array, k: int) -> tuple[float, float, float]:
    """Compute the fields of `Inequality` for counts of mean k, each held by a share of the items."""
    excess = np.where(np.abs(counts - k) > 1e-9 * k, counts - k, 0)
    skewness = shares @ excess**3 / (shares @ excess**2) ** 1.5 if excess.any() else 0
    return float(skewness), float(shares @ np.abs(excess) / (2 * k)), float(shares[counts == 0].sum())

"""The commands that search."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from uncurse.cli.feedback import plain_messages, say
from uncurse.cli.options import (
    CLUSTER,
    EXCLUSIONS,
    METHOD,
    RECALL,
    RESULTS,
    Data,
    Exclusive,
    OptionalQueries,
    Queries,
    Radius,
    taking,
)

_LARGEST_WHOLE_GRAPH = 40_000_000  # entries


@taking(RESULTS, METHOD, RECALL, EXCLUSIONS, CLUSTER)
def knn(
    data: Data,
    queries: OptionalQueries = None,
    k: Annotated[int, typer.Option("-k", help="How many neighbours.")] = 10,
    **options: Any,
) -> None:
    """Find the k nearest items of each query.

    Writes the columns query,rank,neighbor,distance.
    """
    has_exclusions = options["exclude_same"] is not None or options["exclude_within"] is not None
    if has_exclusions and (queries is not None or options["scheduler"]):
        raise typer.BadParameter("--exclude-same and --exclude-within take no QUERIES and no --scheduler.")
    _search(data, queries, options, "knn_graph" if queries is None else "knn", k=k)


@taking(RESULTS, METHOD, RECALL, CLUSTER)
def within(
    data: Data, queries: Queries, radius: Radius, exclusive: Exclusive = False, **options: Any
) -> None:
    """Find the items within a radius of each query.

    Writes the columns query,rank,neighbor,distance.
    """
    _search(data, queries, options, "range", radius=radius, inclusive=not exclusive)


@taking(RESULTS, METHOD, RECALL, CLUSTER)
def pairs(data: Data, radius: Radius, exclusive: Exclusive = False, **options: Any) -> None:
    """Find every pair of items within a radius of each other.

    Writes the columns left,right,distance.
    """
    _search(data, None, options, "pairs", radius=radius, inclusive=not exclusive)


@taking(RESULTS, METHOD, CLUSTER)
def groups(data: Data, radius: Radius, exclusive: Exclusive = False, **options: Any) -> None:
    """Group the items that a chain of pairs within a radius connects: duplicates, or clusters.

    Writes the columns item,group,size.
    """
    _search(data, None, options, "groups", radius=radius, inclusive=not exclusive)


@taking(METHOD, RECALL)
def build(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    k: Annotated[int, typer.Option("-k", help="With --recall: how many neighbours to calibrate for.")] = 10,
    **options: Any,
) -> None:
    """Build an index and save it. The other commands take it as their DATA."""
    from uncurse.cli.opening import check_index_name, open_index
    from uncurse.search import arguments

    with plain_messages(quiet=options["quiet"]):
        arguments.recall(options["recall"])
        check_index_name(output)
        with open_index(data, options) as (index, *_):
            index.prepare(recall=options["recall"], k=k).save(output)
        if options["explain"]:
            say(*str(index.explain()).split("\n"))


def _search(data: str, queries: str | None, options: dict[str, Any], query: str, **settings: Any) -> None:
    from uncurse.cli.opening import exclusions, open_index, read_queries, refuse_overwriting
    from uncurse.io.write import open_output
    from uncurse.search import arguments
    from uncurse.search.plan import pooled

    with plain_messages(quiet=options["quiet"]):
        if (recall := arguments.recall(options.get("recall", 1))) < 1:
            settings["recall"] = recall
        refuse_overwriting(options["output"], data, queries)
        with open_output(options["output"]) as write, open_index(data, options) as (index, _, groups):
            settings |= exclusions(groups, options)
            if queries is not None:
                settings["queries"] = read_queries(queries, index, options)
            notes = _Notes()
            write(notes.taken_of(_pieces(index, query, options, settings)))
            if options["explain"]:
                say(*str(index.explain()).split("\n"), *(f"Ran:     {plan}" for plan in notes.plans.values()))
            if recall < 1 and not options["quiet"]:
                say(f"Recall:  {pooled(notes.recalls, notes.sizes)}")


class _Notes:
    """The first plan of each strategy that made a piece of the answer, and each piece's recall."""

    def __init__(self) -> None:
        self.plans: dict[str, str] = {}
        self.recalls: list[Any] = []
        self.sizes: list[int] = []

    def taken_of(self, pieces: Iterable[Any]) -> Iterable[Any]:
        for piece in pieces:
            if hasattr(piece, "plan"):  # groups have none
                self.plans.setdefault(piece.plan.strategy, str(piece.plan))
                self.recalls.append(piece.recall)
                self.sizes.append(piece.entries)
            yield piece


def _pieces(index: Any, query: str, options: dict[str, Any], settings: dict[str, Any]) -> Iterable[Any]:
    import numpy as np

    from uncurse.search.api.limits import check_size
    from uncurse.search.arguments import MAX_RESULTS
    from uncurse.search.results import Groups

    if query == "groups":
        ids = np.arange(len(index)) if options["scheduler"] else index.ids
        return [Groups(index.groups(**settings), ids, index.labels)]
    limit = options["max_results"] or MAX_RESULTS
    if not options["scheduler"]:
        if query == "knn_graph":  # a graph in one piece measures each pair once, not twice
            settings["size"] = _LARGEST_WHOLE_GRAPH
        pieces = getattr(index, f"{query}_chunks")(**settings, limit=limit)
        return (piece for _, piece in pieces) if query == "range" else pieces
    answer = getattr(index, query)(**settings)
    if "queries" in settings:
        return [answer]
    check_size(answer.entries(), limit, "Ask for less")
    return answer

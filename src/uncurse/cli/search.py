"""The commands that search."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, say
from uncurse.cli.options import (
    Data,
    Exclusive,
    Explain,
    MaxResults,
    Method,
    Metric,
    OptionalQueries,
    Output,
    Pivots,
    Power,
    Queries,
    Quiet,
    Radius,
    Workers,
)


def knn(
    context: typer.Context,
    data: Data,
    queries: OptionalQueries = None,
    k: Annotated[int, typer.Option("-k", help="How many neighbours.")] = 10,
    metric: Metric = None,
    p: Power = None,
    method: Method = "auto",
    pivots: Pivots = None,
    output: Output = None,
    workers: Workers = -1,
    max_results: MaxResults = None,
    explain: Explain = False,
    quiet: Quiet = False,
) -> None:
    """Find the k nearest items of each query.

    Writes CSV with the columns query,rank,neighbor,distance.
    """
    _search(context.params, lambda index, batch: index.knn_graph(k) if batch is None else index.knn(batch, k))


def within(
    context: typer.Context,
    data: Data,
    queries: Queries,
    radius: Radius,
    exclusive: Exclusive = False,
    metric: Metric = None,
    p: Power = None,
    method: Method = "auto",
    pivots: Pivots = None,
    output: Output = None,
    workers: Workers = -1,
    max_results: MaxResults = None,
    explain: Explain = False,
    quiet: Quiet = False,
) -> None:
    """Find the items within a radius of each query.

    Writes CSV with the columns query,rank,neighbor,distance.
    """
    _search(context.params, lambda index, batch: index.range(batch, radius, inclusive=not exclusive))


def pairs(
    context: typer.Context,
    data: Data,
    radius: Radius,
    exclusive: Exclusive = False,
    metric: Metric = None,
    p: Power = None,
    method: Method = "auto",
    pivots: Pivots = None,
    output: Output = None,
    workers: Workers = -1,
    max_results: MaxResults = None,
    explain: Explain = False,
    quiet: Quiet = False,
) -> None:
    """Find every pair of items within a radius of each other.

    Writes CSV with the columns left,right,distance.
    """
    _search(context.params, lambda index, _: index.pairs(radius, inclusive=not exclusive))


def _search(options: dict[str, Any], ask: Callable[[Any, Any], Any]) -> None:
    """Run one command: `ask` takes the index and the queries, if there are any."""
    from uncurse.io.read import read
    from uncurse.io.write import open_output, write_csv

    settings = {name: options[name] for name in ("metric", "method", "pivots", "workers", "max_results")}
    output = None if options["output"] is None else Path(options["output"])
    with plain_messages(quiet=options["quiet"]), open_output(output) as stream:
        data = read(options["data"])
        queries = None if options.get("queries") is None else read(options["queries"])
        given = {name: value for name, value in settings.items() if value is not None}
        parameters = None if options["p"] is None else {"p": options["p"]}
        index = uncurse.Index(data, metric_params=parameters, progress=not options["quiet"], **given)
        result = ask(index, queries)
        if options["explain"]:
            say(str(index.explain()))
        write_csv(result, stream)

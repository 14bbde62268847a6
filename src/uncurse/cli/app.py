"""The commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_SOURCES = "a .npy or .fvecs file with a vector in each row, or example:digits"
Data = Annotated[str, typer.Argument(metavar="DATA", help=f"The items: {_SOURCES}.")]
Queries = Annotated[str, typer.Argument(metavar="QUERIES", help=f"The queries: {_SOURCES}.")]
OptionalQueries = Annotated[
    str | None,
    typer.Argument(metavar="QUERIES", help="The queries. Without them, each item's nearest other items."),
]
Radius = Annotated[float, typer.Option("--radius", "-r", help="The largest distance that matches.")]
Exclusive = Annotated[bool, typer.Option("--exclusive", help="Leave out what lies exactly at the radius.")]
Metric = Annotated[
    str, typer.Option(help="euclidean, cosine, manhattan, chebyshev, minkowski or precomputed.")
]
Power = Annotated[float | None, typer.Option("-p", help="The exponent of minkowski.")]
Method = Annotated[str, typer.Option(help="auto, scan, codes, pivots or simplex. All give the same answer.")]
Pivots = Annotated[int | None, typer.Option(help="How many pivots; by default, as many as pay.")]
Workers = Annotated[int, typer.Option(help="Threads to use; -1 for every core.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv file, instead of standard output.")
]
MaxResults = Annotated[int | None, typer.Option(help="Allow answers of up to this many rows.")]
Explain = Annotated[bool, typer.Option("--explain", help="Say which method was used, and why.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress or notices.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"uncurse {uncurse.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Fast exact nearest-neighbour search. Try: uncurse knn example:digits -k 3"""


@app.command()
def knn(
    context: typer.Context,
    data: Data,
    queries: OptionalQueries = None,
    k: Annotated[int, typer.Option("-k", help="How many neighbours.")] = 10,
    metric: Metric = "euclidean",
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


@app.command("range")
def within(
    context: typer.Context,
    data: Data,
    queries: Queries,
    radius: Radius,
    exclusive: Exclusive = False,
    metric: Metric = "euclidean",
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


@app.command()
def pairs(
    context: typer.Context,
    data: Data,
    radius: Radius,
    exclusive: Exclusive = False,
    metric: Metric = "euclidean",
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


def main() -> None:
    app(prog_name="uncurse")

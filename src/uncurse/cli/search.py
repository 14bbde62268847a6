"""The commands that search."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from uncurse.cli.feedback import plain_messages, say
from uncurse.cli.options import METHOD, RESULTS, Data, Exclusive, OptionalQueries, Queries, Radius, taking


@taking(RESULTS, METHOD)
def knn(
    data: Data,
    queries: OptionalQueries = None,
    k: Annotated[int, typer.Option("-k", help="How many neighbours.")] = 10,
    **options: Any,
) -> None:
    """Find the k nearest items of each query.

    Writes the columns query,rank,neighbor,distance.
    """
    _search(
        data,
        queries,
        options,
        lambda index, batch: index.knn_graph(k) if batch is None else index.knn(batch, k),
    )


@taking(RESULTS, METHOD)
def within(
    data: Data, queries: Queries, radius: Radius, exclusive: Exclusive = False, **options: Any
) -> None:
    """Find the items within a radius of each query.

    Writes the columns query,rank,neighbor,distance.
    """
    _search(data, queries, options, lambda index, batch: index.range(batch, radius, inclusive=not exclusive))


@taking(RESULTS, METHOD)
def pairs(data: Data, radius: Radius, exclusive: Exclusive = False, **options: Any) -> None:
    """Find every pair of items within a radius of each other.

    Writes the columns left,right,distance.
    """
    _search(data, None, options, lambda index, _: index.pairs(radius, inclusive=not exclusive))


@taking(METHOD)
def build(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    **options: Any,
) -> None:
    """Build an index and save it. The other commands take it as their DATA."""
    from uncurse.cli.opening import open_index
    from uncurse.search.saving.container import is_index

    with plain_messages(quiet=options["quiet"]):
        if output.is_file() and output.stat().st_size and not is_index(output):
            raise ValueError(
                f"{output} exists and is not an index, so it is not replaced. Choose another name."
            )
        if not output.parent.is_dir():
            raise ValueError(f"Cannot write {output}: there is no folder {output.parent}.")
        index = open_index(data, options)[0].prepare()
        index.save(output)
        if options["explain"]:
            say(str(index.explain()))


def _search(data: str, queries: str | None, options: dict[str, Any], ask: Callable[[Any, Any], Any]) -> None:
    """Run one command: `ask` takes the index and the queries, if there are any."""
    from uncurse.cli.opening import open_index, read_queries, refuse_overwriting
    from uncurse.io.write import open_output

    with plain_messages(quiet=options["quiet"]):
        refuse_overwriting(options["output"], data, queries)
        with open_output(options["output"]) as write:
            index = open_index(data, options)[0]
            result = ask(index, None if queries is None else read_queries(queries, index, options))
            if options["explain"]:
                say(str(index.explain()))
            write([result])

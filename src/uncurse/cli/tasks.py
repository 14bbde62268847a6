"""The commands that cluster and clean. Each writes a row for every item, and a summary as a notice."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, say, spinner
from uncurse.cli.options import GROUPS, RECALL, TABLE, Data, taking

if TYPE_CHECKING:
    from uncurse.cli.opening import Opened

Neighbours = Annotated[
    int | None, typer.Option("-k", help="The neighbours to judge by; by default 10 to 50.")
]


@taking(TABLE, RECALL)
def clusters(
    data: Data,
    min_cluster_size: Annotated[int, typer.Option(help="The fewest items that make a cluster.")] = 5,
    min_samples: Annotated[
        int | None, typer.Option(help="More calls more items noise; by default the cluster size.")
    ] = None,
    selection: Annotated[
        str, typer.Option(help="eom for the most stable clusters, or leaf for the finest.")
    ] = "eom",
    epsilon: Annotated[float, typer.Option(help="Merge clusters that lie nearer than this.")] = 0,
    **options: Any,
) -> None:
    """Find clusters by HDBSCAN.

    Writes the columns item,cluster,probability. The cluster -1 is noise.
    """
    settings = {"selection": selection, "epsilon": epsilon, "recall": options["recall"]}
    _run(
        data,
        options,
        lambda opened: uncurse.clusters(opened.items, min_cluster_size, min_samples, **settings),
    )


@taking(TABLE, RECALL)
def dedupe(
    data: Data,
    radius: Annotated[
        float | None,
        typer.Option("--radius", "-r", help="The largest distance between copies; by default from a gap."),
    ] = None,
    keep: Annotated[
        str, typer.Option(help="Which copy to keep: first, last, or the highest in this column.")
    ] = "first",
    against: Annotated[
        str | None, typer.Option(help="Another set, read as DATA is. Items near one of its own are leaks.")
    ] = None,
    **options: Any,
) -> None:
    """Decide which items to keep, so that no two are copies.

    Writes the columns item,status,original,distance. The status is kept, duplicate or leak.
    """
    from uncurse.cli.opening import read_queries

    if is_column := keep not in ("first", "last"):
        if options["target"]:
            raise typer.BadParameter("--keep takes the place of --target. Name the --columns to compare.")
        options["target"] = keep

    def task(opened: "Opened") -> Any:
        index, column, _ = opened
        others = None if against is None else read_queries(against, index, options)
        roles = {"keep": column} if is_column else {"keep": keep, "target": column}
        return uncurse.deduplicate(index, radius, against=others, recall=options["recall"], **roles)

    _run(data, options, task, against)


@taking(TABLE, RECALL, GROUPS)
def outliers(
    data: Data,
    k: Neighbours = None,
    false_share: Annotated[float, typer.Option(help="The share of the flags that may be false.")] = 0.1,
    **options: Any,
) -> None:
    """Score how far each item stands apart from its neighbours.

    Writes the columns item,score,p_value,flagged.
    """
    settings = {"k": k, "false_share": false_share, "recall": options["recall"]}
    _run(data, options, lambda opened: uncurse.outliers(opened.items, exclude_same=opened.groups, **settings))


@taking(TABLE, RECALL, GROUPS)
def label_errors(data: Data, k: Neighbours = None, **options: Any) -> None:
    """Find the items whose class, in --target, is probably wrong.

    Writes the columns item,score,given,suggested,flagged.
    """

    def task(opened: "Opened") -> Any:
        index, target, groups = opened
        if target is None:
            raise ValueError(f"{data} has no column of classes. Name one with --target.")
        return uncurse.label_errors(index, target, k=k, exclude_same=groups, recall=options["recall"])

    _run(data, options, task)


def _run(
    data: str, options: dict[str, Any], task: Callable[["Opened"], Any], other: str | None = None
) -> None:
    from uncurse.cli.opening import open_with_target, refuse_overwriting
    from uncurse.io.write import open_output

    with plain_messages(quiet=options["quiet"]):
        refuse_overwriting(options["output"], data, other, options["target"])
        with open_output(options["output"]) as write, open_with_target(data, options) as opened:
            with spinner("Searching", quiet=options["quiet"]):
                result = task(opened)
            write([result])
        if not options["quiet"]:
            say(*str(result).split("\n"))

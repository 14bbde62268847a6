"""The command that treats."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, say, show
from uncurse.cli.options import EXCLUSIONS, SAMPLING, Json, taking


@taking(EXCLUSIONS, SAMPLING)
def treat(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A table or a matrix, as for the other commands.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the treated rows: .parquet, .csv, .jsonl or .npz."),
    ] = None,
    index: Annotated[
        Path | None, typer.Option(help="Save an index through the treatment. It takes raw queries.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="classification or regression, where it could be either.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use at most 3,000 rows, and no forest.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Find the scaling, projection, weights and metric under which neighbours predict best.

    The treated rows have the columns id and target, if the data has those, and x0, x1 and so on.
    """
    from uncurse.cli import opening
    from uncurse.io.write import Rows, open_output

    with plain_messages(quiet=options["quiet"]), contextlib.ExitStack() as stack:
        opening.refuse_overwriting(output, data, options["target"])
        opening.check_index_name(index)
        if output is not None and (str(output) == "-" or output == index):
            raise ValueError("The treated rows need a file of their own.")
        write = None if output is None else stack.enter_context(open_output(output))
        target, options = opening.target_file(options)
        items = opening.read_data(data, options, mixed=True)
        target = items.target if target is None else target
        running = {"workers": options["workers"], "progress": False if options["quiet"] else None}
        settings = {"metric": options["metric"], "task": task, "quick": quick, "rng": options["seed"]}
        cure = uncurse.treat(
            items, target, **settings, **opening.exclusions(items.groups, options), **running
        )
        show(json.dumps(cure.to_dict(), indent=2, allow_nan=False) if as_json else str(cure))
        if index is not None:
            uncurse.Index(items, treatment=cure, **running).prepare().save(index)
        if write is not None:
            write([Rows(cure.transform(items), items.labels, target)])
            if cure.metric != "euclidean" and not options["quiet"]:
                say(f"Search {output} with --metric {cure.metric}, which the file does not record.")

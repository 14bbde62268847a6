"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]
Group = dict[str, tuple[Any, Any]]  # each option's type and default

_SOURCES = "a file, a folder of images, - for standard input, or example:NAME, such as example:digits"
Data = Annotated[str, typer.Argument(metavar="DATA", help=f"The items: a saved index, {_SOURCES}.")]
Queries = Annotated[
    str, typer.Argument(metavar="QUERIES", help="The queries, which are read as the items were.")
]
OptionalQueries = Annotated[
    str | None,
    typer.Argument(metavar="QUERIES", help="The queries. Without them, each item's nearest other items."),
]
Radius = Annotated[float, typer.Option("--radius", "-r", help="The largest distance that matches.")]
Exclusive = Annotated[bool, typer.Option("--exclusive", help="Leave out what lies exactly at the radius.")]
Json = Annotated[bool, typer.Option("--json", help="Write JSON instead of text.")]


def _group(panel: str, **options: tuple[Any, ...]) -> Group:
    """Each option is its type, its default, its help, and its flags if they are not just its name."""
    return {
        name: (
            Annotated[
                kind,
                typer.Option(*flags or [f"--{name.replace('_', '-')}"], help=text, rich_help_panel=panel),
            ],
            default,
        )
        for name, (kind, default, text, *flags) in options.items()
    }


READING = _group(
    "Reading",
    columns=(str | None, None, "The columns to compare, as a,b or first:last. By default, the numeric ones."),
    id=(str | None, None, "The column that names the rows; '' for none."),
    target=(
        str | None,
        None,
        "The column to be predicted; '' for none. A file of one will do.",
    ),
    standardize=(bool, False, "Bring each column to mean 0 and deviation 1."),
    drop_missing=(bool, False, "Leave out rows with a missing value."),
    bits=(bool, False, "The items are packed bits: bytes, 64-bit hashes, or hex."),
    base=(int | None, None, "10 or 16, for hashes that could be decimal or hex. It implies --bits."),
    decimal=(str | None, None, "The decimal mark, . or , where a number such as 1,200 could have either."),
    format=(str | None, None, "Such as csv or lines, where the file's name does not tell."),
)
METRIC = _group(
    "Metric",
    metric=(
        str | None,
        None,
        "Such as euclidean, cosine, levenshtein or jaccard; by default it suits the data.",
    ),
    p=(float | None, None, "The exponent of minkowski.", "-p"),
    window=(int | None, None, "For dtw: the most steps by which aligned values may be apart."),
    period=(
        str | None,
        None,
        "For euclidean and manhattan: where coordinates wrap, as 360 or as one for each column, 360,0.",
    ),
)
METHOD = _group(
    "Method",
    method=(
        str | None,
        None,
        "auto, scan, codes, tree, postings, pivots or simplex. All give the same answer.",
    ),
    pivots=(int | None, None, "How many pivots; by default, as many as pay."),
    explain=(bool, False, "Say which method was used, and why."),
)
RECALL = _group(
    "Method",
    recall=(
        float,
        1.0,
        "The share of the true answer that must be found, such as 0.99. Below 1 may be much quicker.",
    ),
)
_OUTPUT = (
    Path | None,
    None,
    "A .csv, .tsv, .jsonl, .parquet or .npz file, instead of standard output.",
    "--output",
    "-o",
)
RESULTS = _group(
    "Results",
    output=_OUTPUT,
    show_text=(bool, False, "Show strings themselves, rather than their numbers."),
    max_results=(int | None, None, "Allow answers of up to this many rows."),
)
TABLE = _group("Results", output=_OUTPUT)
_GROUPS = (
    str | None,
    None,
    "A column of groups, such as batches. Their members are not each other's neighbours.",
)
GROUPS = _group("Reading", exclude_same=_GROUPS)
EXCLUSIONS = GROUPS | _group(
    "Reading", exclude_within=(int | None, None, "Items within so many rows of each other are no neighbours.")
)
CLUSTER = _group(
    "Running", scheduler=(str | None, None, "A Dask scheduler's address. Its workers read DATA and hold it.")
)
SAMPLING = _group("Running", seed=(int, 0, "Seeds the samples."))
RUNNING = _group(
    "Running",
    workers=(int, -1, "Threads to use; -1 for every core."),
    quiet=(bool, False, "Show no progress or notices.", "--quiet", "-q"),
)


def taking(*groups: Group) -> Callable[[Command], Command]:
    """Put these options in a command's signature, where Typer looks. They reach it in `**options`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for group in (*groups, METRIC, READING, RUNNING)
            for name, (kind, default) in group.items()
        ]
        own = list(signature.parameters.values())[:-1]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        return command

    return decorate

"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

_SOURCES = "a .npy or .fvecs file with a vector in each row, or example:NAME, such as example:digits"
Data = Annotated[str, typer.Argument(metavar="DATA", help=f"The items: {_SOURCES}.")]
Queries = Annotated[str, typer.Argument(metavar="QUERIES", help=f"The queries: {_SOURCES}.")]
OptionalQueries = Annotated[
    str | None,
    typer.Argument(metavar="QUERIES", help="The queries. Without them, each item's nearest other items."),
]
Radius = Annotated[float, typer.Option("--radius", "-r", help="The largest distance that matches.")]
Exclusive = Annotated[bool, typer.Option("--exclusive", help="Leave out what lies exactly at the radius.")]
Metric = Annotated[
    str | None,
    typer.Option(help="Such as euclidean, cosine, levenshtein or jaccard; by default it suits the data."),
]
Power = Annotated[float | None, typer.Option("-p", help="The exponent of minkowski.")]
Method = Annotated[
    str, typer.Option(help="auto, scan, codes, tree, postings, pivots or simplex. All give the same answer.")
]
Pivots = Annotated[int | None, typer.Option(help="How many pivots; by default, as many as pay.")]
Workers = Annotated[int, typer.Option(help="Threads to use; -1 for every core.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv file, instead of standard output.")
]
MaxResults = Annotated[int | None, typer.Option(help="Allow answers of up to this many rows.")]
Explain = Annotated[bool, typer.Option("--explain", help="Say which method was used, and why.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress or notices.")]
Json = Annotated[bool, typer.Option("--json", help="Write JSON instead of text.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the samples.")]

"""The commands that measure."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, show, spinner
from uncurse.cli.options import Data, Json, Metric, Power, Quiet, Seed, Workers

_METHODS = (
    "auto, levina-bickel, mle, twonn, gride, danco, tle, ess, mom, mada, correlation, lpca, fisher or mst"
)


def diagnose(
    data: Data,
    metric: Metric = None,
    p: Power = None,
    target: Annotated[
        str | None, typer.Option(help="A .npy file with a class or a number for each item.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="classification or regression, where it could be either.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="The neighbours to judge by.")] = 10,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a .html or .json report.")
    ] = None,
    as_json: Json = False,
    seed: Seed = 0,
    workers: Workers = -1,
    quiet: Quiet = False,
) -> None:
    """Say what the curse of dimensionality does to the data, and what to do about it."""
    from uncurse.io.atomic import replacing
    from uncurse.io.read import read

    suffix = None if output is None else output.suffix.lower()
    if suffix not in (None, ".html", ".htm", ".json"):
        raise typer.BadParameter("name the report .html or .json", param_hint="--output")
    with plain_messages(quiet=quiet):
        with (
            contextlib.nullcontext() if output is None else replacing(output) as stream,
            spinner("Measuring", quiet=quiet),
        ):
            known = None if target is None else read(target)
            report = uncurse.diagnose(read(data), metric, known, k=k, task=task, **_common(p, workers, seed))
            if stream is not None:
                stream.write(
                    _json(report.to_dict()) if suffix == ".json" else report.to_html(title=Path(data).name)
                )
        show(
            _json(report.to_dict())
            if as_json
            else report.to_text(min(shutil.get_terminal_size().columns, 120))
        )


def dimension(
    data: Data,
    metric: Metric = None,
    p: Power = None,
    method: Annotated[
        list[str] | None, typer.Option(help=f"{_METHODS}. Repeat it, or use commas, for several.")
    ] = None,
    k: Annotated[
        str | None, typer.Option("-k", help="A classic method's neighbours: 20, or a range as 10,20.")
    ] = None,
    unbiased: Annotated[
        bool, typer.Option("--unbiased", help="Take k − 2 as levina-bickel's numerator.")
    ] = False,
    sample: Annotated[int | None, typer.Option(help="How many items a classic method looks around.")] = None,
    as_json: Json = False,
    seed: Seed = 0,
    workers: Workers = -1,
    quiet: Quiet = False,
) -> None:
    """Estimate how many dimensions the data really has."""
    from uncurse.io.read import read

    names = [name.strip() for group in method or ["auto"] for name in group.split(",")]
    settings: dict[str, Any] = {"unbiased": True} if unbiased else {}
    if k is not None:
        ranks = k.replace(",", " ").split()
        if not ranks or not all(rank.isdecimal() for rank in ranks):
            raise typer.BadParameter(f"expected a number, or two with a comma, not {k!r}", param_hint="-k")
        settings["k"] = int(ranks[0]) if len(ranks) == 1 else tuple(map(int, ranks))
    with plain_messages(quiet=quiet):
        with spinner("Measuring", quiet=quiet):
            settings |= _common(p, workers, seed)
            results = uncurse.intrinsic_dimension(read(data), metric, method=names, sample=sample, **settings)
        if as_json:
            plain = {name: result.to_dict() for name, result in results.items()}
            show(_json(plain if len(plain) > 1 else plain[names[0]]))
            return
        show("\n".join(map(str, results.values())))
        if (profile := getattr(results.get("auto"), "profile", None)) is not None:
            show(f"\n{profile}")


def _common(p: float | None, workers: int, seed: int) -> dict[str, Any]:
    return {"metric_params": None if p is None else {"p": p}, "workers": workers, "rng": seed}


def _json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2, allow_nan=False)

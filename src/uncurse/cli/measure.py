"""The commands that measure."""

import contextlib
import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import uncurse
from uncurse.cli.feedback import plain_messages, show, spinner
from uncurse.cli.options import CLUSTER, EXCLUSIONS, SAMPLING, Data, Json, taking

_METHODS = (
    "auto, levina-bickel, mle, twonn, gride, danco, tle, ess, mom, mada, correlation, lpca, fisher or mst"
)


@taking(EXCLUSIONS, SAMPLING, CLUSTER)
def diagnose(
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a .html or .json report.")
    ] = None,
    as_json: Json = False,
    k: Annotated[int, typer.Option("-k", help="The neighbours to judge by.")] = 10,
    task: Annotated[
        str | None, typer.Option(help="classification or regression, where it could be either.")
    ] = None,
    **options: Any,
) -> None:
    """Say what the curse of dimensionality does to the data, and what to do about it."""
    from uncurse._files import replacing
    from uncurse.cli.opening import exclusions, open_with_target, refuse_overwriting
    from uncurse.report.calls import Commands
    from uncurse.report.findings import put_in_words

    suffix = None if output is None else output.suffix.lower()
    if suffix not in (None, ".html", ".htm", ".json"):
        raise typer.BadParameter("name the report .html or .json", param_hint="--output")
    with plain_messages(quiet=options["quiet"]), contextlib.ExitStack() as stack:
        refuse_overwriting(output, data)
        with contextlib.nullcontext() if output is None else replacing(output) as stream:
            index, target, groups = stack.enter_context(open_with_target(data, options))
            with spinner("Measuring", quiet=options["quiet"]):
                report = uncurse.diagnose(
                    index, target=target, k=k, task=task, rng=options["seed"], **exclusions(groups, options)
                )
                calls = Commands.of(
                    None,
                    options["metric"],
                    None,
                    target=None,
                    groups=None,
                    window=options["exclude_within"],
                    k=k,
                )
                verdict, findings = put_in_words(report, calls)
                report = replace(report, verdict=verdict, findings=findings)
                if stream is not None:
                    stream.write(
                        _json(report.to_dict())
                        if suffix == ".json"
                        else report.to_html(title=Path(data).name)
                    )
        show(
            _json(report.to_dict())
            if as_json
            else report.to_text(min(shutil.get_terminal_size().columns, 120))
        )


@taking(EXCLUSIONS, SAMPLING, CLUSTER)
def dimension(
    data: Data,
    estimators: Annotated[
        list[str] | None, typer.Option("--method", help=f"{_METHODS}. Repeat it, or use commas, for several.")
    ] = None,
    k: Annotated[
        str | None, typer.Option("-k", help="A classic method's neighbours: 20, or a range as 10,20.")
    ] = None,
    unbiased: Annotated[
        bool, typer.Option("--unbiased", help="Take k − 2 as levina-bickel's numerator.")
    ] = False,
    sample: Annotated[int | None, typer.Option(help="How many items a classic method looks around.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Estimate how many dimensions the data really has."""
    from uncurse.cli.opening import exclusions, open_index

    names = [name.strip() for group in estimators or ["auto"] for name in group.split(",")]
    settings: dict[str, Any] = {"unbiased": True} if unbiased else {}
    if k is not None:
        ranks = k.replace(",", " ").split()
        if not ranks or not all(rank.isdecimal() for rank in ranks):
            raise typer.BadParameter(f"expected a number, or two with a comma, not {k!r}", param_hint="-k")
        settings["k"] = int(ranks[0]) if len(ranks) == 1 else tuple(map(int, ranks))
    with plain_messages(quiet=options["quiet"]), open_index(data, options, progress=False) as opened:
        with spinner("Measuring", quiet=options["quiet"]):
            results = uncurse.intrinsic_dimension(
                opened.items,
                method=names,
                sample=sample,
                rng=options["seed"],
                **exclusions(opened.groups, options),
                **settings,
            )
        if as_json:
            plain = {name: result.to_dict() for name, result in results.items()}
            show(_json(plain if len(plain) > 1 else plain[names[0]]))
            return
        show("\n".join(map(str, results.values())))
        if (profile := getattr(results.get("auto"), "profile", None)) is not None:
            show(f"\n{profile}")


def _json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2, allow_nan=False)

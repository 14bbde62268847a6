"""From a command's arguments to an index and its queries."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import uncurse
from uncurse.cli.feedback import say
from uncurse.datasets import Dataset
from uncurse.io.source import Source
from uncurse.search.saving.container import is_index
from uncurse.spaces.registry import METRICS, canonical

_FIXED_BY_BUILD = ("metric", "p", "method", "pivots", "columns", "standardize")


def open_index(
    name: str, options: dict[str, Any], *, progress: bool = True
) -> tuple[uncurse.Index, Dataset | None]:
    """The index, and the data unless it was a saved one."""
    running = {key: options[key] for key in ("workers", "max_results") if options.get(key) is not None}
    running["progress"] = progress and not options["quiet"]
    if is_index(Path(name)):
        for key in _FIXED_BY_BUILD:
            if options.get(key) not in (None, False):
                raise ValueError(
                    f"{name} is a saved index, "
                    f"so {'-' if key == 'p' else '--'}{key} was fixed when it was built."
                )
        return uncurse.load(name, **running), None
    data = _read(name, options, standardize=options["standardize"])
    choices = {key: options[key] for key in ("method", "pivots") if options.get(key) is not None}
    parameters = None if options["p"] is None else {"p": options["p"]}
    return uncurse.Index(data, options["metric"], metric_params=parameters, **choices, **running), data


def read_queries(name: str, index: uncurse.Index, options: dict[str, Any]) -> Dataset:
    return _read(name, options | {"bits": options["bits"] or index.layout.is_packed}, like=index)


def _read(name: str, options: dict[str, Any], **more: Any) -> Dataset:
    metric, columns = canonical(options["metric"]), options["columns"]
    takes_text, takes_numbers = (metric in METRICS[kind] for kind in ("strings", "numbers"))
    data = uncurse.read(
        name,
        columns=None if columns is None else [column.strip() for column in columns.split(",")],
        text=True if options["bits"] else takes_text if takes_text != takes_numbers else None,
        **{key: options[key] for key in ("format", "id", "target", "drop_missing")},
        **more,
    )
    for note in [] if options["quiet"] else data.notes:
        say(note)
    if options.get("show_text") and data.layout.is_text:
        data = replace(data, labels=np.array(data.data, object))
    return (
        replace(data, data=uncurse.Bits(data.data), layout=data.layout._replace(is_packed=True))
        if options["bits"]
        else data
    )


def refuse_overwriting(output: Path | None, *inputs: str | None) -> None:
    for name in filter(None, inputs):
        given = Source.named(name).path
        if output is not None and output.is_file() and given.is_file() and output.samefile(given):
            raise ValueError(f"The output, {output}, is also an input. Choose another name.")

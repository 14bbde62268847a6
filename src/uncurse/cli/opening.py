"""From a command's arguments to an index and its queries."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import uncurse
from uncurse.cli.feedback import say
from uncurse.datasets import Dataset
from uncurse.io.source import Source
from uncurse.search.store.saving.container import is_index
from uncurse.spaces.registry import METRICS, canonical

_FIXED_BY_BUILD = (
    "metric",
    "p",
    "window",
    "period",
    "method",
    "pivots",
    "columns",
    "standardize",
    "exclude_same",
)


class Opened(NamedTuple):
    items: Any  # an index
    target: Any = None
    groups: Any = None


@contextlib.contextmanager
def open_index(
    name: str, options: dict[str, Any], *, progress: bool = True, with_target: bool = False
) -> Iterator[Opened]:
    """Open the index, with the data's target and groups if it has those."""
    running = {key: options[key] for key in ("workers", "max_results") if options.get(key) is not None}
    choices = {key: options[key] for key in ("method", "pivots") if options.get(key) is not None}
    choices |= {
        "metric": options["metric"],
        "metric_params": _metric_params(options),
    }
    reading = _reading(options) | {"standardize": options["standardize"]}
    progress = progress and not options["quiet"]
    if is_index(Path(name)):
        for key in _FIXED_BY_BUILD:
            if options.get(key) is not None and options[key] is not False:
                raise ValueError(
                    f"{name} is a saved index, "
                    f"so {'-' if key == 'p' else '--'}{key.replace('_', '-')} was fixed when it was built."
                )
        if options.get("scheduler"):
            raise ValueError(f"{name} is a saved index, and --scheduler needs the data itself.")
        if with_target and options["target"]:
            raise ValueError(f"{name} is a saved index, and holds no target. Give --target a file of one.")
        yield Opened(uncurse.load(name, **running, progress=progress))
    elif options.get("scheduler"):
        if options.get("show_text"):
            raise ValueError("With --scheduler the strings stay on the workers, so leave out --show-text.")
        if options.get("exclude_same"):
            raise ValueError("--exclude-same needs all the items in one place, so leave out --scheduler.")
        with _client(options["scheduler"]) as client:
            from uncurse.distributed import ShardedIndex

            running["workers"] = max(running["workers"], 1)
            sharded = ShardedIndex(name, client=client, read_options=reading, **choices, **running)
            _tell(sharded.notes, options)
            yield Opened(sharded)  # `diagnose` finds a sharded index's own target
    else:
        data = _read(name, options, reading)
        opened = Opened(
            uncurse.Index(data, **choices, **running, progress=progress), data.target, data.groups
        )
        del data  # the index has its own copy
        yield opened


@contextlib.contextmanager
def open_with_target(name: str, options: dict[str, Any]) -> Iterator[Opened]:
    """Open the index, with the target that is a column of the data or a file of its own."""
    target, options = target_file(options)
    with open_index(name, options, progress=False, with_target=True) as opened:
        yield opened if target is None else opened._replace(target=target)


def target_file(options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """If --target names a file, return its values, and the options without it."""
    if not (path := options["target"]) or not Path(path).is_file():
        return None, options
    with contextlib.suppress(ValueError):  # its numbers, beside which text only names the rows
        return uncurse.read(path, target="", text=False).data, options | {"target": None}
    return uncurse.read(path, target="").data, options | {"target": None}


def _metric_params(options: dict[str, Any]) -> dict[str, Any] | None:
    given = {key: options[key] for key in ("p", "window", "period") if options[key] is not None}
    if "period" in given:
        try:
            periods = [float(each) for each in given["period"].split(",")]
        except ValueError:
            raise ValueError(
                f"--period takes numbers, such as 360 or 360,0, not {given['period']!r}."
            ) from None
        given["period"] = periods[0] if len(periods) == 1 else periods
    return given or None


def exclusions(groups: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that leave out related items, if any were asked for."""
    given = {"exclude_same": groups, "exclude_within": options.get("exclude_within")}
    return {name: value for name, value in given.items() if value is not None}


def read_data(name: str, options: dict[str, Any], **more: Any) -> Dataset:
    return _read(name, options, _reading(options) | {"standardize": options["standardize"]} | more)


def read_queries(name: str, index: Any, options: dict[str, Any]) -> Dataset:
    return _read(name, options, _reading(options) | {"like": index})


@contextlib.contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError('--scheduler needs Dask. Install it: pip install "dask[distributed]"') from None
    try:
        with Client(address, timeout=10) as client:
            yield client
    except KilledWorker:
        raise ValueError(
            "Workers kept dying on one task, most likely for lack of memory. Add workers."
        ) from None


def _reading(options: dict[str, Any]) -> dict[str, Any]:
    metric, columns = canonical(options["metric"]), options["columns"]
    takes_text, takes_numbers = (metric in METRICS[kind] for kind in ("strings", "numbers"))
    return {
        "columns": None if columns is None else [column.strip() for column in columns.split(",")],
        "groups": options.get("exclude_same"),
        "text": takes_text if takes_text != takes_numbers else None,
        **{
            key: options[key]
            for key in ("format", "id", "target", "drop_missing", "bits", "base", "decimal", "metric")
        },
    }


def _read(name: str, options: dict[str, Any], reading: dict[str, Any]) -> Dataset:
    data = uncurse.read(name, **reading)
    _tell(data.notes, options)
    if options.get("show_text") and data.layout.is_text:
        texts = data.data
        if data.layout.is_packed:
            rows = [row.tobytes() for row in data.data.packed]
            texts = [str(int.from_bytes(row)) if data.layout.base == 10 else row.hex() for row in rows]
        data = replace(data, labels=np.array(texts, object))
    return data


def _tell(notes: list[str], options: dict[str, Any]) -> None:
    for note in [] if options["quiet"] else notes:
        say(note)


def check_index_name(path: Path | None) -> None:
    if path is not None and path.is_file() and path.stat().st_size and not is_index(path):
        raise ValueError(f"{path} exists and is not an index, so it is not replaced. Choose another name.")
    if path is not None and not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")


def refuse_overwriting(output: Path | None, *inputs: str | None) -> None:
    for name in filter(None, inputs):
        given = Source.named(name).path
        if output is not None and output.is_file() and given.is_file() and output.samefile(given):
            raise ValueError(f"The output, {output}, is also an input. Choose another name.")

"""What a saved index holds: its items, ids and metric, which every later release can read, and its filter."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets.dataset import Layout
from uncurse.search.arguments import MAX_ITEMS
from uncurse.search.planning.strategy import Preferences
from uncurse.search.store.labels import Column, Labels
from uncurse.search.store.saving import approximations, filters
from uncurse.search.store.saving.container import well_formed
from uncurse.search.store.saving.values import is_plain
from uncurse.search.store.segments import Segment
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.base import Space, require
from uncurse.spaces.custom.objects import Objects
from uncurse.spaces.sparse.sets import JaccardSets
from uncurse.spaces.strings.texts import as_list
from uncurse.spaces.transforms.transform import Transform

_WITNESSES = 32  # distances that a function and items passed again must reproduce
_USERS_OWN = ("objects", "members")  # fields of a space that may have no plain form


def describe(
    whole: Snapshot, metric: Any, parameters: dict[str, Any], layout: Layout, *, plain: bool
) -> dict[str, Any]:
    """Describe an index in plain values; or, for a pickle, which can hold anything, without `plain`."""
    (segment,), preferences = whole.segments, whole.preferences.after_a_change
    space, ids, frame_index = segment.space, segment.ids, whole.labels.frame_index
    saved, built = space.saved(), filters.describe(segment.planner)
    if plain:
        saved = {name: value if is_plain(value) else None for name, value in saved.items()}
    is_whole = all(saved.get(name, True) is not None for name in _USERS_OWN)
    if isinstance(space, JaccardSets) and (space.is_renumbered_when_saved or not is_whole):
        built = None
    return {
        "family": space.family,
        "metric": space.metric,
        "metric_params": parameters if not plain or is_plain(parameters) else None,
        "space": saved,
        "size": len(space),
        "ids": ids,
        "next_id": whole.next_id,
        "labels": _held(whole.labels.names, ids, plain=plain),
        "frame_index": _held(frame_index, ids, plain=plain)
        if isinstance(frame_index, Column)
        else frame_index,
        "layout": layout._asdict(),
        "method": preferences.method,
        "pivots": None if preferences.pivots is None else int(preferences.pivots),
        "pivot_selection": preferences.selection,
        "witnesses": _witnesses(space) if plain and (space.opaque or not is_whole) else None,
        "filter": built,
        "approximation": approximations.describe(segment),
    }


def _held(column: Column | None, ids: Array | None, *, plain: bool) -> Array | None:
    """Return the labels of the items that are left."""
    if column is None:
        return None
    labels = column.values if ids is None else column.values[ids]
    if plain and not is_plain(labels):
        label = next(label for label in labels if not is_plain(label))
        raise TypeError(
            f"The label {label!r} is a {type(label).__name__}, which a file can't hold. Label the items with "
            "text, numbers, times or tuples of those; or pickle the index."
        )
    return labels


def restore_space(saved: dict[str, Any], metric: Any, items: Any, processes: int) -> Space[Any]:
    with well_formed():
        family, fields = saved["family"], saved["space"]
        needs_items = any(fields.get(name, True) is None for name in _USERS_OWN)
        require(0 <= saved["size"] <= MAX_ITEMS)
        ids = np.arange(saved["size"]) if saved["ids"] is None else saved["ids"]
    if (family == Objects.family) != callable(metric):
        raise ValueError(
            "This index has a metric of your own, which a file can't hold. Pass it again: "
            "uncurse.load(path, metric)."
            if family == Objects.family
            else f"This index brings its own metric, {saved['metric']}, so pass none."
        )
    if needs_items:
        if items is None:
            raise ValueError(
                "This index's items had no plain form to be saved in. Pass them again, as items=."
            )
        items = _items_again(items, ids, saved["next_id"])

    space: Space[Any]
    if family == Objects.family:
        space = Objects([], metric, saved["metric_params"] or {}, processes)
        space.restore(fields | {"objects": items if needs_items else fields["objects"], "ids": ids})
    elif needs_items:
        space = JaccardSets(items, Team(1))
    else:
        with well_formed():
            classes = {(each.family, each.metric): each for each in _classes(Space)}
            space = object.__new__(classes[family, saved["metric"]])
            space.restore(fields)
    if saved["witnesses"] is not None:
        _check_witnesses(space, saved["witnesses"], ids)
    return space


def restore_state(saved: dict[str, Any], space: Space[Any], preferences: Preferences) -> Snapshot:
    def by_id(labels: Array) -> Column:
        require(labels.shape == (len(space),))
        every = np.zeros(next_id, labels.dtype)  # a copy, so that no result depends on a mapped file
        every[slice(None) if ids is None else ids] = labels
        return Column.of(every)

    with well_formed():
        ids, names, next_id = saved["ids"], saved["labels"], saved["next_id"]
        # Format 1 did not say where labels came from, and they were most often a frame's index.
        rows = saved.get("frame_index", None if names is None else "labels")
        require(
            len(space) == saved["size"] and (isinstance(rows, np.ndarray) or rows in (None, "ids", "labels"))
        )
        require(
            next_id == len(space) if ids is None else ids.shape == (len(space),) and ids.dtype == np.int32
        )
        require(
            next_id <= MAX_ITEMS and (ids is None or np.all(np.diff(ids, prepend=-1, append=next_id) > 0))
        )
        labels = Labels(
            next_id,
            None if names is None else by_id(names),
            by_id(rows) if isinstance(rows, np.ndarray) else rows,
        )
        segment = Segment(space, preferences, None if ids is None else ids.copy())
        segment.planner.check()
        with preferences.new_team("Loading") as team:
            filters.restore(saved["filter"], segment.planner, team)
        approximations.restore(saved.get("approximation"), segment)
    return Snapshot((segment,), labels, preferences)


def restore_treatment(saved: dict[str, Any]) -> Transform | None:
    with well_formed():
        return None if saved.get("treatment") is None else Transform.restored(saved["treatment"])


def _classes(kind: Any) -> Iterator[Any]:
    for each in kind.__subclasses__():
        if "metric" in vars(each) or ("family" in vars(each) and hasattr(each, "metric")):
            yield each
        yield from _classes(each)


def _items_again(items: Any, ids: Array, next_id: int) -> list[Any]:
    given = list(items) if isinstance(items, np.ndarray) else as_list(items, "items", "objects")
    if len(given) not in (len(ids), next_id):
        raise ValueError(f"The index has {len(ids):,} items, but {len(given):,} were passed.")
    return given if len(given) == len(ids) else [given[each] for each in ids.tolist()]


def _witnesses(space: Space[Any]) -> dict[str, Array]:
    left, right = np.random.default_rng(0).integers(
        len(space) or 1, size=(2, _WITNESSES * bool(len(space))), dtype=np.int32
    )
    return {"left": left, "right": right, "distances": space.measure(space.items, left, right)}


def _check_witnesses(space: Space[Any], witnesses: dict[str, Array], ids: Array) -> None:
    with well_formed():
        left, right, stored = (witnesses[name] for name in ("left", "right", "distances"))
        require(left.shape == right.shape == stored.shape and left.dtype == right.dtype == np.int32)
        require((np.minimum(left, right) >= 0) & (np.maximum(left, right) < len(space)))
    found, rtol = space.measure(space.items, left, right), 2 * space.geometry.rtol if space.geometry else 1e-5
    typical = np.median(stored[np.isfinite(stored)]) if np.isfinite(stored).any() else 0
    for pair in np.flatnonzero(~np.isclose(found, stored, rtol, rtol * typical))[:1]:
        raise ValueError(
            "The metric or the items are not those that were saved: "
            f"item {ids[left[pair]]} was {stored[pair]:.9g} "
            f"from item {ids[right[pair]]}, and is now {found[pair]:.9g}."
        )

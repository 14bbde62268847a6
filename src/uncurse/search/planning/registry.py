"""Reads a registry of strategies: which methods there are, and which filter a space is to keep."""

from collections.abc import Sequence
from typing import Any

from uncurse.search import arguments
from uncurse.search.planning.strategy import KeptStrategy, Preferences, Strategy
from uncurse.spaces.base import Space

# The first strategy serves every request. Of the kept ones that suit a space, the first is its default.
Registry = Sequence[type[Strategy[Any]]]

SELECTIONS = ("incremental", "farthest", "random")


def kept_kinds(registry: Registry) -> list[type[KeptStrategy[Any]]]:
    return [kind for kind in registry if kind.is_kept]  # type: ignore[misc]


def check_preferences(registry: Registry, preferences: Preferences) -> None:
    method = preferences.method
    if not isinstance(method, str) or method != "auto":
        arguments.one_of(method, ("auto", *dict.fromkeys(kind.method for kind in registry)), "method")
    arguments.one_of(preferences.selection, SELECTIONS, "pivot_selection")
    if preferences.pivots is not None and not any(
        _is_asked(kind, preferences) for kind in kept_kinds(registry)
    ):
        raise ValueError(f'method="{method}" takes no pivots. Use method="pivots" or "simplex".')


def kept_kind(
    registry: Registry, real: Space[Any], seen: Space[Any], preferences: Preferences
) -> type[KeptStrategy[Any]] | None:
    """Choose the kept strategy, if any, for a space that filters see as `seen`. Refuse an unfit method."""
    kinds = kept_kinds(registry)
    if preferences.method == "scan":
        return None
    if not preferences.asked:
        return next((kind for kind in kinds if kind.supports(seen) and kind.is_default(seen)), None)
    # Pivots that a user chooses or counts are meant under the real distance.
    fit = [kind for kind in kinds if kind.supports(real if kind.takes_pivots else seen)]
    asked = [kind for kind in kinds if _is_asked(kind, preferences)]
    for kind in asked:
        if kind in fit:
            return kind
    choices = ", ".join(dict.fromkeys(["auto", "scan", *(kind.method for kind in fit)]))
    raise ValueError(
        f"{preferences.asked} is not for {real.description}. {asked[-1].needs}Choose from: {choices}."
    )


def _is_asked(kind: type[KeptStrategy[Any]], preferences: Preferences) -> bool:
    return preferences.method in ("auto", kind.method) and (preferences.pivots is None or kind.takes_pivots)

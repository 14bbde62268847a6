"""Lets a column of the data, by its name, serve as the target or the groups."""

from typing import Any

from uncurse.spaces.arrays import column_names, without_others


def set_aside(data: Any, **given: Any) -> tuple[Any, ...]:
    """Return the data without the columns that the arguments name, and then each argument's values."""
    named = {role: name for role, name in given.items() if isinstance(name, str)}
    if not named:
        return data, *given.values()
    # An AnnData keeps such columns apart from its coordinates.
    table = data.obs if hasattr(data, "obs_names") else data
    columns = column_names(table) if hasattr(table, "__getitem__") else None
    for role, name in named.items():
        if columns is None:
            raise ValueError(
                f"{role}={name!r} names a column, but the data is no data frame. Pass the values."
            )
        if name not in columns:
            some = ", ".join(map(repr, columns[:8])) + ", …" * (len(columns) > 8)
            raise ValueError(f"{role}={name!r} is not a column of the data, which has {some}.")
    if table is data:
        others = [name for name in columns or [] if name not in named.values()]
        data = without_others(data, others)
    return data, *(table[named[role]] if role in named else values for role, values in given.items())

"""The index that pandas declares in the metadata of Parquet and Arrow files."""

from typing import Any

from uncurse.io.source import FileError

UNNAMED = "__index_level_0__"


def declared_index(schema: Any, rows: int) -> dict[str, range | None]:
    """Return the name of each level. A RangeIndex is stored in no column, so its values come with it."""
    levels: dict[str, range | None] = {}
    try:
        for level in (schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(level, str):
                levels |= {level: None} if level in schema.names else {}
            elif len(values := range(level["start"], level["stop"], level["step"])) == rows:
                is_named = level["name"] is not None and str(level["name"]) not in schema.names
                if is_named or values != range(rows):
                    levels[str(level["name"]) if is_named else UNNAMED] = values
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise FileError(f"what pandas wrote of its index is damaged ({error!r})") from None
    return levels


def range_column(values: range) -> Any:
    import numpy as np
    import pyarrow as pa

    return pa.array(values.start + values.step * np.arange(len(values)))

"""What the results of all measures share."""

import dataclasses
import math
from typing import Any

import numpy as np


class Result:
    """A frozen dataclass that prints in words, and has a plain form for JSON."""

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, for JSON.

        Returns:
            The attributes by name, as lists, numbers and text. A number that is not finite becomes None.

        Example:
            >>> import uncurse
            >>> uncurse.concentration([[0, 0], [3, 0], [0, 4]]).to_dict()["mean"]
            4.0
        """
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: plain(getattr(self, field.name)) for field in fields if field.repr}


def plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def figure(value: float) -> str:
    """Spell three significant digits, without an exponent where people would write none."""
    if 100 <= abs(value) < 1e15:
        return f"{float(f'{value:.3g}'):,.0f}"
    return f"{value:.3g}"


def percent(share: float) -> str:
    return (
        f"{share:.0%}"
        if share >= 0.1
        else f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"
    )

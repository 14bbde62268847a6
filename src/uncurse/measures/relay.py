"""Sends a measure of a sharded index to a worker."""

import functools
from collections.abc import Callable
from typing import Any, cast


def beside_the_data[Measure: Callable[..., Any]](measure: Measure) -> Measure:
    """Wrap a public measure, so that a sharded index runs it where its items are."""

    @functools.wraps(measure)
    def run(data: Any, *settings: Any, **named: Any) -> Any:
        if hasattr(data, "_relay") and not data._is_on_worker:
            return data._relay(lambda index: run(index, *settings, **named))
        return measure(data, *settings, **named)

    return cast(Measure, run)

"""What the user has said about how to read a file."""

from dataclasses import dataclass

from uncurse.datasets.dataset import Layout


@dataclass(frozen=True)
class Request:
    columns: list[str] | None = None
    id: str | None = None  # "" for none
    target: str | None = None
    drop_missing: bool = False
    text: bool | None = None  # whether strings are wanted, if that is known
    like: Layout | None = None  # of the items, if these are queries

"""What the user has said about how to read a file."""

from dataclasses import dataclass

from uncurse.datasets.dataset import Dataset, Layout


@dataclass(frozen=True)
class Request:
    columns: list[str] | None = None
    id: str | None = None  # "" for none
    target: str | None = None
    drop_missing: bool = False
    text: bool | None = None  # whether strings are wanted, if that is known
    like: Layout | None = None  # of the items, if these are queries
    part: tuple[int, int] | None = None  # which one, of how many
    bits: bool = False
    base: int | None = None  # that of hashes in text
    decimal: str | None = None  # the decimal mark
    metric: str | None = None  # the user's choice, which overrides the file's
    mixed: bool = False  # categories are compared too
    groups: str | None = None

    @property
    def takes_gaps(self) -> bool:
        return self.mixed or self.metric == "nan_euclidean" or (self.like is not None and self.like.is_mixed)

    def rows(self, count: int) -> slice:
        number, parts = self.part or (0, 1)
        return slice(count * number // parts, count * (number + 1) // parts)

    def part_of(self, whole: Dataset) -> Dataset:
        return whole if self.part is None else whole.part(self.rows(len(whole)))

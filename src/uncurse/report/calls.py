"""Spells the calls that a report advises, so that each repeats what was tried on the user's own arguments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from uncurse.measures.shortcut import RECALL
from uncurse.measures.subject import MetricChoice

_USUAL_K = 10


@dataclass(frozen=True)
class Calls:
    """Python calls, in which the arguments of `diagnose` go by their own names. An empty one is not given.

    `data` stands for the items, even where an index of them was diagnosed.
    """

    data: str = "data"
    target: str = "target"
    metric: str = ""
    groups: str = ""
    window: str = ""
    k: str = ""

    @classmethod
    def of(
        cls,
        data: Any,
        metric: MetricChoice,
        params: Mapping[str, Any] | None,
        *,
        target: Any,
        groups: Any,
        window: int | None,
        k: int,
    ) -> Calls:
        """Take the arguments as they were given, before any column is set aside."""
        table = "data.obs" if hasattr(data, "obs_names") else "data"

        def spelled(value: Any, otherwise: str) -> str:
            return f"{table}[{value!r}]" if isinstance(value, str) else otherwise

        rows, named = "data", [each for each in (target, groups) if isinstance(each, str)]
        if named and table == "data":
            rows = f"data.drop(columns={named})" if hasattr(data, "iloc") else f"data.drop({named})"
        if hasattr(data, "knn_graph"):
            index = getattr(data, "_model", data)  # a sharded index keeps a small local one like itself
            metric, params = index._metric, index._parameters
        choice = f'metric="{metric}"' if isinstance(metric, str) else "metric=metric"
        return cls(
            data=rows,
            target=spelled(target, "target" if target is not None else ""),
            metric=_listed("" if metric is None else choice, "metric_params=metric_params" if params else ""),
            groups="" if groups is None else f"exclude_same={spelled(groups, 'exclude_same')}",
            window="" if window is None else f"exclude_within={window}",
            k="" if k == _USUAL_K else f"k={k}",
        )

    def deduplicate(self, *, exactly: bool) -> str:
        return f"deduplicate({_listed(self.data, 'radius=0' if exactly else '', self.metric)})"

    def outliers(self) -> str:
        return f"outliers({_listed(self.data, self.metric, self.groups)})"

    def label_errors(self) -> str:
        return f"label_errors({_listed(self.data, self.target, self.metric, self.groups)})"

    def reduce_hubness(self, method: str) -> str:
        given = _listed(self.data, self.k, self.metric, f'method="{method}"', self.groups, self.window)
        return f"reduce_hubness({given})"

    def treat(self) -> str:
        return f"Index({self.data}, treatment=report.treatment)"

    def compress(self) -> str:
        return f"Index({self.data}, treatment=report.compression)"

    def prepare(self, settings: str = "") -> str:
        return f"Index({_listed(self.data, self.metric)}).prepare({settings})"

    def search_approximately(self) -> str:
        """Spell the two steps to a stated recall, as a clause."""
        return f"run `{self.prepare(f'recall={RECALL}')}`, and pass `recall={RECALL}` to its searches"


class Commands(Calls):
    """The same advice for the command line, wherever there is a command for it."""

    def deduplicate(self, *, exactly: bool) -> str:
        return "uncurse dedupe --radius 0" if exactly else "uncurse dedupe"

    def outliers(self) -> str:
        return "uncurse outliers"

    def label_errors(self) -> str:
        return "uncurse label-errors"

    def treat(self) -> str:
        return "uncurse treat"

    def compress(self) -> str:
        return f"Index({self.data}, treatment=compression({_listed(self.data, self.k, self.metric)}))"

    def prepare(self, settings: str = "") -> str:
        return "uncurse build"

    def search_approximately(self) -> str:
        return f"pass `--recall {RECALL}` to `uncurse build` and to searches"


def _listed(*arguments: str) -> str:
    return ", ".join(filter(None, arguments))

"""The report, as text, JSON and a page."""

import os
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from uncurse._files import replacing
from uncurse._native import Array
from uncurse._text import printable
from uncurse.report.findings import WARNING, Finding
from uncurse.report.measurements import Measurements

_MARGIN = 14


@dataclass(frozen=True, repr=False, eq=False)
class Report(Measurements):
    """What `diagnose` found. `to_dict()` has all of it, for JSON."""

    findings: list[Finding]
    thumbnails: dict[int, Array] = field(repr=False)  # of the hubs, by id

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, width: int = 80) -> str:
        rows = [
            (f"{'!' if each.level == WARNING else ' '} {each.topic}", f"{each.text} {each.advice}")
            for each in self.findings
        ]
        rows += [("  Left out", reason) for reason in self.skipped.values()]
        wrapper = textwrap.TextWrapper(
            max(width, 40), subsequent_indent=" " * _MARGIN, break_on_hyphens=False
        )
        paragraphs = (wrapper.fill(f"{head:<{_MARGIN}}{printable(text)}") for head, text in rows)
        return "\n".join([printable(self.items), "", *paragraphs])

    def to_html(self, path: str | os.PathLike[str] | None = None, *, title: str = "Diagnosis") -> str:
        """One page that needs no other file. It is written to `path` too, if there is one."""
        from uncurse.report.page import render

        page = render(self, self.findings, self.thumbnails, title, whole=True)
        if path is not None:
            with replacing(Path(path)) as stream:
                stream.write(page)
        return page

    def _repr_html_(self) -> str:
        from uncurse.report.page import render

        return render(self, self.findings, self.thumbnails, "Diagnosis", whole=False)

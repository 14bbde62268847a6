"""The report, as text, JSON and a page."""

import os
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from uncurse._files import replacing
from uncurse._native import Array
from uncurse._text import printable
from uncurse.report.assessment import WARNING
from uncurse.report.finding import Finding
from uncurse.report.measurements import Measurements

_MARGIN = 14
_GLUE = "\0"  # stands for a space that no line may break at; `printable` has escaped any real one


@dataclass(frozen=True, repr=False, eq=False)
class Report(Measurements):
    """What `diagnose` found. A measure that did not apply is None.

    Attributes:
        verdict: Whether the data is cursed, and what to do first, in two sentences.
        findings: Each `Finding`, with faults in the data first.
        items: The data and the metric, in words.
        n_items: The number of items.
        width: The number of coordinates, or None if the items have none.
        is_costly: Whether a distance is a call of your own function.
        duplicates: The number of items that repeat an earlier one.
        strays: The ids of the items that lie far from all the rest.
        dominant_column: The column whose units decide the distance, if there is one.
        dimension: The result of `intrinsic_dimension`.
        concentration: The result of `concentration`.
        hubness: The result of `hubness`.
        forecast: The result of `forecast`.
        simplex_forecast: The same for the simplex bound, where the metric allows it.
        shortcut: What a recall of 0.99 would buy, as a `speedup` among `n_sampled` items; or None where the
            triangle inequality prunes well, or the metric has no approximate method.
        compression: The result of `compression`.
        learning_curve: The result of `learning_curve`.
        is_predicted_perfectly: Whether neighbours predict the target without any error.
        cleaning: The counts of copies, outliers and doubtful labels, and the worst of each.
        treatment: The result of a quick `treat`, on up to 3,000 items; or None where `treat` does not apply.
        correction: What `reduce_hubness` did to a sample, where there are hubs.
        skipped: The reason for each measure that was left out.
        thumbnails: Pictures of the hubs and the suspects by id, if the items are images.

    Example:
        >>> import uncurse
        >>> report = uncurse.diagnose(uncurse.datasets.sphere(300, 2))
        >>> [finding.topic for finding in report.findings[:2]]
        ['Dimension', 'Neighbours']
    """

    verdict: str
    findings: list[Finding]
    thumbnails: dict[int, Array] = field(repr=False)

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, width: int = 80) -> str:
        """Lay out the findings as plain text.

        Args:
            width: The longest line, in characters; at least 40 are used.

        Returns:
            The verdict, and a paragraph for each finding. A warning starts with "!", and
            control characters are escaped.

        Example:
            >>> import uncurse
            >>> report = uncurse.diagnose(uncurse.datasets.sphere(300, 2))
            >>> "Dimension" in report.to_text()
            True
        """
        rows = [
            (f"{'!' if each.level == WARNING else ' '} {each.topic}", f"{each.text} {each.advice}")
            for each in self.findings
        ]
        rows += [("  Left out", reason) for reason in self.skipped.values()]
        width = max(width, 40)
        paragraphs = (_wrapped(f"{head:<{_MARGIN}}{text}", width, _MARGIN) for head, text in rows)
        return "\n".join([printable(self.items), _wrapped(self.verdict, width, 0), "", *paragraphs])

    def to_html(self, path: str | os.PathLike[str] | None = None, *, title: str = "Diagnosis") -> str:
        """Render the report as one page that needs no other file.

        Args:
            path: A file to write the page to as well, whole or not at all.
            title: The heading of the page.

        Returns:
            The HTML.

        Raises:
            ValueError: The folder of `path` does not exist.
            OSError: The file cannot be written.

        Example:
            >>> import uncurse
            >>> report = uncurse.diagnose(uncurse.datasets.sphere(300, 2))
            >>> page = report.to_html("report.html")
        """
        from uncurse.report.page import render

        page = render(self, self.verdict, self.findings, self.thumbnails, title, whole=True)
        if path is not None:
            with replacing(Path(path)) as stream:
                stream.write(page)
        return page

    def _repr_html_(self) -> str:
        from uncurse.report.page import render

        return render(self, self.verdict, self.findings, self.thumbnails, "Diagnosis", whole=False)


def _wrapped(text: str, width: int, indent: int) -> str:
    """Wrap a paragraph. A call that fits on a line stays whole, so that it can be copied."""

    def glued(call: re.Match[str]) -> str:
        return call[0].replace(" ", _GLUE) if len(call[0]) < width - indent else call[0]

    text = re.sub("`[^`]*`", glued, printable(text))
    return textwrap.fill(text, width, subsequent_indent=" " * indent, break_on_hyphens=False).replace(
        _GLUE, " "
    )

"""The report as HTML, with its pictures inside it."""

import base64
import io
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from matplotlib.image import imsave

import uncurse
from uncurse._native import Array
from uncurse.measures import plots
from uncurse.measures.results import figure, percent
from uncurse.report.finding import Finding
from uncurse.report.measurements import Measurements

_INK = "#39424e"
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_STYLE = {
    "svg.hashsalt": "uncurse",  # the same page every time
    "font.size": 10,
    "lines.markersize": 4,
    "axes.edgecolor": plots.BASELINE,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK),
}


def render(
    report: Measurements,
    verdict: str,
    findings: list[Finding],
    thumbnails: dict[int, Array],
    title: str,
    *,
    whole: bool,
) -> str:
    """Render a whole document, or else a fragment whose styles touch nothing outside it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "percent": percent,
        "count": "{:,.0f}".format,
        "code": _with_code,
    }
    page = environment.get_template("page.html").render(
        report=report,
        verdict=verdict,
        findings=findings,
        title=title,
        whole=whole,
        version=uncurse.__version__,
        chart=_chart,
        thumbnails={item: _picture(pixels) for item, pixels in thumbnails.items()},
    )
    return page.encode(errors="replace").decode()  # a name may hold half a surrogate pair


def _with_code(advice: str) -> Markup:
    parts = map(escape, advice.split("`"))
    return Markup("").join(
        Markup("<code>%s</code>") % part if place % 2 else part for place, part in enumerate(parts)
    )


def _chart(*results: Any) -> str:
    with matplotlib.style.context(["default", _STYLE]):
        drawing = Figure(figsize=(4.4, 2.9), layout="constrained")
        ax = drawing.subplots()
        for result in filter(None, results):
            result.plot(ax)
        return _data_uri("svg+xml", lambda file: drawing.savefig(file, format="svg", metadata=_NO_METADATA))


def _picture(pixels: Array) -> str:
    return _data_uri("png", lambda file: imsave(file, pixels, cmap="gray", vmin=0, vmax=1, format="png"))


def _data_uri(kind: str, save: Callable[[io.BytesIO], None]) -> str:
    save(file := io.BytesIO())
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"

"""The look that all plots share. Matplotlib loads only when one is drawn."""

from typing import Any

from uncurse.measures.results import figure

DATA, MODEL, BASELINE = "#1f63a8", "#d1690c", "#7b8591"


def axes(ax: Any, x_label: str, y_label: str, *, log: str = "") -> Any:
    """Label `ax`, or new axes, and return them. `log` names the axes that are logarithmic."""
    from matplotlib import ticker

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(5.5, 3.6), layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)

    class RoundNumbers(ticker.LogLocator):
        """Places as many ticks at 1, 2, 5 and so on as have room, however narrow the range."""

        def tick_values(self, vmin: float, vmax: float) -> Any:
            if 0 < vmin < vmax < 8 * vmin:
                return [
                    tick
                    for tick in ticker.MaxNLocator(5, steps=[1, 2, 5]).tick_values(vmin, vmax)
                    if tick > 0
                ]
            return ticker.LogLocator(subs=(1, 2, 5) if vmax < 150 * vmin else (1,)).tick_values(vmin, vmax)

    for name in log:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(RoundNumbers())
        axis.set_major_formatter(lambda value, _: figure(value))
        axis.set_minor_locator(ticker.NullLocator())
    return ax

"""The program."""

import atexit
import gc
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import uncurse
from uncurse._text import printable
from uncurse.cli import measure, search, tasks, treat


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Run a command. A usage error quotes arguments, which may be file names that a shell filled in."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message"):  # Typer's versions differ in where they keep this class
                vars(error)["message"] = printable(vars(error)["message"])
            raise


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(measure.diagnose)
app.command()(measure.dimension)
app.command()(treat.treat)
app.command()(search.knn)
app.command("range")(search.within)
app.command()(search.pairs)
app.command()(search.groups)
app.command()(search.build)
app.command()(tasks.clusters)
app.command()(tasks.dedupe)
app.command()(tasks.outliers)
app.command()(tasks.label_errors)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"uncurse {uncurse.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact nearest neighbours, and what the curse of dimensionality does to your data.

    Try: uncurse diagnose example:digits
    """


def main() -> None:
    # A command makes few objects of its own, and tracing those of its imports is a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Exiting by an exception leaves no part of a file behind.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    app(prog_name="uncurse")

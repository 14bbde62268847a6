"""Lists the files in a folder."""

import os
import re
from pathlib import Path


def files_in(folder: Path) -> list[Path]:
    """Return the files that are not hidden, at any depth, sorted, and relative to the folder.

    A link to a folder is followed, unless it leads to a folder that it lies in.
    """
    found: list[Path] = []

    def visit(inside: Path, ancestors: set[Path]) -> None:
        if (real := (folder / inside).resolve()) in ancestors:
            return
        with os.scandir(real) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries if entry.name[0] != ".")
        for name, is_folder in names:
            if is_folder:
                visit(inside / name, ancestors | {real})
            else:
                found.append(inside / name)

    visit(Path(), set(folder.resolve().parents))
    return found


def natural_order(path: Path) -> list[list[str | int]]:
    """Return a sort key that puts part.2 before part.10."""
    return [
        [int(piece) if place % 2 else piece for place, piece in enumerate(re.split("([0-9]+)", name))]
        for name in path.parts
    ]

"""Reads a folder of images."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from uncurse._native.threads import available_cores
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io import pixels
from uncurse.io.folders import files_in
from uncurse.io.pixels import Page
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.names import listed

SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".pbm", ".pgm", ".ppm", ".pnm", ".tga"),
)
_COMPANIONS = (".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".db", ".ini")
_LONGEST_SIDE = 128  # pixels


def images(source: Source, request: Request) -> Dataset:
    """Read images in the order of their paths, which name them. Their subfolders are the target."""
    is_folder = source.path.is_dir()
    folder = source.path if is_folder else source.path.parent
    found = files_in(folder) if is_folder else [Path(source.path.name)]
    names = [name for name in found if name.suffix.lower() in SUFFIXES or not is_folder]
    if not names:
        raise FileError(f"it holds no images ({', '.join(SUFFIXES)})")
    files = list(_each(lambda name: pixels.pages(folder, name), names))
    pages = [page for file in files for page in file]
    like = request.like or Layout()
    shape, white = like.image_shape or _shape(pages), _white(pages, like.white)
    dtype = np.uint8 if {white, *(page.white for page in pages)} == {255} else np.float32
    decoded = _each(lambda file: list(pixels.decoded(folder, file, shape, white)), files)
    stack = np.fromiter((image for file in decoded for image in file), (dtype, shape), len(pages))

    classes = [page.name.parts[0] for page in pages]
    is_sorted = all(len(name.parts) > 1 for name in names) and len(set(classes)) > 1
    return Dataset(
        str(source),
        stack,
        target=np.array(classes, object) if is_sorted else None,
        labels=None if request.id == "" else np.array([page.label for page in pages], object),
        layout=Layout(image_shape=shape, white=white),
        notes=_notes(pages, shape, set(found) - set(names)),
    )


def _each(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(available_cores()) as pool:
        yield from pool.map(work, items)


def _shape(pages: list[Page]) -> tuple[int, ...]:
    width, height = Counter(page.size for page in pages).most_common(1)[0][0]
    shrink = min(_LONGEST_SIDE / max(width, height), 1)
    channels = [] if all(page.is_grey for page in pages) else [3]
    return (max(round(height * shrink), 1), max(round(width * shrink), 1), *channels)


def _white(pages: list[Page], of_items: int | None) -> int:
    """Return the value of white that all the images are brought to."""
    white = max(page.white for page in pages) if of_items is None else of_items
    for page in pages:
        if bool(page.white) != bool(white):
            raise FileError(
                f"{page.label} has {'8 or 16' if page.white else '32'} bits a value, unlike the others, "
                "and 32 bits have no fixed value for white. Save them all at one depth"
            )
    return white


def _notes(pages: list[Page], shape: tuple[int, ...], others: set[Path]) -> list[str]:
    resized = sum(page.size != (shape[1], shape[0]) for page in pages)
    notes = [f"Resized {resized:,} of {len(pages):,} images to {shape[1]}×{shape[0]}."] if resized else []
    named = {
        "Each page is an item in": [page.name for page in pages if page.number == 0],
        "Took only the first frame of": [page.name for page in pages if page.is_animated],
        "Skipped, as no kind of image that is read:": sorted(
            name for name in others if name.suffix.lower() not in _COMPANIONS
        ),
    }
    return notes + [
        f"{what} {listed([name.as_posix() for name in names])}." for what, names in named.items() if names
    ]

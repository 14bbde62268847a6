"""Reads a folder of images."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from uncurse._native.threads import available_cores
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io import pixels
from uncurse.io.folders import files_in
from uncurse.io.pixels import BrokenImageError, Page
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
    broken: dict[Path, BrokenImageError] = {}

    def attempt(work: Callable[..., Iterable[Any]], name: Path, *arguments: Any) -> list[Any]:
        try:
            return list(work(folder, *arguments))
        except BrokenImageError as error:
            broken[name] = error
            return []

    files = [file for file in _each(lambda name: attempt(pixels.pages, name, name), names) if file]
    if not (pages := [page for file in files for page in file]):
        raise broken[names[0]]
    like = request.like or Layout()
    shape, white = like.image_shape or _shape(pages), _white(pages, like.white)
    dtype = np.uint8 if {white, *(page.white for page in pages)} == {255} else np.float32
    decoded = _each(lambda file: attempt(pixels.decoded, file[0].name, file, shape, white), files)
    stack, filled = np.empty((len(pages), *shape), dtype), 0
    for filled, image in enumerate((image for file in decoded for image in file), 1):
        stack[filled - 1] = image
    if broken and not (request.drop_missing and filled):
        first, *others = sorted(broken)
        more = f", and nor are {listed([name.as_posix() for name in others])}" * bool(others)
        raise FileError(f"{broken[first]}{more}. Leave such files out with --drop-missing")
    pages = [page for page in pages if page.name not in broken]

    classes = [page.name.parts[0] for page in pages]
    loose = [page.name for page in pages if len(page.name.parts) == 1]
    has_folders = len(set(classes) - {name.name for name in loose}) > 1
    named = {
        "Left out, as they are not whole images:": sorted(broken),
        "The subfolders are no target, as these lie outside them:": loose * has_folders,
        "Skipped, as no kind of image that is read:": sorted(
            name for name in set(found) - set(names) if name.suffix.lower() not in _COMPANIONS
        ),
    }
    return Dataset(
        str(source),
        stack[:filled],
        target=np.array(classes, object) if has_folders and not loose else None,
        labels=None if request.id == "" else np.array([page.label for page in pages], object),
        layout=Layout(image_shape=shape, white=white),
        notes=_notes(pages, shape, named),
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


def _notes(pages: list[Page], shape: tuple[int, ...], others: dict[str, list[Path]]) -> list[str]:
    resized = sum(page.size != (shape[1], shape[0]) for page in pages)
    notes = [f"Resized {resized:,} of {len(pages):,} images to {shape[1]}×{shape[0]}."] if resized else []
    named = {
        "Each page is an item in": [page.name for page in pages if page.number == 0],
        "Took only the first frame of": [page.name for page in pages if page.is_animated],
        **others,
    }
    if 0 < 2 * len(coloured := [page.name for page in pages if not page.is_grey]) < len(pages):
        named["All are read in colour, as these are stored so:"] = coloured
    return notes + [
        f"{what} {listed([name.as_posix() for name in names])}." for what, names in named.items() if names
    ]

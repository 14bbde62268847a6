"""Reads a folder of images."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from uncurse._native import Array
from uncurse._native.threads import available_cores
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_LONGEST_SIDE = 128  # pixels
_DEEP = ("I", "I;16", "I;16B", "F")  # modes that a byte can't hold
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def images(source: Source, request: Request) -> Dataset:
    """In the order of their paths, which name them. If all lie in subfolders, those are the target."""
    folder = source.path if source.path.is_dir() else source.path.parent
    found = folder.rglob("*") if source.path.is_dir() else [source.path]
    names = sorted(path.relative_to(folder) for path in found if path.suffix.lower() in SUFFIXES)
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not names:
        raise FileError(f"it holds no images ({', '.join(SUFFIXES)})")

    def header(name: Path) -> tuple[tuple[int, ...], str]:
        with Image.open(folder / name) as image:
            is_turned = image.format != "PNG" and image.getexif().get(0x0112, 1) > 4
            return image.size[:: -1 if is_turned else 1], image.mode

    def pixels(name: Path) -> Array:
        with Image.open(folder / name) as image:
            image.draft(None, (max(size),) * 2)  # JPEG decodes faster at a smaller size
            upright = ImageOps.exif_transpose(image)
            if upright.has_transparency_data:  # what shows through is taken to be white
                upright = Image.alpha_composite(
                    Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")
                )
            return np.asarray(upright.convert(mode).resize(size, Image.Resampling.BILINEAR))

    def each(read: Any) -> Iterator[Any]:
        def attempt(name: Path) -> Any:
            try:
                return read(name)
            except _UNREADABLE as error:
                raise FileError(f"{name} is not a whole image ({error})") from None

        with ThreadPoolExecutor(available_cores()) as pool:
            yield from pool.map(attempt, names)

    sizes, modes = zip(*each(header), strict=True)
    if request.like is not None and request.like.image_shape is not None:
        shape = request.like.image_shape
    else:
        width, height = Counter(sizes).most_common(1)[0][0]
        shrink = min(_LONGEST_SIDE / max(width, height), 1)
        is_grey = set(modes) <= {"1", "L", "LA", *_DEEP}
        shape = (max(round(height * shrink), 1), max(round(width * shrink), 1), *([] if is_grey else [3]))
    size, mode = (shape[1], shape[0]), "RGB" if len(shape) > 2 else "F" if set(modes) & set(_DEEP) else "L"
    stack = np.fromiter(each(pixels), (np.float32 if mode == "F" else np.uint8, shape), len(names))

    resized = sum(each != size for each in sizes)
    notes = [f"Resized {resized:,} of {len(names):,} images to {size[0]}×{size[1]}."] if resized else []
    classes = [name.parts[0] for name in names]
    is_sorted = all(len(name.parts) > 1 for name in names) and len(set(classes)) > 1
    return Dataset(
        str(source),
        stack,
        target=np.array(classes, object) if is_sorted else None,
        labels=None if request.id == "" else np.array([name.as_posix() for name in names], object),
        layout=Layout(image_shape=shape),
        notes=notes,
    )

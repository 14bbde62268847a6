"""Decodes one image file with Pillow."""

import contextlib
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.io.source import FileError

_ORIENTATION, _BITS_PER_SAMPLE, _PLANAR = 0x0112, 0x0102, 0x011C  # tags of EXIF and TIFF
_OTHER_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B" if sys.byteorder == "little" else "16L"}


class Page(NamedTuple):
    """What the header of one image says."""

    name: Path
    number: int | None  # its place among the pages of a TIFF file that has several
    size: tuple[int, int]  # its width and height, when it is upright
    is_grey: bool
    white: int  # 255 or 65535; or 0 for values of 32 bits, which have no fixed range
    is_animated: bool

    @property
    def label(self) -> str:
        return self.name.as_posix() + ("" if self.number is None else f"[{self.number}]")


class BrokenImageError(FileError):
    """A file that is named like an image cannot be decoded."""


@contextlib.contextmanager
def _opened(folder: Path, name: Path) -> Iterator[Any]:
    from PIL import Image, UnidentifiedImageError

    faults = (OSError, ValueError, SyntaxError, TypeError, EOFError, LookupError, RuntimeError, struct.error)
    try:
        # Given a path, Pillow may map a TIFF file, and then scrambles one that is to be turned.
        with (folder / name).open("rb") as file, Image.open(file) as image:
            yield image
    except FileError:
        raise
    except (*faults, Image.DecompressionBombError) as error:
        cause = "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise BrokenImageError(f"{name} is not a whole image ({cause})") from None


def pages(folder: Path, name: Path) -> list[Page]:
    """Describe each page of a TIFF file, or the first frame of any other."""
    with _opened(folder, name) as image:
        count = image.n_frames if image.format == "TIFF" else 1
        # The further frames of a camera's JPEG file are previews.
        is_animated = image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False)
        found = []
        for number in range(count):
            image.seek(number)
            white, is_grey = _white(image, name), image.mode[0] in "1IF" or image.mode in ("L", "LA")
            if (is_turned := image.getexif().get(_ORIENTATION, 1) in (5, 6, 7, 8)) and image.format == "TIFF":
                image.load()  # This turns a TIFF file, whatever size was reported before.
            size = image.size[:: -1 if is_turned and image.format != "TIFF" else 1]
            found.append(Page(name, number if count > 1 else None, size, is_grey, white, is_animated))
        return found


def _raw_mode(arguments: Any) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _white(image: Any, name: Path) -> int:
    if image.mode[0] in "IF":
        return 65535 if ";16" in image.mode or (image.mode == "I" and image.format in ("PNG", "PPM")) else 0
    tags, arguments = getattr(image, "tag_v2", {}), image.tile[0][3] if image.tile else ""
    channels, _, depth = _raw_mode(arguments).partition(";")
    if channels in ("RGB", "RGBA", "RGBX") and depth in _OTHER_ORDER and tags.get(_PLANAR, 1) == 1:
        return 65535
    is_deep_ppm = image.format == "PPM" and isinstance(arguments, tuple) and arguments[-1] > 255
    if depth in _OTHER_ORDER or is_deep_ppm or np.max(tags.get(_BITS_PER_SAMPLE, 8)) > 8:
        raise FileError(f"{name} holds 16 bits a value in a form that would be cut to 8. Save it as RGB PNG")
    return 255


def decoded(folder: Path, file: list[Page], shape: tuple[int, ...], white: int) -> Iterator[Array]:
    """Yield each page upright, laid on white, in this shape, and with this value for white."""
    from PIL import Image, ImageOps

    size, is_colour = (shape[1], shape[0]), len(shape) > 2
    with _opened(folder, file[0].name) as image:
        for page in file:
            image.seek(page.number or 0)
            image.draft(None, (max(size),) * 2)  # JPEG decodes faster at a smaller size.
            upright: Any = ImageOps.exif_transpose(image)
            if page.white == 255:
                if upright.has_transparency_data:
                    upright = Image.alpha_composite(
                        Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")
                    )
                values = np.asarray(
                    upright.convert("RGB" if is_colour else "L").resize(size, Image.Resampling.BILINEAR)
                )
            else:
                values = _deep(folder, page, upright, is_colour)
                planes = [Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in values]
                values = np.broadcast_to(
                    np.dstack(list(map(np.asarray, planes))), (*shape[:2], 3 if is_colour else 1)
                )
            yield (
                values.reshape(shape) if white == page.white else values.reshape(shape) * (white / page.white)
            )


def _deep(folder: Path, page: Page, upright: Any, is_colour: bool) -> Array:
    """Return the planes of an image of more than 8 bits a value, as float32."""
    from PIL import ImageOps

    values = np.asarray(upright, np.float32)
    if page.is_grey:
        return values[np.newaxis]
    # Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it keeps the low ones.
    with _opened(folder, page.name) as image:
        image.seek(page.number or 0)
        channels, _, depth = _raw_mode(image.tile[0][3]).partition(";")
        mode, tiles = f"{channels};{_OTHER_ORDER[depth]}", []
        for tile in image.tile:
            fields = (*tile[:3], (mode, *tile[3][1:]) if isinstance(tile[3], tuple) else mode)
            tiles.append(type(tile)(*fields))
        image.tile = tiles
        planes = np.moveaxis(256 * values + np.asarray(ImageOps.exif_transpose(image)), -1, 0)
    if len(planes) > 3:
        planes = planes[:3] + (page.white - planes[:3]) * (1 - planes[3] / page.white)
    return (
        planes
        if is_colour
        else np.tensordot(np.array([0.299, 0.587, 0.114], np.float32), planes, 1)[np.newaxis]
    )

"""Folders of images."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import uncurse
from uncurse import read


def test_a_folder_of_images(file, tmp_path):
    for name, size, colour in (
        ("cats/1.png", (8, 6), "red"),
        ("cats/2.JPG", (8, 6), "red"),
        ("dogs/1.png", (16, 12), "blue"),
    ):
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, colour).save(tmp_path / "pets" / name)
    file("junk", "pets/cats/._1.png"), file("junk", "pets/notes.txt")
    pets = read("pets")
    assert (pets.shape, pets.target.tolist(), pets.notes) == (
        (3, 6, 8, 3),
        ["cats", "cats", "dogs"],
        ["Resized 1 of 3 images to 8×6."],
    )
    assert uncurse.Index(pets).knn(read("pets/dogs/1.png", like=pets), 1).to_frame()["neighbor"].tolist() == [
        "dogs/1.png"
    ]
    file("junk", "pets/dogs/2.png")
    with pytest.raises(ValueError, match=r"2\.png is not a whole image"):
        read("pets")


DEEP = (np.arange(24).reshape(2, 4, 3) * 170).astype(np.uint16)  # Cameras of 12 bits fill no more.


def _png_of_16_bits(values):
    """Pillow writes no 16-bit colour."""

    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    height, width, channels = values.shape
    header = struct.pack(">2I5B", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def test_colour_of_16_bits_keeps_every_level(file):
    opaque = np.dstack([DEEP, np.full((2, 4), 65535)])
    for values in (DEEP, opaque):
        assert read(file(_png_of_16_bits(values), "a.png")).data[0].tolist() == DEEP.tolist()
    for content, name in (
        (_png_of_16_bits(DEEP[..., :2]), "a.png"),
        (b"P6 4 2 65535 " + DEEP.tobytes(), "a.ppm"),
    ):
        with pytest.raises(ValueError, match=f"{name} holds 16 bits"):
            read(file(content, name))


def test_depths_are_brought_to_one_scale(file):
    Image.fromarray(DEEP[..., 0]).save("grey.png")
    Image.new("RGB", (4, 2), (255, 1, 0)).save("red.png")
    grey, red = read(".").data
    assert (grey.tolist(), red[0, 0].tolist()) == (DEEP[..., [0, 0, 0]].tolist(), [65535, 257, 0])
    np.testing.assert_allclose(read("grey.png", like=read("red.png")).data[0], grey / 257, rtol=1e-6)
    Image.new("F", (4, 2)).save("float.tif")
    with pytest.raises(ValueError, match=r"float\.tif has 32 bits"):
        read(".")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("values", [DEEP[..., 0], (DEEP[..., 0] // 16).astype(np.uint8)], ids=["16", "8"])
def test_images_are_turned_upright(file, name, values):
    values = np.dstack([values] * 3).astype(np.uint8) if name == "a.webp" else values
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(values).save(name, exif=exif, lossless=True)
    assert read(name).data[0].tolist() == np.rot90(values, -1).tolist()


def test_no_image_is_skipped_unseen(file, tmp_path):
    for folder in ("album", "elsewhere"):
        (tmp_path / folder).mkdir()
    frames = [Image.new("L", (4, 2), shade) for shade in (0, 100, 200)]
    for name in ("album/film.gif", "album/stack.tif"):
        frames[0].save(name, save_all=True, append_images=frames[1:])
    frames[1].save("elsewhere/a.avif"), file("x", "album/phone.heic")
    (tmp_path / "album/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "album")
    album = read("album")
    assert album.labels.tolist() == [
        "film.gif",
        "linked/a.avif",
        *(f"stack.tif[{page}]" for page in range(3)),
    ]
    assert album.data[2:].reshape(3, -1)[:, 0].tolist() == [0, 100, 200]
    assert [note.split()[-1] for note in album.notes[:3]] == ["stack.tif.", "film.gif.", "phone.heic."]
    assert album.notes[3] == "All are read in colour, as these are stored so: film.gif."


def test_broken_and_loose_images_are_all_named(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8)
    for name in ("a/1.png", "a/2.png", "b/3.png", "b/4.png", "b/5.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "a/1.png").write_bytes(b"")
    (tmp_path / "b/4.png").write_bytes((tmp_path / "b/4.png").read_bytes()[:500])
    with pytest.raises(ValueError, match=r"1\.png is not a whole image.*b/4\.png.*--drop-missing"):
        read(tmp_path)
    found = read(tmp_path, drop_missing=True)
    assert (found.labels.tolist(), found.target.tolist()) == (["a/2.png", "b/3.png", "b/5.png"], list("abb"))
    assert (found.data == pixels).all()
    Image.fromarray(pixels).save(tmp_path / "loose.png")
    assert "no target, as these lie outside them: loose.png" in " ".join(
        read(tmp_path, drop_missing=True).notes
    )

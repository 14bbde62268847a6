"""The data sets, as float32 items and held-out queries."""

import gzip
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

QUERIES = 2000
DATA = Path(os.environ.get("UNCURSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
_CACHE = platformdirs.user_cache_path("uncurse-benchmarks")


class MissingDataError(Exception):
    pass


def need(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise MissingDataError(remedy)
    return path


def public(name: str) -> Path:
    return need(DATA / name, f"put {name} in $UNCURSE_DATA")


def _held_out(rows: Matrix) -> tuple[Matrix, Matrix]:
    rows = np.random.default_rng(0).permutation(rows).astype(np.float32, copy=False)
    return rows[QUERIES:], rows[:QUERIES]


def _idx(name: str, header: int) -> NDArray[np.uint8]:
    folder = need(Path("/usr/share/datasets/fashion-mnist"), "install Debian's dataset-fashion-mnist")
    return np.frombuffer(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)


def fashion(queries: int = QUERIES) -> tuple[Matrix, Matrix]:
    train, test = (_idx(f"{part}-images-idx3", 16).reshape(-1, 784) for part in ("train", "t10k"))
    return train.astype(np.float32), test[:queries].astype(np.float32)


def fashion_labels() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    train, test = (_idx(f"{part}-labels-idx1", 8) for part in ("train", "t10k"))
    return train, test


def minilm() -> tuple[Matrix, Matrix]:
    """One vector for each of WordNet's definitions."""
    return _held_out(_embedded("minilm"))


def tokens(items: int = 1_000_000) -> tuple[Matrix, Matrix]:
    """The contextual vectors of the word pieces in those definitions."""
    rows = _embedded("tokens")
    return np.array(rows[QUERIES : QUERIES + items]), np.array(rows[:QUERIES])


def _embedded(name: str) -> Matrix:
    if not (cached := _CACHE / f"{name}.npy").exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        sentences, pieces = _embed_wordnet()
        np.save(_CACHE / "minilm.npy", sentences)
        np.save(_CACHE / "tokens.npy", np.random.default_rng(0).permutation(pieces))
    return np.load(cached, mmap_mode="r")


def wordnet() -> list[str]:
    """The definitions of its 117,659 synsets."""
    folder = need(Path("/usr/share/wordnet"), "install Debian's wordnet-base")
    lines = (line for file in sorted(folder.glob("data.*")) for line in file.read_text().splitlines())
    return [gloss.partition(";")[0].strip() for line in lines if (gloss := line.partition(" | ")[2])]


def lines(name: str) -> list[str]:
    """A list of strings, shuffled."""
    if name == "english":
        text = need(
            Path("/usr/share/dict/american-english-insane"), "install Debian's wamerican-insane"
        ).read_bytes()
    else:
        text = lzma.decompress(
            need(DATA / f"{name}.txt.xz", f"put {name}.txt.xz in $UNCURSE_DATA").read_bytes()
        )
    return np.random.default_rng(0).permutation(np.array(text.decode().splitlines(), object)).tolist()


def morgan() -> Path:
    """FPSim2's file of the MOSES test molecules' fingerprints: radius 2, 2,048 bits."""
    from FPSim2.io import create_db_file

    if not (path := _CACHE / "moses.h5").exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        molecules = [[smiles, number] for number, smiles in enumerate(lines("moses_test_smiles"))]
        create_db_file(
            molecules[500:],
            str(partial := _CACHE / "partial.h5"),
            "smiles",
            "Morgan",
            {"radius": 2, "fpSize": 2048},
        )
        partial.replace(path)
    return path


def _embed_wordnet() -> list[Matrix]:
    """Embed the definitions and their word pieces with all-MiniLM-L6-v2. This takes a few minutes."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer, Truncation

    definitions = sorted(wordnet(), key=len)
    repository = "Xenova/all-MiniLM-L6-v2"
    settings = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    settings.truncation, settings.padding = Truncation(max_length=64), Padding()
    tokenizer = settings.compile()
    network = onnxruntime.InferenceSession(hf_hub_download(repository, "onnx/model.onnx"))
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    sums, pieces = [], []
    for batch in np.array_split(np.array(definitions, object), 1000):
        encoded = tokenizer.encode_batch(list(batch))
        inputs = {
            name: np.array([getattr(text, field) for text in encoded]) for name, field in fields.items()
        }
        hidden = network.run(None, inputs)[0]
        sums.append(np.einsum("btd,bt->bd", hidden, inputs["attention_mask"]))
        is_piece = inputs["attention_mask"].astype(bool)
        is_piece[:, 0] = is_piece[np.arange(len(batch)), is_piece.sum(axis=1) - 1] = False  # the two markers
        pieces.append(hidden[is_piece])
    both = np.concatenate(sums), np.concatenate(pieces)
    return [(rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32) for rows in both]


def pbmc() -> Any:
    """700 blood cells from 10x Genomics, as scanpy ships them."""
    import scanpy

    return scanpy.datasets.pbmc68k_reduced()


def glove() -> tuple[Matrix, Matrix]:
    remedy = "save the first 100,000 vectors of glove.6B.50d as glove50_100k.npy in $UNCURSE_DATA"
    return _held_out(np.load(need(DATA / "glove50_100k.npy", remedy)))


def crop() -> NDArray[np.float64]:
    """UCR Crop's 24,000 series, shuffled."""
    file = need(DATA / "ucr_crop.npz", "save UCR Crop's series as ucr_crop.npz in $UNCURSE_DATA")
    return np.random.default_rng(0).permutation(np.load(file)["series"].astype(np.float64))


def gaussian(items: int = 100_000, width: int = 128) -> tuple[Matrix, Matrix]:
    return _held_out(np.random.default_rng(1).standard_normal((items + QUERIES, width), np.float32))


def manifold(items: int) -> tuple[Matrix, Matrix]:
    """An 8-dimensional cube, bent through 512 coordinates by random sine waves."""
    rng = np.random.default_rng(2)
    frequencies, phases = rng.standard_normal((8, 512), np.float32), 7 * rng.random(512, np.float32)
    return _held_out(np.sin(rng.random((items + QUERIES, 8), np.float32) @ frequencies + phases))


MAIN: dict[str, Callable[[], tuple[Matrix, Matrix]]] = {
    "Fashion-MNIST": fashion,
    "MiniLM": minilm,
    "GloVe": glove,
    "Gaussian": gaussian,
}

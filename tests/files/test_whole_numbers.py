"""No digit of a whole number is lost."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import Bits, read

UNSIGNED = [2**64 - 1, 2**63 + 1, 12345]
SIGNED = [-(2**63) + 1, 2**53 + 1, 7]
WRITERS = {
    "a.csv": lambda frame: frame.to_csv("a.csv", index=False),
    "a.jsonl": lambda frame: frame.to_json("a.jsonl", orient="records", lines=True),
    "a.json": lambda frame: frame.to_json("a.json", orient="records"),
    "a.parquet": lambda frame: frame.to_parquet("a.parquet"),
    "a.feather": lambda frame: frame.to_feather("a.feather"),
}
each_format = pytest.mark.parametrize("name", WRITERS)
each_sign = pytest.mark.parametrize("numbers", [UNSIGNED, SIGNED], ids=["unsigned", "signed"])


@each_format
@each_sign
@pytest.mark.parametrize("spell", [int, str, lambda number: f"{number % 2**64:016x}"])
def test_hashes_keep_every_bit(file, name, numbers, spell):
    hashes = list(map(spell, numbers))
    WRITERS[name](pd.DataFrame({"file": ["cafe", "b", "c"], "width": [640, 480, 32], "phash": hashes}))
    np.testing.assert_array_equal(read(name, bits=True).data.packed, Bits(numbers).packed)
    np.testing.assert_array_equal(read(name, bits=True, part=(2, 3)).data.packed, Bits(numbers[2:]).packed)


@each_sign
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_a_hash_on_each_line(file, numbers, name):
    hashes = read(file("".join(f"{number}\n" for number in numbers), name), bits=True)
    np.testing.assert_array_equal(hashes.data.packed, Bits(numbers).packed)


def test_a_base_is_asked_for_and_remembered(file, run):
    name = file("1000000000000010\n1000000000000009\n", "a.txt")
    assert "Give --base 10 or --base 16" in run(f"pairs {name} -r 9 --bits").stderr
    assert [run(f"pairs {name} -r 9 --base {base}").stdout.split()[1] for base in (10, 16)] == [
        "0,1,2.0",
        "0,1,3.0",
    ]
    for items, base in (("ff00000000000000\n", 16), (f"{2**63}\n", 10)):
        uncurse.Index(read(file(items, "items.txt"), bits=True)).save("index")
        queries = read(name, like=uncurse.load("index"))
        np.testing.assert_array_equal(queries.data.packed, read(name, base=base).data.packed)


@pytest.mark.parametrize("content", ["1.8446744073709552e+19\n5\n", f"{2**64}\n5\n"])
def test_what_is_no_hash_is_refused(file, content):
    with pytest.raises(ValueError, match=r"Cannot read a\.txt: row 0 holds"):
        read(file(content, "a.txt"), bits=True)


def test_hashes_that_were_stored_as_floats_are_refused(file):
    pd.DataFrame({"hash": np.array(UNSIGNED, float)}).to_parquet("a.parquet")
    with pytest.raises(ValueError, match="row 0 holds a float"):
        read("a.parquet", bits=True)


@each_format
@each_sign
def test_ids_keep_every_digit(file, run, name, numbers):
    WRITERS[name](pd.DataFrame({"id": numbers, "x": [0.5, 1, 3]}))
    assert read(name).labels.tolist() == numbers
    assert np.concatenate([read(name, part=(part, 5)).labels for part in range(5)]).tolist() == numbers
    assert run(f"pairs {name} -r 1").stdout.split()[1] == f"{numbers[0]},{numbers[1]},0.5"


def test_decimals_keep_every_digit(file):
    decimals = list(map(Decimal, UNSIGNED))
    pd.DataFrame({"id": decimals, "hash": decimals}).to_parquet("a.parquet")
    table = read("a.parquet")
    assert table.labels.tolist() == table.data.ravel().tolist() == UNSIGNED
    np.testing.assert_array_equal(read("a.parquet", bits=True).data.packed, Bits(UNSIGNED).packed)


def test_ids_of_any_length(file):
    assert read(file(f'{{"id": {10**30 + 1}, "x": 1}}\n', "a.jsonl")).labels.tolist() == [10**30 + 1]
    assert read(file(f"id,x\n{10**30 + 1},1\n")).labels.tolist() == [str(10**30 + 1)]


@each_format
def test_large_coordinates_are_whole_or_refused(file, name):
    frame = pd.DataFrame({"time": [5] * 300 + [2**60 + 1], "size": 3})
    WRITERS[name](frame)
    assert read(name).data[-1].tolist() == [2**60 + 1, 3]
    with pytest.raises(ValueError, match=f"[Rr]ow 300.* holds {2**60 + 1}, which .* digits"):
        read(name, standardize=True)
    WRITERS[name](frame.assign(size=0.5))
    with pytest.raises(
        ValueError, match=f"row 300.*column 'time' holds {2**60 + 1}, which would lose digits"
    ):
        read(name)


@pytest.mark.parametrize("cells", [f"0.5\n{2**53 + 1}", f"1\n{10**20 + 1}", f"-1\n{2**63 + 1}"])
def test_a_column_that_no_type_holds_is_refused(file, cells):
    with pytest.raises(ValueError, match=r"row 1 \(line 3\), column 'x' .* would lose digits"):
        read(file(f"x\n{cells}\n"))

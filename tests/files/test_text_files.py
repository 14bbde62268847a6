"""Lines, sequences and word vectors."""

import pytest

from uncurse import read


def test_strings(file):
    assert read(file("\ufeffcafe\u0301 \r\n\r\nice cream\rx\u2028y\n", "words.txt")).data == [
        "café",
        "ice cream",
        "x\u2028y",
    ]
    assert read(file("0101\n0110\n", "codes.txt"), text=True).data == ["0101", "0110"]
    records = read(file(">one first\nACGT\nac\n\n>two\nTT\n", "genes.fa"))
    assert (records.data, records.labels.tolist()) == (["ACGTAC", "TT"], ["one", "two"])


def test_fastq(file):
    content = "@one first\nACGt\n+\n@III\n@two\nAC\nG\n+two\n+I\nI\n@empty\n\n+\n\n"
    for name in ("a.fastq", "a.fq", "a.txt"):
        reads = read(file(content, name))
        assert (reads.data, reads.labels.tolist()) == (["ACGT", "ACG", ""], ["one", "two", "empty"])
    with pytest.raises(ValueError, match="record at line 1 does not have one quality for each letter"):
        read(file("@one\nACGT\n+\nII", "a.fastq"))
    assert read(file(">one\nAC\n", "a.fas")).data == ["AC"]


@pytest.mark.parametrize(
    "keys",
    [
        ["7", "003", "1.5"],
        ["a\u00a0b", "\u00a0", "x\u2028\u0085"],
        ["New York", ". . .", "total"],
        ["#", '"', ","],
    ],
)
@pytest.mark.parametrize("end", ["\n", " \n", "\r\n"])
@pytest.mark.parametrize("name", ["a.vec", "a.txt", "vectors"])
def test_word_vectors_are_what_their_first_line_declares(file, keys, end, name):
    vectors = read(file("3 2\n" + "".join(f"{key} {row} -0.5{end}" for row, key in enumerate(keys)), name))
    assert (vectors.labels.tolist(), vectors.data.tolist()) == (keys, [[0, -0.5], [1, -0.5], [2, -0.5]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2\na 1 2\nb 3 4\n", "declares 3 rows, but it has 2"),
        ("2 2\na 1 2\nb 3\n", "line 3 has 1 values"),
        ("2 2\na 1 2\nb 3 x\n", "line 3 holds 'x'"),
        ("2 2\na 1 2 3\nb 4 5 6\n", "declares 2 values in a row, but its rows have more"),
    ],
)
def test_word_vectors_that_belie_their_first_line_are_refused(file, content, message):
    with pytest.raises(ValueError, match=message):
        read(file(content, "a.vec"))


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        ("2 1\n3 4\n5 6\n", (3, 2)),
        ("2 1\n3 0.5\n5 1.5\n", (2, 1)),
        ("2 3\n1 2 3\n4 5 6\n", (2, 3)),
        ("the 0.5 1\n# 2 3\ntotal 4 5\n", (3, 2)),
    ],
)
def test_what_resembles_word2vec(file, content, shape):
    assert read(file(content, "a.txt")).shape == shape

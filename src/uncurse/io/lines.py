"""Readers of strings: one a line, FASTA or FASTQ."""

import re
import unicodedata
from itertools import takewhile

import numpy as np

from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.cells import is_number
from uncurse.io.tables.delimited import delimited
from uncurse.io.word_vectors import has_counts, word_vectors

_PEEKED = 1 << 16  # bytes


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which also splits at characters that may be part of an item.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def lines(source: Source, request: Request) -> Dataset:
    """Blank lines, and spaces at either end, don't count. Accents are composed, as they are typed."""
    strings = list(filter(None, map(str.strip, _lines(unicodedata.normalize("NFC", source.text())))))
    return Dataset(str(source), strings)


def table(source: Source, request: Request) -> Dataset:
    """Read delimited text, unless its first line declares it to be word vectors."""
    return (word_vectors if has_counts(source) else delimited)(source, request)


def text(source: Source, request: Request) -> Dataset:
    """Read the format that the file starts as; or a table, if most of it is numbers; or else lines."""
    head = source.content[:_PEEKED].decode("utf-8-sig", "replace").lstrip()
    if head.startswith(">"):
        return fasta(source, request)
    if re.match(r"@.*\n[A-Za-z.]+\r?\n\+", head):
        return fastq(source, request)
    if not request.text and has_counts(source):
        return word_vectors(source, request)
    words = re.findall(r'[^\s,;|"]+', re.sub(r'(?m)^#.*|(?<![^\s,;"])\[|\](?![^\s,;"])', "", head))
    is_table = 2 * sum(map(is_number, words)) > len(words) if request.text is None else not request.text
    return (delimited if is_table or request.columns else lines)(source, request)


def fasta(source: Source, request: Request) -> Dataset:
    """Named by the first word of each header. Lower case only marks repeats, so it is raised."""
    names, pieces = list[str](), list[list[str]]()
    for number, line in enumerate(map(str.strip, _lines(source.text())), 1):
        if line.startswith(">"):
            names.append((line[1:].split() or [str(len(names))])[0])
            pieces.append([])
        elif line and not line.startswith(";"):
            if not pieces:
                raise FileError(f"line {number} comes before any '>' header, so it is not FASTA")
            pieces[-1].append(line.replace(" ", ""))
    return _sequences(source, request, names, pieces)


def fastq(source: Source, request: Request) -> Dataset:
    """Read the sequences as `fasta` does. A line of qualities may start with '@', so they are counted off."""
    names, pieces = list[str](), list[list[str]]()
    rest = enumerate(map(str.strip, _lines(source.text())), 1)
    for number, header in (pair for pair in rest if pair[1]):
        if not header.startswith("@"):
            raise FileError(f"line {number} should start a record with '@', so it is not whole FASTQ")
        names.append((header[1:].split() or [str(len(names))])[0])
        pieces.append(list(takewhile(lambda line: not line.startswith("+"), (line for _, line in rest))))
        lacking = sum(map(len, pieces[-1]))
        while lacking > 0 and (qualities := next(rest, None)):
            lacking -= len(qualities[1])
        if lacking:
            raise FileError(f"the record at line {number} does not have one quality for each letter")
    return _sequences(source, request, names, pieces)


def _sequences(source: Source, request: Request, names: list[str], pieces: list[list[str]]) -> Dataset:
    labels = None if request.id == "" else np.array(names, object)
    return Dataset(str(source), ["".join(each).upper() for each in pieces], labels=labels)

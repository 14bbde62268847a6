"""Readers of strings: one a line, or FASTA."""

import re
import unicodedata

import numpy as np

from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.cells import is_number
from uncurse.io.tables.delimited import delimited

_PEEKED = 1 << 16  # bytes


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which also splits at characters that may be part of an item.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def lines(source: Source, request: Request) -> Dataset:
    """Blank lines, and spaces at either end, don't count. Accents are composed, as they are typed."""
    strings = list(filter(None, map(str.strip, _lines(unicodedata.normalize("NFC", source.text())))))
    return Dataset(str(source), strings)


def text(source: Source, request: Request) -> Dataset:
    """A table if that is asked for, or if most of it is numbers; FASTA if it starts so; else lines."""
    head = source.content[:_PEEKED].decode("utf-8-sig", "replace").lstrip()
    if head.startswith(">"):
        return fasta(source, request)
    words = re.findall(r'[^\s,;|"]+', head)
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
    labels = None if request.id == "" else np.array(names, object)
    return Dataset(str(source), ["".join(each).upper() for each in pieces], labels=labels)

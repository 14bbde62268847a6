"""Lists that are spelled out in a cell of text."""

import numpy as np
import pandas as pd
import pytest

from uncurse import read

VECTORS = np.array([[0.5, -2, 3e-7], [1, 0.25, 3], [0, 0, 1]])


def _spelled(pattern, separator=", ", number="{!r}"):
    return lambda row: pattern % separator.join(map(number.format, row.tolist()))


SPELLINGS = {
    "Python": _spelled("[%s]"),
    "a list of NumPy's scalars": lambda row: str(list(row)),
    "a tuple": _spelled("(%s)"),
    "a batch of one": _spelled("[[%s]]"),
    "NumPy's str": str,
    "NumPy's str, wrapped": lambda row: np.array2string(row, max_line_width=20),
    "NumPy's repr": lambda row: repr(row.astype(">f8")),
    "PyTorch": _spelled("tensor([%s], device='cuda:0')"),
    "pgvector": _spelled("[%s]", ","),
    "PostgreSQL": _spelled("{%s}", ","),
    "R": _spelled("c(%s)"),
    "data.table": _spelled("%s", "|"),
    "Spark": _spelled("WrappedArray(%s)"),
    "Spark ML": _spelled("DenseVector([%s])"),
    "Julia": _spelled("Float32[%s]"),
    "MATLAB": _spelled("[%s]", ";"),
    "spaces": _spelled("%s", " "),
    "commas": _spelled("%s", ","),
}
WRITERS = {
    "a.csv": lambda frame, name: frame.to_csv(name, index=False),
    "semicolons.csv": lambda frame, name: frame.to_csv(name, sep=";", index=False),
    "a.tsv": lambda frame, name: frame.to_csv(name, sep="\t", index=False),
    "a.parquet": lambda frame, name: frame.to_parquet(name),
    "a.xlsx": lambda frame, name: frame.to_excel(name, index=False),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("columns", [["embedding"], ["text", "embedding", "count"]], ids=len)
def test_a_list_is_a_vector(file, spelling, columns):
    cells = {"text": ["a b", "c, d", "e"], "count": [5, 3, 5]}
    for name, write in WRITERS.items():
        write(pd.DataFrame(cells).assign(embedding=list(map(SPELLINGS[spelling], VECTORS)))[columns], name)
        assert read(name).data.tolist() == VECTORS.tolist(), name


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("line", ['"%s"\n', "%s\n"])
def test_lists_need_no_header(file, name, line):
    assert read(file("".join(line % row for row in VECTORS.tolist()), name)).data.tolist() == VECTORS.tolist()


def test_long_arrays_span_many_lines(file):
    rows = np.random.default_rng(0).integers(-99, 99, (60, 768)) / 64
    pd.DataFrame({"id": range(60), "v": list(rows)}).to_csv("a.csv", index=False)
    np.testing.assert_array_equal(read("a.csv").data, rows)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([np.zeros(2000)] * 3, "row 0 .* was cut short"),
        (["[1, 2]", "[3, 4]", "[5]"], r"row 2 \(line 4\), column 'v' has 1 values"),
        (["[1, 2]", "[3, 4]", "[5, x]"], r"row 2 .* is not a whole list"),
        (["[1, 2]", "[3, 4]", None], "row 2 .* has no value"),
        (["(3,[0,2],[1.0,2.0])"] * 3, "row 0 .* is not a whole list"),
        (["{1:1,3:2}/5"] * 3, "row 0 .* is not a whole list"),
        (["[0.5, 9007199254740993]"] * 3, "row 0 .* would lose digits"),
    ],
)
def test_a_list_that_is_not_whole_is_refused(file, cells, message):
    pd.DataFrame({"v": cells, "count": [5, 3, 5]}).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match=message):
        read("a.csv")


@pytest.mark.parametrize("spell", [list, set, np.array, lambda row: str(list(row)).replace("'", '"')])
def test_lists_of_words_are_sets(file, spell):
    sets = [{"a", "b, c"}, {"a"}, set()]
    pd.DataFrame({"tags": [spell(list(each)) for each in sets]}).to_csv("a.csv")
    assert read("a.csv").data == sets


@pytest.mark.parametrize("cell", ["(0.5, 1.5]", "[Na+].[Cl-]", "[1] and [2]", "2020 01 02", "(555) 123-4567"])
def test_other_brackets_stay_text(file, cell):
    pd.DataFrame({"text": [cell] * 3}).to_csv("a.csv")
    assert read("a.csv").data == [cell] * 3


def test_a_list_is_text_on_request(file):
    assert read(file('id,v\n1,"[1, 2]"\n'), text=True).data == ["[1, 2]"]

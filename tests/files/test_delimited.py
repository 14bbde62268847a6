"""CSV and its kin, as people have them."""

import numpy as np
import pytest

import uncurse
from uncurse import read

CLEAN = "id,name,height,weight\n101,Ann,1.62,55.5\n102,Bob,1.8,82.25\n107,Cy,1.75,-70\n"
VALUES = [[1.62, 55.5], [1.8, 82.25], [1.75, -70]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").rstrip(),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "  "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("Bob", '"Bob, ""B""\nJr"'),
        CLEAN.replace("101", "101.0").replace("55.5", "5.55E+01"),
        "Heights and weights, 2024\n\n" + CLEAN,
        "Survey,,,\nExported,today,,\n,,,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "Run 5 of 7 in 2024\n" + CLEAN.replace(",", " "),
        ",,size,\n" + CLEAN,
        CLEAN.replace("\n102", "\n\n   \n,,,\n102") + ",,,\n\n",
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
        CLEAN.replace("id,", "Sample ID ,"),
        CLEAN.replace("id,", ","),
        CLEAN.replace("id,", ""),
    ],
)
def test_a_table_reads_like_the_clean_one(file, content):
    table = read(file(content))
    assert (table.data.tolist(), table.labels.tolist(), table.columns) == (
        VALUES,
        [101, 102, 107],
        ["height", "weight"],
    )


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1.5\n2\n", [[1.5], [2]]),
        ("x\n1.5\n", [[1.5]]),
        ("1,5;2\n3;4,25\n", [[1.5, 2], [3, 4.25]]),
        ("0,1\n0.5,0.25\n1.5,2.5\n", [[0.5, 0.25], [1.5, 2.5]]),
        (",0,1\n0,7,8\n1,9,3\n", [[7, 8], [9, 3]]),
        ('3 2\nthe 0.1 0.2\n, 0.3 0.4\n" 0.5 0.6\n', [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]),
        ("t,x\n" + "".join(f"{row + 1},{row % 3}\n" for row in range(12)), [[row % 3] for row in range(12)]),
        ("x,class\n1,2\n3,4\n", [[1], [3]]),
    ],
)
def test_headers_and_ids_are_told_from_data(file, content, values):
    assert read(file(content)).data.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.8", ""), r"row 1 \(line 3\), column 'height' has no value.*--drop-missing"),
        (CLEAN.replace("\n102,Bob,1.8", "\n\n102,Bob,NA"), r"row 1 \(line 4\), column 'height' has no value"),
        (CLEAN.replace("1.8", "about 1.8"), r"row 1 \(line 3\), column 'height' holds 'about 1.8'"),
        (CLEAN.replace("1.62", "#DIV/0!"), r"row 0 \(line 2\), column 'height' holds '#DIV/0!'"),
        (CLEAN.replace("55.5", '"1,05.5"'), "holds '1,05.5', which is not a plain number"),
        (CLEAN.replace("-70", "(70)"), r"holds '\(70\)'"),
        (CLEAN.replace("weight\n", "weight\n,,m,kg\n"), "line 2, below the header, holds 'm'"),
        (CLEAN + "Total,,5.17,67.75\n", "row of totals"),
        (CLEAN + "108,Di,1.5,60,9\n", "line 5 .* has 5 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 .* has 2 cells"),
        ("a\tb\n1,200\t3\n2,400\t4\n", "decimal comma or a thousands comma"),
        (CLEAN.replace("Bob", "Zoë").encode("cp1252"), "line 3 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("id,name,height\n", "no rows of data"),
        ("a,b\nx,y\nz,w\n", "2 columns of text: a, b. Choose one with --columns"),
    ],
)
def test_an_unclear_table_is_explained(file, content, message):
    with pytest.raises(ValueError, match=f"Cannot read table.csv: .*{message}"):
        read(file(content))


def test_an_odd_cell_far_down_is_found(file):
    with pytest.raises(ValueError, match=r"row 90000 \(line 90002\), column 'y' holds '1O'"):
        read(file("x,y\n" + "0.5,1\n" * 90_000 + "0.5,1O\n"))


def test_overrides(file):
    name = file(CLEAN.replace("1.8", ""))
    table = read(name, columns=["weight", "id"], id="name", target="height", drop_missing=True)
    assert (table.data.tolist(), table.labels.tolist(), table.target.tolist()) == (
        [[55.5, 101], [-70, 107]],
        ["Ann", "Cy"],
        [1.62, 1.75],
    )
    assert read(name, id="", drop_missing=True).labels.tolist() == [0, 2]
    assert read(name, text=True).data == read(name, columns="NAME").data == ["Ann", "Bob", "Cy"]
    assert read(file("id,x\n007,1\n010,2\n")).labels.tolist() == ["007", "010"]
    with pytest.raises(ValueError, match=r"no column 'age'. It has: id, x"):
        read(name, columns="age")


def test_queries_are_read_as_the_items_were(file):
    items = read(file(CLEAN), standardize=True)
    np.testing.assert_allclose(
        [items.data.mean(axis=0), items.data.std(axis=0)], [[0, 0], [1, 1]], atol=1e-12
    )
    np.save("query.npy", VALUES[1:2])
    for name in (
        file("Weight;other;HEIGHT\n82,25;3;1,8\n", "query.csv"),
        file("1.8,82.25\n", "bare.csv"),
        "query.npy",
    ):
        assert uncurse.Index(items).knn(read(name, like=items), 1).to_frame().iloc[0].tolist() == [
            0,
            1,
            102,
            0,
        ]


@pytest.mark.parametrize(
    ("name", "options", "shape", "labels"),
    [
        ("wdbc", {}, (569, 30), 842302),
        ("breast_cancer_original", {"drop_missing": True}, (683, 9), 1000025),
        ("penguins_raw", {"drop_missing": True}, (330, 6), 1),
        ("airports", {}, (3376, 2), "00M"),
    ],
)
def test_real_tables(public_data, name, options, shape, labels):
    table = read(public_data / f"{name}.csv", **options)
    assert (table.shape, table.labels[0]) == (shape, labels)


@pytest.mark.parametrize(
    ("header", "delimiter"),
    [
        ("x y z", " "),
        ("x,y,z", ","),
        ("x\ty\tz", "\t"),
        ("x, y, z", " "),
        ("x y z", ","),
        ("x;y;z", ";"),
        ("made by me\nx y z", " "),
        ("Run 5 of 7, at 0.5 K\nx y z\n(in metres)", " "),
    ],
)
@pytest.mark.parametrize("comments", ["# ", "#"])
def test_numpys_header_names_the_columns(file, header, delimiter, comments):
    np.savetxt("a.txt", [[1, 2, 3], [4, 5, 6]], delimiter=delimiter, header=header, comments=comments)
    assert read("a.txt", columns=["y"]).data.tolist() == [[2], [5]]
    assert read("a.txt").columns == ["x", "y", "z"]


@pytest.mark.parametrize(
    "content",
    [
        "id,a,b,c,d,e,f\n7,1,2,3\n9,4,5,6\n",
        "id\ta\tb\tc\td\te\tf\n7\t1\t2\t3\n9\t4\t5\t6\n",
        "Survey\nid,a,b,c,,,\n7,1,2,3\n9,4,5,6\n",
        "id,a,b,c,note\n7,1,2,3,odd\n9,4,5,6\n9,4,5,6\n9,4,5,6\n",
        "id,a,b,c\n7,1,2,3,\n9,4,5,6,\n",
    ],
)
def test_a_header_of_another_length_is_kept(file, content):
    table = read(file(content))
    assert (table.columns, table.labels[:2].tolist()) == (["a", "b", "c"], [7, 9])
    assert table.data[:2].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("content", ["a,b,c\n1,2,3,4,5\n6,7,8,9,0\n", "Sample ID height\n1 2\n3 4\n"])
def test_names_that_fit_no_columns_are_refused(file, content):
    with pytest.raises(ValueError, match=r"line 1 has 3 names for . columns"):
        read(file(content))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('pay,rate\n"52,000",1.5\n900,2.25\n', [[52000, 1.5], [900, 2.25]]),
        ('pay,rate\n"52,000",1.125\n"-1,200,300",2.250\n', [[52000, 1.125], [-1200300, 2.25]]),
        ('pay,rate\n"52,000",1\n"1,055.5",2\n', [[52000, 1], [1055.5, 2]]),
        ("pay;rate\n52.000;1,5\n1.055,5;2\n", [[52000, 1.5], [1055.5, 2]]),
        ("pay,rate\n" + "900,1.5\n" * 500 + '"52,000",2\n', [[900, 1.5]] * 500 + [[52000, 2]]),
    ],
    ids=range(5),
)
def test_thousands_are_told_from_decimals(file, content, values):
    assert read(file(content)).data.tolist() == values


def test_an_option_settles_the_decimal_mark(file, run):
    name = file('a,b\n"1,200",3\n"2,400",4\n')
    assert "Give --decimal" in run(f"knn {name}").stderr
    assert [read(name, decimal=mark).data[0, 0] for mark in ".,"] == [1200, 1.2]
    assert run(f"pairs {name} -r 2 --decimal ,").stdout.split()[1].startswith("0,1,1.56")
    with pytest.raises(ValueError, match="holds '52,000'"):
        read(file("a,b\n" + "900,1\n" * 500 + '"52,000",2\n'))


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("zip_code", ["02134", "10001"]),
        ("area", ["02134", "10001"]),
        ("area", ["10001"] * 900 + ["02134"]),
        ("ZipCode", ["94110", "10001"]),
    ],
)
def test_a_code_is_no_coordinate(file, name, codes):
    places = read(file(f"{name},latitude,longitude\n" + "".join(f"{code},42.5,-71\n" for code in codes)))
    assert places.columns == ["latitude", "longitude"]
    assert "--metric haversine" in places.notes[0]
    assert read("table.csv", columns=[name, "latitude"]).data[-1, 0] == int(codes[-1])
    assert "haversine" not in read("table.csv", metric="euclidean").notes[0]


def test_a_code_keeps_its_zeros(file):
    name = file("zip,x,y\n02134,1,2\n10001,3,4\n")
    assert read(name, columns="zip").data == read(name).labels.tolist() == ["02134", "10001"]


@pytest.mark.parametrize("header", ["cdr3,count", "sequence,score", "cdr3,Read count,frequency"])
def test_text_beside_a_count_is_not_guessed(file, header):
    name = file(header + "\n" + "".join(word + ",1" * header.count(",") + "\n" for word in ("CASS", "CAST")))
    with pytest.raises(ValueError, match=r"either \w+ or .* Choose with --columns"):
        read(name)
    assert read(name, text=True).data == ["CASS", "CAST"]
    assert read(name, text=False).shape == read(name, id=header.split(",")[0]).shape == (2, header.count(","))

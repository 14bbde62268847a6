"""Results in files, and commands on files."""

import numpy as np
import pandas as pd
import pytest

CLEAN = "id,name,height,weight\n101,Ann,1.62,55.5\n102,Bob,1.8,82.25\n107,Cy,1.75,-70\n"


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.csv", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.jsonl", lambda name: pd.read_json(name, lines=True, precise_float=True)),
        ("out.parquet", pd.read_parquet),
        ("out.npz", lambda name: pd.DataFrame(dict(np.load(name)))),
    ],
)
def test_results_carry_the_users_ids(file, run, name, load):
    file(CLEAN.replace("Bob", '"Bo,b ""é"""'))
    done = run(f"knn table.csv -k 1 --id name -o {name}")
    assert done.stderr == "table.csv: comparing 2 columns: height, weight; rows named by name; left out id.\n"
    frame = load(name)
    assert frame.iloc[:, :3].to_numpy().tolist() == [
        ["Ann", 1, 'Bo,b "é"'],
        ['Bo,b "é"', 1, "Ann"],
        ["Cy", 1, "Ann"],
    ]
    assert frame["distance"][0] == pytest.approx(np.hypot(0.18, 26.75), rel=1e-14)
    run(f"pairs table.csv -r 0 -o {name}")
    assert len(load(name)) == 0


def test_text_cannot_become_a_formula(file, run):
    file("=1+1\n@SUM(A1)\n-2+3\n-5\n", "words.txt")
    lines = run("knn words.txt -k 1 --show-text").stdout.splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-5"]


def test_standard_input(run):
    assert run("pairs - -r 1", input="cat\ncot\ndog\n").stdout.split() == ["left,right,distance", "0,1,1.0"]
    assert run("pairs - -r 30 -q", input=CLEAN).stdout.split()[1].startswith("101,102,")
    assert run("pairs - -r 1 --bits", input="ff00\nff01\n0000\n").stdout.split()[1:] == ["0,1,1.0"]


def test_a_built_index_stands_for_its_data(file, run):
    file(CLEAN), file("weight,height,id\n80,1.7,q\n", "queries.csv")
    assert run("build table.csv --standardize --metric manhattan -o built.csv").exit_code == 0
    direct = run("knn table.csv queries.csv --standardize --metric manhattan").stdout
    assert run("knn built.csv queries.csv").stdout == direct
    assert direct.split()[1].startswith("q,1,")
    assert "fixed when it was built" in run("knn built.csv --metric cosine").stderr

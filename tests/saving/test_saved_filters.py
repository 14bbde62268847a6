"""A saved filter serves other releases and other CPUs, and no file can lead its kernels astray."""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from engines import assert_same, planner_of
from released_pivots import FOLDER, POINTS, TABLES, manhattan
from scipy.sparse import csr_array

from uncurse import Index, Metric, _mapped, load
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.threads import Team
from uncurse.search.engine import sampling
from uncurse.search.methods import STRATEGIES
from uncurse.search.methods.quantized_lists import build
from uncurse.search.planning.registry import kept_kinds
from uncurse.search.store.saving import container

RNG = np.random.default_rng(0)
CURVED = np.sin(RNG.random((1101, 3)) @ RNG.standard_normal((3, 90))) + 9 * (np.arange(1101) % 2)[:, None]
NOISE = RNG.standard_normal((1101, 21))
SPARSE = csr_array(NOISE * (RNG.random(NOISE.shape) < np.linspace(0.02, 0.3, 21)))
WORDS = ["".join(RNG.choice(list("abcde"), length)) for length in RNG.integers(0, 80, 301)]
WITNESSES = 32

CASES = {
    "projected codes": (CURVED, "euclidean", "codes"),
    "codes": (NOISE, "cosine", "codes"),
    "fine codes": (NOISE, "euclidean", "codes"),
    "codes of a proxy": (NOISE, "dot", "codes"),
    "uniform": (NOISE, "manhattan", "codes"),
    "uniform bytes": (np.round(9 * NOISE), "chebyshev", "codes"),
    "tree": (NOISE[:, :3], "chebyshev", "tree"),
    "postings": (SPARSE, "manhattan", "postings"),
    "popcount": (NOISE > 0, "hamming", "codes"),
    "edit distance": (WORDS, "levenshtein", "codes"),
    "warping": (NOISE[:300], "dtw", "codes"),
    "pivots": (CURVED, "manhattan", "pivots"),
    "simplex": (CURVED, "euclidean", "simplex"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.uncurse"


def prepared(name):
    index = Index(*CASES[name])
    if name == "fine codes":  # which tuning chooses only for far larger data
        space, planner = index._state.newest, planner_of(index)
        fine = build.in_cells(
            sampling.choose_frame(space), 5, Team(1), np.random.default_rng(0), is_fine=True
        )
        planner.adopt(fine, np.inf)
    return index


def answers(index, items):
    radius = (nearest := index.knn(items[:60], 4)).distances[0, -1]
    return nearest, index.knn(items[:1], 70), index.range(items[:7], radius), index.knn_graph(2)


def assert_answers_as_a_scan(index, items, metric):
    for found, expected in zip(
        answers(index, items), answers(Index(items, metric, "scan"), items), strict=True
    ):
        assert_same(found, expected)


def is_restored(index):
    return index.explain().index_bytes > 0


def document_of(path):
    with container.opened(path, Team(1)) as document:
        return document


def state_of(index):
    kept = planner_of(index).kept
    return kept.state.save(kept.filter)


def test_the_cases_cover_every_method_and_layout():
    saved = [prepared(name)._described()["filter"] for name in CASES]
    assert {each["method"] for each in saved} == {kind.saved_as for kind in kept_kinds(STRATEGIES)}
    lists = [each["state"] for each in saved if each["method"] == "quantized_lists"]
    assert {(each["axes"] is None, each["is_fine"]) for each in lists} == {
        (True, True),
        (True, False),
        (False, False),
    }


@pytest.mark.parametrize("name", CASES)
def test_a_filter_comes_back_mapped_and_does_the_same_work(path, name, monkeypatch):
    monkeypatch.setattr(_mapped, "LARGEST_COPIED", 0)
    items, metric, _ = CASES[name]
    (index := prepared(name)).save(path)
    kept = load(path)
    assert (kept.explain().details, kept.explain().reason) == (
        index.explain().details,
        "it was saved with the index.",
    )
    np.testing.assert_array_equal(kept.knn(items[:5]).evaluations, index.knn(items[:5]).evaluations)
    for array in state_of(kept).values():
        assert (
            not isinstance(array, np.ndarray)
            or not array.size
            or _mapped.mapping_of(array)
            or sys.platform == "win32"
        )
    assert_answers_as_a_scan(kept, items, metric)
    assert is_restored(pickle.loads(pickle.dumps(index)))
    assert (is_restored(load(path, rebuild=False)), is_restored(load(path, rebuild=True))) == (True, False)


@pytest.mark.parametrize("change", [{"method": "of the future"}, {"version": 999, "state": None}])
def test_a_filter_that_this_release_does_not_know_is_built_anew(path, change):
    Index(NOISE, method="codes").save(path)
    document = document_of(path)
    container.write(path, document | {"filter": document["filter"] | change})
    index = load(path)
    assert not is_restored(index)
    assert_answers_as_a_scan(index, NOISE, "euclidean")
    assert is_restored(index)


def test_filters_move_to_another_kind_of_cpu_and_back(python, tmp_path):
    if BYTE_DOT.name == "portable":
        pytest.skip("this CPU has only the portable kernel")
    names = ["projected codes", "fine codes", "uniform", "popcount"]
    for name in names:
        prepared(name).save(tmp_path / name)
    program = """
import sys, uncurse
from saving import test_saved_filters as here
assert here.BYTE_DOT.name == "portable"
for name in sys.argv[2:]:
    index = uncurse.load(path := f"{sys.argv[1]}/{name}")
    assert here.is_restored(index)
    here.assert_answers_as_a_scan(index, *here.CASES[name][:2])
    index.save(path)
"""
    narrowed = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    python("-c", program, tmp_path, *names, cwd=Path(__file__).parents[1], **narrowed)
    assert document_of(tmp_path / names[0])["filter"]["state"]["ids"].shape[1] != BYTE_DOT.block
    for name in names:
        index = load(tmp_path / name)
        assert is_restored(index)
        assert_answers_as_a_scan(index, *CASES[name][:2])


def alterations(value, rng):
    yield from (None, "text", -1, 0, 2**40, 1e-300, np.inf, np.nan, True, np.zeros(3))
    if not isinstance(value, np.ndarray) or not value.size:
        return
    yield from (value[:-1], value[..., :-1], value[:0], value[np.newaxis], np.concatenate([value, value]))
    yield from (np.zeros(value.shape, np.int8), np.zeros_like(value), rng.permuted(value))
    yield (
        rng.integers(0, 2 if value.dtype == bool else 256, value.nbytes, np.uint8)
        .view(value.dtype)
        .reshape(value.shape)
    )
    if value.dtype.kind == "f":
        extremes = [np.nan, np.inf, -np.inf, -1, np.finfo(value.dtype).max]
    else:
        extremes = [1] if value.dtype == bool else [np.iinfo(value.dtype).min, np.iinfo(value.dtype).max, 1]
    for extreme in extremes:
        for places in (-1, rng.integers(value.size, size=value.size // 50 + 1), slice(None)):
            (changed := value.copy()).reshape(-1)[places] = extreme
            yield changed


@pytest.mark.parametrize(
    "name", ["projected codes", "fine codes", "uniform", "tree", "postings", "pivots", "simplex"]
)
def test_an_altered_state_is_refused_or_searched_safely(path, name):
    items, rng, outcomes = CASES[name][0], np.random.default_rng(0), set()
    prepared(name).save(path)
    document = document_of(path)
    saved = document["filter"]
    for field, value in saved["state"].items():
        for altered in alterations(value, rng):
            state = saved["state"] | {field: altered}
            container.write(path, document | {"filter": saved | {"state": state}})
            outcomes.add(_outcome(path, items))
    assert {"refused", "searched"} <= outcomes


def _outcome(path, items):
    with warnings.catch_warnings(action="ignore"):  # of NumPy, about NaN
        try:
            index = load(path)
        except container.DamagedIndexError:
            return "refused"
        found = [index.range(items[:3], np.inf).indices, index.pairs(0.01).right]
        outcome = "searched"
        for search in (
            lambda: index.knn(items[:5], 3),
            lambda: index.knn(items[:50], 70),
            lambda: index.knn_graph(1),
        ):
            try:
                found.append(search().indices.ravel())
            except ValueError as error:  # false bounds may hide so much that a query finds fewer than k
                if "has been altered" not in str(error):
                    raise
                outcome = "noticed"
    assert set(np.concatenate(found).tolist()) <= set(range(len(index)))
    return outcome


@pytest.mark.parametrize("name", CASES)
def test_the_filter_of_other_items_is_refused(path, name):
    prepared(name).save(path)
    saved = document_of(path)["filter"] | {"geometry": {}}
    Index([{1}, {2}] if name == "popcount" else np.eye(7, dtype=bool), "jaccard").save(path)
    container.write(path, document_of(path) | {"filter": saved})
    with pytest.raises(ValueError, match=r"Cannot load .*the saved filter"):
        load(path)


class Counted:
    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, a, b):
        self.calls += 1
        return self.function(a, b)


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_a_pivot_table_costs_no_calls_and_keeps_its_verdict(path, name, is_format_1):
    items, function, hilbert = TABLES[name]
    if is_format_1:
        path = FOLDER / f"{name}.uncurse"
    else:
        Index(items, Metric(function, hilbert=hilbert)).prepare().save(path)
    index = load(path, Metric(counted := Counted(function), hilbert=hilbert)).prepare()
    assert (is_restored(index), counted.calls) == (True, WITNESSES)
    assert ("curse" in index.explain().reason) == (name == "cursed")
    assert (index.knn(items[:9], 3).evaluations.mean() == len(items)) == (name == "cursed")
    assert index.pairs(0).evaluations < len(items)  # small radii are pruned even under the curse
    assert_answers_as_a_scan(index, items, function)
    assert not is_restored(load(path, Metric(function, hilbert=hilbert, rtol=1e-4)))


@pytest.mark.parametrize("hilbert", [False, True])
def test_a_table_goes_on_growing_from_where_it_was_saved(path, hilbert):
    items, function = (
        np.sin(3 * NOISE[:, :4] @ NOISE[:4, :12] / 9),
        TABLES["simplex" if hilbert else "classic"][1],
    )
    index = Index(items, Metric(function, hilbert=hilbert))
    for row in range(30):
        index.knn(items[row : row + 1])
    index.save(path)
    before, index = (
        state_of(index),
        load(path, Metric(counted := Counted(function), hilbert=hilbert, memory=0)),
    )
    after = state_of(index.prepare())
    assert len(after["pivots"]) > len(before["pivots"])
    np.testing.assert_array_equal(after["pivots"][: len(before["pivots"])], before["pivots"])
    assert counted.calls == WITNESSES + after["evaluations"] - before["evaluations"]
    assert_same(index.knn(items[:40]), Index(items, function, "scan").knn(items[:40]))


def test_of_format_1_only_pivot_tables_are_kept():
    indexes = [*pickle.loads((FOLDER / "indexes.pickle").read_bytes()), load(FOLDER / "tree.uncurse")]
    assert list(map(is_restored, indexes)) == [True, True, False, False]
    for index in indexes:
        assert_answers_as_a_scan(index, POINTS, "euclidean")


def test_a_table_of_format_1_is_checked_too(path):
    document = document_of(FOLDER / "classic.uncurse")
    document["filter"]["parts"]["table"]["pivots"][0] = len(POINTS)
    container.write(path, document)
    with pytest.raises(ValueError, match="unsound pivots"):
        load(path, Metric(manhattan))

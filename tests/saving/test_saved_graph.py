"""A saved graph serves other CPUs, and no file can lead its kernels astray."""

import warnings

import numpy as np
import pytest
from engines import approximated
from samples import embeddings
from saving.test_saved_filters import alterations, document_of

from uncurse import Index, load
from uncurse._native.cpu import BYTE_DOT
from uncurse.search.methods.graph.strategy import NavigableGraph
from uncurse.search.store.saving import container

ITEMS = embeddings(np.random.default_rng(0), 1100)


@pytest.fixture
def path(tmp_path):
    approximated(ITEMS, NavigableGraph).prepare(recall=0.9).save(tmp_path / "index.uncurse")
    return tmp_path / "index.uncurse"


def searched(path):
    index = load(path)
    approximator = index._state.segments[0].approximator
    approximator.may_pay = approximator._is_forced = True
    return index.knn(ITEMS[:64] + 1, recall=0.9)


def test_codes_from_a_cpu_with_another_offset_give_the_same_answers(path):
    expected, document = searched(path), document_of(path)
    state = document["approximation"]["state"]
    state["rows"][:, :-8] ^= 128
    state["item_offset"] = 128 - BYTE_DOT.item_offset
    container.write(path, document)
    hits = searched(path)
    assert hits.plan.method == "graph"
    np.testing.assert_array_equal(hits.indices, expected.indices)


@pytest.mark.parametrize("change", [{"method": "of the future"}, {"version": 999, "state": None}])
def test_a_graph_that_this_release_does_not_know_is_left_out(path, change):
    document = document_of(path)
    container.write(path, document | {"approximation": document["approximation"] | change})
    index = load(path)
    assert index.explain().index_bytes == 0
    np.testing.assert_array_equal(index.knn(ITEMS[:5]).indices, Index(ITEMS).knn(ITEMS[:5]).indices)


@pytest.mark.parametrize("part", ["state", "ledgers"])
def test_an_altered_graph_is_refused_or_searched_safely(path, part):
    document, rng, outcomes = document_of(path), np.random.default_rng(0), set()
    saved = document["approximation"]
    fields = saved["state"] if part == "state" else saved["ledgers"][0]
    for field, value in fields.items():
        for altered in alterations(value, rng):
            changed = fields | {field: altered}
            container.write(
                path, document | {"approximation": saved | {part: changed if part == "state" else [changed]}}
            )
            try:
                with warnings.catch_warnings(action="ignore"):
                    outcomes.add(searched(path).indices.shape)
            except ValueError as error:
                outcomes.add(type(error))
    assert {container.DamagedIndexError, (64, 10)} <= outcomes

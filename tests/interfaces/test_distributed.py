"""A sharded index, on real worker processes, gives the answers of one machine."""

import os
import signal
from dataclasses import fields
from itertools import pairwise

import dask
import dask.array as da
import dask.bag as db
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from samples import embeddings
from scipy.sparse import csr_array
from typer.testing import CliRunner

import uncurse
from uncurse.cli.app import app
from uncurse.distributed import ShardedIndex, subject
from uncurse.search.methods.graph.strategy import NavigableGraph

RNG = np.random.default_rng(0)
GRID = RNG.integers(4, size=(700, 5)).astype(np.float32) + 1  # full of ties and duplicates
CLOUD = RNG.standard_normal((700, 24))
WORDS = ["".join(RNG.choice(list("abc"), size)) for size in RNG.integers(1, 8, 700)]
SIZES = (3, 0, 400, 1, 296)


def array(rows):
    return da.from_array(rows, chunks=(SIZES, 3))


def bag(items):
    edges = np.cumsum([0, *SIZES])
    return db.from_delayed([dask.delayed(items[a:b], traverse=False) for a, b in pairwise(edges)])


def sparse(rows):
    return da.from_array(rows.toarray(), chunks=(SIZES, -1)).map_blocks(csr_array)


KINDS = {
    "euclidean": (GRID, array, 1.0),
    "cosine": (CLOUD, array, 0.5),
    "dot": (CLOUD, array, -12.0),
    "hamming": (CLOUD > 0, array, 6),
    "levenshtein": (WORDS, bag, 1),
    "jaccard": ([set(word) | {len(word)} for word in WORDS], bag, 0.25),
    "manhattan": (csr_array(CLOUD * (CLOUD > 1)), sparse, 3.0),
}


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        yield client


def same(ours, theirs):
    assert type(ours) is type(theirs)
    for field in fields(theirs):
        if field.name not in ("evaluations", "plan"):
            np.testing.assert_array_equal(getattr(ours, field.name), getattr(theirs, field.name), field.name)


@pytest.mark.parametrize("metric", KINDS)
def test_every_query_on_empty_and_uneven_shards(client, metric):
    items, spread, radius = KINDS[metric]
    one, many, queries = uncurse.Index(items, metric), ShardedIndex(spread(items), metric), items[100:]
    where, radii = np.arange(700) % 50 == 7, np.full(600, radius) * (np.arange(600) % 2 + 1)
    for ask in (
        lambda index: index.knn(queries, 7),
        lambda index: index.knn(queries[:1], 5000),
        lambda index: index.knn(queries, 20, where=where),
        lambda index: index.knn(queries, 4, max_distance=radii),
        lambda index: index.range(queries, radius, inclusive=False),
        lambda index: index.range(queries[:0], radius),
    ):
        same(ask(many), ask(one))
    np.testing.assert_array_equal(
        many.count(queries, radii, where=where), one.count(queries, radii, where=where)
    )
    same(many.knn_graph(6).compute(), one.knn_graph(6))
    same(many.knn_graph(6, ids=[699, 3, 0, 3]).compute(), one.knn_graph(6, ids=[699, 3, 0, 3]))
    same(many.pairs(radius).compute(), one.pairs(radius))
    np.testing.assert_array_equal(many.groups(radius), one.groups(radius))


def test_large_answers_stay_on_the_workers(client):
    one, many = uncurse.Index(CLOUD), ShardedIndex(array(CLOUD), max_results=2500)
    graph = many.knn_graph(5)
    with pytest.raises(uncurse.ResultTooLargeError, match="to_dask_dataframe"):
        graph.compute()
    for pieces, whole in ((graph, one.knn_graph(5)), (many.range(array(CLOUD), 4), one.range(CLOUD, 4))):
        for frame in (pieces.to_dask_dataframe().compute(), pd.concat(each.to_frame() for each in pieces)):
            pd.testing.assert_frame_equal(frame.reset_index(drop=True), whole.to_frame())


def test_a_killed_worker_only_delays_the_answer(client, tmp_path):
    trigger = tmp_path / "kill"

    def distance(a, b):
        if trigger.exists():
            try:
                trigger.rename(tmp_path / "killed")
            except FileNotFoundError:
                return abs(a - b)
            os.kill(os.getpid(), signal.SIGKILL)
        return abs(a - b)

    items, metric = CLOUD[:, 0].tolist(), uncurse.Metric(distance)
    expected, many = uncurse.Index(items, metric).knn(items[:50], 3), ShardedIndex(bag(items), metric)
    trigger.touch()
    same(many.knn(items[:50], 3), expected)
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2)
    same(many.knn(items[:50], 3), expected)
    expected = uncurse.intrinsic_dimension(items, metric, "mle").value
    (tmp_path / "killed").rename(trigger)
    assert uncurse.intrinsic_dimension(many, method="mle").value == expected
    assert not trigger.exists()
    client.wait_for_workers(2)


@pytest.mark.parametrize("metric", ["cosine", "levenshtein"])
def test_the_diagnosis_is_that_of_one_machine(client, monkeypatch, metric):
    client.run(exec, "from uncurse.distributed import subject; subject._MOST_FETCHED = 300", {})
    monkeypatch.delattr(subject, "ShardedSubject")  # which fetches items, so the client must not need it
    items, spread, _ = KINDS[metric]
    items = [*items[:690], *items[:10]] if metric == "levenshtein" else np.r_[items[:690], items[:10]]
    options = {"target": np.arange(700) % 3, "labels": np.arange(700)}
    ours = uncurse.diagnose(ShardedIndex(spread(items), metric), **options)
    assert str(ours) == str(uncurse.diagnose(items, metric, **options))
    assert ours.duplicates >= 10


@pytest.mark.parametrize(
    "command", ["knn DATA -k 2", "knn DATA DATA", "pairs DATA -r 1", "dimension DATA --method mle"]
)
@pytest.mark.parametrize("name", ["folder", "table.csv"])
def test_the_command_line(client, tmp_path, command, name):
    table = pd.DataFrame(GRID[:90]).add_prefix("x").assign(id=[f"row {row}" for row in range(90)])
    table.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "folder").mkdir()
    for number, part in enumerate((table[:70], table[:0], table[70:])):
        part.to_parquet(tmp_path / "folder" / f"{number}.parquet", index=False, row_group_size=30) if len(
            part
        ) else None
    words = command.replace("DATA", str(tmp_path / name)).split()
    ours, theirs = (
        CliRunner().invoke(app, [*words, "-q", *more])
        for more in (["--scheduler", client.scheduler.address], [])
    )
    assert (ours.exit_code, ours.output) == (0, theirs.output)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: ShardedIndex(CLOUD), "not a ndarray"),
        (lambda: ShardedIndex(array(CLOUD), "mahalanobis"), "Whiten"),
        (
            lambda: ShardedIndex(array(np.where(np.arange(700)[:, None] == 5, np.nan, CLOUD))),
            "In shard 2: .* row 2",
        ),
        (lambda: ShardedIndex(da.zeros((0, 3))), "no items"),
        (lambda: uncurse.compression(ShardedIndex(bag(WORDS))), "needs coordinates"),
        (lambda: ShardedIndex(array(CLOUD)).knn(np.r_[CLOUD, [[np.nan] * 24]]), "row 700"),
    ],
)
def test_misuse_is_explained(client, misuse, message):
    with pytest.raises((ValueError, TypeError), match=message):
        misuse()


def test_a_shard_of_zeros_and_ones_takes_the_other_shards_numbers(client):
    items = np.r_[RNG.integers(2, size=(403, 6)), RNG.integers(4, size=(297, 6))]
    for metric in ("hamming", "tanimoto"):
        one, many = uncurse.Index(items, metric), ShardedIndex(array(items), metric)
        same(many.knn(items[-9:], 5), one.knn(items[-9:], 5))
        same(many.knn_graph(3).compute(), one.knn_graph(3))


def test_duplicates_are_grouped_without_their_pairs(client):
    items = np.where(RNG.random((700, 1)) < 0.5, CLOUD[0], CLOUD)
    one, many = uncurse.Index(items), ShardedIndex(array(items), max_results=5000)
    np.testing.assert_array_equal(many.groups(0.1), one.groups(0.1))
    same(many.knn_graph(5).compute(), one.knn_graph(5))


def test_labels_are_taken_and_a_series_is_aligned(client, tmp_path):
    table = pd.DataFrame(CLOUD).add_prefix("x").assign(id=[f"row {row}" for row in range(700)])
    table.to_parquet(tmp_path / "table.parquet", index=False)
    many = ShardedIndex(tmp_path / "table.parquet", shards=3)
    np.testing.assert_array_equal(many.items(many.ids_of(["row 699", "row 2"])), CLOUD[[699, 2]])
    where = pd.Series(np.arange(700) % 7 == 0, table.id).sample(frac=1, random_state=0)
    assert (many.knn(CLOUD[:9], 4, where=where).indices % 7 == 0).all()


def test_a_shard_that_is_read_again_from_a_changed_file_is_refused(tmp_path):
    np.save(path := tmp_path / "a.npy", CLOUD)
    with (
        LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        many = ShardedIndex(path, shards=2, client=own)
        np.save(path, CLOUD[::-1])
        same(many.knn(CLOUD[:9], 3), uncurse.Index(CLOUD).knn(CLOUD[:9], 3))
        cluster.sync(cluster.workers[0].close)
        cluster.scale(2)
        own.wait_for_workers(1)
        with pytest.raises(OSError, match=r"a\.npy has changed"):
            many.knn(CLOUD[:9], 3)


def test_a_stated_recall_holds_on_sorted_shards(client):
    def use_a_graph(shard):
        shard.index._state.segments[0].approximator.force(NavigableGraph)

    rows = embeddings(np.random.default_rng(0), 10_000)
    items, queries = rows[1000:][rows[1000:, 0].argsort()], rows[:1000]
    sharded, exact = ShardedIndex(da.from_array(items, chunks=(3000, -1))), uncurse.Index(items)
    client.gather([sharded._shards.at(each, use_a_graph) for each in range(3)])
    assert sharded.prepare(recall=0.9).explain().details.count("a graph over") == 1
    truth = exact.knn(queries).distances[:, -1:]
    for _ in range(3):  # the first answers are exact, and calibrate the later ones
        assert np.mean((hits := sharded.knn(queries, recall=0.9)).distances <= truth) >= 0.9
    assert 0.9 <= hits.recall.lower < 1
    radius = float(np.median(truth))
    assert sharded.range(queries, radius, recall=0.9).entries >= 0.9 * exact.count(queries, radius).sum()
    graph, ids = sharded.knn_graph(5, recall=0.9).compute(), np.arange(0, 9000, 5)
    assert np.mean(graph.distances[ids] <= exact.knn_graph(5, ids=ids).distances[:, -1:]) >= 0.9
    assert 0.9 <= graph.recall.lower < 1

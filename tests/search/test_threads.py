"""Concurrent callers, fork and Ctrl-C."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from engines import assert_same
from threadpoolctl import threadpool_info

import uncurse
from uncurse._native.threads import Team
from uncurse.search.methods.quantized_lists import filter as codes

ROWS = np.random.default_rng(0).standard_normal((8200, 40), np.float32)
ITEMS, QUERIES = ROWS[200:], ROWS[:200]
posix_only = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


@pytest.mark.parametrize("workers", [2, 7])
@pytest.mark.parametrize("method", ["scan", "codes"])
def test_the_number_of_threads_changes_nothing(method, workers, monkeypatch):
    monkeypatch.setattr(codes, "_BYTES_WORTH_A_THREAD", 1000)  # so that one query is shared out too
    monkeypatch.setattr(codes, "_SORTED_BYTES", 1)  # and a batch takes several slabs
    one, many = (uncurse.Index(ITEMS, method=method, workers=count) for count in (1, workers))
    for call in (
        lambda index: index.knn(ROWS[:1000]),
        lambda index: index.knn(QUERIES[0]),
        lambda index: index.range(QUERIES[0], 8),
        lambda index: index.knn_graph(),
        lambda index: index.pairs(5.5),
    ):
        assert_same(call(one), call(many))


def test_callers_share_an_index_while_it_builds():
    expected, index = uncurse.Index(ITEMS).knn(QUERIES), uncurse.Index(ITEMS)
    before = threadpool_info()
    with ThreadPoolExecutor(8) as callers:
        for hits in callers.map(lambda _: index.knn(QUERIES), range(200)):
            assert_same(hits, expected)
    assert index.explain().method == "codes"
    assert threadpool_info() == before


def test_a_failure_in_another_thread_reaches_the_caller_and_stops_the_rest():
    team, caller, failed, started = Team(2), threading.get_ident(), threading.Event(), []

    def task(part):
        started.append(part)
        if threading.get_ident() != caller:
            failed.set()
            raise KeyError("from the helper")
        failed.wait()
        while True:
            team.check()

    with pytest.raises(KeyError, match="from the helper"):
        team.run(task, range(100))
    assert len(started) <= 2


@posix_only
def test_a_forked_child_searches_with_threads(python):
    program = """
import os, threading, numpy as np, uncurse
rows = np.random.default_rng(0).standard_normal((20_000, 32), np.float32)
expected = uncurse.Index(rows, workers=2).prepare().knn(rows[:500]).indices
building, forked = threading.Event(), threading.Event()
def progress(activity, share):
    if os.getpid() == parent:
        building.set(), forked.wait()
parent, index = os.getpid(), uncurse.Index(rows, workers=2, progress=progress)
threading.Thread(target=index.prepare).start()
building.wait()
if os.fork() == 0:  # in the middle of another thread's build
    same = (index.prepare().knn(rows[:500]).indices == expected).all()
    os._exit(0 if same and threading.active_count() > 1 else 1)
forked.set()
print(os.wait()[1])
"""
    assert python("-c", program).stdout.strip() == "0"


@posix_only
def test_ctrl_c_stops_a_search_and_leaves_the_index_usable(python):
    program = """
import os, signal, numpy as np, uncurse
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.random.default_rng(0).standard_normal((100_000, 32), np.float32)
shares = []
def progress(activity, share):
    if activity == "Searching":
        shares.append(share)
        if len(shares) == 3:
            os.kill(os.getpid(), signal.SIGINT)
index = uncurse.Index(rows, workers=2, progress=progress).prepare()
try:
    index.knn_graph()
except KeyboardInterrupt:
    print(shares[-2] < 0.2, index.knn(rows[:300], 1).indices.ravel().tolist() == list(range(300)))
"""
    assert python("-c", program).stdout.split() == ["True", "True"]


def test_a_thread_that_outlives_the_main_one_can_search(python):
    program = """
import threading, numpy as np, uncurse
index = uncurse.Index(np.arange(20_000.0), workers=2).prepare()
def late():
    threading.main_thread().join()
    print(index.knn(np.arange(500.0), 1).indices.sum())
threading.Thread(target=late).start()
"""
    assert python("-c", program).stdout.strip() == str(sum(range(500)))


def test_a_helper_that_runs_though_its_submission_failed_is_waited_for(monkeypatch):
    """An executor queues the work before it finds that no thread can start; a freed one then takes it."""
    began, done = threading.Event(), []

    class ExhaustedPool:
        def submit(self, work):
            threading.Thread(target=work).start()
            began.wait()
            raise RuntimeError("can't start new thread")

    def task(part):
        if part == 0:
            began.set()
            threading.Event().wait(0.2)
        done.append(part)

    monkeypatch.setattr("uncurse._native.threads._pool", ExhaustedPool)
    Team(2).run(task, range(2))
    assert sorted(done) == [0, 1]


@pytest.mark.parametrize("metric", ["euclidean", "dot", "manhattan"])
def test_eight_threads_ask_everything_of_one_index(tmp_path, metric):
    rng = np.random.default_rng(0)
    items = rng.standard_normal((5000, 300), np.float32)
    items[rng.random(5000) < 0.3] = items[0]
    near, far = items[:200], 200 * rng.standard_normal((200, 300), np.float32)
    calls = [
        lambda index: index.knn(near, 3),
        lambda index: index.knn(far, 70),
        lambda index: index.knn(near[0], 20),
        lambda index: index.knn(near, 5, where=np.arange(5000) % 3 > 0),
        lambda index: index.range(far[:30], 1),
        lambda index: index.prepare().knn(far, 1),
        lambda index: index.knn_graph(2, ids=np.arange(100)),
        lambda index: index.save(tmp_path / "index") or uncurse.load(tmp_path / "index").knn(near, 1),
    ]
    expected = [call(uncurse.Index(items, metric, "scan", workers=1)) for call in calls]
    shared = uncurse.Index(items, metric)
    with ThreadPoolExecutor(8) as threads:
        for found, wanted in zip(
            threads.map(lambda call: call(shared), calls * 3), expected * 3, strict=True
        ):
            assert_same(found, wanted)


_ON_EIGHT_CORES = """
import joblib, numpy
joblib.cpu_count = lambda: 8
from threadpoolctl import threadpool_limits
from uncurse._native.threads import Team, available_cores, serial_blas
threadpool_limits(8)
"""


@pytest.fixture
def no_limits(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        monkeypatch.delenv(name)


@pytest.mark.usefixtures("no_limits")
@pytest.mark.parametrize(
    ("variables", "cores"),
    [
        ({"OMP_NUM_THREADS": "3,2"}, 3),
        ({"NUMBA_NUM_THREADS": 1, "OMP_NUM_THREADS": 4}, 1),
        ({"OMP_NUM_THREADS": "many", "NUMBA_NUM_THREADS": 99}, 8),
    ],
)
def test_the_environments_limit_is_kept(python, variables, cores):
    program = _ON_EIGHT_CORES + "print(Team(-1).size, Team(5).size)"
    assert python("-c", program, **variables).stdout.split() == [str(cores), "5"]


@pytest.mark.usefixtures("no_limits")
def test_a_variable_of_blas_alone_is_no_limit(python):
    program = _ON_EIGHT_CORES + "threadpool_limits(1, 'blas'); print(available_cores())"
    assert python("-c", program, OPENBLAS_NUM_THREADS=1, MKL_NUM_THREADS=1).stdout.split() == ["8"]


@pytest.mark.usefixtures("no_limits")
def test_a_limit_counts_while_it_lasts_and_our_own_hold_on_blas_is_none(python):
    program = """
import sklearn.neighbors
threadpool_limits(8)
team = Team(-1)
with threadpool_limits(2):
    print(team.size)
    with serial_blas:
        print(Team(-1).size)
with serial_blas:
    print(Team(-1).size)
print(Team(-1).size, team.size)
"""
    assert python("-c", _ON_EIGHT_CORES + program).stdout.split() == ["2", "2", "8", "8", "2"]


@pytest.mark.usefixtures("no_limits")
def test_joblibs_workers_keep_their_share(python):
    program = """
from joblib import Parallel, delayed, parallel_config
from uncurse._native.threads import available_cores
with parallel_config("loky", inner_max_num_threads=1):
    print(*Parallel(2)(delayed(available_cores)() for _ in range(2)))
"""
    assert python("-c", program).stdout.split() == ["1", "1"]


def test_small_work_never_counts_the_cores(monkeypatch):
    monkeypatch.setattr("uncurse._native.threads.available_cores", None)
    team, done = Team(-1), []
    team.run(done.append, team.share_out(10, 100))
    assert done == [slice(0, 10)]

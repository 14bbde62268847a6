"""What loads when, the compile cache, and the kernels of other CPUs."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import uncurse
from uncurse._native.cache import source_digest
from uncurse._native.cpu import FEATURES

SEARCH = """
import numpy as np, uncurse
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    assert uncurse.Index(np.arange(500.0), method="codes").knn([7.2], 1).indices.tolist() == [[7]]
print(len(passes.buffer))
"""


def test_importing_and_help_load_no_numba(python):
    for arguments in (
        ["-c", "import uncurse"],
        ["-m", "uncurse", "--help"],
        ["-m", "uncurse", "knn", "--help"],
    ):
        imports = python("-X", "importtime", *arguments).stderr
        assert "uncurse" in imports
        assert "numba" not in imports


def test_the_cache_serves_later_processes_until_the_source_changes(python, tmp_path):
    copy = shutil.copytree(Path(uncurse.__file__).parent, tmp_path / "source" / "uncurse")

    def compiles(_=None):
        return (
            int(python("-c", SEARCH, NUMBA_CACHE_DIR=tmp_path / "cache", PYTHONPATH=copy.parent).stdout) > 0
        )

    with ThreadPoolExecutor(2) as two_at_once:
        assert any(list(two_at_once.map(compiles, range(2))))
    assert not compiles()

    (damaged,) = (tmp_path / "cache").rglob("*top_k.insert-*")
    damaged.write_bytes(damaged.read_bytes()[:-100])
    assert compiles()
    assert not compiles()

    with (copy / "_native" / "simd.py").open("a") as callee:
        callee.write("# changed\n")
    assert compiles()


def test_the_caches_of_old_versions_are_pruned(python, tmp_path):
    for age, name in enumerate([*(f"{number:016x}" for number in range(10)), "other"]):
        (tmp_path / "uncurse" / name).mkdir(parents=True)
        os.utime(tmp_path / "uncurse" / name, (1000 - age,) * 2)
    python("-c", "import uncurse; uncurse.Index([1.0])", NUMBA_CACHE_DIR=tmp_path)
    left = {folder.name for folder in (tmp_path / "uncurse").iterdir()}
    assert left == {*(f"{number:016x}" for number in range(7)), "other", source_digest()}


def test_a_kernel_from_outside_the_package_is_never_stale(python, tmp_path):
    program = "from uncurse._native.jit import kernel\n@kernel\ndef answer(): return {}\nprint(answer())"
    answers = [python("-c", program.format(number), NUMBA_CACHE_DIR=tmp_path).stdout for number in (1, 2)]
    assert list(map(int, answers)) == [1, 2]


def test_search_works_where_no_cache_can_be_written(python, tmp_path):
    (tmp_path / "file").touch()
    assert int(python("-c", SEARCH, NUMBA_CACHE_DIR=tmp_path / "file" / "cache").stdout) > 0


@pytest.mark.parametrize(
    "damage",
    [
        "del numba.core.compiler.CompileResult._reduce, numba.core.compiler.CompileResult._rebuild",
        # Numba itself needs these, so they are gone only while the package looks for them.
        "from unittest import mock; from numba.core import compiler_lock, cpu\n"
        "with mock.patch.dict(vars(compiler_lock), clear=True), mock.patch.dict(vars(cpu), clear=True):\n"
        "    import uncurse._native.jit",
    ],
)
def test_a_numba_without_the_private_interfaces_costs_only_the_cache(python, tmp_path, damage):
    program = f"import numba\n{damage}\nimport uncurse\nprint(uncurse.Index([0, 9]).knn([7], 1).indices)"
    assert python("-c", program, NUMBA_CACHE_DIR=tmp_path).stdout.strip() == "[[1]]"


def test_each_kernel_has_its_own_name_and_compiles_once(python):
    program = """
import gc, numba, numpy as np, uncurse
for dtype in ("u1", "f2", "f4", "i8"):
    rows = np.random.default_rng(0).integers(1, 99, (2000, 2)).repeat(40, axis=1).astype(dtype)
    rows.flags.writeable = dtype == "f4"
    for method in ("scan", "codes", "pivots"):
        for metric in ("euclidean", "cosine", "manhattan", "chebyshev"):
            index = uncurse.Index(rows, metric, method)
            for count in (1, 9, 300):
                index.knn(rows[:count]), index.range(rows[:count], 0)
            index.knn_graph(), index.knn_graph(ids=[3]), index.pairs(0), list(index.pairs_chunks(0))
for data in (["a", "bb", "é" * 70] * 40, rows > 50, [{1}, {2}] * 40, rows[:, 38:42]):
    index = uncurse.Index(data).prepare()
    index.knn(data[:1]), index.range(data[:50], 0), index.knn_graph(ids=[3]), index.pairs(0)
    index.remove(index.add(data[:3])[:1]), index.knn(data[:2])
wide = np.random.default_rng(0).standard_normal((30_000, 4)) @ np.random.default_rng(0).random((4, 300))
index = uncurse.Index(wide).prepare(recall=0.9)
for queries in (wide[:300], *wide[:99]):
    assert index.knn(queries, recall=0.9).plan.method == "graph"
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher)]
print(*[each.__name__ for each in kernels if each.targetoptions.get("nogil") and len(each.signatures) > 1])
# Kernels of one name would take each other's code from the cache.
names = [each._cache._name for each in kernels if hasattr(each._cache, "_name")]
print(*{name for name in names if names.count(name) > 1})
"""
    assert python("-c", program).stdout.split() == []


@pytest.mark.parametrize(
    ("kernel", "cpu", "features"),
    [
        ("AVX-512 VNNI", "cascadelake", "avx512f avx512bw avx512vl avx512vnni"),
        ("AVX-512", "skylake-avx512", "avx512f avx512bw avx512vl"),
        ("AVX-VNNI", "haswell", "avx2 fma f16c avxvnni"),
        ("AVX2", "haswell", "avx2 fma f16c"),
        ("portable", "generic", ""),
    ],
)
def test_other_cpus_pass_the_contract_and_agree_to_the_bit(python, kernel, cpu, features):
    if not set(features.split()) <= FEATURES:
        pytest.skip(f"this CPU lacks {kernel}")
    if f"({kernel} kernel)" in uncurse.Index([[0.0] * 61], method="codes").explain().details:
        pytest.skip("every other test runs this kernel")
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in features.split())}
    program = """
import hashlib, numpy as np, uncurse
rows = np.random.default_rng(0).standard_normal((900, 61)).astype("f2")
for metric, p in (("minkowski", {"p": 1.7}), ("manhattan", {}), ("cosine", {}), ("euclidean", {})):
    index = uncurse.Index(rows, metric, metric_params=p).prepare()
    print(hashlib.sha256(index.knn_graph().distances).hexdigest())
wide = rows.reshape(60, -1)  # measured in blocks
print(hashlib.sha256(uncurse.Index(wide).knn(wide, 59).distances).hexdigest())
print(index.explain().details)
"""
    here, there = (python("-c", program, **settings).stdout.splitlines() for settings in ({}, target))
    assert f"({kernel} kernel)" in there[-1]
    assert there[:-1] == here[:-1]
    suites = [
        Path(__file__).with_name(f"test_{name}.py")
        for name in ("contract", "properties", "edge_cases", "graph", "series")
    ]
    # Dense rows have a kernel for each of these CPUs. The other kinds differ only with the registers' width.
    is_own_width = kernel in ("AVX2", "portable")
    dense = "bit or height or simplex" + " or vectorised or uniformly or minkowski" * is_own_width
    other = "strings or bits or sparse or sets or vectors or counts or places or reductions or other_metrics"
    chosen = f"(({dense}) and not (cosine or {other}))"
    chosen += " or test_graph_kernels"
    if is_own_width:
        chosen += " or (warping_kernels and channels)"
        chosen += (
            " or (lane and parallel and not damerau) or (fingerprints and popcount) or (common and inverted)"
        )
        chosen += " or (lattice and tree and euclidean) or (long and parallel and levenshtein)"
    python("-m", "pytest", "-qx", "-p", "no:cacheprovider", *suites, "-k", chosen, **target)

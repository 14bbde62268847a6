"""Every public function and method documents its arguments, and has an example that runs."""

import doctest
import inspect
import re
from importlib import import_module

import dask.array as da
import numpy as np
import pytest
from distributed import Client

import uncurse
from uncurse.distributed import ShardedIndex


def _public():
    for name in ("uncurse", "uncurse.distributed", "uncurse.sklearn", "uncurse.theory", "uncurse.datasets"):
        module = import_module(name)
        for own in module.__all__:
            if not callable(thing := getattr(module, own)):
                continue
            yield f"{name}.{own}", thing
            for attribute, member in inspect.getmembers(thing, inspect.isroutine):
                if attribute[0] != "_" and (getattr(member, "__module__", "") or "").startswith("uncurse"):
                    yield f"{name}.{own}.{attribute}", member


PUBLIC = {thing: name for name, thing in reversed(list(_public()))}
CALLED = {name: thing for thing, name in PUBLIC.items() if callable(thing) and not inspect.isclass(thing)}
NAMED = {name: thing for thing, name in PUBLIC.items()}


@pytest.fixture(scope="module")
def cluster():
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        yield


@pytest.mark.parametrize("name", [name for name in NAMED if ">>>" in (inspect.getdoc(NAMED[name]) or "")])
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    if "distributed" in name:
        request.getfixturevalue("cluster")
    names = vars(inspect.getmodule(NAMED[name])) | {"np": np, "da": da, "ShardedIndex": ShardedIndex}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(NAMED[name]), names, name, None, 0)
    example.globs["uncurse"] = uncurse
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0


@pytest.mark.parametrize("name", CALLED)
def test_a_function_documents_its_arguments_and_has_an_example(name):
    text, signature = inspect.getdoc(CALLED[name]) or "", inspect.signature(CALLED[name])
    described = set(re.findall(r"\w+", " ".join(re.findall(r"^    ([\w*, ]+):", text, re.MULTILINE))))
    assert set(signature.parameters) - {"self", "cls"} <= described
    assert signature.return_annotation in (None, "None") or re.search(
        "^(Returns|Yields):", text, re.MULTILINE
    )
    assert ">>>" in text

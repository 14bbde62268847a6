"""Asked against achieved recall, on data and queries of many kinds. Each run has queries of its own."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import uncurse
from benchmarks import datasets
from benchmarks.datasets import Matrix
from benchmarks.harness import print_table

RECALLS, KS = (0.9, 0.95, 0.99), (1, 10, 100)
_INDEXES, _RUNS, _RUN = 3, 4, 500  # runs on each index, and the queries of each
_ASKED = _INDEXES * _RUNS * _RUN


class Case(NamedTuple):
    items: Matrix
    queries: Matrix
    metric: str = "euclidean"
    where: Any = None
    update: Callable[[uncurse.Index], object] = lambda index: None
    is_lone: bool = False


def _split(rows: Matrix, **options: Any) -> Case:
    return Case(rows[_ASKED:], rows[:_ASKED], **options)


def _cases() -> Iterator[tuple[str, Case]]:
    rng = np.random.default_rng(0)
    images, classes = datasets.fashion()[0], datasets.fashion_labels()[0]
    sentences, tokens = datasets.minilm()[0], datasets.tokens(200_000)[0]
    yield "Fashion-MNIST", _split(images)
    yield "MiniLM", _split(sentences)
    yield "MiniLM, cosine, one a call", _split(sentences, metric="cosine", is_lone=True)
    yield "GloVe", _split(datasets.glove()[0])
    yield "a million tokens", _split(datasets.tokens(1_000_000 + _ASKED)[0])
    yield "noise, 32 coordinates", _split(datasets.gaussian(100_000, 32)[0])
    yield "noise, 128 coordinates", _split(datasets.gaussian()[0])
    copies = sentences[np.minimum(rng.zipf(1.2, 60_000), len(sentences)) - 1]
    yield "MiniLM, half of it copies", _split(rng.permutation(np.vstack([sentences[:60_000], copies])))
    lengths = rng.lognormal(0, 0.5, (len(sentences), 1)).astype(np.float32)
    yield "dot, uneven lengths", _split(sentences * lengths, metric="dot")
    is_bag = classes == 8
    for name, case in {
        "sentences against tokens": Case(tokens, sentences),
        "a class never indexed": Case(images[~is_bag], images[is_bag]),
    }.items():
        yield name, case
        yield f"{name}, one a call", case._replace(is_lone=True)
    yield "a mask without the queries' class", Case(images, images[is_bag], where=~is_bag)
    along = sentences @ sentences[0]
    yield (
        "a mask without the queries' region",
        Case(
            sentences,
            sentences[rng.permutation(np.argsort(-along)[:_ASKED])],
            where=along < np.quantile(along, 0.9),
        ),
    )

    def update(index: uncurse.Index) -> None:
        index.remove(ids=np.arange(0, len(index), 3))
        index.add(tokens[_ASKED:40_000])

    mixed = rng.permutation(np.vstack([sentences[: _ASKED // 2], tokens[: _ASKED // 2]]))
    yield "a third removed, tokens added", Case(sentences[_ASKED:], mixed, update=update)


def _runs(case: Case) -> Iterator[tuple[float, int, float, float, float]]:
    """Yield each run's asked recall, k, achieved recall, lower bound and share of approximate calls."""
    exact = uncurse.Index(case.items, case.metric)
    case.update(exact)
    truth = exact.knn(case.queries[:_ASKED], max(KS), where=case.where).distances
    del exact
    for seed, runs in enumerate(np.arange(_ASKED).reshape(_INDEXES, _RUNS, _RUN)):
        index = uncurse.Index(case.items, case.metric, rng=seed).prepare(recall=min(RECALLS))
        case.update(index)
        for k in KS:
            for recall in RECALLS:
                index.prepare(recall=recall, k=k)
                for rows in runs:
                    calls = case.queries[rows] if case.is_lone else [case.queries[rows]]
                    hits = [index.knn(each, k, where=case.where, recall=recall) for each in calls]
                    found = np.vstack([each.distances for each in hits]) <= truth[rows, k - 1 : k]
                    lowers = np.array([each.recall.lower for each in hits])
                    yield recall, k, found.mean(), lowers.mean(), np.mean(lowers < 1)


def run() -> None:
    rows, every = [], []
    for name, case in _cases():
        asked, _, achieved, lower, approximate = runs = np.array(list(_runs(case))).T
        cells = [achieved[asked == recall] for recall in RECALLS]
        rows.append([name, *(f"{each.mean():.3f} ({each.min():.3f})" for each in cells)])
        rows[-1] += [f"{np.sum(achieved >= asked)} of {len(asked)}", f"{approximate.mean():.0%}"]
        every.append(runs)
    header = ["Data", *map(str, RECALLS), "Runs that kept it", "Approximate"]
    print_table("Recall achieved for each one asked: the mean, and the worst run", header, rows)
    asked, ks, achieved, lower, approximate = np.hstack(every)
    shares = [
        [
            str(k),
            *(f"{np.mean((achieved >= asked)[(ks == k) & (asked == recall)]):.1%}" for recall in RECALLS),
        ]
        for k in KS
    ]
    print_table("Runs that kept the promise", ["k", *map(str, RECALLS)], shares)
    print(
        f"\nThe lower bound held in {np.mean((achieved >= lower)[approximate > 0]):.1%} of approximate runs."
    )

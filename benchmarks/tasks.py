"""Spanning trees, clusters and cleaning, each from the array to the answer, beside the tool made for it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import cluster, neighbors
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import adjusted_rand_score, average_precision_score, roc_auc_score
from sklearn.preprocessing import scale

import uncurse
from benchmarks import datasets
from benchmarks.harness import alone, best_of, duration, print_table
from benchmarks.treatment import keel

SAMPLES = 10


def _far_clusters() -> Any:
    rng = np.random.default_rng(0)
    return (
        rng.standard_normal((30_000, 40)) + 20 * rng.standard_normal((12, 40))[rng.integers(12, size=30_000)]
    )


SETS: dict[str, Callable[[], Any]] = {
    "GeoNames, 235,000 × 2": lambda: np.load(datasets.public("geonames_latlon.npy")),
    "twelve far clusters, 30,000 × 40": _far_clusters,
    "GloVe, 30,000": lambda: datasets.glove()[0][:30_000],
    "MiniLM, 20,000": lambda: datasets.minilm()[0][:20_000],
    "Fashion-MNIST, 20,000": lambda: datasets.fashion()[0][:20_000],
}


def _work(name: str) -> Callable[[Any], Any]:
    if name == "quitefastmst":
        from quitefastmst import mst_euclid

        return lambda rows: mst_euclid(rows, SAMPLES - 1)[0].sum(dtype=float)
    if name == "fast_hdbscan":
        from fast_hdbscan import HDBSCAN

        return lambda rows: HDBSCAN(min_cluster_size=SAMPLES, min_samples=SAMPLES - 1).fit(rows).labels_
    return {
        "graph": lambda rows: uncurse.Index(rows).knn_graph(10).distances.sum(),
        "tree": lambda rows: uncurse.Index(rows).spanning_tree(SAMPLES).distances.sum(),
        "clusters": lambda rows: uncurse.clusters(rows, SAMPLES).labels,
    }[name]


def _time(name: str, data: str) -> Any:
    work, rows = _work(name), SETS[data]()
    work(rows[:2000])
    return best_of(lambda: work(rows), patience=4, most=6)


def _against(ours: float, theirs: float) -> str:
    return f"**{theirs / ours:.1f}x** {duration(ours)}; {duration(theirs)}"


def run_trees() -> None:
    rows = []
    for data in SETS:
        graph, tree, found, exact, fast = (
            alone(_time, name, data) for name in ("graph", "tree", "clusters", "quitefastmst", "fast_hdbscan")
        )
        np.testing.assert_allclose(tree.answer, exact.answer, rtol=1e-5)
        agreement = f"{adjusted_rand_score(found.answer, fast.answer):.3f}"
        rows.append(
            [
                data,
                _against(tree.seconds, exact.seconds),
                f"{tree.seconds / graph.seconds:.1f}",
                _against(found.seconds, fast.seconds),
                agreement,
            ]
        )
    header = [
        "Data",
        "Tree; quitefastmst",
        "Over our 10-NN graph",
        "`clusters`; fast_hdbscan",
        "Adjusted Rand index",
    ]
    print_table(f"Spanning trees and HDBSCAN, with {SAMPLES} samples", header, rows)


def _descent() -> float:
    from pynndescent import NNDescent

    NNDescent((tokens := datasets.tokens()[0])[:5000], n_neighbors=16)
    return best_of(lambda: NNDescent(tokens, n_neighbors=16), most=1).seconds


def run_large() -> None:
    tokens = datasets.tokens()[0]
    exact, rough = (uncurse.clusters(tokens[:100_000], SAMPLES, recall=recall).labels for recall in (1, 0.95))
    ours = best_of(lambda: uncurse.clusters(tokens, SAMPLES, recall=0.95), most=1).seconds
    rows = [
        [
            "`clusters(recall=0.95)`, a million tokens; PyNNDescent's graph alone",
            _against(ours, alone(_descent)),
        ],
        [
            "the same on 100,000: adjusted Rand index with the exact answer",
            f"{adjusted_rand_score(exact, rough):.3f}",
        ],
    ]
    for name, settings in (("DBSCAN", {"eps": 800, "min_samples": SAMPLES}), ("LocalOutlierFactor", {})):
        mine, theirs = (alone(_estimator, name, settings, is_ours) for is_ours in (True, False))
        assert np.mean(mine.answer == theirs.answer) > 0.999
        rows.append([f"`{name}`, Fashion-MNIST; scikit-learn", _against(mine.seconds, theirs.seconds)])
    mine, theirs = (alone(_deduplicate, is_ours) for is_ours in (True, False))
    counts = f"{mine.answer:,} and {theirs.answer:,} dropped"
    rows.append(
        [
            f"`deduplicate`, MiniLM at similarity 0.9; semhash ({counts})",
            _against(mine.seconds, theirs.seconds),
        ]
    )
    print_table("Larger sets", ["Work", "Speed-up; our time; the peer's"], rows)


def _estimator(name: str, settings: dict[str, Any], is_ours: bool) -> Any:
    kind = getattr(uncurse.sklearn if is_ours else cluster if name == "DBSCAN" else neighbors, name)
    images = datasets.fashion()[0]
    kind(**settings).fit(images[:3000])
    return best_of(lambda: kind(**settings).fit_predict(images), most=3)


def _deduplicate(is_ours: bool) -> Any:
    vectors = datasets.minilm()[0]

    def semhash(rows: Any) -> int:
        from semhash import SemHash

        found = SemHash.from_embeddings(rows, list(map(str, range(len(rows)))), model=None).self_deduplicate(
            0.9
        )
        return len(rows) - len(found.selected)

    work = (lambda rows: len(uncurse.deduplicate(rows, 0.1, "cosine").dropped)) if is_ours else semhash
    work(vectors[:3000])
    return best_of(lambda: work(vectors), most=2)


def _labelled() -> dict[str, tuple[Any, Any]]:
    digits, crop = (np.load(datasets.public(name)) for name in ("mnist_test.npz", "ucr_crop.npz"))
    return {
        "MNIST": (digits["images"] / np.float32(255), digits["labels"]),
        "Fashion-MNIST": (datasets.fashion()[0][:10_000] / 255, datasets.fashion_labels()[0][:10_000]),
        "Crop": (scale(crop["series"][::2]), np.unique(crop["labels"][::2], return_inverse=True)[1]),
    }


def _cleanlab(rows: Any, given: Any) -> Any:
    """Its documented way: the labels' quality under a cross-validated logistic regression."""
    from cleanlab.classification import CleanLearning

    return -CleanLearning(seed=0).find_label_issues(rows, given).label_quality.to_numpy()


def _cleanlab_by_neighbors(rows: Any, given: Any) -> Any:
    """What its Datalab does when it is given features alone."""
    from cleanlab.rank import get_label_quality_scores

    votes = given[neighbors.NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(return_distance=False)]
    return -get_label_quality_scores(given, (votes[..., np.newaxis] == np.unique(given)).mean(axis=1))


def run_labels() -> None:
    rows, rng = [], np.random.default_rng(0)
    for name, (data, classes) in _labelled().items():
        is_flipped, count = rng.random(len(classes)) < 0.05, classes.max() + 1
        given = (classes + is_flipped * rng.integers(1, count, len(classes))) % count
        cells = []
        for work in (lambda *pair: uncurse.label_errors(*pair).scores, _cleanlab, _cleanlab_by_neighbors):
            seconds, scores = best_of(lambda work=work, data=data, given=given: work(data, given), most=3)
            cells.append(f"{average_precision_score(is_flipped, scores):.3f}; {duration(seconds)}")
        flagged = uncurse.label_errors(data, given).flagged
        rows.append(
            [
                name,
                *cells,
                f"{is_flipped[flagged].mean():.0%}; {is_flipped[flagged].sum() / is_flipped.sum():.0%}",
            ]
        )
    header = ["Data", "uncurse", "cleanlab, logistic", "cleanlab, neighbours", "Our flags' precision; recall"]
    print_table("Average precision and time, with 5% of the labels flipped", header, rows)


def contaminated(seed: int = 0) -> Iterator[tuple[str, Any, Any]]:
    """Yield sets in which a random half of the classes is ordinary, and 3% of the items are of the others."""
    rng = np.random.default_rng(seed)
    sets = {"digits": load_digits(return_X_y=True), "breast cancer": load_breast_cancer(return_X_y=True)}
    sets |= {
        name: keel(name, seed)[:2] for name in ("ionosphere", "satimage", "penbased", "segment", "spambase")
    }
    for name, (data, classes) in (sets | _labelled()).items():
        kinds = rng.permutation(np.unique(classes))
        is_ordinary = np.isin(
            classes, kinds[: len(kinds) // 2] if len(kinds) > 2 else np.bincount(classes).argmax()
        )
        ordinary = np.flatnonzero(is_ordinary)
        ids = np.r_[
            ordinary,
            rng.choice(np.flatnonzero(~is_ordinary), max(len(ordinary) * 3 // 100, 5), replace=False),
        ]
        yield (
            name,
            data[ids] if "MNIST" in name or name == "digits" else scale(data[ids].astype(float)),
            ~is_ordinary[ids],
        )


def run_outliers() -> None:
    from pyod.models import iforest, knn, lof

    scores = {}
    for seed in (100, 101, 102):
        for name, data, truth in contaminated(seed):
            peers = (
                each.fit(data).decision_scores_
                for each in (knn.KNN(), lof.LOF(), iforest.IForest(random_state=0))
            )
            scores.setdefault(name, []).append(
                [roc_auc_score(truth, each) for each in (uncurse.outliers(data).scores, *peers)]
            )
    means = {name: np.mean(some, axis=0) for name, some in scores.items()}
    means["mean"] = np.mean(list(means.values()), axis=0)
    rows = [[name, *(f"{each:.3f}" for each in some)] for name, some in means.items()]
    print_table("AUROC for outliers", ["Data", "uncurse", "KNN", "LOF", "Isolation forest"], rows)


TABLES = {"trees": run_trees, "large-tasks": run_large, "labels": run_labels, "outliers": run_outliers}

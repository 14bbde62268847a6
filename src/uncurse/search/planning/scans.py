"""The ways to search a space that keep nothing: what each costs, and which is precise enough."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job
from uncurse.search.methods.brute_force.direct import DirectScan, QuantizedScan
from uncurse.search.methods.brute_force.matrix import MatrixScan
from uncurse.search.methods.brute_force.vectorized import VectorizedScan
from uncurse.search.methods.inverted_index.filter import InvertedIndex
from uncurse.search.methods.quantized_lists.build import plain_codes
from uncurse.search.methods.quantized_lists.table import MAX_WIDTH
from uncurse.search.methods.uniform_quantization.filter import UniformQuantization
from uncurse.search.planning import costs
from uncurse.search.planning.pilot import is_swamped
from uncurse.spaces.base import Space
from uncurse.spaces.custom.precomputed import Precomputed
from uncurse.spaces.dense.minkowski import ChebyshevVectors, ManhattanVectors
from uncurse.spaces.dense.vectors import EuclideanSpace
from uncurse.spaces.sparse.space import SparseRows

ROUGH, FINE, SHARP = range(3)  # bounds from 8 bits, from 16, or from the values themselves
FEWEST_REHEARSED = 24  # queries
_WORTH_REHEARSING = 25e6  # nanoseconds, if every item had to be measured
_MOST_FINE_VALUES = 1 << 29  # a gigabyte of codes


class Option(NamedTuple):
    cost: float
    precision: int
    make: Callable[[], Filter]


def is_coded(space: Space[Any]) -> bool:
    return (
        isinstance(space, EuclideanSpace | ManhattanVectors | ChebyshevVectors) and space.width <= MAX_WIDTH
    )


def precise_enough(chosen: Option, others: list[Option], job: Job) -> Filter:
    """The one chosen, unless it would measure so much in vain that a more precise one is cheaper."""
    made = chosen.make()
    if len(job) >= FEWEST_REHEARSED and len(job) * len(job.space) * job.space.cost > _WORTH_REHEARSING:
        for option in sorted(others, key=lambda option: option.cost):
            if chosen.precision == SHARP:
                break
            if option.precision != ROUGH:
                saving = max(option.cost - chosen.cost / 2, chosen.cost / 2)
                if not is_swamped(made, job, 2 * saving / len(job) / costs.fetch(job.space)):
                    break
                del made  # before the next takes its memory
                chosen, made = option, option.make()
    return made


def scans(space: Space[Any], job: Job) -> list[Option]:
    """Cheapest first."""
    return sorted(_options(space, job), key=lambda option: option.cost)


def _options(space: Any, job: Job) -> Iterator[Option]:
    def coded(cost: float, precision: int, encode: Callable[..., Filter], **options: Any) -> Option:
        return Option(cost, precision, partial(QuantizedScan, partial(encode, space, **options)))

    queries = len(job) / 2 if job.is_mutual else len(job)
    wanted = job.collector.k or 0
    yield Option(costs.direct_scan(space, len(job), wanted, is_mutual=job.is_mutual), SHARP, DirectScan)
    if is_coded(space):
        yield Option(costs.vectorized_scan(space, len(job)), SHARP, partial(VectorizedScan, space))
        if not isinstance(space, EuclideanSpace):
            yield coded(costs.grid_scan(space, len(job)), ROUGH, UniformQuantization.build)
            return
        in_vain = queries * costs.quantization_error(space, wanted)
        yield coded(costs.coded_scan(space, queries) + in_vain, ROUGH, plain_codes)
        if len(space) * space.width <= _MOST_FINE_VALUES:
            yield coded(costs.coded_scan(space, queries, is_fine=True), FINE, plain_codes, is_fine=True)
    elif isinstance(space, SparseRows) and not job.joining:
        yield coded(costs.postings_scan(space, len(job)), SHARP, InvertedIndex.build, queries=job.queries)
    elif isinstance(space, Precomputed):
        yield Option(0, SHARP, partial(MatrixScan, space.places))

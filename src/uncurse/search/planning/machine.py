"""The rates from which every cost is estimated, in nanoseconds of one core.

No clock is read at run time, so the same calls make the same choices every time. `python -m benchmarks.rates`
fits the rates of this CPU's kernel to measured times, and writes them to rates.json.
"""

import json
from pathlib import Path
from typing import NamedTuple

from uncurse._native.cpu import BYTE_DOT

TABLE = Path(__file__).with_name("rates.json")


class Machine(NamedTuple):
    """The defaults are where a fit starts, and what it keeps for a rate that it doesn't measure."""

    # Any search.
    call: float = 100e3  # setting up the search of one segment
    lone_call: float = 8e3  # the same for a lone query that reuses its scratch
    copy_byte: float = 0.25  # copying items
    query: float = 1000  # collecting one query's answer
    neighbor: float = 60  # and each neighbour in it
    refinement: float = 1.7  # the distances that a filter measures for each neighbour
    candidate: float = 100  # shortlisting an item
    candidate_byte: float = 1 / 24  # loading it from memory

    # The direct scan. The first four are in units of the space's own estimate of a distance.
    lone_pair: float = 1
    batch_pair: float = 1.6
    block_pair: float = 1
    block_loading: float = 5
    offer: float = 25  # of a neighbour, where offers come in no order
    mutual_offer: float = 90  # and from one thread at a time

    # The vectorised scan.
    vectorized_call: float = 15e3
    transposed_value: float = 5  # of a query
    widened_item: float = 1  # for each group of queries
    widened_value: float = 1 / 14
    compared_item: float = 0.6  # with each register of queries
    compared_value: float = 1 / 6

    # The matrix product scan.
    framed_value: float = 0.5  # centring and rounding a coordinate, as codes also need
    product_bytes: float = 2.5  # the swept bytes that one float32 product is worth, in the same registers
    keyed_item: float = 0.3  # turning a product into a bound
    keyed_query: float = 250  # ranking its first bounds, and collecting its answer

    # Quantised codes.
    encoding_call: float = 90e3
    encoding_column: float = 800
    encoded_item: float = 18
    encoded_value: float = 0.2  # read, and again for each byte written
    swept_byte: float = 1 / 450  # comparing a query's code with an item's, in a batch
    swept_item: float = 40 / 450
    quantization_waste: float = 1e-3  # the distances measured in vain, for each neighbour and coordinate

    # Quantised lists.
    tuning_call: float = 1e6
    product: float = 1 / 60  # a multiplication and an addition in a float32 matrix product
    eigenvalue_step: float = 0.1  # for the cube of the width
    cell: float = 100e3
    listed_item: float = 200
    listed_value: float = 1
    tuned_byte: float = 1 / 450  # sweeping, as tuning weighs it against `candidate`: only their ratio counts
    probe: float = 1200  # finding a query's cells, and coding it for each
    swept_share: float = 0.4  # what cells and projection leave of a sweep, before that is known
    pruned_share: float = 1 / 6  # and on data of few dimensions,
    pruned_sweep: float = 2000  # where it takes at most this

    # Approximate search.
    graph_call: float = 20e6
    linked_item: float = 2000  # ordering a node and pruning its candidates
    leaf_item: float = 220  # finding them in one tree
    leaf_byte: float = 1.8
    graph_node: float = 6  # a search's visit to a node
    graph_byte: float = 0.04
    streamed_byte: float = 1 / 50  # a pass over codes that no other query shares

    # Uniform quantisation.
    grid_item: float = 8
    grid_value: float = 0.5
    grid_query: float = 1000
    grid_byte: float = 1 / 450

    # The k-d tree.
    tree_call: float = 100e3
    tree_item: float = 20
    tree_value: float = 7
    tree_query: float = 300
    tree_neighbor: float = 40
    leaf: float = 25
    leaf_value: float = 3

    # The inverted index.
    inversion_call: float = 100e3
    inverted_byte: float = 0.6
    partial_byte: float = 0.25  # listing only the columns that some queries use
    overlap: float = 0.3  # turning a query's overlap with an item into a bound
    postings: float = 1.7  # those that a query visits, for each item, before that is known

    # Bits, strings and their hash joins.
    rearranging_call: float = 100e3
    transposed_byte: float = 0.25
    counted_bit: float = 1 / 2500
    packed_byte: float = 2  # of strings, into lanes
    alignment_step: float = 4  # one symbol of a query against a block of strings
    join_entry: float = 12
    join_collision: float = 15

    # Dynamic time warping.
    framed_byte: float = 0.6
    envelope_step: float = 0.06
    warped_share: float = 0.03  # of the series, under a narrow window
    warped_cost: float = 0.25  # of a distance in float64

    # Pivot tables, and other ways for a costly distance.
    bounded_share: float = 0.15  # of a scan, under the user's own lower bound
    pivot_candidate: float = 15  # shortlisting an item
    pivot_item: float = 1  # a pass over its bound
    pivot_entry: float = 1 / 30  # and over one of its pivots
    pruning_query: float = 60e3  # a sample query that judges a growing table


def _fitted() -> Machine:
    """Return the rates of this CPU's kernel or, if it has none, those of another kernel of its width."""
    table = json.loads(TABLE.read_text("utf-8"))
    nearest = {16: "AVX-512", 8: "AVX2", 4: "portable"}[BYTE_DOT.lanes]
    return Machine(**table.get(BYTE_DOT.name) or table.get(nearest, {}))


MACHINE = _fitted()

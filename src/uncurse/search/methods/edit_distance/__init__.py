"""Bit-parallel edit distance: a query is aligned with a block of items at once, one in each lane."""

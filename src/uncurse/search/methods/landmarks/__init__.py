"""Approximate search under any costly distance, metric or not. docs/approximate.md describes it.

An item's distances to a few landmarks are its point in an `embedding`. A query measures the items with the
nearest points. A graph goes on from there by `descent`, and its `audit` says when to stop.
"""

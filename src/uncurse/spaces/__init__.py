"""Spaces: data bound to a metric. A space validates items and computes true distances.

One module per kind of data, and the registry of metrics. May import `_native`.
"""

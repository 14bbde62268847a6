"""Spaces: data bound to a metric. A space validates items and computes true distances.

There is a package for each kind of data, and `registry` names the metrics.
May import `datasets` and `_native`.
"""

"""What the curse of dimensionality does to a data set. May import `search` and `theory`.

Each measure is a NumPy function of neighbours and distances, which it gets from a `Subject`.
"""

"""The Euclidean filter: lower bounds from 8-bit codes. docs/how-it-works.md derives them.

`projection` maps items to short points, `cells` groups the points, `table` rounds each to a code around
its cell's centre, `tile` compares codes, `sweep` runs it over the table, and `filter` drives the sweeps.
`build` tunes all this to the data.
"""

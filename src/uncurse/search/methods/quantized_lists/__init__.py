"""The Euclidean filter: inverted lists of scalar-quantised codes. docs/vectors.md derives its bounds.

The engine's `projection` maps items to short points, `cells` groups the points, and `table` holds a code
for each; `build` and `tuning` fit all that to the data. A search goes from `filter` or `join` through a
`sweeper` to the `sweep` kernel, whose inner loop is `tile`.
"""

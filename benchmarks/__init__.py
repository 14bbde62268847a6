"""Times uncurse beside its peers. Run `python -m benchmarks --help`; docs/benchmarks.md has the method."""

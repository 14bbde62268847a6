"""Filters propose the items that may lie within each query's threshold. Each serves every query type."""

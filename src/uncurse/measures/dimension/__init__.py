"""Intrinsic dimension: `auto`, and the classic estimators in `classic`, on shared `Neighborhoods`."""

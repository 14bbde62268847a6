"""Search is bound, then refine.

`Index` turns a call into a `Request`, and that into a `Job` for each segment. The planner picks a strategy.
Its filter shortlists the items that it cannot prove too far, the job has the space measure them, and the
collector keeps what belongs in the answer and lowers its thresholds, which the filter reads.

May import `spaces` and `_native`.
"""

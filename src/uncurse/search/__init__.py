"""Search is bound, then refine.

`Index` turns a call into a `Job`: a space, some queries and a collector. The planner picks a filter. The
filter shortlists the items that it cannot prove too far, the job has the space measure them, and the
collector keeps what belongs in the answer and lowers its thresholds, which the filter reads.

May import `spaces` and `_native`.
"""

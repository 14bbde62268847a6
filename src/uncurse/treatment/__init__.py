"""`treat`: tries representations of the data, and keeps the one in which neighbours predict best.

A *candidate* fits one stage, such as a scaling. A *recipe* is a chain of candidates and a metric. The *bench*
scores recipes on folds, and the *search* decides which to try.
"""

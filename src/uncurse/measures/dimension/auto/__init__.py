"""The default estimate: statistics of neighbourhoods at several scales, calibrated by simulation.

It uses distances alone, so it is the same for coordinates, a matrix and a function. The calibration
belongs to these exact statistics: after changing `levels` or `statistics`, run `python -m calibration`.
"""

"""Regenerates the calibration of the default dimension estimate: `python -m calibration --help`."""

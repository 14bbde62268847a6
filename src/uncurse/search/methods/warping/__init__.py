"""The filter for dynamic time warping: LB_Keogh on every series, and then warping in float32, best first."""

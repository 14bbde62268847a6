"""Series of any length, with one channel or several, under dynamic time warping."""

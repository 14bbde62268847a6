"""Learning curves: measuring them, and extrapolating them."""

"""What makes a sample other than independent draws from one shape: clumps, trajectories and mixtures."""

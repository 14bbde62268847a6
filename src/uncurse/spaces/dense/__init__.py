"""Dense vectors: how their rows are stored and summed, and one module for each metric."""

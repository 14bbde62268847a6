"""What people do with neighbours. Each task is a thin layer over an index, so it serves every metric."""

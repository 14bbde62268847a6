"""The filter for few coordinates: a k-d tree, whose nodes and leaves are each one vector wide."""

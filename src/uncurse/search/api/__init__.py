"""What lies between `Index` and the engine: checking arguments, and running each kind of query."""

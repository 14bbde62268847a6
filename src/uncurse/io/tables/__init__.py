"""Tables: getting their cells into Arrow, and reading them as their owner means them."""

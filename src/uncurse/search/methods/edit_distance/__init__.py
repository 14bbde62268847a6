"""The filter for strings: a query is aligned with a whole block of items at once, one in each lane."""

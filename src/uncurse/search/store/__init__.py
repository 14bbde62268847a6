"""What an index holds: its segments of items, their labels, and the files that they are saved in."""

"""Files in and out. May import `search`."""

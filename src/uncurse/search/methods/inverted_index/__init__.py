"""The inverted index for sparse rows and sets."""

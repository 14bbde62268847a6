"""Decides which method serves a request. It knows no method by name."""

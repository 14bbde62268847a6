"""Fitted changes of representation. They are plain arrays, so a file can hold them and runs nothing."""

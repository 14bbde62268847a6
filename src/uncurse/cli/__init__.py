"""The command line: a thin layer over the library. It imports the library only once a command runs."""

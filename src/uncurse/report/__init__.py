"""`diagnose` and its report. May import `measures` and `io`."""

"""Saved indexes: what is in one (`document`), how values are spelled (`values`), and the file (`container`)."""

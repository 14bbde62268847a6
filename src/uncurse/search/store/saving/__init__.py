"""Saved indexes: what is in one (`document`), its spelling (`values`), and the file (`container`)."""

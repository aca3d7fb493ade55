"""Writing records and tables."""

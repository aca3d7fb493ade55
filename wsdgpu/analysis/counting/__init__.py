"""Counting the senses in records, as a table and as a web page."""

LEVELS = ("sense", "supersense")

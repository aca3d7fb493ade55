"""Grouping a word's uses in raw text, so that a person can name its senses."""

# For each word.
USUAL_GROUPS = 8
MOST_GROUPS = 100
USUAL_POOL = 2000

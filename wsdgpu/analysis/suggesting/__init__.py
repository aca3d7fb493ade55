"""Choosing which examples to label next."""

USUAL_COUNT, MOST_COUNT = 20, 1000  # for each word
# The pool grows with the count. Time and memory go with its square.
USUAL_POOL, POOL_PER_SUGGESTION = 1000, 5

"""Choosing which examples to label next."""

# Suggestions for each word.
USUAL_COUNT = 20
MOST_COUNT = 1000
# The pool grows with the count. Time and memory go with its square.
USUAL_POOL = 1000
POOL_PER_SUGGESTION = 5

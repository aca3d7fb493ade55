"""From occurrences of words to the rows that learners read."""

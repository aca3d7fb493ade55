"""Learning from unlabeled text."""

"""Learning an all-words model from tagged text, WordNet and raw text."""

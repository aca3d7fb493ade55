"""Training the finder, which decides where WordNet's words stand in raw text."""

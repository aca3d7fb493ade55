"""Finding WordNet's words, and comparing its glosses."""

"""WordNet, and the annotator that reads its glosses."""

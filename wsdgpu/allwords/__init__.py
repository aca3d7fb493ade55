"""Models that label every word that WordNet knows, such as the built-in one."""

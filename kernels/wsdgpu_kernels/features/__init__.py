"""The features of an occurrence."""

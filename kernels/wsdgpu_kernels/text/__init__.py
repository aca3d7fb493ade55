"""Tokens, sentences, tags, relations, and finding given words."""

"""From text to tokens, sentences, tags, lemmas and relations."""

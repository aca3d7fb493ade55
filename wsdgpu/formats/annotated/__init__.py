"""Annotated text: Senseval's formats, SemCor and CoNLL-U."""

"""The notes that training takes for `inspect`, while it still has the text and the rows."""

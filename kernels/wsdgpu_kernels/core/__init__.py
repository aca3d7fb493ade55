"""Hash tables, and numbering the columns of sparse rows."""

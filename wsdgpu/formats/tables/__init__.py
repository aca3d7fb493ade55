"""Tables: CSV, TSV, JSON Lines, Parquet, workbooks and data frames."""

"""Tables with a header, as delimited text or Parquet, and what their lines can stand for."""

"""Readers of tables with a header, in the text, long and wide layouts."""

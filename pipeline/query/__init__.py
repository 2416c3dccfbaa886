"""Reading a stored sweep: its tables, the assignment of new rows, and comparisons."""

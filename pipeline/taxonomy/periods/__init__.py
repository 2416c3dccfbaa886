"""Reading a column of dates as people and programs write them, and sorting it into periods."""

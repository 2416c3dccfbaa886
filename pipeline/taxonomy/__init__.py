"""The result of a sweep: one taxonomy of themes, and one placement of the rows in it.

`taxonomy.Taxonomy` is the front, through which both are read.
"""

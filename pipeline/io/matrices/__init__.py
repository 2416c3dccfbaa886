"""One reader for each format that holds a matrix."""

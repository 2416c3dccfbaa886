"""The map of the rows, on which like rows lie together."""

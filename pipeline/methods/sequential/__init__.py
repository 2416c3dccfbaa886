"""Methods that move one row at a time between hard clusters, or start from such a search."""

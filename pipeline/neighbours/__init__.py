"""Similarity measures between rows, and the neighbour graphs that are built from them."""

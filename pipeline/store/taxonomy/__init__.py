"""Taxonomies in the store: the history of their states, and the layers that those name."""

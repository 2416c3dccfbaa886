"""Analogies between symbolic descriptions. No clustering code imports this package."""

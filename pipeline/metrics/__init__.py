"""Scores of a partition: agreement with others, prediction, and diagnostics."""

"""Soft methods that are fitted by deterministic annealing."""

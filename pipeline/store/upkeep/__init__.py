"""Checking a store, and finding what can be removed from it."""

"""Temporary space for what does not fit in memory."""

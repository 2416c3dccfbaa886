"""Encoding result tables as files."""

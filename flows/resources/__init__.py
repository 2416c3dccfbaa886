"""Estimates of the time and memory that a sweep needs, and the dry run that shows them."""

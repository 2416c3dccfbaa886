"""Transformations of the rows before they are compared: weighting and reduction."""

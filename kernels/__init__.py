"""Compiled loops: arrays in, arrays out. Private; imports numpy and numba only."""

"""The readers of general formats that hold a matrix."""

"""The only code that touches Zarr."""

"""Reading and writing a store. No other package uses Zarr directly."""

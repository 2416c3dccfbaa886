"""The records that the methods, the store and the flows share, and the keys that name them."""

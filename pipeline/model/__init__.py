"""What the methods, the store and the flows agree on."""

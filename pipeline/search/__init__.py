"""The searches that methods are built from."""

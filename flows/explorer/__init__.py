"""The server of `narrows explore`."""

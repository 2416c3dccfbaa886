"""The clustering methods, one to a file. They do not import each other."""

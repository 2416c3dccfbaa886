"""The blocked sparse matrix: its cache, scratch files, shuffle, validation and statistics."""

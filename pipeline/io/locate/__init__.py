"""Finding, downloading, unpacking and opening the files that a user names."""

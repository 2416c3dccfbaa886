"""Where the bytes of a store are kept: in a folder or on S3."""

"""What ingest writes: the parts of a large input, its embeddings and the data set."""

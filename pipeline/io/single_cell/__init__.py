"""The readers of single-cell formats: 10x Genomics output and AnnData."""

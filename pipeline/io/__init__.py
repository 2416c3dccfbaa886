"""Outside formats: one reader for each, and the exports."""

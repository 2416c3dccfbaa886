"""The classical methods, from k-means to linkage, for comparison."""

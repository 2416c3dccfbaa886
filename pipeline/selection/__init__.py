"""Choosing among fits: the partition to keep at each k, and the k to recommend."""

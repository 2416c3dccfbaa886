"""Aggregation of a sweep's runs into statistics for each k, clusters and marker terms."""

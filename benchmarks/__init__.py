"""Benchmarks of narrows beside its peers. Run them with `make benchmark ARGS=...`."""

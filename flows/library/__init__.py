"""Sweeps and themes from Python, in this process and without Prefect."""

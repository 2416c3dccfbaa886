"""Where tasks run: in this process, on an embedded or existing Dask cluster, or as batch jobs."""

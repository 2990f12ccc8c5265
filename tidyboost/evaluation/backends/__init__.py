"""Run a search's tasks on threads, on processes or on a Dask cluster."""

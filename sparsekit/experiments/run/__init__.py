"""Run solves and score them: here, in worker processes or on a Dask cluster."""

"""Local and Dask executors. Imports nothing, so that the base install does not need loky."""

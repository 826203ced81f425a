"""Runs a job over an input: to one file or a dataset, in this process or on Dask."""

"""Threads, other processes and Dask, for evaluation and training alike."""

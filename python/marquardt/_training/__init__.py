"""Training one network on rows, wherever they are.

`train` checks the data into a `Source`, local or on Dask, which hands its sums to the one loop.
"""

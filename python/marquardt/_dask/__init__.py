"""Rows that live in the blocks of Dask arrays.

`blocks` checks them where they lie, `sums` adds up a network's sums over them, and `scheduling`
makes and places the tasks.
"""

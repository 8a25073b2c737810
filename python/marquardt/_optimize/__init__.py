"""Minimising a sum of squares, with no knowledge of networks.

A `Method` and its `Options` go with some sums into the core's one loop (`loop`), and a `Run` comes
out. `sums` opens that loop to problems that are written in Python.
"""

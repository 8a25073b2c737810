"""The textbook's network: its layers, the layout of x, and its initial weights.

A `Network` and some `Data` make a problem, whose errors and derivatives the core sums.
"""

"""Rows and columns, as views of the user's arrays.

`Data` holds the rows, and `Columns` says how networks see them. The core applies both as it reads,
so a fold, a sample or a window of lags copies nothing.
"""

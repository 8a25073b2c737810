"""Fitting models of dynamic systems.

`narx` turns records into windows of lags, and `parsimony` runs the stages of `_fitting` on them to
find networks that suit a free run.
"""

"""Fitting models of dynamic systems.

`records` checks the user's records, `windows` cleans them, and `intake` encodes them as `signals`.
`fit` (`fit_dynamics`) then runs the stages of `search`: `delays` and `linear` give starts, `race`
trains networks from them by `shooting`, `tracking` gives each its filter, and `one_step` adds the
NARX candidate. `narx` (`fit_narx`) has `narx_choice` compare the same race on lags
(`closed_loop`) with the stages of `_fitting` on windows (`parsimony`).
"""

"""`fit` and `fit_classifier`: raw data in, a model out.

`fit` checks the data into a `Source`, and `stages` takes it from there: sample, search, combine,
finish, calibrate. A `Task` holds all that differs between regression and classification, and the
`Policy` every constant. Each stage returns a value and changes nothing that it was given.
"""

"""Fits under a changed policy, to reach with little data what large data reaches."""

from contextlib import contextmanager
from dataclasses import fields, replace

import numpy as np

from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._fitting.fit import classify, regress
from marquardt._fitting.options import FitOptions
from marquardt._fitting.policy import POLICY
from marquardt._fitting.regression import Regression
from marquardt._fitting.stages import opened
from marquardt._training.local_source import LocalSource


def policy(**changes):
    """The default one, with these fields changed in whichever part has them."""
    parts = {}
    for name, part in vars(POLICY).items():
        own = {f.name: changes.pop(f.name) for f in fields(part) if f.name in changes}
        parts[name] = replace(part, **own)
    assert not changes
    return replace(POLICY, **parts)


def fit_with(policy, X, y, sample_weight=None, start=None, **keywords):
    return regress(X, y, sample_weight, start, FitOptions.checked(**keywords), policy)


def classify_with(policy, X, labels, sample_weight=None, start=None, **keywords):
    return classify(X, labels, sample_weight, start, FitOptions.checked(**keywords), policy)


@contextmanager
def context_for(X, y, policy=POLICY, **keywords):
    """What the stages of a regression take."""
    data = Data(*(np.reshape(table, (len(table), -1)) for table in (X, y)))
    columns = Columns.fit(data.P), Columns.fit(data.T)
    options = FitOptions.checked(**keywords)
    with opened(LocalSource(data), columns, Regression(), options, policy) as context:
        yield context

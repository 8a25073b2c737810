"""Fits under a changed policy, to reach with little data what large data reaches."""

from contextlib import closing, contextmanager
from dataclasses import fields, replace

from marquardt._fitting.findings import Findings
from marquardt._fitting.fit import classify, regress
from marquardt._fitting.intake import checked_table
from marquardt._fitting.options import FitOptions
from marquardt._fitting.pacing import Pacing
from marquardt._fitting.policy import POLICY
from marquardt._fitting.preparation import Preparation
from marquardt._fitting.regression import Regression


def policy(**changes):
    """The default one, with these fields changed in whichever part has them."""
    parts = {}
    for name, part in vars(POLICY).items():
        own = {f.name: changes.pop(f.name) for f in fields(part) if f.name in changes}
        parts[name] = replace(part, **own)
    assert not changes
    return replace(POLICY, **parts)


def fit_with(policy, X, y, sample_weight=None, start=None, groups=None, **keywords):
    return regress(X, y, sample_weight, start, FitOptions.checked(**keywords), policy, groups)


def classify_with(policy, X, labels, sample_weight=None, start=None, groups=None, **keywords):
    return classify(X, labels, sample_weight, start, FitOptions.checked(**keywords), policy, groups)


@contextmanager
def context_for(X, y, policy=POLICY, **keywords):
    """What the stages of a regression take."""
    table = checked_table(X, y, None, None, Regression(), None, policy)
    options = FitOptions.checked(**keywords)
    with closing(Pacing(options, policy.budget.quiet_seconds)) as pacing:
        preparation = Preparation(table, Regression(), None, options, policy, pacing)
        yield preparation.context(Findings.none_for(preparation.drawn.data))

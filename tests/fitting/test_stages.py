"""The stages of `fit`, each called alone."""

from dataclasses import fields, replace

import numpy as np
import pytest
from policies import context_for, policy

from marquardt._fitting.choosing import compare
from marquardt._fitting.classification import sharpness
from marquardt._fitting.member import Choice
from marquardt._fitting.policy import POLICY
from marquardt._fitting.regression import Regression
from marquardt._fitting.search import Family, Tried
from marquardt._fitting.stacking import apportion, blend
from marquardt._fitting.task import Combination, Fitted
from marquardt._fitting.training import begin_new, finish
from marquardt._training.local_source import LocalSource

TASK = Regression()
rng = np.random.default_rng


def test_independent_errors_are_stacked_by_their_precision():
    errors = rng(0).normal(size=(2, 20_000)) * [[1], [2]]
    shares, error = blend(errors, POLICY.thresholds)
    assert shares == pytest.approx([0.8, 0.2], abs=0.02)
    assert error == pytest.approx(0.8, rel=0.03)


def test_stacking_gives_no_negative_or_tiny_share():
    own, other = rng(0).normal(size=(2, 5000))
    shares, _ = blend(np.array([own, 2 * own, 20 * other]), POLICY.thresholds)
    assert shares.tolist() == [1, 0, 0]


def test_one_wild_miss_does_not_cost_a_family_its_share():
    errors = rng(0).normal(size=(2, 200))
    errors[0, 0] = 25
    clipped, plain = (blend(errors, p.thresholds)[0] for p in (POLICY, policy(clipping=1e9)))
    assert plain[0] < 0.3 < 0.4 < clipped[0]


def test_seats_follow_the_shares():
    assert apportion(np.array([0.6, 0.3, 0.1, 0.0]), 10) == [6, 3, 1, 0]
    assert apportion(np.array([0.4, 0.6]), 1) == [0, 1]


@pytest.mark.parametrize(("power", "factor"), [(0.5, 2.0), (1.0, 1.0), (1 / 0.7, 0.7)])
def test_a_classifier_is_sharpened_to_its_held_out_frequencies(power, factor):
    p = rng(0).dirichlet([1, 1], 20_000)
    first = rng(1).random(20_000) < p[:, 0]
    family = Family(None, [], p**power / np.sum(p**power, axis=1, keepdims=True))
    tried = Tried(np.c_[first, ~first] * 1.0, np.ones_like(p), (family,))
    assert sharpness(Combination(tried, np.ones(1)), POLICY) == factor


def noisy_line(rows):
    x = np.linspace(-1, 1, rows)
    return x, 3 * x + rng(0).normal(0, 0.2, rows)


def test_calibration_finds_the_noise():
    with context_for(*noisy_line(2000)) as context:
        choice = Choice.of_equals(begin_new([TASK.recipe((), context)], context))
        noise = TASK.calibrate(Fitted(choice, None, context), None, None).uncertainty.noise
    assert context.sample.outputs.in_units(np.sqrt(noise)) == pytest.approx(0.2, rel=0.05)


def test_a_search_scores_each_row_once_with_a_member_that_has_not_seen_it():
    with context_for(*noisy_line(60)) as context:
        tried = compare(TASK, context).tried
    np.testing.assert_array_equal(np.sort(tried.targets, 0), np.sort(context.sample.targets[0], 0))
    for member in (member for family in tried.families for member in family.members):
        assert not np.intersect1d(member.fold.training.subset, member.fold.held.subset).size


def test_a_collapsed_network_starts_again_with_a_lighter_penalty():
    X = rng(0).uniform(-1, 1, (100, 3))

    def collapsed(policy):
        with context_for(X, np.cos(6 * X[:, 0]), policy) as context:
            members = begin_new([TASK.recipe((8,), context)] * 12, context)
        return sum(member.latest("effective_parameters") < 2 for member in members)

    assert collapsed(POLICY) + 3 <= collapsed(policy(collapsed=0))


def test_finishing_leaves_the_members_that_it_was_given():
    x = np.linspace(-1, 1, 50)
    with context_for(x, np.sin(3 * x), policy(matrix_epochs=(3, 3))) as context:
        (member,) = begin_new([TASK.recipe((5,), context)], context)
        before = replace(member, net=member.net.copy())
        (finished,) = finish([member], LocalSource(context.sample.data), context)
    assert (member.net, member.epochs) == (before.net, 3)
    assert finished.epochs > 3
    assert finished.net != member.net


def test_each_constant_says_where_it_comes_from():
    for part in vars(POLICY).values():
        assert {field.metadata.get("origin") for field in fields(part)} <= {"tuned", "derived"}

"""The task of fitting quantities."""

from __future__ import annotations

import math

import numpy as np

from marquardt._base.arrays import Array
from marquardt._data.splits import Splitter, Stratified
from marquardt._fitting.context import Context, Design
from marquardt._fitting.laplace import uncertainty_of
from marquardt._fitting.member import Choice
from marquardt._fitting.policy import Hidden
from marquardt._fitting.recipe import Recipe
from marquardt._fitting.sample import Sample
from marquardt._fitting.search import (
    Candidates,
    Family,
    Tried,
    is_worth_going_on,
    pruning_helps,
    pruning_variants,
)
from marquardt._fitting.stacking import blend
from marquardt._fitting.task import Calibrated, Combination
from marquardt._optimize.loss import SQUARED
from marquardt._optimize.methods import LBFGS, BayesianLM


class Regression:
    # Steep units spread over the inputs find fine detail before the evidence calls it noise.
    design = Design("purelin", "nguyen_widrow", SQUARED)

    def splitter(self, sample: Sample) -> Splitter:
        return Stratified(sample.targets[0][:, 0])

    def recipe(self, hidden: Hidden, context: Context) -> Recipe:
        budget, thresholds = context.policy.budget, context.policy.thresholds
        is_affordable = context.dimensions.matrix_size(hidden) <= budget.given_matrix
        if context.options.method is None and is_affordable:
            return Recipe(hidden, BayesianLM(penalty=thresholds.first_penalty))
        return _recipe(hidden, thresholds.fixed_penalty, False, context)

    def candidates(self, context: Context) -> Candidates:
        ladder, thresholds = context.policy.ladder, context.policy.thresholds
        small = [_candidate(hidden, 1.0, False, context) for hidden in ladder.small]
        tried = yield small + pruning_variants([small[0], small[-1]], context)
        prunes, rows = pruning_helps(_comparable(tried), tried, context), len(tried.targets)

        def next_recipe(hidden: Hidden) -> Recipe:
            return _candidate(hidden, float(tried.variances.mean(axis=1).min()), prunes, context)

        is_roomy = context.has_room(ladder.deep, thresholds.roomy)
        middle = ladder.wide, ladder.deep if is_roomy else ladder.deep_for_few_rows
        tried = yield [next_recipe(h) for h in middle if context.has_room(h, thresholds.crowded)]
        newest = len(middle)
        for hidden in ladder.large:
            recipe = next_recipe(hidden)
            # L-BFGS seldom improves on a somewhat smaller network that Levenberg-Marquardt trained.
            falls_back = tried.families[-1].recipe.has_matrix and not affords(
                recipe.hidden, context
            )
            if falls_back or not context.has_room(hidden, thresholds.roomy):
                return
            if not is_worth_going_on(_comparable(tried), newest, rows, context):
                return
            tried, newest = (yield [recipe]), 1

    def combine(self, tried: Tried, context: Context) -> Array:
        thresholds = context.policy.thresholds
        flexibility = np.array([_flexibility(family, context) for family in tried.families])
        bonus = np.exp(thresholds.flexibility_bonus * flexibility)
        shares = blend(_comparable(tried), thresholds)[0] * bonus
        return np.asarray(shares / shares.sum())

    def member_count(self, family: Family, share: float, context: Context) -> int:
        return len(family.members)

    def needs_held_out_error(self, choice: Choice, context: Context) -> bool:
        """Networks that nearly reproduce their rows cannot tell noise from signal."""
        if not all(member.recipe.is_bayesian for member in choice.members):
            return False
        gamma = choice.shares @ [member.latest("effective_parameters") for member in choice.members]
        errors = context.sample.total * context.dimensions.outputs
        return bool(gamma >= context.policy.thresholds.reproducing * errors)

    def calibrate(self, choice: Choice, found: Combination | None, context: Context) -> Calibrated:
        committee = choice.committee()
        outputs = committee.outputs_for(context.sample.data)
        least_noise = context.sample.mean_squares(outputs)
        if found is not None and not choice.members[0].was_chosen:
            least_noise = np.maximum(least_noise, found.tried.variances.min(axis=0))
        return Calibrated(committee, outputs, uncertainty_of(choice, least_noise, context))

    def error(self, outputs: Array, sample: Sample) -> tuple[float, ...]:
        return tuple(sample.outputs.in_units(np.sqrt(sample.mean_squares(outputs))).tolist())


def affords(hidden: Hidden, context: Context, stretch: float = 1.0) -> bool:
    """Whether Levenberg-Marquardt's matrix is worth its cost. More data earns a larger one."""
    budget, dimensions = context.policy.budget, context.dimensions
    earned = budget.matrix_factor * math.sqrt(math.sqrt(dimensions.errors))
    return dimensions.matrix_size(hidden) <= stretch * min(earned, budget.largest_matrix)


def _candidate(hidden: Hidden, noise: float, prunes: bool, context: Context) -> Recipe:
    """`noise` is the variance that the candidates before it have left."""
    widening = max(context.dimensions.outputs / 2, 1) ** context.policy.ladder.widening
    hidden = tuple(round(units * widening) for units in hidden)
    return _recipe(hidden, noise / context.policy.thresholds.prior_variance, prunes, context)


def _recipe(hidden: Hidden, penalty: float, prunes: bool, context: Context) -> Recipe:
    """The caller's method, or else `BayesianLM` where its matrix is affordable."""
    method, budget = context.options.method, context.policy.budget
    if method is not None:
        return Recipe(hidden, method, validates=not isinstance(method, BayesianLM), prunes=prunes)
    if not affords(hidden, context, budget.matrix_stretch):
        return Recipe(hidden, LBFGS(), penalty, validates=True, prunes=prunes)
    first = context.policy.thresholds.first_penalty
    method = BayesianLM(penalty=first, tol=budget.tolerance, period=budget.evidence_period)
    return Recipe(hidden, method, prunes=prunes)


def _comparable(tried: Tried) -> Array:
    """A row of errors for each family. Each output counts relative to its best fit."""
    best = np.maximum(np.mean(tried.errors**2, axis=1).min(axis=0), 1e-40)
    return np.asarray(tried.errors / np.sqrt(best)).reshape(len(tried.families), -1)


def _flexibility(family: Family, context: Context) -> float:
    """Effective parameters per error. Networks too large to count them have 1."""
    if not family.recipe.is_bayesian:
        return 1.0
    gamma = np.mean([member.latest("effective_parameters") for member in family.members])
    return min(float(gamma) / context.dimensions.errors, 1.0)

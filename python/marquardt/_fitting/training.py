"""Training members, in rounds and side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from marquardt._base import seeds
from marquardt._base.arrays import Array
from marquardt._base.parallel import Poll, run_jobs
from marquardt._data.columns import Columns
from marquardt._data.rows import Data
from marquardt._fitting.context import Context
from marquardt._fitting.member import Member
from marquardt._fitting.pacing import Turn
from marquardt._fitting.policy import Thresholds
from marquardt._fitting.recipe import Recipe
from marquardt._network.network import Network
from marquardt._optimize.methods import BayesianLM, GeodesicLM
from marquardt._optimize.options import Options, Validation
from marquardt._optimize.stop import Stop
from marquardt._training.local_source import LocalSource
from marquardt._training.source import Source


def fresh_member(recipe: Recipe, seed: int, context: Context) -> Member:
    dimensions, design = context.dimensions, context.design
    f = ["tansig"] * len(recipe.hidden) + [design.transfer]
    net = Network(dimensions.sizes(recipe.hidden), f, seed=seed, init=design.init)
    relevance, groups = np.ones(dimensions.inputs), context.sample.groups
    if groups is not None:
        relevance[groups.shared] = recipe.damping
    relevance = _normalized(relevance, context)
    return Member(recipe, net, relevance, seed)


def begin_new(recipes: Sequence[Recipe], context: Context) -> list[Member]:
    """A member for each recipe, after its first round on the whole sample."""
    seed = partial(seeds.MEMBERS.seed, context.options.seed)
    members = [fresh_member(recipe, seed(k), context) for k, recipe in enumerate(recipes)]
    return begin(members, context)


def begin(members: Sequence[Member], context: Context) -> list[Member]:
    """The first round of each, from random weights: on its fold, or else on the whole sample."""

    def first_round(member: Member, turn: Turn) -> Member:
        training, held = member.fold or (context.sample.data, None)
        return _Trainer(context, LocalSource(training), held, turn).begin(member)

    return _each(first_round, members, context, context.policy.budget.search_time_share)


def finish(members: Sequence[Member], source: Source, context: Context) -> list[Member]:
    """Further rounds on the sample, and then on all of `source` if the sample left rows out."""

    def on_sample(member: Member, turn: Turn) -> Member:
        # A member that needs a validation stop keeps the rows that it had for that.
        fold = member.fold if member.recipe.validates else None
        training, held = fold or (context.sample.data, None)
        return _Trainer(context, LocalSource(training), held, turn).finish(member)

    def on_all_rows(member: Member, turn: Turn) -> Member:
        return _Trainer(context, source, None, turn).extend(member)

    if context.sample.is_whole:
        return _each(on_sample, members, context, 1.0)
    if context.options.epochs is None:
        members = _each(on_sample, members, context, context.policy.budget.sample_time_share)
    return _each(on_all_rows, members, context, 1.0)


def _each(
    train: Callable[[Member, Turn], Member],
    members: Sequence[Member],
    context: Context,
    time_share: float,
) -> list[Member]:
    """The largest go first, so that the threads end together, by that share of the time limit."""

    def job(member: Member, threads: int, poll: Poll | None) -> Member:
        with context.pacing.turn(time_share, threads, poll) as turn:
            return train(member, turn)

    context.pacing.expect(len(members))
    order = sorted(range(len(members)), key=lambda k: -members[k].net.x.size)
    trained = run_jobs([partial(job, members[k]) for k in order], context.options.threads)
    return [trained[place] for place in np.argsort(order)]


@dataclass(frozen=True)
class _Trainer:
    """Trains on `source`. A validation stop uses `held_out`, or else some of the source's rows."""

    context: Context
    source: Source
    held_out: Data | None
    turn: Turn

    def begin(self, member: Member) -> Member:
        context, thresholds = self.context, self.context.policy.thresholds
        epochs = member.recipe.epochs(context.dimensions, context.policy.budget)
        if context.options.epochs is not None:
            epochs = min(epochs, -(-context.options.epochs // 2))
        if member.recipe.prunes:
            member = self._with_relevance(member, epochs)
        member = self._round(member, epochs)
        if not _has_collapsed(member, thresholds):
            return member
        # Until a network has found the signal, the evidence takes it all for noise.
        again = fresh_member(member.recipe, seeds.RETRY.seed(member.seed), context)
        again = self._round(again, epochs, first_penalty=thresholds.restart_penalty)
        return max(member, again, key=lambda tried: tried.latest("log_evidence"))

    def finish(self, member: Member) -> Member:
        context, recipe, budget = self.context, member.recipe, self.context.policy.budget
        if member.run and member.run.stop is Stop.VALIDATION and member.fold is None:
            return member
        if context.options.epochs is not None:
            return self._round(member, context.options.epochs)
        epochs = recipe.epochs(context.dimensions, budget, warm=member.fold is not None)
        for _ in range(recipe.rounds(context.dimensions, budget)):
            member = self._round(member, epochs)
            if not self._earns_another_round(member):
                break
        return member

    def extend(self, member: Member) -> Member:
        """One round on the rows beyond the sample."""
        context, budget = self.context, self.context.policy.budget
        epochs = member.recipe.epochs(context.dimensions, budget) // 2
        given = context.options.epochs
        return self._round(
            member, min(epochs, budget.epochs_beyond_sample) if given is None else given
        )

    def _earns_another_round(self, member: Member) -> bool:
        run, context, thresholds = member.run, self.context, self.context.policy.thresholds
        if run is None or run.stop is not Stop.EPOCHS:
            return False
        if not member.was_chosen:  # it has no search to pay for, so it may take its time
            return True
        # A falling F says nothing once a network can reproduce its rows, as a deviance always can.
        has_room = member.net.x.size < thresholds.reproducing * context.dimensions.errors
        is_rapid = bool(run.F[-1] < thresholds.rapid_progress * run.F[0])
        return has_room and is_rapid and not context.design.loss.is_deviance

    def _with_relevance(self, member: Member, epochs: int) -> Member:
        """Reweighted ridge regression, which tends to the group lasso (Grandvalet 1998).

        The penalty is fixed, at what chance correlations reach: the evidence would let go too soon.
        """
        recipe, (rows, inputs, _) = member.recipe, self.context.dimensions
        budget, thresholds = self.context.policy.budget, self.context.policy.thresholds
        method = GeodesicLM() if recipe.is_bayesian else recipe.method
        penalty = max(thresholds.pruning * np.sqrt(rows) * np.log(inputs), recipe.penalty)
        member = replace(member, recipe=recipe._replace(method=method, penalty=penalty))
        epochs = min(epochs, budget.relevance_epochs) // budget.relevance_rounds + 1
        for _ in range(budget.relevance_rounds):
            member = _reweighed(self._round(member, epochs), self.context)
        return replace(member, recipe=recipe, run=None)

    def _round(self, member: Member, epochs: int, first_penalty: float | None = None) -> Member:
        context, sample, method = self.context, self.context.sample, member.recipe.method
        if isinstance(method, BayesianLM):
            method = self._bayesian(method, member, first_penalty)
        if context.options.epochs is not None:
            epochs = min(epochs, context.options.epochs - member.epochs)
        inputs = sample.inputs.amplified(member.relevance)
        options = Options(
            epochs=epochs,
            time_limit=self.turn.seconds_left(),
            loss=context.design.loss.name,
            validation=self._validation(inputs) if member.recipe.validates else None,
            penalty=member.recipe.penalty,
            threads=self.turn.threads,
            seed=member.seed,
        )
        net, source = member.net.copy(), self.source.encoded(inputs, sample.outputs)
        run = source.train(net, method, options, poll=self.turn.poll)
        return replace(member, net=net, run=run, epochs=member.epochs + run.epochs)

    def _bayesian(self, method: BayesianLM, member: Member, first: float | None) -> BayesianLM:
        context, budget, tol = self.context, self.context.policy.budget, method.tol
        if self.held_out is not None and context.options.method is None:
            rough = min(budget.rough_gain / context.dimensions.errors, budget.rough_tolerance)
            tol = max(tol, rough)
        penalty = first or method.penalty
        return replace(method, penalty=member.latest("penalty") if member.run else penalty, tol=tol)

    def _validation(self, inputs: Columns) -> Validation:
        if self.held_out is None:
            return self.context.policy.thresholds.validation_share
        held = self.held_out._replace(inputs=inputs)
        return held.encoded_inputs(), *held.encoded_targets()


def _normalized(relevance: Array, context: Context) -> Array:
    thresholds, groups = context.policy.thresholds, context.sample.groups
    if groups is not None and not groups.identifies.all():  # a new group has a new name
        relevance = np.where(groups.identifies, 1e-300, relevance)
    relevance = np.maximum(relevance / relevance.max(), thresholds.least_relevance)
    weight = np.sum(relevance**2 * context.sample.input_variances)
    return np.asarray(relevance * min(1.0, np.sqrt(thresholds.full_inputs / weight)))


def _reweighed(member: Member, context: Context) -> Member:
    """With each input's prior as wide as its weights are large. The function stays as it is."""
    net = member.network()
    strength = np.sqrt(np.sum(net.W[1] ** 2, axis=0))
    if strength.max() == 0:
        return member
    relevance = _normalized(strength, context)
    net.W[1] /= relevance
    return replace(member, net=net, relevance=relevance)


def _has_collapsed(member: Member, thresholds: Thresholds) -> bool:
    """Whether the penalty has crushed the hidden layers."""
    can_collapse = member.recipe.is_bayesian and bool(member.recipe.hidden)
    return can_collapse and member.latest("effective_parameters") < thresholds.collapsed

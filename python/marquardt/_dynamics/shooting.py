"""Training a recurrent network on its free run, over segments that each have their own x₀."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Indices
from marquardt._description.system import System, Taps
from marquardt._dynamics.policy import DynamicsPolicy
from marquardt._dynamics.signals import Signals, weighted_squares
from marquardt._fitting.pacing import Turn
from marquardt._optimize.methods import GeodesicLM
from marquardt._optimize.run import Checkpoint


@dataclass(frozen=True, eq=False)
class Draft:
    """[x⁺; y] = Kz + GM·[z; tanh(Wz)] in training. See `marquardt.reference.dynamics`.

    Attributes:
        K: The linear model that it started from, and is drawn back to.
        G: How the rows of M drive the states and outputs.
        W: Trained.
        M: Trained.
        taps: The inputs in z.
        bounds: The first row and the length of each segment.
        x0: The state at the start of each.
        noise: The mean square of each output's errors over them.
        seen: The entries of z that W and M may weigh; None for all.
        basis: In a NARX model, x is this times the past outputs.
        misfit: The objective for each error: the mean of log MSE, and the penalty's share.
        mu: The damping that it ended with.
        epochs: How many it has had.
    """

    K: Array
    G: Array
    W: Array
    M: Array
    taps: Taps
    bounds: Indices
    x0: Array
    noise: Array
    seen: Array | None = None
    basis: Array | None = None
    misfit: float = math.inf
    mu: float | None = None
    epochs: int = 0

    @property
    def states(self) -> int:
        return int(self.x0.shape[1])

    @property
    def hidden(self) -> int:
        return len(self.W)

    @property
    def size(self) -> int:
        return self.W.size + self.M.size

    @property
    def work(self) -> float:
        """About the multiply-adds of its sensitivities at one row."""
        return self.size * len(self.K) * (self.states + 1)

    @property
    def N(self) -> Array:
        return np.pad(self.K, ((0, 0), (0, self.hidden))) + self.G @ self.M

    def widened(self, units: int, random: np.random.Generator) -> Draft:
        """With more hidden units, which do nothing yet."""
        count = self.K.shape[1] - 1
        W = random.normal(0, max(count, 1) ** -0.5, (units, count + 1))
        W[:, -1] = random.uniform(-1, 1, units)
        W = np.vstack([self.W, W if self.seen is None else W * self.seen])
        return replace(self, W=W, M=np.pad(self.M, ((0, 0), (0, units))), mu=None)

    def system(self, disturbance: float, starts: Array, spread: Array) -> System:
        """With process noise of `disturbance` times the MSE on each drive."""
        noise = disturbance * math.exp(np.log(self.noise).mean()) * self.G @ self.G.T
        if self.basis is None:  # the drives of the outputs disturb no state
            noise[self.states :, self.states :] = 0
        noise[self.states :, self.states :] += np.diag(self.noise)
        return System(self.W, self.N, self.taps, noise, starts, spread)


class Shooting:
    """A draft with its segments, as the core's problem and its vector of parameters."""

    def __init__(
        self,
        draft: Draft,
        signals: Signals,
        policy: DynamicsPolicy,
        segments: _core.Segments | None = None,
    ) -> None:
        self._draft, self._policy, prior = draft, policy, policy.prior
        self._segments = segments or signals.packed(draft.taps, draft.bounds)
        self._counts = self._segments.weight
        seen = np.ones(draft.K.shape[1]) if draft.seen is None else draft.seen
        row = np.r_[prior.linear_scale * seen, np.ones(draft.hidden)]
        self._scales = np.r_[np.tile(seen, draft.hidden), np.tile(row, len(draft.M))]
        weights = np.r_[draft.W.ravel(), draft.M.ravel()] / np.where(self._scales, self._scales, 1)
        self._x = np.r_[weights, draft.x0.ravel() / math.sqrt(prior.penalty)]

    def states(self, rows: int, threads: int) -> Array:
        """At each row; NaN outside the segments."""
        states = np.full((rows, self._draft.states), np.nan)
        self._problem(self._draft.noise).trajectory(self._x, states, threads)
        return states

    def scored(self, threads: int) -> Draft:
        """The draft at the present parameters, with its errors."""
        draft, prior = self._draft, self._policy.prior
        squares = self._problem(draft.noise).errors(self._x, threads)
        present = self._counts > 0
        noise = np.where(present, squares / np.where(present, self._counts, 1), 1)
        noise = np.where(np.isnan(noise), np.inf, noise) + prior.least_noise
        weights, starts = np.split(self._x, [draft.size])
        misfit = self._counts @ np.log(noise) + prior.penalty * weights @ weights
        W, M = np.split(weights * self._scales, [draft.W.size])
        return replace(
            draft,
            W=W.reshape(draft.W.shape),
            M=M.reshape(draft.M.shape),
            x0=starts.reshape(draft.x0.shape) * math.sqrt(prior.penalty),
            noise=noise,
            misfit=misfit / max(self._counts.sum(), 1),
        )

    def trained(self, epochs: int, turn: Turn, tolerance: float | None = None) -> Draft:
        """After so many epochs, or once a round of them gains less than the tolerance."""
        race, count = self._policy.race, self._counts.sum()
        tolerance = race.tolerance if tolerance is None else tolerance
        now = self.scored(turn.threads)
        # A run that has blown up says nothing of the noise.
        noise = np.minimum(now.noise, 4 * self._draft.noise)
        mu, done = max(self._draft.mu or 0.01 * count, self._policy.prior.penalty), 0
        while done < epochs and math.isfinite(now.misfit) and turn.seconds_left() > 0:
            last = min(done + race.round_epochs, epochs)
            finished, mu, done = self._descend(noise, mu, done, last, turn)
            before, now = now, self.scored(turn.threads)
            noise = now.noise
            if finished or before.misfit - now.misfit < tolerance:
                break
        return replace(now, mu=min(mu, 0.01 * count), epochs=self._draft.epochs + done)

    def complexity(self, threads: int) -> tuple[float, float]:
        """log det(I + JᵀJ/λ) of the weights, and their effective number."""
        noise, penalty = self._draft.noise, self._policy.prior.penalty
        # For an exact fit, the rounding of JᵀJ/noise can exceed λ. The matrix is then factored at
        # a greater noise, whose ratio enters the determinant once for each effective weight.
        for ratio in sorted({1, max(math.sqrt(np.finfo(float).eps) / noise.min(), 1)}):
            found = self._problem(ratio * noise).evidence(self._x, penalty, threads)
            if found and math.isfinite(found[0]):
                return found[0] + found[1] * math.log(ratio), found[1]
        return math.inf, self._draft.size

    def _descend(
        self, noise: Array, mu: float, first: int, last: int, turn: Turn
    ) -> tuple[bool, float, int]:
        """Whether it can go no further, μ, and the epoch that it reached."""
        method = GeodesicLM(mu=mu, approximate=False)
        stop, (*_, checkpoint) = _core.minimize(
            (self._problem(noise), None, None),
            method._rule,
            method._settings(),
            self._x,
            Checkpoint(first, self._x, {}, np.empty(0), math.inf, 0),
            (last - first, turn.seconds_left(), -1, 0),
            (self._policy.prior.penalty, math.inf, None),
            (0.0, 0, turn.threads, False),
            None,
            turn.poll,
        )
        reached = Checkpoint._make(checkpoint)
        return stop != "epochs", float(reached.state["mu"][0]), reached.epoch

    def _problem(self, noise: Array) -> _core.FreeRun:
        draft, prior = self._draft, self._policy.prior
        stride = self._counts.sum() / (self._policy.race.errors_per_weight * max(draft.size, 100))
        return _core.FreeRun(
            self._segments,
            draft.hidden,
            draft.K,
            draft.G,
            self._scales,
            math.sqrt(prior.penalty),
            noise,
            prior.least_noise,
            max(int(stride), 1),
        )


@dataclass(frozen=True)
class Trainer:
    """Trains drafts on some signals, within one job's turn."""

    signals: Signals
    policy: DynamicsPolicy
    turn: Turn

    def states(self, draft: Draft) -> Array:
        """At each row of the signals; NaN outside the draft's segments."""
        shooting = Shooting(draft, self.signals, self.policy)
        return shooting.states(len(self.signals.y), self.turn.threads)

    def train(
        self, draft: Draft, length: int, epochs: int, tolerance: float | None = None
    ) -> Draft:
        """On segments of that length. If they make the run stray, it gets there by stages."""
        race = self.policy.race
        shooting = self._shooting(draft, length)
        present, longest = int(draft.bounds[:, 1].max()), min(length, self.signals.longest)
        while epochs and math.isfinite(draft.misfit) and 2 * present < longest:
            if (shooting.scored(self.turn.threads).noise < race.stray * draft.noise).all():
                break
            present *= 2
            draft = self._shooting(draft, present).trained(race.round_epochs // 2, self.turn)
            shooting = self._shooting(draft, length)
        return shooting.trained(epochs, self.turn, tolerance)

    def _shooting(self, draft: Draft, length: int) -> Shooting:
        bounds, segments = self.signals.segments(draft.taps, length)
        if not np.array_equal(bounds, draft.bounds):
            draft = replace(draft, bounds=bounds, x0=self._states_at(draft, bounds[:, 0]))
        return Shooting(draft, self.signals, self.policy, segments)

    def score(self, draft: Draft) -> float:
        """−2·log evidence for each error, with extra weight on the complexity."""
        if not math.isfinite(draft.misfit):
            return math.inf
        complexity, _ = Shooting(draft, self.signals, self.policy).complexity(self.turn.threads)
        errors = self.signals.rows * self.signals.y.shape[1]
        prior, share = self.policy.prior, self.signals.rows / self.signals.records[:, 1].sum()
        # The rows beyond a sample will pay for their part.
        return float(draft.misfit + max(prior.penalty * share, 1) * complexity / errors)

    def drift(self, draft: Draft) -> float:
        """The log of how much larger its MSE is if it runs on from the start of a segment through
        the rest of that record, which a sample has never seen; 0 if it is not."""
        signals, firsts = self.signals, draft.bounds[:, 0]
        records = signals.records[np.searchsorted(signals.records[:, 0], firsts, "right") - 1]
        lengths = np.minimum(records.sum(axis=1) - firsts, self.policy.race.longest_segment)
        k = int(lengths.argmax())
        rows = slice(firsts[k], firsts[k] + lengths[k])
        system = draft.system(0, draft.x0[k : k + 1], np.eye(draft.states))
        errors = system.track(signals.inputs(draft.taps)[rows], signals.y[:0])[0]
        errors = np.where(np.isnan(errors), np.inf, errors) - signals.y[rows]
        ratio = weighted_squares(errors, signals.weights[rows]) / draft.noise
        return float(np.log(np.fmax(ratio, 1)).mean())

    def outputs(self, draft: Draft) -> tuple[Indices, Array]:
        """The rows of the segments, and the free run there."""
        steps = self.signals.within(draft.bounds).steps()
        z = np.c_[self.states(draft)[steps], self.signals.inputs(draft.taps)[steps]]
        z = np.c_[z, np.ones(len(z))]
        return steps, np.c_[z, np.tanh(z @ draft.W.T)] @ draft.N[draft.states :].T

    def errors(self, draft: Draft) -> Array:
        steps, run = self.outputs(draft)
        return np.asarray((run - self.signals.y[steps]) * np.sqrt(self.signals.weights[steps]))

    def _states_at(self, draft: Draft, rows: Indices) -> Array:
        """From the draft's own segments, or else from a filter over the rows before."""
        known, n = self.states(draft)[rows], draft.states
        system = draft.system(1.0, np.zeros((1, n)), np.eye(n))
        inputs, records = self.signals.inputs(draft.taps), self.signals.records[:, 0]
        for place in np.flatnonzero(~np.isfinite(known).all(axis=1)):
            row = rows[place]
            origin = records[np.searchsorted(records, row, "right") - 1]
            before = slice(max(row - self.policy.race.heats[1][0], origin), row + 1)
            known[place] = system.track(inputs[before], self.signals.y[before], 1, True)[1][-1]
        return np.where(np.isfinite(known), known, 0)

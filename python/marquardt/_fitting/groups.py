"""Which rows might belong together, judged by the table alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from marquardt import _core
from marquardt._base.arrays import Array, Indices, Mask
from marquardt._base.text import enumerated
from marquardt._data.rows import Data
from marquardt._fitting.policy import Grouping


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows that are held out together.

    Attributes:
        of_rows: A number from 0 for each row of the sample.
        what: What makes a group, for the summary.
        shared: For each encoded input, whether a group has one value of it.
        identifies: Whether it does no more than number or name the groups.
        are_blocks: Whether they are stretches of one record.
    """

    of_rows: Indices
    what: str
    shared: Mask
    identifies: Mask
    are_blocks: bool = False

    @classmethod
    def of(cls, labels: Indices, what: str, data: Data) -> Groups:
        assert data.inputs is not None
        inputs, numbers = data.inputs, numbered(labels)
        count, firsts = int(numbers.max()) + 1, np.unique(numbers, return_index=True)[1]
        shared, identifies = np.zeros((2, inputs.count), dtype=bool)
        for j in np.unique(inputs.sources[inputs.kept]):
            x = data.column(data.P, j)
            shared[j] = np.array_equal(x, x[firsts][numbers], equal_nan=True)
            values, kind = np.unique(x[firsts]), inputs.encodings[j].kind
            is_count = (
                kind == "number"
                and (values == np.round(values)).all()
                and np.ptp(values) < 2 * count
            )
            identifies[j] = shared[j] and len(values) == count and (kind == "category" or is_count)
        columns = inputs.sources[inputs.kept]
        return cls(numbers, what, shared[columns], identifies[columns])

    @property
    def count(self) -> int:
        return int(self.of_rows.max()) + 1

    @property
    def size(self) -> float:
        return len(self.of_rows) / self.count

    @property
    def are_runs(self) -> bool:
        """Whether the rows of a group mostly follow one another."""
        return are_runs(self.of_rows)

    def correlation(self, values: Array) -> tuple[float, float]:
        """Between two values of one group, and its standard error if there is none."""
        sizes, sums = np.bincount(self.of_rows), np.bincount(self.of_rows, values)
        pairs, total = float(np.sum(sizes * (sizes - 1))), float(np.sum(values**2))
        if not (pairs and total):
            return 0.0, 1.0
        return (float(np.sum(sums**2)) / total - 1) * len(values) / pairs, np.sqrt(2 / pairs)


def are_runs(groups: Indices) -> bool:
    return bool(np.count_nonzero(np.diff(groups)) < 1.5 * (groups.max() + 1))


def numbered(values: Array | Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1].astype(np.intp)


def joined(first: Indices, second: Indices) -> Indices:
    """Rows stay together only if both groupings have them together."""
    pairs = first * (second.max() + 1) + second
    if pairs.max() > 8 * len(pairs):
        return numbered(pairs)
    return np.asarray(np.cumsum(np.bincount(pairs) > 0)[pairs] - 1)


def settings(data: Data) -> Indices:
    """Rows with the same inputs."""
    assert data.inputs is not None
    groups = np.zeros(data.rows, dtype=np.intp)
    for j in np.unique(data.inputs.sources[data.inputs.kept]):
        groups = joined(groups, numbered(data.column(data.P, j)))
        if groups.max() + 1 == data.rows:
            break
    return groups


def copies(data: Data, rule: Grouping) -> Mask:
    """The rows that repeat an earlier one, unless coarse targets could do so by chance."""
    of_inputs = settings(data)
    result, distinct = np.zeros(data.rows, dtype=bool), int(of_inputs.max()) + 1
    if not 1 < distinct <= (1 - rule.least_copies) * data.rows:
        return result
    of_targets = np.unique(np.nan_to_num(data.read(data.T)), axis=0, return_inverse=True)[1].ravel()
    firsts = np.unique(joined(of_inputs, of_targets), return_index=True)[1]
    always_agree = data.rows - len(firsts) >= rule.copies * (data.rows - distinct)
    if always_agree or of_targets.max() + 1 >= rule.copies * len(firsts):
        result[:] = True
        result[firsts] = False
    return result


def likely_groups(data: Data, rule: Grouping) -> list[tuple[Groups, bool]]:
    """By the columns whose values repeat together, and by repeated settings.

    The likeliest come first. Each comes with whether more speaks for it than one repeating column.
    """
    assert data.inputs is not None
    inputs, most = data.inputs, data.rows / rule.group_rows
    used = np.unique(inputs.sources[inputs.kept])[: rule.columns].tolist()
    # The first rows show which columns repeat together, at a cost that does not grow.
    head = data.part(np.arange(min(data.rows, rule.rows)))
    levels = {j: numbered(head.column(head.P, j)) for j in used}
    repeating = {j: own for j, own in levels.items() if own.max() < head.rows / rule.group_rows}
    seeds = sorted(repeating, key=lambda j: -repeating[j].max())[: rule.seeds]
    found: list[tuple[float, bool, Indices, str]] = []
    for members in dict.fromkeys(_repeating_with(seed, repeating, rule) for seed in seeds):
        groups = reduce(joined, (numbered(data.column(data.P, j)) for j in members))
        if rule.least_groups <= (count := int(groups.max()) + 1) <= most:
            signs = len(members) + are_runs(groups)
            what = f"the same {enumerated(map(inputs.label, members), 4)}"
            found.append((signs * np.log(data.rows / count), bool(signs > 1), groups, what))
    if 1 < inputs.width <= rule.columns:
        cells = np.floor(data.encoded_inputs() / rule.same_setting + 0.5)
        groups = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    else:
        groups = settings(data)
    if rule.least_groups <= groups.max() + 1 <= most:
        found.append((np.inf, True, groups, "the same inputs"))
    found.sort(key=lambda entry: -entry[0])
    return [(Groups.of(groups, what, data), is_likely) for _, is_likely, groups, what in found]


def _repeating_with(seed: int, columns: dict[int, Indices], rule: Grouping) -> tuple[int, ...]:
    """Those that split the seed's groups far less than they would if their rows were shuffled."""
    groups, members = columns[seed], {seed}
    shuffle = _core.Random(0, _core.Use.shuffle, 0).permutation(len(groups))
    for j, own in columns.items():
        both, by_chance = joined(groups, own), joined(groups, own[shuffle])
        if both.max() - groups.max() < rule.splitting * (by_chance.max() - groups.max()):
            groups, members = both, members | {j}
    return tuple(sorted(members))

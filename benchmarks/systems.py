"""Public benchmarks of system identification, split as by Champneys et al. (arXiv:2405.10779).

They are read from `dynamics/<name>.csv.gz` in the folder of `datasets`, with a column `record` that
names each training and test record, and from `silverbox.csv`.
"""

import csv
import gzip
from functools import cache
from typing import NamedTuple

import datasets
import numpy as np


class Benchmark(NamedTuple):
    """A test record's first `window` rows set the state. Errors times `gain` are in `unit`."""

    training: list
    tests: list
    window: int
    gain: float
    unit: str

    def errors(self, simulate):
        """The RMSE of each output of each test record, for `simulate(u, y0)`."""
        misses = [(simulate(u, y[: self.window]) - y)[self.window :] for u, y in self.tests]
        return self.gain * np.concatenate([np.sqrt(np.mean(miss**2, axis=0)) for miss in misses])


# window, gain, unit
SCORING = {
    "wiener_hammerstein": (50, 1e3, " mV"),
    "cascaded_tanks": (50, 1, " V"),
    "coupled_drives": (10, 1, ""),
    "silverbox": (50, 1e3, " mV"),
    "emps": (20, 1e3, " mm"),
    "steam_generator": (50, 1, ""),
}


def path_of(name):
    return datasets.FOLDER / ("silverbox.csv" if name == "silverbox" else f"dynamics/{name}.csv.gz")


@cache
def load(name):
    if name == "silverbox":
        u, y = datasets.load(name)
        spans = (40_650, 105_712), (105_712, 127_400), (100, 40_575), (100, 32_100)
        training, *tests = ((u[first:end], y[first:end]) for first, end in spans)
        return Benchmark([training], tests, *SCORING[name])
    with gzip.open(path_of(name), "rt") as file:
        header, *rows = csv.reader(file)
    labels, values = np.array([row[0] for row in rows]), np.array([row[1:] for row in rows], float)
    inputs = sum(column.startswith("u") for column in header)
    records = {label: np.hsplit(values[labels == label], [inputs]) for label in np.unique(labels)}
    training, tests = (
        [tuple(record) for label, record in records.items() if label.startswith(kind)]
        for kind in ("train", "test")
    )
    return Benchmark(training, tests, *SCORING[name])

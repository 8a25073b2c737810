"""Many seeds from the caller's one."""

from __future__ import annotations

from typing import NamedTuple

from marquardt import _core


class Stream(NamedTuple):
    """A sequence of seeds. The core hashes each, so distinct ones are as good as independent."""

    offset: int
    step: int = 1
    # So far apart are the sequences of neighbouring seeds.
    spacing: int = 1000

    def seed(self, parent: int, index: int = 0) -> int:
        return (self.spacing * parent + self.offset + self.step * index) % 2**64


# From the caller's seed: networks of a search, and the other members of a fit.
CANDIDATES, MEMBERS = Stream(0), Stream(2**40)
# From the seed of one run: a second try, and each block of rows by its first.
RETRY, BLOCKS = Stream(2**32, spacing=1), Stream(0, step=2**24, spacing=1)


def drawn(parent: int, count: int) -> list[int]:
    """For runs that sit beside networks seeded by the user, which a `Stream` could repeat."""
    return [int(draw * 2**53) for draw in _core.Random(parent, _core.Use.weights, 1).uniform(count)]

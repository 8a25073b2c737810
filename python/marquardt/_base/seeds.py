"""Many seeds from the caller's one."""

from __future__ import annotations

from typing import NamedTuple


class Stream(NamedTuple):
    """A sequence of seeds. The core hashes each, so distinct ones are as good as independent."""

    offset: int
    step: int = 1
    # So far apart are the sequences of neighbouring seeds.
    spacing: int = 1000

    def seed(self, parent: int, index: int = 0) -> int:
        return (self.spacing * parent + self.offset + self.step * index) % 2**64


# From the caller's seed: networks of a search, other members of a fit, and independent runs.
CANDIDATES, MEMBERS, STARTS = Stream(0), Stream(2**40), Stream(2**48)
# From the seed of one run: a second try, and each block of rows by its first.
RETRY, BLOCKS = Stream(2**32, spacing=1), Stream(0, step=2**24, spacing=1)

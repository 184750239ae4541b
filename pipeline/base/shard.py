"""One of several equal parts of a job."""

import re
from fractions import Fraction
from typing import NamedTuple, Self


class Shard(NamedTuple):
    number: int = 0
    of: int = 1

    @classmethod
    def parse(cls, text: object) -> Self:
        if not (found := re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", str(text))):
            raise ValueError("a shard is I/N, such as 0/4")
        if (shard := cls(*map(int, found.groups()))).number >= shard.of:
            raise ValueError("shards are counted from 0, so I must be less than N")
        return shard

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def span(self, size: int) -> range:
        """Its share of `size` items in a row."""
        return range(*(-(-size * edge // self.of) for edge in (self.number, self.number + 1)))

    def fractions(self, files: int) -> dict[int, tuple[Fraction, Fraction]]:
        """Where it starts and ends in each file that it touches. All files count alike, so none need be opened."""
        start, stop = (Fraction(files * edge, self.of) for edge in (self.number, self.number + 1))
        touched = range(int(start), -(-stop // 1))
        return {file: (max(start - file, Fraction(0)), min(stop - file, Fraction(1))) for file in touched}

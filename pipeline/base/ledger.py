"""Which entries of which inputs an output holds, so that no event is counted twice or left out unnoticed."""

import hashlib
import json
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from pipeline.base.shard import Shard

LEDGER_KEY = "makairaLedger"


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


class Span(NamedTuple):
    """Entries of a file. With another seed or other settings they become other events, and so may be held again."""

    source: str  # the file's identity
    treatment: str  # a digest of all that was done to them; empty if nothing
    start: int
    stop: int
    name: str


class Share(NamedTuple):
    """What a shard was given of a list of inputs, or of a file that it shares with other shards."""

    source: str
    treatment: str  # always empty: each shard may have its own seed
    start: Fraction
    stop: Fraction
    name: str


def list_share(inputs: Sequence[Any], shard: Shard) -> Share:
    """Folders do not count, since each job on a grid has its own."""
    names = [str(each).rpartition("/")[2] for each in inputs]
    edges = (Fraction(edge, shard.of) for edge in (shard.number, shard.number + 1))
    name = names[0] + f" and {len(names) - 1} more inputs" * (len(names) > 1) if names else "the generated events"
    return Share(_digest(names), "", next(edges), next(edges), name)


def _united[Range: (Span, Share)](ranges: Iterable[Range]) -> tuple[Range, ...]:
    united: list[Range] = []
    for each in sorted(each for each in ranges if each.start < each.stop):
        if united and united[-1][:2] == each[:2] and each.start <= united[-1].stop:
            united[-1] = united[-1]._replace(stop=max(each.stop, united[-1].stop))
        else:
            united.append(each)
    return tuple(united)


@dataclass(frozen=True)
class Ledger:
    spans: tuple[Span, ...] = ()
    shares: tuple[Share, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        shares = [(share.source, str(share.start), str(share.stop), share.name) for share in self.shares]
        return {"spans": list(map(list, self.spans)), "shares": list(map(list, shares))}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Ledger:
        spans = (Span(str(a), str(b), int(start), int(stop), str(name)) for a, b, start, stop, name in content["spans"])
        shares = (
            Share(str(a), "", Fraction(low), Fraction(high), str(name)) for a, low, high, name in content["shares"]
        )
        return cls(tuple(spans), tuple(shares))

    def as_json(self, **others: Any) -> str:
        return json.dumps(self.as_dict() | others)

    def gaps(self) -> Iterator[str]:
        """What shards were to share out among them, but none of these had."""
        sources: dict[str, list[Share]] = {}
        for share in _united(self.shares):
            sources.setdefault(share.source, []).append(share)
        for shares in sources.values():
            edges = [Fraction(0), *(edge for share in shares for edge in (share.start, share.stop)), Fraction(1)]
            pairs = zip(edges[::2], edges[1::2], strict=True)
            yield from (f"{shares[0].name} from {low} to {high}" for low, high in pairs if low < high)


def joined(ledgers: Iterable[Ledger]) -> Ledger:
    ledgers = list(ledgers)
    spans = _united(span for ledger in ledgers for span in ledger.spans)
    return Ledger(spans, _united(share for ledger in ledgers for share in ledger.shares))


class Tally:
    """Takes the ledgers of files one by one, and notices events that it has had before."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], list[tuple[int, int, str]]] = {}

    def repeat(self, *holders: tuple[object, Ledger]) -> str | None:
        """The problem, if one of these repeats events of an earlier one."""
        for holder, span in ((holder, span) for holder, ledger in holders for span in _united(ledger.spans)):
            held = self._held.setdefault((span.source, span.treatment), [])
            place = bisect(held, entry := (span.start, span.stop, str(holder)))
            for start, stop, other in held[max(place - 1, 0) : place + 1]:
                if start < span.stop and span.start < stop:
                    return f"{other} and {holder} hold the same events, of {span.name}"
            held.insert(place, entry)
        return None


class Read(NamedTuple):
    span: Span
    entries: int  # of the whole file
    parts: tuple[Ledger, ...]  # the file's own ledger, or one for each file that hadd has joined


@dataclass
class Account:
    """What a job has read. A job that only merges has no `treatment`."""

    reads: list[Read] = field(default_factory=list)
    shares: list[Share] = field(default_factory=list)
    treatment: str | None = None
    earlier: Ledger = Ledger()  # of the partial results that it ends

    def keep_first(self, events: int) -> None:
        """Inputs are opened ahead of their turn, which never comes if a processor stops the job."""
        for place, read in enumerate(self.reads):
            count = min(read.span.stop - read.span.start, events)
            self.reads[place] = read._replace(span=read.span._replace(stop=read.span.start + count))
            events -= count

    def ledger(self, writer: str = "", within: Mapping[str, range] | None = None) -> Ledger:
        """`within` narrows it down for one piece of an output: the entries by the names of their inputs."""
        spans = list(self.earlier.spans)
        if within is None:
            for span, entries, parts in self.reads:
                # Where a part of a file came from is not known, as events may have been left out of that file.
                spans += [span, *(joined(parts).spans if span.stop - span.start == entries else ())]
        for name, part in (within or {}).items():
            if len(named := [read.span for read in self.reads if read.span.name == name]) == 1:
                spans.append(named[0]._replace(start=part.start, stop=part.stop))
        if self.treatment is not None:
            spans = [span._replace(treatment=_digest(span.treatment, self.treatment, writer)) for span in spans]
        shares = [*self.shares, *self.earlier.shares]
        shares += (share for read in self.reads for part in read.parts for share in part.shares)
        return Ledger(_united(spans), _united(shares))

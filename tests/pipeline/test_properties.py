"""Rules that hold for any value, tried on drawn ones against slow and plain references."""

from itertools import combinations
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.base.ledger import Ledger, Span, Tally, joined, list_share
from pipeline.base.shard import Shard
from pipeline.steering.constants import Constants, escape
from pipeline.steering.yaml_file import Place, dump_yaml, load_yaml

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
shards = st.integers(1, 4).flatmap(lambda of: st.builds(Shard, st.integers(0, of - 1), st.just(of)))
spans = st.builds(
    lambda source, start, size: Span(source, "", start, start + size, source),
    st.sampled_from("ab"),
    st.integers(0, 20),
    st.integers(0, 6),
)
texts = st.text("${}a :#'\"\n-~1.eé", max_size=8) | st.sampled_from(["null", "no", "1e3", "0x1F", "1:30", "010"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "y"]), inner),
    max_leaves=5,
)


@quick
@given(st.integers(1, 12), st.integers(1, 30))
def test_shards_cover_everything_once(files, of):
    assert [item for number in range(of) for item in Shard(number, of).span(files)] == list(range(files))
    pieces = [(n + a, n + b) for i in range(of) for n, (a, b) in Shard(i, of).fractions(files).items()]
    starts, stops = zip(*pieces, strict=True)
    assert (*starts, files) == (0, *stops)


@quick
@given(st.lists(st.lists(spans, max_size=3), max_size=4))
def test_ledgers_repeat_exactly_when_they_share_an_entry(files):
    def entries(held):
        return {(span.source, entry) for span in held for entry in range(span.start, span.stop)}

    tally, ledgers = Tally(), [Ledger.from_dict(Ledger(tuple(held)).as_dict()) for held in files]
    repeats = bool(tally.repeat(*enumerate(ledgers)))
    assert repeats == any(entries(one) & entries(other) for one, other in combinations(files, 2))
    assert entries(joined(ledgers).spans) == set().union(*map(entries, files))


@quick
@given(st.lists(shards, min_size=1, max_size=6))
def test_shards_leave_a_gap_exactly_when_an_item_is_in_none(chosen):
    ledger = Ledger(shares=tuple(list_share(["a.root"], shard) for shard in chosen))
    assert any(ledger.gaps()) == ({item for shard in chosen for item in shard.span(12)} != set(range(12)))


@quick
@given(values)
def test_a_value_comes_back_from_a_stored_steering_as_it_was(value):
    (path := Path("stored.yaml")).write_text(dump_yaml(escape({"key": value})), encoding="utf-8")
    assert repr(Constants().fill(load_yaml(path)["key"], Place("stored"))) == repr(value)

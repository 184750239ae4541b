"""What every merge checks: that its files hold each event once."""

from collections.abc import Sequence

from pipeline.base.errors import InputError
from pipeline.base.ledger import Ledger, Tally, joined
from pipeline.execution import provenance

FORCE_HINT = "; --force merges them all the same"
MAKING = "the steering, calibrations or plug-ins that made them"


def accounted(ledgers: Sequence[tuple[object, Ledger]], force: bool) -> Ledger:
    """The ledger of them all, if they hold no event twice and lack no shard."""
    if not force and (repeat := Tally().repeat(*ledgers)):
        raise InputError(repeat + FORCE_HINT)
    if (gaps := list((whole := joined(part for _, part in ledgers)).gaps())) and not force:
        raise InputError(
            f"no file holds {provenance.some(gaps)}: a shard is missing, or they are shards of different splits, "
            f"or an input was replaced between them{FORCE_HINT}"
        )
    return whole

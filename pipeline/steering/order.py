"""From `execute`, with its groups and conditions, to the processors in order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pipeline.base.errors import SteeringError, suggestion
from pipeline.steering.conditions import Condition, joined, negated, parse_condition
from pipeline.steering.document import Document, placed_items
from pipeline.steering.yaml_file import MAX_DEPTH, Place, Section, as_section

MAX_STEPS = 10_000
_BRANCH_KEYS = ("if", "then", "else")


class Step(NamedTuple):
    name: str
    place: Place
    condition: Condition | bool = True
    groups: tuple[str, ...] = ()  # from the outermost


class _Expander:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.steps: list[Step] = []
        self._visits = 0

    def expand(self, value: Any, around: Step, depth: int = 0) -> None:
        for item, place in placed_items(value, around.place):
            self._visits += 1
            if depth > 2 * MAX_DEPTH or self._visits > MAX_STEPS:
                raise RecursionError
            with self._document.problems.noting():
                self._add(item, around._replace(place=place), depth + 1)

    def _add(self, item: Any, around: Step, depth: int) -> None:
        document, place = self._document, around.place
        if isinstance(item, Section):
            return self._branch(item, around, depth)
        # A constant may stand for a name, or for a list of them.
        name = document.constants.fill(item, place)
        if name is None or isinstance(name, list | dict):
            return self.expand(as_section(name, place), around, depth)
        if (name := str(name)) in document.groups:
            group = document.groups[name]
            if name in around.groups:
                raise place.error(f"groups form a cycle: {' -> '.join((*around.groups, name))}")
            if name in document.processors or "execute" not in group:
                problem = "is also a processor" if name in document.processors else "lists no members under 'execute'"
                raise document.groups.places[name].error(f"the group {name} {problem}")
            inner = Step(name, group.places["execute"], self.under(group, around.condition), (*around.groups, name))
            return self.expand(group["execute"], inner, depth)
        if name not in document.processors:
            known = [*document.processors, *document.groups]
            raise place.error(f"no processor or group is called '{name}'; {suggestion(name, known)}")
        self.steps.append(around._replace(name=name))

    def under(self, block: Section, outer: Condition | bool) -> Condition | bool:
        """`outer`, and the block's own condition if it has one."""
        with self._document.problems.noting():
            if "if" in block:
                return joined(
                    "and", [outer, parse_condition(block["if"], self._document.constants, block.places["if"])]
                )
        return outer

    def _branch(self, block: Section, around: Step, depth: int) -> None:
        for key in block:
            if key not in _BRANCH_KEYS:
                raise block.places[key].error(f"unknown key '{key}' in 'execute'; {suggestion(key, _BRANCH_KEYS)}")
        if "if" not in block or "then" not in block:
            raise around.place.error("a condition needs 'if' and 'then'")
        condition = self.under(block, True)
        for key, holds in (("then", condition), ("else", negated(condition))):
            if key in block:
                inner = around._replace(place=block.places[key], condition=joined("and", [around.condition, holds]))
                self.expand(block[key], inner, depth)


def _insert(steps: list[Step], name: str, document: Document) -> None:
    """Place a processor by the `before` or `after` of its block, which names a processor or a group."""
    block = document.processors[name]
    for side in (side for side in ("before", "after") if side in block):
        place = block.places[side]
        anchor = str(document.constants.fill(block[side], place))
        found = [
            i for i, step in enumerate(steps) if anchor in (step.name, *step.groups) and step.condition is not False
        ]
        if not found:
            raise place.error(f"'{anchor}' does not run; {suggestion(anchor, (step.name for step in steps))}")
        steps.insert(found[0] if side == "before" else found[-1] + 1, Step(name, place))


def expand_steps(document: Document, appended: Sequence[str] = ()) -> list[Step]:
    """Every mention of a processor; a step that constants switch off has the condition False."""
    expander, settings = _Expander(document), document.settings
    place = settings.places.get("execute", Place(str(next(iter(document.files), "the pipeline"))))
    if not settings.get("execute") and not appended:
        raise place.error("'execute' must list the processors to run")
    try:
        for names in (settings.get("execute"), list(appended)):
            expander.expand(names, Step("", place))
    except RecursionError:
        raise SteeringError(f"{place.text}: 'execute' has over {MAX_STEPS} steps or is nested too deeply") from None
    for name in document.processors:
        with document.problems.noting():
            _insert(expander.steps, name, document)
    return [s._replace(condition=expander.under(document.processors[s.name], s.condition)) for s in expander.steps]

"""From `execute`, with its groups and conditions, to the processors in order."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.base.errors import Problems, suggestion
from pipeline.steering.conditions import Condition, joined, negated
from pipeline.steering.substitution import Block, Steering, Value
from pipeline.steering.yaml_file import MAX_DEPTH, Place

MAX_STEPS = 10_000
_BRANCH_KEYS = ("if", "then", "else")


class Step(NamedTuple):
    name: str
    place: Place
    condition: Condition | bool = True
    groups: tuple[str, ...] = ()  # from the outermost

    def value_of(self, key: str, steering: Steering) -> Value | None:
        """That of the command line, or else the processor's own, or else its innermost group's."""
        blocks = steering.processors[self.name], *(steering.groups[group] for group in reversed(self.groups))
        return max((block[key] for block in blocks if key in block), key=lambda value: value.is_set, default=None)


class _Expander:
    def __init__(self, steering: Steering) -> None:
        self._steering = steering
        self.steps: list[Step] = []
        self._visits = 0

    def expand(self, items: Sequence[Value], around: Step, depth: int = 0) -> None:
        for item in items:
            self._visits += 1
            if depth > 2 * MAX_DEPTH or self._visits > MAX_STEPS:
                raise RecursionError
            with self._steering.problems.noting():
                self.add(item.read(), around._replace(place=item.place), depth + 1)

    def add(self, item: str | Block | list[Value], around: Step, depth: int = 0) -> None:
        processors, groups = self._steering.processors, self._steering.groups
        if isinstance(item, Block):
            self._branch(item, around, depth)
        elif isinstance(item, list):
            self.expand(item, around, depth)
        elif item in groups:
            self._group(item, around, depth)
        elif item in processors:
            self.steps.append(around._replace(name=item))
        else:
            hint = suggestion(item, [*processors, *groups])
            raise around.place.error(f"no processor or group is called '{item}'; {hint}")

    def under(self, block: Block, outer: Condition | bool) -> Condition | bool:
        """`outer`, and the block's own condition if it has one."""
        with self._steering.problems.noting():
            if "if" in block:
                return joined("and", [outer, block["if"].read()])
        return outer

    def _group(self, name: str, around: Step, depth: int) -> None:
        group = self._steering.groups[name]
        if name in around.groups:
            raise around.place.error(f"groups form a cycle: {' -> '.join((*around.groups, name))}")
        if name in self._steering.processors:
            raise group.place.error(f"the group {name} is also a processor")
        if "execute" not in group:
            raise group.place.error(f"the group {name} lists no members under 'execute'")
        inner = around._replace(condition=self.under(group, around.condition), groups=(*around.groups, name))
        self.expand(group["execute"].read(), inner, depth)

    def _branch(self, block: Block, around: Step, depth: int) -> None:
        for key, value in block.items():
            if key not in _BRANCH_KEYS:
                raise value.place.error(f"unknown key '{key}' in 'execute'; {suggestion(key, _BRANCH_KEYS)}")
        if "if" not in block or "then" not in block:
            raise around.place.error("a condition needs 'if' and 'then'")
        condition = self.under(block, True)
        for key, holds in (("then", condition), ("else", negated(condition))):
            if key in block:
                inner = around._replace(condition=joined("and", [around.condition, holds]))
                self.expand(block[key].read(), inner, depth)


def _insert(steps: list[Step], name: str, block: Block) -> None:
    """Place a processor by the `before` or `after` of its block, which names a processor or a group."""
    for side in (side for side in ("before", "after") if side in block):
        anchor, place = str(block[side].read()), block[side].place
        found = [
            i for i, step in enumerate(steps) if anchor in (step.name, *step.groups) and step.condition is not False
        ]
        if not found:
            raise place.error(f"'{anchor}' does not run; {suggestion(anchor, (step.name for step in steps))}")
        steps.insert(found[0] if side == "before" else found[-1] + 1, Step(name, place))


def mentions_in_order(steering: Steering, appended: Sequence[str] = ()) -> list[Step]:
    """Every mention of a processor; a step that constants switch off has the condition False."""
    expander, execute = _Expander(steering), steering.settings.get("execute")
    items, start = execute.read() if execute else [], Step("", (execute or steering.settings).place)
    if not items and not appended:
        raise start.place.error("'execute' must list the processors to run")
    try:
        expander.expand(items, start)
    except RecursionError:
        raise start.place.error(f"'execute' has over {MAX_STEPS} steps or is nested too deeply") from None
    for name in appended:
        expander.add(name, start)
    for name, block in steering.processors.items():
        with steering.problems.noting():
            _insert(expander.steps, name, block)
    return [s._replace(condition=expander.under(steering.processors[s.name], s.condition)) for s in expander.steps]


def running_steps(mentions: Sequence[Step], problems: Problems) -> list[Step]:
    running = [step for step in mentions if step.condition is not False]
    for name, count in Counter(step.name for step in running).items():
        if count > 1:
            problems.append([s.place for s in running if s.name == name][1].error(f"{name} is listed twice"))
    return list({step.name: step for step in running}.values())

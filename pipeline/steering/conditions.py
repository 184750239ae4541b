"""Conditions on constants and on processors' flags. Python's parser reads them, and nothing is evaluated as code."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np
import pydantic

from pipeline.base.errors import suggestion
from pipeline.steering.constants import REFERENCE, Constants
from pipeline.steering.yaml_file import Place

MAX_LENGTH = 2000
_GRAMMAR = "a condition has and, or, not, parentheses, true, false, Processor.flag and comparisons of ${constants}"
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


@dataclass(frozen=True)
class Condition:
    """What remains of a condition once its constants are known: it depends on the event."""

    operation: Literal["flag", "not", "and", "or"]
    parts: tuple[Condition, ...] = ()
    flag: str = ""
    place: Place = Place("")  # noqa: RUF009

    def __str__(self) -> str:
        texts = [f"({part})" if part.operation in ("and", "or") else str(part) for part in self.parts]
        return self.flag or (f"not {texts[0]}" if self.operation == "not" else f" {self.operation} ".join(texts))

    def holds(self, flags: Mapping[str, np.ndarray]) -> np.ndarray:
        if self.flag:
            return flags[self.flag]
        values = [part.holds(flags) for part in self.parts]
        combine = operator.and_ if self.operation == "and" else operator.or_
        return ~values[0] if self.operation == "not" else reduce(combine, values)

    def bound(self, earlier: Mapping[str, Sequence[str] | None]) -> Condition:
        """With every flag's full name. `earlier` has the flags of the processors before; None is not known."""
        if not self.flag:
            return replace(self, parts=tuple(part.bound(earlier) for part in self.parts))
        name, _, flag = self.flag.partition(".")
        if name not in earlier:
            hint = f"{suggestion(name, earlier)} (a constant is written ${{{name}}})"
            raise self.place.error(f"no processor '{name}' runs before this condition; {hint}")
        if (flags := earlier[name]) is None or flag in flags:
            return self
        if not flag and len(flags) == 1:
            return replace(self, flag=f"{name}.{flags[0]}")
        problem = f"has no flag '{flag}'" if flag else "needs the name of a flag after it" if flags else "has no flags"
        raise self.place.error(f"{name} {problem}; {suggestion(flag, flags)}")


def negated(condition: Condition | bool) -> Condition | bool:
    return not condition if isinstance(condition, bool) else Condition("not", (condition,))


def joined(operation: Literal["and", "or"], conditions: Iterable[Condition | bool]) -> Condition | bool:
    decisive, conditions = operation == "or", list(conditions)
    if decisive in conditions:
        return decisive
    parts = tuple(part for part in conditions if isinstance(part, Condition))
    return Condition(operation, parts) if len(parts) > 1 else parts[0] if parts else not decisive


class _Parser:
    def __init__(self, constants: Constants, place: Place) -> None:
        self._constants, self._place = constants, place
        self._values: dict[str, Any] = {"true": True, "false": False, "null": None}

    def parse(self, text: str) -> Condition | bool:
        def stand_in(reference: Any) -> str:
            # A constant's value never becomes part of the text, so it cannot change the grammar.
            self._values[name := f"__{len(self._values)}"] = self._constants.fill(reference[0], self._place)
            return name

        if len(text) > MAX_LENGTH:
            raise self._place.error(f"a condition may have at most {MAX_LENGTH} characters")
        try:
            return self._condition(
                ast.parse(" ".join(REFERENCE.sub(stand_in, text).split("\n")).strip(), mode="eval").body
            )
        except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
            raise self._place.error(f"cannot read the condition '{text[:200]}'; {_GRAMMAR}") from None

    def _condition(self, node: ast.expr) -> Condition | bool:
        match node:
            case ast.BoolOp(op, values):
                return joined("and" if isinstance(op, ast.And) else "or", map(self._condition, values))
            case ast.UnaryOp(ast.Not(), operand):
                return negated(self._condition(operand))
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                return self._compare(op, self._value(left), self._value(right))
            case ast.Name(name) if name not in self._values:
                return Condition("flag", flag=name, place=self._place)
            case ast.Attribute(ast.Name(name), flag) if name not in self._values:
                return Condition("flag", flag=f"{name}.{flag}", place=self._place)
        return truth(self._value(node), self._place)

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> bool:
        if isinstance(left, str) != isinstance(right, str) and any(isinstance(v, int | float) for v in (left, right)):
            # A quoted number equals the number.
            like = bool if isinstance(left, bool) or isinstance(right, bool) else float
            left, right = (
                v if isinstance(v, list) else pydantic.TypeAdapter(like).validate_python(v) for v in (left, right)
            )
        return bool(_COMPARISONS[type(op)](left, right))

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in self._values:
                return self._values[name]
            case ast.Name(name):
                raise self._place.error(f"to compare with the text {name}, quote it; a constant is written ${{{name}}}")
            case ast.List(items) | ast.Tuple(items):
                return list(map(self._value, items))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.Constant(value) if not (isinstance(value, str) and value in self._values and value[0] == "_"):
                return value
        raise ValueError


def truth(value: Any, place: Place) -> bool:
    try:
        return pydantic.TypeAdapter(bool).validate_python(value)
    except pydantic.ValidationError:
        raise place.error(f"a condition must be true or false, not {value!r}") from None


def parse_condition(value: Any, constants: Constants, place: Place) -> Condition | bool:
    if isinstance(value, str) and REFERENCE.fullmatch(value):
        value = constants.fill(value, place)  # a constant may hold a whole condition
    if not isinstance(value, str) or value.lower() in ("yes", "no", "on", "off"):
        return truth(value, place)
    return _Parser(constants, place).parse(value)

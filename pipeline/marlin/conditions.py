"""Marlin's conditions in our grammar."""

import re
from collections.abc import Iterator

from pipeline.base.errors import SteeringError
from pipeline.marlin.draft import Draft
from pipeline.marlin.job import MAX_DEPTH, REFERENCE

_TOKEN = re.compile(r"&&|\|\||[!()]|[^\s&|!()]+|\S")
_JOINS = {"&&": "and", "||": "or", "and": "and", "or": "or"}


def _term(tokens: Iterator[str], draft: Draft, depth: int) -> str:
    token = next(tokens, ")")
    if depth > MAX_DEPTH or token in (")", "&", "|", *_JOINS):
        raise ValueError
    if token in ("!", "not"):
        return f"not {_term(tokens, draft, depth + 1)}"
    if token == "(":
        return f"({_folded(tokens, draft, depth + 1, ')')})"
    if REFERENCE.fullmatch(token) and draft.job.filled(token).lower() in ("true", "false"):
        return draft.with_constants(token)
    if REFERENCE.search(token):
        return f"({_folded(iter(_TOKEN.findall(draft.job.filled(token))), draft, depth + 1, '')})"
    if token.lower() in ("true", "false"):
        return token.lower()
    if token in draft.flags:
        return draft.flags[token]
    name = re.sub(r"\W", "_", token)
    draft.notes.append(f"Nothing here sets {token}, which a condition tests. Give --set {name}=true or false.")
    return f"${{{name}}}"


def _folded(tokens: Iterator[str], draft: Draft, depth: int, end: str) -> str:
    """Marlin joins from left to right, with no precedence."""
    text, last = _term(tokens, draft, depth), None
    while (token := next(tokens, "")) != end:
        if token not in _JOINS:
            raise ValueError
        text = f"({text})" if last not in (None, _JOINS[token]) else text
        text, last = f"{text} {_JOINS[token]} {_term(tokens, draft, depth)}", _JOINS[token]
    return text


def translated(condition: str, draft: Draft) -> str:
    try:
        return _folded(iter(_TOKEN.findall(condition)), draft, 0, "")
    except ValueError:
        raise SteeringError(f"cannot read the condition {condition[:200]!r}") from None

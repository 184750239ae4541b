"""Energy formulas as plain functions, the shipped ones and a user's alike.

A formula names the shower variables that it wants as its positional arguments, and its constants as keyword-only ones.
It returns the energy in the HCAL.
"""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import SteeringError
from pipeline.model.registry import load_file

# `counts` has n1, n2 and n3 along its last axis, and `hits` is their sum. These are corrected for the angle.
VARIABLES = ("counts", "n1", "n2", "n3", "hits", "ecal_energy", "ecal_hits", "muon_energy", "endcap_share")


@dataclass(frozen=True)
class Formula:
    function: Callable[..., np.ndarray]
    variables: tuple[str, ...]
    start: dict[str, float]  # the defaults of its constants

    @classmethod
    def of(cls, function: Callable[..., np.ndarray]) -> Formula:
        given = inspect.signature(function).parameters.values()
        variables = tuple(each.name for each in given if each.kind is not each.KEYWORD_ONLY)
        return cls(function, variables, {each.name: each.default for each in given if each.kind is each.KEYWORD_ONLY})

    def __call__(
        self, counts: np.ndarray, others: Mapping[str, np.ndarray], constants: Mapping[str, Any]
    ) -> np.ndarray:
        """`others` has the remaining VARIABLES, in a shape that goes with that of the counts."""
        n1, n2, n3 = np.moveaxis(counts, -1, 0)
        known = {"counts": counts, "n1": n1, "n2": n2, "n3": n3, "hits": n1 + n2 + n3, **others}
        return self.function(*(known[name] for name in self.variables), **constants)


def checksum_of(path: Path) -> str:
    """Of the code without comments and layout: constants hold only for the formula that they were fitted to."""
    import ast

    return hashlib.sha256(ast.unparse(ast.parse(path.read_bytes())).encode()).hexdigest()[:16]


def formulas_in(path: Path | None) -> dict[str, Formula]:
    """Each public function of a file."""
    return _loaded(path.resolve(), path.read_bytes()) if path else {}


@cache
def _loaded(path: Path, _content: bytes) -> dict[str, Formula]:
    module = load_file(path)
    own = (
        value for value in vars(module).values() if inspect.isfunction(value) and value.__module__ == module.__name__
    )
    formulas = {function.__name__: Formula.of(function) for function in own if not function.__name__.startswith("_")}
    if not formulas:
        raise SteeringError(f"{path} defines no function")
    for name, formula in formulas.items():
        if unknown := [variable for variable in formula.variables if variable not in VARIABLES]:
            raise SteeringError(
                f"{name} takes '{unknown[0]}'; the variables are {', '.join(VARIABLES)}, and constants follow a *"
            )
        if not formula.start or not all(isinstance(value, int | float) for value in formula.start.values()):
            raise SteeringError(f"{name} needs constants after a *, each with the number that its fit starts from")
        if name in ("linear", "quadratic", "split", "polynomial", "density", "network"):
            raise SteeringError(f"{name} is the name of a shipped method; give the function another")
    return formulas

"""Which of a formula's symbols fills each parameter of a function."""

import inspect
import re
from collections.abc import Callable, Collection, Sequence
from inspect import Parameter
from itertools import permutations
from typing import Any, NamedTuple

from derive.numeric.inputs import respelled
from derive.reading.names import GREEK

_MOST_BY_POSITION = 4
# Words that say which symbol they are, and its power.
_WORDS = {
    **dict.fromkeys(("var", "variance"), ("sigma", 2)),
    **dict.fromkeys(("std", "sd", "stdev", "stddev", "std_dev"), ("sigma", 1)),
    **dict.fromkeys(("cov", "covariance"), ("Sigma", 1)),
    **dict.fromkeys(("y_pred", "y_predicted"), ("y_hat", 1)),
    "y_true": ("y", 1),
    "mean": ("mu", 1),
    "rate": ("lambda_", 1),
}


class Pairing(NamedTuple):
    """A parameter of the function, and the symbol whose value it gets."""

    name: str
    symbol: str
    power: int = 1  # sigma2 is sigma squared
    by_place: bool = False
    guessed: bool = False


class FormulaNames(NamedTuple):
    """The Python names in a formula."""

    values: Sequence[str]  # in the order of declaration
    indices: Collection[str]  # those that no sum binds
    needed: Collection[str]  # the arguments of what the function should compute
    ambiguous: Collection[str]  # those that code may take in another form: a variance for sigma, a scale for a rate


def pairings(function: Callable[..., Any], symbols: FormulaNames) -> list[list[Pairing]]:
    """Each way to fill the parameters. Those that match no name take the remaining symbols, in every order."""
    parameters = _parameters(function)
    kinds = [parameter.kind for parameter in parameters]
    wanted = [symbol for symbol in symbols.values if symbol in symbols.needed]
    if kinds[:1] == [Parameter.VAR_KEYWORD]:
        return [[Pairing(symbol, symbol) for symbol in wanted]]
    if kinds[:1] == [Parameter.VAR_POSITIONAL]:
        parameters = [Parameter(f"argument{place + 1}", Parameter.POSITIONAL_ONLY) for place in range(len(wanted))]
    parameters = [part for part in parameters if part.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
    known, names = [*symbols.values, *symbols.indices], [part.name for part in parameters]
    found = {name: pairing for name in names if (pairing := _by_name(name, known, names))}
    left = [part.name for part in parameters if part.name not in found and part.default is Parameter.empty]
    taken = {pairing.symbol for pairing in found.values()}
    free = _to_guess(left, [symbol for symbol in symbols.values if symbol not in taken], symbols)
    bindings = []
    for order in permutations(free):
        binding = found | {name: Pairing(name, symbol, guessed=True) for name, symbol in zip(left, order, strict=True)}
        used = [part for part in parameters if part.name in binding]
        bindings.append([binding[part.name]._replace(by_place=part.kind == Parameter.POSITIONAL_ONLY) for part in used])
    return bindings


def spare_parameters(function: Callable[..., Any], binding: Sequence[Pairing]) -> list[str]:
    """The parameters that are left to their defaults."""
    return [part.name for part in _parameters(function) if part.name not in {pairing.name for pairing in binding}]


def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # written in C
        return [Parameter("args", Parameter.VAR_POSITIONAL)]


def _to_guess(left: Sequence[str], free: list[str], symbols: FormulaNames) -> list[str]:
    """The symbols for the parameters that match no name."""
    needed = [symbol for symbol in free if symbol in symbols.needed]
    fitting = next((some for some in ([], needed, free) if len(some) == len(left)), None)
    if fitting is None or len(left) > _MOST_BY_POSITION:
        raise ValueError(f"the function takes {', '.join(left)}, but the symbols are {', '.join(symbols.values)}")
    if ambiguous := [symbol for symbol in fitting if symbol in symbols.ambiguous]:
        raise ValueError(
            f"the function takes {', '.join(left)}, which may or may not be {ambiguous[0]} itself: name each parameter "
            "after its symbol, as in lambda x, sigma: f(x, sigma**2)"
        )
    return fitting


def _by_name(name: str, symbols: Sequence[str], others: Collection[str]) -> Pairing | None:
    """The pairing for a parameter that spells a symbol, or is a word for one that no other parameter spells."""
    run_together = {symbol.replace("_", ""): symbol for symbol in symbols}
    if (symbol := run_together.get(name, respelled(name, symbols))) in symbols:
        return Pairing(name, symbol)
    squared = re.fullmatch(r"(.+?)_?(?:2|sq|squared)", name)
    if squared and squared[1] in GREEK and squared[1] in symbols:
        return Pairing(name, squared[1], 2)
    symbol, power = _WORDS.get(name, ("", 1))
    return Pairing(name, symbol, power) if symbol in symbols and symbol not in others else None

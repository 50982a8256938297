"""Which of a formula's symbols fills each parameter of a function."""

import inspect
import re
from collections.abc import Callable, Collection, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

from derive.numeric.inputs import respelled
from derive.reading.names import GREEK


class Pairing(NamedTuple):
    name: str
    symbol: str
    power: int = 1  # sigma2 is sigma squared
    by_place: bool = False
    guessed: bool = False


def pair(function: Callable[..., Any], symbols: Sequence[str], needed: Collection[str]) -> list[Pairing]:
    """By name. Parameters left over pair with the remaining symbols, in order, if there are as many."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # written in C
        parameters = [Parameter("args", Parameter.VAR_POSITIONAL)]
    kinds = [parameter.kind for parameter in parameters]
    if kinds[:1] in ([Parameter.VAR_POSITIONAL], [Parameter.VAR_KEYWORD]):
        by_place = kinds[0] == Parameter.VAR_POSITIONAL
        return [Pairing(symbol, symbol, by_place=by_place) for symbol in symbols if symbol in needed]
    parameters = [part for part in parameters if part.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
    found = {part.name: pairing for part in parameters if (pairing := _by_name(part.name, symbols))}
    left = [part.name for part in parameters if part.name not in found and part.default is Parameter.empty]
    free = [symbol for symbol in symbols if symbol not in {pairing.symbol for pairing in found.values()}]
    if left:
        fitting = [some for some in ([symbol for symbol in free if symbol in needed], free) if len(some) == len(left)]
        if not fitting:
            raise ValueError(f"the function takes {', '.join(left)}, but the symbols are {', '.join(symbols)}")
        found |= {name: Pairing(name, symbol, guessed=True) for name, symbol in zip(left, fitting[0], strict=True)}
    return [
        found[part.name]._replace(by_place=part.kind == Parameter.POSITIONAL_ONLY)
        for part in parameters
        if part.name in found
    ]


def _by_name(name: str, symbols: Sequence[str]) -> Pairing | None:
    run_together = {symbol.replace("_", ""): symbol for symbol in symbols}
    if (symbol := run_together.get(name, respelled(name, symbols))) in symbols:
        return Pairing(name, symbol)
    squared = re.fullmatch(r"(.+?)_?(?:2|sq|squared)", name)
    return Pairing(name, squared[1], 2) if squared and squared[1] in GREEK and squared[1] in symbols else None

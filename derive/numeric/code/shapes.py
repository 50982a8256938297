"""Which shapes to try for a function's arguments, since Python source does not say."""

import ast
import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, islice, product

from derive.reading.names import GREEK

Shape = tuple[str, ...]  # the name of each size

_NUMBERS = {*GREEK, *"n m d k N c t lam lmbda lambd eps lr".split()}
_SQUARES = {*"A B C S H Q P K M Sigma Lambda cov".split()}
_VECTORS: list[Shape] = [("n",), ("d",), ("k",)]
_MATRICES: list[Shape] = [("n", "d"), ("d", "d"), ("d", "k"), ("n", "n"), ("n", "k")]
_MOST = 3000


def guesses(parameters: Mapping[str, inspect.Parameter], known: Mapping[str, Shape]) -> Iterator[dict[str, Shape]]:
    """The shapes to try, likeliest first: all numbers, then capitals as matrices and Latin letters as vectors."""
    options = {name: [known[name]] if name in known else _options(name, parameters) for name in parameters}
    if not any(choices[0][1:] for choices in options.values()) and not known:
        yield dict.fromkeys(parameters, ())
    ranks = islice(product(*[range(len(choices)) for choices in options.values()]), 100 * _MOST)
    for rank in sorted(ranks, key=lambda rank: (sum(rank), rank))[:_MOST]:
        yield {name: choices[place] for (name, choices), place in zip(options.items(), rank, strict=True)}


def splits(shapes: Mapping[str, Shape], size: str, known: Collection[str]) -> Iterator[dict[str, Shape]]:
    """The same shapes, with a new name for some of the axes that have this size. Declared shapes are kept."""
    taken = {*shapes, *[other for shape in shapes.values() for other in shape]}
    axes = [(name, place) for name, shape in shapes.items() for place, other in enumerate(shape) if other == size]
    free = [axis for axis in axes[not known :] if axis[0] not in known][:6]
    for new in [letter for letter in "mndpqr" if letter not in taken][:1]:
        for chosen in (some for count in range(len(free)) for some in combinations(free, count + 1)):
            yield {
                name: tuple(new if (name, place) in chosen else other for place, other in enumerate(shape))
                for name, shape in shapes.items()
            }


def range_limits(statements: Sequence[ast.stmt]) -> set[str]:
    """The names in the limits of a `range`."""
    calls = (node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Call))
    limits = (part for call in calls if ast.unparse(call.func) == "range" for part in ast.walk(call))
    return {part.id for part in limits if isinstance(part, ast.Name)}


def _options(name: str, parameters: Mapping[str, inspect.Parameter]) -> list[Shape]:
    parameter, stem = parameters[name], name.strip("_").partition("_")[0].rstrip("0123456789")
    if parameter.annotation in (float, int, "float", "int") or parameter.default is not parameter.empty:
        return [()]
    is_offset = stem == "b" and not {"w", "m"}.isdisjoint(parameters)
    if stem in _SQUARES:
        return [_MATRICES[1], _MATRICES[0], *_MATRICES[2:], *_VECTORS, ()]
    if stem == "mu" and any(other[0].isupper() for other in parameters):
        return [*_VECTORS, ()]
    if stem in _NUMBERS or is_offset:
        return [(), *_VECTORS, *_MATRICES]
    return [*_MATRICES, *_VECTORS, ()] if stem[:1].isupper() else [*_VECTORS, (), *_MATRICES]

"""A function's arguments: their Python names, their shapes, and the sizes that are read off them."""

import keyword
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import sympy as sp

from derive.numeric.printer import Code, Line, listed
from derive.reading import names

Measured = dict[sp.Symbol, tuple[sp.Symbol, sp.Expr]]

_GREEK_WORDS = str.maketrans({letter: word for word, letter in names.GREEK.items()})
_LAMBDAS = ("lambda", "lam", "lamb", "lambd", "lamda", "lmbd", "lmbda")


def python_name(name: str) -> str:
    """An identifier for any name: `mu_hat`, `lambda_`."""
    text = names.identifier(name.translate(_GREEK_WORDS))
    text = text if text[:1].isalpha() else f"x{text}"
    return f"{text}_" if keyword.iskeyword(text) else text


def respelled(name: str, arguments: Sequence[str]) -> str:
    """The argument that a caller's name stands for, such as `lambda_` for `lam`; the name itself if none."""
    for spelling in (name, python_name(name), "lambda_" if name.rstrip("_") in _LAMBDAS else name):
        if spelling in arguments:
            return spelling
    return name


@dataclass
class Dimension:
    """One axis of an array argument. Unless it is declared, its last index is the highest that a sum reaches."""

    declared: sp.Expr | None = None
    reached: list[tuple[sp.Expr, sp.Expr]] = field(default_factory=list)
    subscripts: list[sp.Expr] = field(default_factory=list)  # free indices
    first: int = 1
    length: sp.Expr = sp.S.One

    def resolve(self, counts_from_zero: bool) -> bool:
        """Set the first index and the length. Returns False if the formula does not fix them."""
        if self.declared is not None:
            self.length = self.declared
            return True
        self.first = int(min([1, *[low for low, _ in self.reached if low.is_Integer]]))
        starts = {symbol for low, _ in self.reached for symbol in low.free_symbols}
        highs = [high for _, high in self.reached if high is not sp.nan and not high.free_symbols & starts]
        highs = [high for high in highs if high.free_symbols] or highs
        if not highs or not all((high - highs[0]).is_Integer for high in highs):
            return False
        self.length = max(highs, key=lambda high: high - highs[0]) - self.first + 1
        shortfall, size = self.length.as_coeff_Add()
        if shortfall < 0 and not counts_from_zero:
            self.length = size  # x_1, ..., x_{n-1} are all but the last of n
        return True


class ArgumentTable:
    """The symbol table of a generated function. Each name gets a distinct Python identifier."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._symbols: dict[tuple[str, int], sp.Symbol] = {}
        self.arrays: dict[sp.Symbol, list[Dimension]] = {}
        self.counts: set[sp.Symbol] = set()  # scalars that say how many terms, rows or columns there are

    def fresh(self, name: str, **assumptions: bool) -> sp.Symbol:
        name = python_name(name)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return sp.Symbol(name, **assumptions)

    def scalar(self, symbol: sp.Symbol) -> sp.Symbol:
        if (symbol.name, 0) not in self._symbols:
            self._symbols[symbol.name, 0] = self.fresh(symbol.name, **{"real": True, **symbol.assumptions0})
        return self._symbols[symbol.name, 0]

    def array(self, name: str, shape: Sequence[sp.Expr | None]) -> sp.Symbol:
        if (name, len(shape)) not in self._symbols:
            symbol = self._symbols[name, len(shape)] = self.fresh(name, real=True)
            self.arrays[symbol] = [Dimension() for _ in shape]
        symbol = self._symbols[name, len(shape)]
        for dimension, size in zip(self.arrays[symbol], shape, strict=True):
            if dimension.declared is None and size is not None:
                dimension.declared = size
        return symbol

    def named(self, name: str) -> list[sp.Symbol]:
        """The arguments and sizes that a name has become."""
        return [symbol for (own, _), symbol in self._symbols.items() if own == name]

    def resolve(self) -> None:
        """Fix each array's shape, once all its uses are known. Axes that share a free index have one length."""
        axes = [dimension for shape in self.arrays.values() for dimension in shape]
        counts_from_zero = any(low == 0 for dimension in axes for low, _ in dimension.reached)
        dimensions = [(dimension.resolve(counts_from_zero), dimension) for dimension in axes]
        lengths: dict[sp.Expr, sp.Expr] = {}
        for is_fixed, dimension in sorted(dimensions, key=lambda pair: not pair[0]):
            if not is_fixed:
                shared = [lengths[index] for index in dimension.subscripts if index in lengths]
                dimension.length = shared[0] if shared else self.fresh("size", integer=True, positive=True)
            lengths = dict.fromkeys(dimension.subscripts, dimension.length) | lengths

    @property
    def sizes(self) -> set[sp.Symbol]:
        return {size for shape in self.arrays.values() for part in shape for size in part.length.free_symbols}

    def prologue(self, used: set[sp.Symbol]) -> tuple[list[sp.Symbol], list[Line]]:
        """The arguments, and the lines that check them and read the sizes off the arrays."""
        order = sorted(self.arrays, key=lambda array: (-len(self.arrays[array]), alphabetical(array)))
        shapes = {array: [part.length for part in self.arrays[array]] for array in order}
        measured = _measure(shapes)
        scalars = ((used | self.sizes) & set(self._symbols.values())) - set(shapes) - set(measured)
        lines: list[Line] = []
        for scalar in sorted(scalars, key=alphabetical):
            counted = scalar in self.counts | self.sizes
            check = "as_count" if counted else "as_number" if shapes or self.counts else "as_points"
            lines.append((scalar, Code(f"{check}({scalar.name!r}, {{}})", scalar)))
        known = set(scalars)
        unchecked = []
        for array, shape in shapes.items():
            lines.append(_check(array, shape, known, measured))
            open_sizes = [size for size in shape if not size.free_symbols <= known]
            for size, (source, value) in measured.items():
                if source == array:
                    lines.append((size, value))
                    known.add(size)
            if len(open_sizes) > sum(source == array for source, _ in measured.values()):
                unchecked.append(array)
        lines += [_check(array, shapes[array], known, measured) for array in unchecked]
        return sorted([*shapes, *scalars], key=alphabetical), lines


def alphabetical(symbol: sp.Symbol) -> tuple[str, str]:
    return symbol.name.lower(), symbol.name


def _measure(shapes: Mapping[sp.Symbol, list[sp.Expr]]) -> Measured:
    """For each size that one axis gives, such as n from a length of n + 1: the array, and the code that reads it."""
    measured: Measured = {}
    for array, shape in shapes.items():
        for place, length in enumerate(shape):
            extra, size = length.as_coeff_Add()
            if size.is_Symbol and size not in measured:
                measured[size] = array, Code(f"{{}}.shape[{place}]", array) - extra
    return measured


def _check(array: sp.Symbol, shape: list[sp.Expr], known: set[sp.Symbol], measured: Measured) -> Line:
    written = f"({', '.join(map(str, shape))}{',' * (len(shape) == 1)})"
    fixed = sorted(set(measured) & known & sp.Tuple(*shape).free_symbols, key=alphabetical)
    written += "".join(f", with {size} from {measured[size][0]}" for size in fixed)
    sizes = [size if size.free_symbols <= known else Code("None") for size in shape]
    return array, Code(f"as_array({array.name!r}, {{}}, {written!r}, {listed(len(shape))})", array, *sizes)

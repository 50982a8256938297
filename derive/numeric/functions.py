"""SymPy expressions to one vectorised function, through `sympy.lambdify`."""

import builtins
import inspect
from collections import namedtuple
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from importlib import import_module
from itertools import combinations, count
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import build, nodes
from derive.algebra.differentials import take_derivatives
from derive.numeric import densities
from derive.numeric.indexing import Indexer, Item
from derive.numeric.inputs import ArgumentTable, alphabetical, python_name, respelled
from derive.numeric.lowering import IndexAxis, Lowering
from derive.numeric.pairs import without_masks
from derive.numeric.printer import ArrayPrinter, Code, Line, listed, schedule
from derive.numeric.requirements import Requirement, implicit, names_in
from derive.numeric.runtime.domains import has_no_nan, has_no_negative, is_whole
from derive.numeric.runtime.solver import DependentColumns
from derive.numeric.source import RESERVED, RUNTIME, module_source
from derive.numeric.stability import stabilise
from derive.numeric.tensors import Axis
from derive.numeric.typesetting import Latex, definition_of

_UNLABELLED = {np.ndarray, np.float64, float, int, list}


class BadCall(TypeError, ValueError):
    """A call with other arguments than the formula has."""


class CompiledFormula:
    """A formula as a NumPy function. `inspect.signature` and `inspect.getsource` see the generated code."""

    def __init__(
        self,
        generated: Callable[..., Any],
        name: str,
        doc: str,
        fields: Sequence[str],
        typeset: Callable[[Sequence[str]], Latex],
    ) -> None:
        self._typeset = typeset
        self.__wrapped__, self.__name__, self.__doc__ = generated, name, doc
        self.arguments = tuple(inspect.signature(generated).parameters)
        self.fields, self._names = tuple(fields), set(self.arguments)
        # Where cases are chosen entry by entry, those not chosen are computed too, and may be undefined.
        self._has_cases = "np.where(" in inspect.getsource(generated)

    @cached_property
    def source(self) -> str:
        """A module that defines the same function and needs only NumPy, and SciPy for special functions."""
        text = inspect.getsource(self.__wrapped__).replace(self.__wrapped__.__name__, self.__name__, 1)
        return module_source(text, self.__doc__ or "", self.fields)

    def __repr__(self) -> str:
        return f"{self.__name__}({', '.join(self.arguments)})"

    def _repr_latex_(self) -> str | None:
        try:
            return self._typeset(self.arguments)._repr_latex_()
        except ValueError:
            return None  # the notebook then shows the signature

    def __call__(self, *values: Any, **named: Any) -> Any:
        given = dict(zip(self.arguments, values, strict=False), **named)
        if given.keys() != self._names:
            given = {respelled(name, self.arguments): value for name, value in given.items()}
        if len(given) != len(values) + len(named) or given.keys() != self._names:
            raise BadCall(self._misuse(given, len(values) + len(named)))
        if not _UNLABELLED.issuperset(map(type, given.values())):
            _require_one_order(given)
        try:
            if self._has_cases:
                with np.errstate(all="ignore"):
                    return self.__wrapped__(**given)
            return self.__wrapped__(**given)
        except DependentColumns as error:
            tables = [list(value.columns) for value in given.values() if hasattr(value, "columns")]
            if error.width in map(len, tables):
                names = next(names for names in tables if len(names) == error.width)
                raise DependentColumns(error.columns, error.width, names) from None
            raise

    def _misuse(self, given: Mapping[str, Any], total: int) -> str:
        faults = [f"has no argument {name}" for name in given if name not in self.arguments]
        faults += [f"needs {name}" for name in self.arguments if name not in given]
        message = f"{self!r} {' and '.join(faults) or f'was given {total} arguments'}"
        if "lambda_" in self.arguments:
            message += ". Write lambda_ or lam for lambda, which is a keyword"
        return f"{message}. The size of an array is read from it, and a free index is an axis of the result"


def _require_one_order(given: Mapping[str, Any]) -> None:
    """Entries are matched by position, so pandas objects must not hold the same labels in different orders."""
    axes = [(name, axis) for name, value in given.items() for axis in getattr(value, "axes", ())]
    for (one, labels), (other, others) in combinations(axes, 2):
        is_alike = one != other and len(labels) == len(others) and not labels.equals(others)
        if is_alike and labels.isin(others).all() and others.isin(labels).all():
            raise ValueError(f"{one} and {other} have the same labels in different orders: align them, or pass arrays")


def vectorise(
    results: sp.Basic | Mapping[str, sp.Basic],
    *,
    name: str = "formula",
    doc: str = "",
    arguments: Sequence[str | sp.Basic] | None = None,
    leading: Sequence[str] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
    lengths: Mapping[str, Sequence[sp.Expr]] | None = None,
    requires: Sequence[Requirement] | None = None,
    indices: Collection[str] = (),
) -> CompiledFormula:
    """A function that returns one expression's value, or a named tuple for a mapping.

    The arguments are in alphabetical order after any `leading` ones, unless `arguments` lists them all. `where` defines
    symbols, which are then no arguments. `lengths` says how far the indices of a family run, where its sums do not.
    With `requires`, each call tests those and the signs that the symbols were given. A free index is an axis of the
    result, unless it is among `arguments` or `indices`.
    """
    named = {python_name(key): value for key, value in results.items()} if isinstance(results, Mapping) else {}
    name = python_name(name)
    name += "_" * (name in RESERVED or hasattr(builtins, name))
    inputs = ArgumentTable(RESERVED)
    indexer = Indexer(inputs, lengths or {})
    exprs = [sp.sympify(expr, strict=True) for expr in (named.values() if named else [results])]
    where = _needed(where or {}, exprs)
    typeset = partial(definition_of, name, dict(zip(named or [""], exprs, strict=True)), where)
    exprs = [_expanded(expr, where) for expr in exprs]
    outputs = [_Output(indexer, expr) for expr in exprs]
    definitions = {key.name: _Output(indexer, _expanded(key, where)) for key in where if hasattr(key, "name")}
    tests = [] if requires is None else _tests(indexer, exprs, requires)
    inputs.resolve()
    given = {*indices, *[python_name(getattr(argument, "name", str(argument))) for argument in arguments or ()]}
    codes = [output.code(inputs, given) for output in outputs]
    result = Code(f"Result({listed(len(codes))})", *codes) if named else codes[0]
    used = result.free_symbols | inputs.sizes | set(inputs.arrays)
    tested = [line for requirement, operands in tests for line in _test(requirement, operands, inputs, used)]
    symbols, checks = inputs.prologue(result.free_symbols.union(*[code.free_symbols for _, code in tested]))
    symbols.sort(key=lambda symbol: [*leading, symbol.name].index(symbol.name))
    labels = {definition.code(inputs, given): key for key, definition in definitions.items()}
    labels |= dict(zip(codes, named, strict=False))
    temporaries = (inputs.fresh(f"t{number}") for number in count(1))
    lines, last = schedule(result, {code: inputs.fresh(key) for code, key in labels.items()}, temporaries.__next__)
    namespace = {**RUNTIME, "Result": namedtuple("Result", named)}
    generated = sp.lambdify(
        symbols if arguments is None else _ordered(symbols, arguments),
        last,
        modules=[namespace],
        printer=ArrayPrinter(),
        cse=lambda expr: ([*checks, *tested, *lines], expr),
        use_imps=False,
        docstring_limit=0,
    )
    if "special." in inspect.getsource(generated):
        generated.__globals__["special"] = import_module("scipy.special")  # slow to import, so only on demand
    return CompiledFormula(generated, name, doc, list(named), typeset)


def _tests(
    indexer: Indexer, exprs: Sequence[sp.Expr], stated: Sequence[Requirement]
) -> list[tuple[Requirement, list["_Output"]]]:
    """The requirements that bear on the arguments, each with its operands."""
    names = names_in(exprs) | names_in(size for sizes in indexer.lengths.values() for size in sizes)
    kept = [requirement for requirement in stated if requirement.about <= names]
    kept += [requirement for requirement in implicit(exprs, kept) if requirement.about <= names]
    return [(each, [_Output(indexer, _expanded(operand, {})) for operand in each.operands]) for each in kept]


def _test(
    requirement: Requirement, operands: list["_Output"], inputs: ArgumentTable, used: set[sp.Symbol]
) -> Iterator[Line]:
    """The line of code that tests a requirement. One on constants alone is tested at once."""
    codes = [operand.code(inputs, (), is_result=False) for operand in operands]
    wholes = [[symbol] for symbol in inputs.named(requirement.name) if symbol in used] if requirement.name else [[]]
    for parts in ([*whole, *codes] for whole in wholes):
        first = min(sp.Tuple(*parts).free_symbols, key=alphabetical, default=None)
        if first is None and all(part.is_number for part in parts) and not requirement.test(*map(float, parts)):
            raise ValueError(requirement.message)
        message = repr(requirement.message).replace("{", "{{").replace("}", "}}")
        is_count = parts[0] in inputs.sizes | inputs.counts  # which `as_count` has checked
        if first is not None and not (is_count and requirement.test in (is_whole, has_no_negative, has_no_nan)):
            yield (
                first,
                Code(f"require({{}}, {requirement.test.__name__}({listed(len(parts))}), {message})", first, *parts),
            )


def _needed(where: Mapping[sp.Basic, sp.Basic], exprs: Sequence[sp.Basic]) -> dict[sp.Basic, sp.Basic]:
    """The definitions that the expressions use, directly or through other definitions."""
    used = {key: sp.sympify(value, strict=True) for key, value in where.items() if any(expr.has(key) for expr in exprs)}
    rest = {key: value for key, value in where.items() if key not in used}
    return used | _needed(rest, list(used.values())) if used else {}


def _expanded(expr: sp.Basic, where: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
    """The expression with its definitions put in and its derivatives taken."""
    for _ in where:
        expr = build.substitute(expr, where)
    expr = build.plain(expr).replace(sp.Derivative, lambda *args: nodes.Partial(args[0], *_variables(args[1:])))
    return take_derivatives(densities.written_out(expr))


def _variables(counted: Sequence[sp.Tuple]) -> list[sp.Expr]:
    return [variable for variable, times in counted for _ in range(times)]


class _Output:
    """One result in index form, which `code` lowers to array code."""

    def __init__(self, indexer: Indexer, expr: sp.Expr) -> None:
        place = [indexer.axis_index(size) for size in nodes.shape_of(expr)]
        self.entry = indexer.entry(expr, *place)
        self.own = {index: indexer.ranges[index] for index in place if index != 1}
        self.bound = indexer.ranges

    def code(self, inputs: ArgumentTable, given: Collection[str], is_result: bool = True) -> sp.Expr:
        """`given` names the free indices that are arguments."""
        ranges = {index: ends for index, ends in self._free_indices(inputs).items() if index.name not in given}
        ranges |= self.own
        scope = {index: IndexAxis(Axis(high - low + 1), low) for index, (low, high) in ranges.items()}
        tensor = Lowering(inputs).tensor(without_masks(stabilise(self.entry)), scope)
        if is_result and not scope and tensor.code.free_symbols <= inputs.sizes | inputs.counts:
            return Code("np.float64({})", tensor.code)
        return tensor.filled(tuple(run.axis for run in scope.values()))

    def _free_indices(self, inputs: ArgumentTable) -> dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]:
        """Each index that no sum binds, with the widest range in which all its subscripts exist."""
        ranges: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        for item in sp.ordered(self.entry.atoms(Item)):
            for subscript, dimension in zip(item.args[1:], inputs.arrays[item.args[0]], strict=True):
                shift, index = subscript.as_coeff_Add()
                if index.is_Symbol and index not in self.bound and index not in inputs.sizes:
                    low, high = dimension.first - shift, dimension.first + dimension.length - 1 - shift
                    old_low, old_high = ranges.get(index, (low, high))
                    ranges[index] = max(low, old_low), high if (high - old_high).is_negative else old_high
        return {index: ranges[index] for index in sorted(ranges, key=alphabetical)}


def _ordered(symbols: list[sp.Symbol], arguments: Sequence[str | sp.Basic]) -> list[sp.Symbol]:
    """The arguments in the caller's order, which may include some that the formula does not use."""
    known = {symbol.name: symbol for symbol in symbols}
    given = [respelled(python_name(getattr(argument, "name", str(argument))), list(known)) for argument in arguments]
    if missing := [name for name in known if name not in given]:
        raise ValueError(f"the formula also needs {', '.join(missing)}; its arguments are {', '.join(known)}")
    if len(set(given)) < len(given) or RESERVED & set(given):
        raise ValueError(f"these cannot all be arguments of one function: {', '.join(given)}")
    return [known.get(name, sp.Symbol(name)) for name in given]

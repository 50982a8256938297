"""Traces a function: interprets its source on trial inputs, since an operation's notation depends on the shapes."""

import ast
import builtins
import inspect
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from types import ModuleType
from typing import Any

import numpy as np

from derive.algebra import tex
from derive.numeric.code import notation, values
from derive.numeric.code.calls import RULES, cases
from derive.numeric.code.notation import Index, LaidOut, shifted
from derive.numeric.code.values import (
    CannotShow,
    ShapeMismatch,
    Sizes,
    Traced,
    constant,
    entrywise,
    from_entries,
    plain,
)

Variables = Mapping[str, Any]
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_CONSTANTS = {math.pi: r"\pi", math.e: "e"}
_LIBRARIES = ("numpy", "scipy", "math", "builtins")


def is_library(function: Callable[..., Any]) -> bool:
    return str(getattr(function, "__module__", None) or "numpy").partition(".")[0] in _LIBRARIES


def source_of(function: Callable[..., Any]) -> list[ast.stmt]:
    """The statements of a `def`, or of a `lambda` wherever it stands in its line."""
    if is_library(function):
        raise CannotShow("it is a library's function; wrap the call in one of your own")
    try:
        code = function.__code__
        tree = ast.parse("".join(inspect.findsource(function)[0]))
    except (AttributeError, OSError, TypeError, SyntaxError):
        raise CannotShow("its source cannot be found") from None
    places = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda) and getattr(node, "name", "<lambda>") == code.co_name:
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            ends = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
            if first == code.co_firstlineno:
                body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
                found.append((all(ends[0] <= place <= ends[1] for place in places[-1:]), body))
    # Columns are needed only to tell the functions on one line apart. In an assert, older pytest loses them.
    bodies = [body for encloses, body in found if encloses or len(found) == 1]
    if not bodies:
        raise CannotShow("its source cannot be found")
    return list(bodies[-1])


class Interpreter:
    """Evaluates a function's syntax tree on `Traced` values. `read` gives a function's statements."""

    def __init__(self, sizes: Sizes, read: Callable[[Callable[..., Any]], list[ast.stmt]]) -> None:
        self.sizes, self._read = sizes, read
        self._running: list[Callable[..., Any]] = []

    def run(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        """What the function returns, with its variables replaced by what was assigned to them."""
        if function in self._running:
            raise CannotShow("it calls itself")
        statements = self._read(function)
        bound = inspect.signature(function).bind(*arguments, **named)
        bound.apply_defaults()
        outside = inspect.getclosurevars(function).nonlocals
        self._running.append(function)
        try:
            return self._block(statements, {**vars(builtins), **function.__globals__, **outside, **bound.arguments})
        finally:
            self._running.pop()

    def _block(self, statements: Sequence[ast.stmt], variables: Variables) -> Any:
        for place, statement in enumerate(statements):
            match statement:
                case ast.Return(ast.expr() as result):
                    return self.value(result, variables)
                case ast.If(test, yes, no) if not isinstance(yes[0], ast.Raise):
                    rest = statements[place + 1 :]
                    branches = (partial(self._block, [*branch, *rest], variables) for branch in (yes, no))
                    return _chosen(self.value(test, variables), *branches)
            variables = self._after(statement, variables)
        raise CannotShow("it returns nothing")

    def _after(self, statement: ast.stmt, variables: Variables) -> Variables:
        match statement:
            case ast.Assign([target], result) | ast.AnnAssign(target, _, ast.expr() as result):
                return {**variables, **_assigned(target, self.value(result, variables))}
            case ast.AugAssign(ast.Name() as target, op, result):
                return {**variables, target.id: self.value(ast.BinOp(target, op, result), variables)}
            case ast.Expr(ast.Constant()) | ast.Assert() | ast.If(_, [ast.Raise()], []):
                return variables
            case ast.For(orelse=[]):
                return {**variables, **self._totals(statement, variables)}
        raise CannotShow(f"it has the statement `{ast.unparse(statement).splitlines()[0]}`")

    def _totals(self, loop: ast.For, variables: Variables) -> Variables:
        """The running totals after a loop that adds a term to each. Any other loop fails the later read-back."""
        stored = {node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
        totals = {name: variables[name] for name in stored - own if isinstance(variables.get(name), Traced)}

        def term(name: str, inner: Variables) -> Any:
            return reduce(lambda held, statement: self._after(statement, held), loop.body, inner)[name]

        emptied = {**variables, **dict.fromkeys(totals, constant(0))}
        sums = {name: self._sum(partial(term, name), loop.target, loop.iter, emptied) for name in totals}
        return {name: values.arithmetic(ast.Add(), totals[name], sums[name]) for name in totals}

    def _nested_sum(self, body: ast.expr, loops: Sequence[ast.comprehension], variables: Variables) -> Any:
        if not loops:
            return self.value(body, variables)
        for test in loops[0].ifs:
            body = ast.IfExp(test, body, ast.Constant(0))
        return self._sum(partial(self._nested_sum, body, loops[1:]), loops[0].target, loops[0].iter, variables)

    def _sum(self, body: Callable[[Variables], Any], target: ast.expr, items: ast.expr, variables: Variables) -> Any:
        """The total of the body's values. The limits of a `range` stay as written, so they may hold an outer index."""
        match items:
            case ast.Call(function, [_] | [_, _] as ends, []) if self.value(function, variables) is range:
                start, stop = [constant(0), *[constant(self.value(end, variables)) for end in ends]][-2:]
            case _:
                return self._call(np.sum, [self._each(body, target, items, variables)], {"axis": 0})
        is_literal = isinstance(start.whole, ast.Constant) and start.data != 0
        shift = 0 if is_literal else -1  # what Python counts from 0 starts at 1

        def term(number: int, index: ast.expr) -> Traced:
            value = values.scalar(number, shifted(index, shift))
            return constant(body({**variables, **_assigned(target, value)}))

        def entry(*indices: ast.expr) -> ast.expr:
            index, low, high = Index(), shifted(start.entry(), -shift), shifted(stop.entry(), -shift - 1)
            typical = term(start.data if stop.data > start.data else max(stop.data - 1, 0), index).entry(*indices)
            return notation.repeated(r"\sum", index, low, high, typical)

        return from_entries(sum(term(number, Index()).data for number in range(start.data, stop.data)), entry)

    def value(self, node: ast.expr | None, variables: Variables) -> Any:
        """A `Traced` for numbers and arrays; a tuple, module, function or option stands for itself."""
        of = partial(self.value, variables=variables)
        match node:
            case None:
                return None
            case ast.Constant(thing):
                return _wrapped(thing)
            case ast.Name(name) if name in variables:
                return _wrapped(variables[name])
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(of, items))
            case ast.Slice(lower, upper, step):
                return slice(of(lower), of(upper), of(step))
            case ast.Attribute(owner, name):
                return self._attribute(of(owner), name)
            case ast.Subscript(owner, key):
                return self._subscript(of(owner), of(key))
            case ast.Call() | ast.GeneratorExp() | ast.ListComp():
                return self._call_or_comprehension(node, variables)
        return self._operation(node, of)

    def _operation(self, node: ast.expr, of: Callable[[ast.expr], Any]) -> Any:
        match node:
            case ast.UnaryOp(ast.USub(), operand):
                return values.negated(constant(of(operand)))
            case ast.BinOp(left, ast.MatMult(), right):
                return values.product(self.sizes, constant(of(left)), constant(of(right)))
            case ast.BinOp(left, op, right):
                return values.arithmetic(op, constant(of(left)), constant(of(right)))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [right]):
                return (of(left) is of(right)) == isinstance(op, ast.Is)
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                sides = constant(of(left)), constant(of(right))
                data = _COMPARISONS[type(op)](*plain(sides))
                return entrywise(data, lambda a, b: LaidOut(tex.indicator, ast.Compare(a, [op], [b])), *sides)
            case ast.IfExp(test, yes, no):
                return _chosen(of(test), partial(of, yes), partial(of, no))
        raise _no_notation(node)

    def _call_or_comprehension(self, node: ast.expr, variables: Variables) -> Any:
        of = partial(self.value, variables=variables)
        match node:
            case ast.Call(head, [ast.GeneratorExp(body, loops) | ast.ListComp(body, loops)], []) if of(head) is sum:
                return self._nested_sum(body, loops, variables)
            case ast.Call(head, arguments, keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): of(keyword.value) for keyword in keywords}
                return self._call(of(head), [of(argument) for argument in arguments], named)
            case ast.GeneratorExp(body, [loop]) | ast.ListComp(body, [loop]) if not loop.ifs:
                return self._each(partial(self.value, body), loop.target, loop.iter, variables)
        raise _no_notation(node)

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, ModuleType):
            thing = getattr(owner, name)
            return values.scalar(thing, ast.Name(_CONSTANTS[thing])) if name in ("pi", "e") else _wrapped(thing)
        if not isinstance(owner, Traced) or name not in RULES:
            raise CannotShow(f"it uses `.{name}`")
        thing = getattr(np.asarray(owner.data), name)
        return _Method(name, owner, thing) if callable(thing) else RULES[name](self.sizes, thing, owner)

    def _subscript(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, tuple):
            return owner[plain(key)]
        if owner is np.c_:
            return self._call(np.column_stack, [key], {})
        return values.subscript(self.sizes, constant(owner), key if isinstance(key, tuple) else (key,))

    def _call(self, function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        if inspect.isfunction(function) and not is_library(function):
            return self.run(function, *arguments, **named)
        if function in (range, zip):
            return self._loop(function, arguments)
        name = getattr(function, "__name__", "")
        if name not in RULES or not (is_library(function) or isinstance(function, _Method)):
            raise CannotShow(f"it calls `{name or type(function).__name__}`, which has no notation here")
        data = function(*plain(arguments), **{key: plain(value) for key, value in named.items()})
        operands = [function.owner, *arguments] if isinstance(function, _Method) else arguments
        try:
            inspect.signature(RULES[name]).bind(self.sizes, data, *operands, **named)
        except TypeError:
            raise CannotShow(f"it calls `{name}` with options that have no notation here") from None
        return RULES[name](self.sizes, data, *operands, **named)

    def _loop(self, function: Any, arguments: list[Any]) -> Any:
        if function is zip:
            return tuple(arguments)
        start = plain(arguments[0]) if len(arguments) == 2 else 0
        if len(arguments) > 2:
            raise CannotShow("it loops with a stride")
        return from_entries(np.arange(*plain(arguments)), lambda index: shifted(index, start - 1))

    def _each(
        self, body: Callable[[Variables], Any], target: ast.expr, items: ast.expr, variables: Variables
    ) -> Traced:
        """The array of the body's values, one for each item."""
        source = self.value(items, variables)
        columns = [constant(part) for part in (source if isinstance(source, tuple) else [source])]
        if not all(column.ndim for column in columns):
            raise ShapeMismatch("a number cannot be looped over")

        def item(place: int, index: ast.expr) -> Traced:
            parts = tuple(from_entries(column.data[place], partial(column.entry, index)) for column in columns)
            taken = _assigned(target, parts if isinstance(source, tuple) else parts[0])
            return constant(body({**variables, **taken}))

        data = np.array([item(place, Index()).data for place in range(columns[0].shape[0])])
        return from_entries(data, lambda index, *rest: item(0, index).entry(*rest))


class _Method:
    def __init__(self, name: str, owner: Traced, call: Callable[..., Any]) -> None:
        self.__name__, self.owner, self._call = name, owner, call

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._call(*arguments, **named)


def _no_notation(node: ast.expr) -> CannotShow:
    return CannotShow(f"it has the expression `{ast.unparse(node)}`")


def _wrapped(thing: Any) -> Any:
    is_number = isinstance(thing, int | float | np.number) and not isinstance(thing, bool) and np.isfinite(thing)
    return constant(thing) if is_number else thing


def _assigned(target: ast.expr, value: Any) -> dict[str, Any]:
    if isinstance(target, ast.Name):
        return {target.id: value}
    if isinstance(target, ast.Tuple) and isinstance(value, tuple):
        names = [part for part in target.elts if not isinstance(part, ast.Starred)]
        pairs = zip(names, value, strict=len(names) == len(target.elts))
        return {name: thing for pair in pairs for name, thing in _assigned(*pair).items()}
    raise CannotShow(f"it assigns to `{ast.unparse(target)}`")


def _chosen(test: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    """The branch that a fixed option selects, or both branches as cases if the test depends on the data."""
    if not isinstance(test, Traced):
        return yes() if test else no()
    first, second = constant(yes()), constant(no())
    return entrywise(first.data if test.data else second.data, cases, test, first, second)

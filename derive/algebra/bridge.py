"""From a typed tree to SymPy. No text is evaluated: decimals become exact fractions, and facts become assumptions."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    entrywise,
    fresh_index,
    hadamard,
    index,
    ones,
    plain,
    plus,
    summation,
    times,
    transpose,
    zero,
)
from derive.algebra.entries import entry_of
from derive.algebra.nodes import SCALAR, is_matrix, shape_of
from derive.reading.facts import Facts, Quantity, Shape
from derive.reading.families import FAMILIES
from derive.reading.functions import FUNCTIONS
from derive.reading.tree import ONE, Node, make

MAX_BITS = 100_000  # of a number that SymPy would work out exactly
_MAX_FACTORIAL = 5_000


class Bridge:
    """Converts trees to SymPy; with `written`, in the order and form in which they were typed."""

    def __init__(self, quantities: Mapping[str, Quantity], *, written: bool = False) -> None:
        self.quantities = quantities
        self._rules = _RULES | _WRITTEN if written else _RULES
        self._assumed: dict[str, dict[str, bool]] = {}
        self._bound: dict[str, sp.Symbol] = {}

    def convert(self, node: Node) -> Any:
        if node.op == "sym":
            return self._bound[node.name] if node.name in self._bound else self.symbol(node.name)
        if node.op in ("max", "min") and not node.name and (ranged := self._over_indices(node)):
            return self.convert(ranged)
        parts = self._arguments(node)
        if node.op == "member":
            family = self.family(node.name)
            return nodes.Member(family, *parts) if is_matrix(family) else family[tuple(parts)]
        if node.op == "call":
            return nodes.Call(self.symbol(node.name), *parts)
        if (node.op, node.name) == ("pow", "entrywise") and is_matrix(parts[0]) and not is_matrix(parts[1]):
            return entrywise(lambda z: _power(z, parts[1]), parts[0])
        if node.op not in self._rules:
            raise ValueError(f"{_WORDS.get(node.op, node.op)} cannot be worked with symbolically")
        try:
            result = self._rules[node.op](*([node.name] if node.op in _NAMED else []), *parts)
        except TypeError as error:  # SymPy's way to refuse an operand
            raise ValueError(f"this use of '{node.name or node.op}' cannot be worked with symbolically") from error
        if result is sp.nan or isinstance(result, sp.Expr) and result.is_number and result.is_extended_real is False:
            raise ValueError("the formula has no real value: it divides by zero, or the like")
        return result

    def _over_indices(self, extreme: Node) -> Node | None:
        """A max or min over indices, as that of the list of its terms. None if some variable is no index."""
        body, *variables = extreme.args
        for variable in reversed(variables):
            if (last := self._quantity(variable.name).index_range) is None:
                return None
            body = make("fn", make("stack", body, variable, ONE, last), name=extreme.op)
        return body

    def _arguments(self, node: Node) -> list[Any]:
        if node.op not in ("sum", "prod", "stack", "at") or node.args[1].op != "sym":
            return [self.convert(arg) for arg in node.args]
        body, name, condition = node.args[0], node.args[1], node.args[4:]
        ends = [plain(self.convert(end)) for end in node.args[2:4]]
        if node.op == "at":  # the value need not have the sign that is declared for the variable
            bound = self.convert(name) if is_matrix(ends[0]) else sp.Symbol(name.name, real=True)
        else:
            bound = index(name.name) if ends[0].is_positive else sp.Symbol(name.name, integer=True)
        outer = self._bound
        self._bound = {**outer, name.name: bound}
        try:
            return [self.convert(body), bound, *ends, *map(self.convert, condition)]
        finally:
            self._bound = outer

    def symbol(self, name: str) -> sp.Expr:
        """A `Symbol`, or a `MatrixSymbol` for a vector or matrix."""
        shape = self._shape(self._quantity(name).shape)
        if shape == SCALAR:
            return sp.Symbol(name, **self.assumptions(name))
        return ones(shape) if "ones" in self._quantity(name).facts.traits else sp.MatrixSymbol(name, *shape)

    def family(self, name: str) -> sp.Expr:
        """An `IndexedBase`, or a `MatrixSymbol` with the shape of one member."""
        shape = self._shape(self._quantity(name).member_shape)
        return sp.IndexedBase(name, **self.assumptions(name)) if shape == SCALAR else sp.MatrixSymbol(name, *shape)

    def assumptions(self, name: str) -> dict[str, bool]:
        """The declared facts about a name, or about each of its entries, as SymPy assumptions."""
        if name not in self._assumed:
            self._assumed[name] = {"real": True}  # bounds may refer to each other
            self._assumed[name] = dict.fromkeys(self._properties(self._quantity(name)), True)
        return self._assumed[name]

    def _properties(self, quantity: Quantity) -> list[str]:
        facts = quantity.facts
        if quantity.is_size or quantity.index_range is not None:
            return ["integer", "positive"]
        law = FAMILIES[facts.law.name] if facts.law else None
        found = ["integer" if "integer" in facts.traits or law and law.discrete else "real"]
        limits = [(sign, plain(self.convert(limit))) for sign, limit in facts.bounds]
        limits += [(">", sp.S.Zero)] * ("simplex" in facts.traits)
        if law and isinstance(low := law.values.low, int):  # a continuous variable is almost surely not at the end
            limits.append((">=" if law.discrete else ">", sp.S(low)))
        for sign, limit in limits:
            side, margin = ("positive", limit) if sign[0] == ">" else ("negative", -limit)
            if sign[0] in "<>" and margin.is_nonnegative:
                strict = len(sign) == 1 or margin.is_positive
                found.append(side if strict else {"positive": "nonnegative", "negative": "nonpositive"}[side])
        return found + ["nonzero"] * ("nonzero" in facts.traits and quantity.member_shape is None)

    def _quantity(self, name: str) -> Quantity:
        return self.quantities.get(name) or Quantity(Facts())

    def _shape(self, shape: Shape | None) -> nodes.Shape:
        return SCALAR if shape is None else (plain(self.convert(shape[0])), plain(self.convert(shape[1])))


def _broadcast(parts: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    """The terms of a sum, with each scalar beside a vector or matrix repeated in every entry."""
    shape = next((shape_of(part) for part in parts if is_matrix(part)), SCALAR)
    return [part if shape_of(part) == shape else times(part, ones(shape)) for part in parts]


def _multiply(*factors: sp.Expr) -> sp.Expr:
    return times(*factors) if any(map(is_matrix, factors)) else sp.Mul(*factors)


def _divide(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    if bottom == 0:
        return sp.zoo
    return hadamard(top, entrywise(lambda z: 1 / z, bottom)) if is_matrix(bottom) else _multiply(top, 1 / bottom)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if is_matrix(exponent):
        return entrywise(lambda z: plain(base) ** z, exponent)
    value = plain(exponent) if exponent.has(nodes.Written) else exponent
    if value.is_Rational:
        exponent = value
        sizes = [max(abs(number.p), number.q).bit_length() for number in base.atoms(sp.Rational)]
        if abs(value.p) * max(sizes, default=1) > MAX_BITS:
            raise ValueError("a power in the formula is too large to work with exactly")
    if is_matrix(base) and base.shape[0] == base.shape[1]:
        return sp.Inverse(base) if exponent == -1 else sp.MatPow(base, exponent)
    return entrywise(lambda z: z**exponent, base)


def _entry(matrix: sp.Expr, *indices: sp.Expr) -> sp.Expr:
    rows, columns = shape_of(matrix)
    if columns == 1:
        return nodes.Entry(matrix, indices[0]) if is_matrix(matrix) else matrix
    if len(indices) == 2 or rows == 1:
        return nodes.Entry(matrix, *(1, *indices)[-2:])
    return nodes.Row(matrix, *indices)


def _matrix(*rows: list[sp.Expr]) -> sp.Expr:
    if not any(is_matrix(cell) for row in rows for cell in row):
        return rows[0][0] if len(rows) == len(rows[0]) == 1 else sp.ImmutableMatrix(rows)
    return sp.BlockMatrix([[cell if is_matrix(cell) else sp.ImmutableMatrix([[cell]]) for cell in row] for row in rows])


def _sum(body: sp.Expr, bound: sp.Symbol, low: sp.Expr, high: sp.Expr, condition: sp.Basic = sp.true) -> sp.Expr:
    if body == low == 1 and condition is sp.true:  # the count under a mean
        return high
    return summation(_masked(_without_cases(body), condition), (bound, low, high))


def _product(body: sp.Expr, bound: sp.Symbol, low: sp.Expr, high: sp.Expr, condition: sp.Basic = sp.true) -> sp.Expr:
    if is_matrix(body):
        raise TypeError
    return sp.Product(_without_cases(_cases(body, condition, sp.S.One)), (bound, low, high))


def _masked(value: sp.Expr, condition: sp.Basic) -> sp.Expr:
    return value if condition is sp.true else _multiply(nodes.Indicator(condition), value)


def _without_cases(body: sp.Expr) -> sp.Expr:
    """Rewrite each `Piecewise` with indicators. `Sum` would move it out of an inner sum, and free its index."""

    def indicators(*cases: sp.Basic) -> sp.Expr:
        conditions = [condition for _, condition in cases]
        reached = [sp.And(condition, *map(sp.Not, conditions[:k])) for k, condition in enumerate(conditions)]
        return sp.Add(*[_masked(value, when) for (value, _), when in zip(cases, reached, strict=True)])

    return body.replace(sp.Piecewise, indicators) if body.has(sp.Piecewise) else body


def _cases(*parts: sp.Basic) -> sp.Expr:
    if any(map(is_matrix, parts)):
        raise TypeError
    return sp.Piecewise(*zip(parts[::2], [*parts[1::2], sp.true], strict=False))


def _unless_scalar(function: Callable[[sp.Expr], sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    """A matrix function that leaves a scalar as it is, as the trace does."""
    return lambda operand: function(operand) if is_matrix(operand) else operand


def _extreme(of_numbers: type, of_family: type) -> Callable[..., sp.Expr]:
    """The rule for max or min: of several numbers, or of the entries of one column."""

    def extreme(first: sp.Expr, *others: sp.Expr) -> sp.Expr:
        if isinstance(first, nodes.Stack) and not others:
            return of_family(*first.args)
        if is_matrix(first) and first.shape[1] == 1 and not others:
            place = fresh_index(first)
            return of_family(entry_of(first, place), (place, 1, first.shape[0]))
        return _each_entry(of_numbers)(first, *others)

    return extreme


def _each_entry(function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    def apply(*arguments: sp.Expr) -> sp.Expr:
        matrix, *others = [argument for argument in arguments if is_matrix(argument)] or arguments[:1]
        if others:
            raise TypeError
        return entrywise(lambda z: function(*[z if part is matrix else part for part in arguments]), matrix)

    return apply


def _with_size_limit(function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    """The function, refusing numbers so large that SymPy would take too long over the exact value."""

    def apply(*arguments: sp.Expr) -> sp.Expr:
        if any(value.is_Number and abs(value) > _MAX_FACTORIAL for value in map(plain, arguments)):
            raise ValueError("a factorial in the formula is too large to work with exactly")
        return function(*arguments)

    return apply


def _norm(operand: sp.Expr, *order: sp.Expr) -> sp.Expr:
    if order and 1 not in shape_of(operand):
        raise ValueError("of the matrix norms, only Frobenius's can be worked with symbolically")
    return nodes.Norm(operand, *[plain(p) for p in order if p != 2]) if is_matrix(operand) else abs(operand)


def _total(matrix: sp.Expr) -> sp.Expr:
    rows, columns = shape_of(matrix)
    return times(ones((sp.S.One, rows)), matrix, ones((columns, sp.S.One)))


_ENTRYWISE = {
    **{name: getattr(sp, function.sympy) for name, function in FUNCTIONS.items() if function.sympy},
    "gamma": _with_size_limit(sp.gamma),
    "factorial": _with_size_limit(sp.factorial),
    "binom": _with_size_limit(sp.binomial),
    "sigmoid": nodes.Sigmoid,
    "logit": lambda p: sp.log(p / (1 - p)),
    "softplus": nodes.Softplus,
    "relu": nodes.Relu,
    "Phi": nodes.NormalCdf,
}
_FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: _each_entry(function) for name, function in _ENTRYWISE.items()},
    "max": _extreme(sp.Max, nodes.Largest),
    "min": _extreme(sp.Min, nodes.Smallest),
    "norm": _norm,
    "tr": _unless_scalar(sp.Trace),
    "det": _unless_scalar(sp.Determinant),
    "diag": _unless_scalar(lambda matrix: nodes.Diag(transpose(matrix) if matrix.shape[0] == 1 else matrix)),
    "softmax": nodes.Softmax,
    "total": _total,
}


def _function(name: str, *arguments: sp.Expr) -> sp.Expr:
    if name not in _FUNCTIONS:
        raise ValueError(f"{name} cannot be worked with symbolically")
    return _FUNCTIONS[name](*arguments)


_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_NAMED = {"num", "const", "fn", "law", "density", "rel"}  # their rules take the node's name first
_WORDS = {
    "given": "a conditional",
    "limit": "a limit",
    "pdf": "an unnamed density",
    "over": "an unnamed density",
    "any": "a size that is left open",
}

_RULES: dict[str, Any] = {
    "num": lambda digits: sp.Rational(*Fraction(digits).as_integer_ratio()),
    "const": {"pi": sp.pi, "e": sp.E, "inf": sp.oo}.get,
    "entry": _entry,
    "add": lambda *terms: plus(*_broadcast(terms)),
    "mul": _multiply,
    "matmul": _multiply,
    "hadamard": hadamard,
    "kron": sp.KroneckerProduct,
    "neg": lambda operand: _multiply(sp.S.NegativeOne, operand),
    "transpose": _unless_scalar(sp.Transpose),
    "inverse": lambda operand: _power(operand, sp.S.NegativeOne),
    "div": _divide,
    "pow": _power,
    "fn": _function,
    "eye": lambda rows, columns: sp.Identity(rows) if rows != 1 else sp.S.One,
    "ones": lambda *shape: ones(shape),
    "zeros": lambda *shape: zero(shape),
    "row": lambda *cells: list(cells),
    "matrix": _matrix,
    "stack": lambda body, *limits: nodes.Stack(body, limits),
    "sum": _sum,
    "prod": _product,
    "integral": lambda body, *limits: sp.Integral(_without_cases(body), limits),
    "at": nodes.At,
    "diff": lambda body, variable: nodes.Partial(*(body.args if isinstance(body, nodes.Partial) else [body]), variable),
    "max": nodes.Maximum,
    "min": nodes.Minimum,
    "argmax": nodes.ArgMax,
    "argmin": nodes.ArgMin,
    "E": nodes.Expectation,
    "Var": nodes.Variance,
    "Cov": nodes.Covariance,
    "P": nodes.Probability,
    "law": nodes.Law,
    "density": nodes.Density,
    "cases": _cases,
    "indicator": nodes.Indicator,
    "rel": lambda sign, left, right: _RELATIONS[sign](left, right, evaluate=False),
    "and": sp.And,
    "or": sp.Or,
    "not": sp.Not,
    "true": lambda: sp.true,
}


def _written_chain(*matrices: sp.Expr) -> sp.Expr:
    product = nodes.Factors(*matrices)
    return product if is_matrix(product) else nodes.Scalar(product)


_WRITTEN: dict[str, Any] = {
    "add": lambda *terms: nodes.Terms(*_broadcast(terms)),
    "mul": nodes.Factors,
    "matmul": _written_chain,
    "neg": lambda operand: nodes.Factors(-1, operand),
    "div": lambda top, bottom: (_divide if is_matrix(bottom) or bottom == 0 else nodes.Quotient)(top, bottom),
}

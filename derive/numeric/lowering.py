"""A scalar formula in indices to array code: each index becomes an axis, and each sum a reduction along one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.printing.codeprinter import PrintMethodNotImplementedError

from derive.algebra import nodes
from derive.numeric import densities, pairs, stability, tensors
from derive.numeric.indexing import INVERSE, Apply, Item, Reduce, WholeMatrix, cannot_compute, extreme
from derive.numeric.inputs import ArgumentTable
from derive.numeric.printer import ArrayPrinter, Code
from derive.numeric.tensors import Axis, Product, Tensor, axes_of, contract, entrywise


class IndexAxis(NamedTuple):
    """An index that runs along an axis, from `low` upward."""

    axis: Axis
    low: sp.Expr

    @property
    def high(self) -> sp.Expr:
        return self.low + self.axis.size - 1


Scope = Mapping[sp.Symbol, IndexAxis]

# Functions that SymPy's printer lacks or prints badly. It prints the others.
_TEMPLATES: dict[type, str] = {
    sp.Abs: "np.abs({})",
    sp.loggamma: "special.gammaln({})",
    sp.factorial: "special.gamma({} + 1)",
    sp.binomial: "special.binom({}, {})",
    sp.beta: "special.beta({}, {})",
    sp.Mod: "remainder({}, {})",
    sp.Heaviside: "np.heaviside({}, {})",
    sp.KroneckerDelta: "1.0 * ({} == {})",
    sp.Not: "np.logical_not({})",
    nodes.Indicator: tensors.INDICATOR,
    nodes.Sigmoid: "sigmoid({})",
    nodes.Softplus: "softplus({})",
    nodes.Relu: "np.maximum({}, 0)",
    nodes.NormalCdf: "special.ndtr({})",
    stability.LogNormalCdf: "special.log_ndtr({})",
    stability.LogAbsDet: "{}.logabsdet",
    stability.DetSign: "{}.sign",
    stability.GammaSign: "gamma_sign({})",
    stability.WeightedLog: "weighted_log({}, {})",
    stability.WeightedLog1p: "weighted_log({}, {}, np.log1p)",
    stability.WeightedExponent: "weighted_exponent({}, {})",
    stability.Constant: "{}",
    stability.FiniteOrZero: "finite_or_zero({})",
    stability.WithinRange: "within_range(lambda: {}, lambda: {})",
    pairs.OffDiagonal: "off_diagonal({}, {}, lambda: {})",
    densities.OnSupport: "np.where({1}, {0}, -np.inf)[()]",
    densities.Defined: "np.where({}, 1.0, np.nan)[()]",
}
_FOLDS: dict[type, str] = {
    sp.Max: "np.maximum({}, {})",
    stability.Greatest: "np.maximum({}, {})",
    sp.Min: "np.minimum({}, {})",
    sp.And: "{} & {}",
    sp.Or: "{} | {}",
}
# Whether a sum takes the terms before a cut or after it, and whether the cut lies past term i.
_CUTS = {"<": (True, 0), "<=": (True, 1), ">": (False, 1), ">=": (False, 0)}
_NEUTRAL = {"sum": 0, "prod": 1, "max": -sp.oo, "min": sp.oo, "all": 1}


class Lowering:
    """Turns the index form into `Tensor` code. A `Scope` gives the axis of each bound index."""

    def __init__(self, inputs: ArgumentTable) -> None:
        self.inputs = inputs

    def tensor(self, expr: sp.Basic, scope: Scope) -> Tensor:
        return contract(self.product(expr, scope))

    def product(self, expr: sp.Basic, scope: Scope) -> Product:
        """The expression as a sum of products that is not yet contracted, so that `contract` can order it all."""
        if expr.is_Number and expr.is_finite:
            return Product(coefficient=expr)
        if expr.is_Mul:
            product = Product()
            for factor in expr.args:
                product *= self.product(factor, scope)
            return product
        if expr.is_Add:
            common, terms = _common_number(expr)
            return Product((tensors.add([self.product(term, scope) for term in terms]),), (), common)
        if expr.is_Pow:
            return Product(self._power(expr.base, expr.exp, scope))
        if isinstance(expr, Reduce):
            return self._reduce(expr, scope)
        return Product((self._factor(expr, scope),))

    def _power(self, base: sp.Expr, exponent: sp.Expr, scope: Scope) -> tuple[Tensor, ...]:
        if exponent.could_extract_minus_sign() and exponent.is_number:
            return (entrywise(tensors.RECIPROCAL, self.tensor(base**-exponent, scope)),)
        tensor = self.tensor(base, scope)
        if exponent == 2:
            return tensor, tensor
        if exponent in (3, 4):  # NumPy's general power is many times slower than a product
            square = entrywise("{} ** 2", tensor)
            return square, tensor if exponent == 3 else square
        if exponent == sp.S.Half:
            return (entrywise("np.sqrt({})", tensor),)
        # Python's own power would make a huge integer of 2 ** n.
        is_whole = base.free_symbols <= self.inputs.sizes | self.inputs.counts and not exponent.is_number
        template = "np.power({}, {}, dtype=float)" if is_whole else "{} ** {}"
        return (entrywise(template, tensor, self.tensor(exponent, scope)),)

    def _factor(self, expr: sp.Basic, scope: Scope) -> Tensor:
        if expr in scope:
            run = scope[expr]
            return Tensor(Code("np.arange({}, {}, dtype=float)", run.low, run.high + 1), (run.axis,))
        if not expr.args:
            return Tensor(expr)
        if isinstance(expr, Item):
            array, *indices = expr.args
            ranges = [(dimension.first, dimension.length) for dimension in self.inputs.arrays[array]]
            return self._take(array.name, Tensor(array), ranges, indices, scope)
        if isinstance(expr, Apply):
            return self._apply(expr, scope)
        if isinstance(expr, sp.KroneckerDelta) and all(index in scope for index in expr.args):
            one, other = (scope[index] for index in expr.args)
            if (one.low, one.high) == (other.low, other.high):
                return tensors.labelled(Code(tensors.EYE, one.axis.size), (one.axis, other.axis))
        if isinstance(expr, sp.Piecewise):
            value = Tensor(sp.nan)
            for branch, condition in reversed(expr.args):
                chosen = self.tensor(branch, scope)
                where = "np.where({}, {}, {})"
                value = (
                    chosen if condition is sp.true else entrywise(where, self.tensor(condition, scope), chosen, value)
                )
            return value
        if isinstance(expr, densities.OnSupport | densities.Defined):
            return _function(expr, [self.tensor(arg, scope) for arg in (*expr.args[:-1], expr.args[-1].body)])
        return _function(expr, [self.tensor(arg, scope) for arg in expr.args])

    def _reduce(self, expr: Reduce, scope: Scope) -> Product:
        kind, (body, index, low, high) = expr.kind, expr.args[1:]
        if low.has(Item) or high.has(Item):
            raise cannot_compute("a sum whose limits are data")
        ranges = {name: (run.low, run.high) for name, run in scope.items()}
        first, last = extreme(low, ranges, 0), extreme(high, ranges, 1)
        count = last - first + 1
        if count.is_nonpositive:
            return self.product(sp.S(_NEUTRAL[kind]), scope)
        run = IndexAxis(Axis(count), first)
        inner = {**scope, index: run}
        if kind == "sum" and (low, high) == (first, last) and (ordered := self._conditional_sum(body, index, inner)):
            return ordered
        product = self.product(body, inner)
        bounds = [
            sp.Le(*pair, evaluate=False)
            for pair, moves in (((low, index), low != first), ((index, high), high != last))
            if moves
        ]
        if kind == "sum" and not bounds:
            return replace(product, summed=(*product.summed, run.axis))
        if kind == "sum" and len(bounds) == 1:
            upward = low == first
            cut = high - first + 1 if upward else low - first
            if partial := self._partial_sums(product, run.axis, upward, cut, scope):
                return partial
        tensor = contract(product)
        for bound in bounds:
            tensor = entrywise("np.where({}, {}, {})", self.tensor(bound, inner), tensor, Tensor(sp.S(_NEUTRAL[kind])))
        if run.axis not in tensor.axes:
            tensor = Tensor(tensor.filled((*tensor.axes, run.axis)), (*tensor.axes, run.axis))
        return Product((tensors.reduced(kind, tensor, (run.axis,)),))

    def _conditional_sum(self, body: sp.Expr, index: sp.Symbol, scope: Scope) -> Product | None:
        """A sum over j < i, j != i or the like, without an array of all pairs, where its terms allow."""
        if not (isinstance(body, sp.Piecewise) and body.args[1:] == ((0, True),) and body.args[0].cond.is_Relational):
            return None
        term, condition = body.args[0]
        condition = condition if condition.lhs == index else condition.reversed
        run, other = scope[index], scope.get(condition.rhs)
        if condition.lhs != index or other is None or other is run or (other.low, other.high) != (run.low, run.high):
            return None
        product = self.product(term, scope)
        if condition.rel_op == "!=":
            return _sums_of_others(product, run.axis, other.axis)
        upward, extra = _CUTS.get(condition.rel_op, (None, 0))
        cut = condition.rhs - run.low + extra
        return None if upward is None else self._partial_sums(product, run.axis, upward, cut, scope)

    def _partial_sums(self, product: Product, axis: Axis, upward: bool, cut: sp.Expr, scope: Scope) -> Product | None:
        """A sum of the first or last terms, for each value of an outer index, from one running sum."""
        terms = tensors.multiply([factor for factor in product.factors if axis in factor.axes])
        if any(scope[index].axis in terms.axes for index in cut.free_symbols & set(scope)):
            return None
        others = tuple(other for other in terms.axes if other is not axis)
        sums = Code("running_sum({})" if upward else "running_sum({}[::-1])[::-1]", terms.filled((axis, *others)))
        moved = Tensor(Code("np.moveaxis({}, 0, -1)", sums) if others else sums, others)
        total = self._take("a partial sum", moved, [(0, axis.size + 1)], [cut], scope)
        return replace(product, factors=(*[factor for factor in product.factors if axis not in factor.axes], total))

    def _apply(self, expr: Apply, scope: Scope) -> Tensor:
        template, (operands, sizes, indices) = expr.template, expr.args[1:]
        parts = []
        for operand in operands:
            own: dict[sp.Symbol, IndexAxis] = {}
            if isinstance(operand, WholeMatrix):
                operand, row, rows, column, columns = operand.args
                own = {row: IndexAxis(Axis(rows), sp.S.One), column: IndexAxis(Axis(columns), sp.S.One)}
            parts.append((self.tensor(operand, {**scope, **own}), tuple(run.axis for run in own.values())))
        outer = {run.axis for run in scope.values()}
        batch = tuple(axis for axis in axes_of(tensor for tensor, _ in parts) if axis in outer)
        if batch and template.startswith(("np.kron", "np.linalg.matrix_power")):
            raise cannot_compute("a Kronecker product or matrix power that changes with an index")
        codes = [tensor.filled(batch + axes) if axes else tensor.code for tensor, axes in parts]
        code = tensors.inverse(codes[0]) if template == INVERSE and not batch else Code(template, *codes)
        return self._take("a matrix", Tensor(code, batch), [(1, size) for size in sizes], indices, scope)

    def _take(
        self, name: str, array: Tensor, ranges: Sequence[tuple[int, sp.Expr]], indices: Sequence[sp.Expr], scope: Scope
    ) -> Tensor:
        """Index the axes of `array` that have no label yet: by slices where those surely fit, else with checks."""
        slices = [_slice(index, *extent, scope) for index, extent in zip(indices, ranges, strict=True)]
        if found := [part for part in slices if part is not None] if None not in slices else None:
            slots = [":"] * len(array.axes) + [slot for slot, _ in found]
            code = array.code if set(slots) == {":"} else Code(f"{{}}[{', '.join(slots)}]", array.code)
            return tensors.labelled(code, array.axes + tuple(axis for _, axis in found if axis))
        if not indices:
            return array
        if slices[-1] and slices[-1][0] == ":" and not array.axes:  # whole rows are picked
            picked = self._take(name, array, ranges[:-1], indices[:-1], scope)
            if (axis := slices[-1][1]) and axis not in picked.axes:
                return Tensor(picked.code, (*picked.axes, axis))
        positions = [Tensor(Code("np.arange({})", axis.size), (axis,)) for axis in array.axes]
        for index, (first, length) in zip(indices, ranges, strict=True):
            template = f"as_positions({name!r}, {{}}, {{}}, {{}})"
            positions.append(entrywise(template, self.tensor(index, scope), Tensor(sp.S(first)), Tensor(length)))
        return entrywise(f"{{}}[{', '.join(['{}'] * len(positions))}]", Tensor(array.code), *positions)


def _sums_of_others(product: Product, axis: Axis, own: Axis) -> Product | None:
    """The sum along `axis` of all terms but one, for each place along `own`."""
    terms = tensors.multiply([factor for factor in product.factors if axis in factor.axes])
    if own in terms.axes:
        return None
    others = tuple(other for other in terms.axes if other is not axis)
    sums = Tensor(Code("sums_of_others({})", terms.filled((axis, *others))), (own, *others))
    return replace(product, factors=(*[factor for factor in product.factors if axis not in factor.axes], sums))


def _slice(index: sp.Expr, first: int, length: sp.Expr, scope: Scope) -> tuple[str, Axis | None] | None:
    """The NumPy subscript and axis for an index such as i, i - 1, 1 or n. None if it may be out of range."""
    running = [symbol for symbol in index.free_symbols if symbol in scope]
    if not running:
        return {first: ("0", None), first + length - 1: ("-1", None)}.get(index)
    run, shift = scope[running[0]], index - running[0]
    before, after = run.low + shift - first, first + length - 1 - run.high - shift
    if before.is_Integer and after.is_Integer and before >= 0 and after >= 0:
        return f"{before or ''}:{-after or ''}", run.axis
    return None


def _common_number(total: sp.Add) -> tuple[sp.Expr, Sequence[sp.Expr]]:
    """A number that all terms share, and the terms without it. SymPy turns (x - mu) / 2 into x / 2 - mu / 2."""
    sizes = {abs(term.as_coeff_Mul()[0]) for term in total.args}
    common = sizes.pop() if len(sizes) == 1 and total.is_finite is not False else sp.S.One
    return common, [term / common for term in total.args]


def _function(expr: sp.Basic, operands: list[Tensor]) -> Tensor:
    if expr.is_Relational:
        return entrywise(f"{{}} {expr.rel_op} {{}}", *operands)
    if type(expr) in _TEMPLATES:
        return entrywise(_TEMPLATES[type(expr)], *operands)
    if type(expr) in _FOLDS:
        value = operands[0]
        for operand in operands[1:]:
            value = entrywise(_FOLDS[type(expr)], value, operand)
        return value
    blanks = [sp.Symbol(f"_{place}_") for place in range(len(operands))]
    try:
        template = ArrayPrinter().doprint(expr.func(*blanks, evaluate=False))
    except PrintMethodNotImplementedError:
        raise cannot_compute(f"the function {type(expr).__name__}") from None
    for place, blank in enumerate(blanks):
        template = template.replace(blank.name, f"{{{place}}}")
    return entrywise(template, *operands)

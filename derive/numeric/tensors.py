"""Array code with labelled axes, and the order in which a sum of products is cheapest to compute."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product as choices
from string import ascii_letters

import sympy as sp

from derive.numeric.indexing import INVERSE
from derive.numeric.printer import Code, listed, operands_of

TRANSPOSE, MATMUL, RECIPROCAL, EYE = "{}.T", "{} @ {}", "1 / {}", "np.eye({})"
GRAM_INVERSE, INDICATOR = "gram_inverse({})", "1.0 * {}"
_RUN = re.compile(r"\{\}\[\d*:(-\d+)?\]")  # all the rows but a few at either end


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis of an array. Two axes are the same only if they are the same object."""

    size: sp.Expr

    @property
    def count(self) -> sp.Expr:
        """The size, or 0 where a sum such as that from k to n turns out to be empty."""
        may_be_negative = any(term.could_extract_minus_sign() for term in sp.Add.make_args(self.size))
        return Code("max({}, 0)", self.size) if may_be_negative else self.size


Axes = tuple[Axis, ...]


@dataclass(frozen=True)
class Tensor:
    """Code for an array, with a label for each axis. A sum keeps its `terms`, since expanding it may be cheaper."""

    code: sp.Expr
    axes: Axes = ()
    terms: tuple["Product", ...] = ()

    def aligned(self, axes: Axes) -> sp.Expr:
        """The code with its axes in this order, ready to broadcast along those that it lacks."""
        order = [self.axes.index(axis) for axis in axes if axis in self.axes]
        if order == [1, 0]:
            code = transposed(self.code)
        else:
            code = self.code if order == sorted(order) else Code(f"{{}}.transpose{tuple(order)}", self.code)
        slots = "".join(":" if axis in self.axes else "_" for axis in axes).lstrip("_")
        return Code(f"{{}}[{', '.join(slots).replace('_', 'None')}]", code) if "_" in slots else code

    def filled(self, axes: Axes) -> sp.Expr:
        """The code for an array with exactly these axes."""
        if len(axes) == len(self.axes):
            return self.aligned(axes)
        return Code(f"np.full(({listed(len(axes))}), {{}}, float)", *[axis.count for axis in axes], self.aligned(axes))


@dataclass(frozen=True)
class Product:
    """A number times some factors, summed along some axes. Nothing is computed until `contract`."""

    factors: tuple[Tensor, ...] = ()
    summed: Axes = ()
    coefficient: sp.Expr = sp.S.One

    def __mul__(self, other: "Product") -> "Product":
        return Product(self.factors + other.factors, self.summed + other.summed, self.coefficient * other.coefficient)


def axes_of(tensors: Iterable[Tensor]) -> Axes:
    """All their axes, in the order of the largest, which then needs no transpose."""
    return tuple(dict.fromkeys(axis for tensor in sorted(tensors, key=lambda t: -len(t.axes)) for axis in tensor.axes))


def transposed(code: sp.Expr) -> sp.Expr:
    if _gram_of(code) or operands_of(EYE, code) or operands_of(GRAM_INVERSE, code):
        return code
    match operands_of(MATMUL, code):
        case [left, right] if operands_of(TRANSPOSE, left):
            return Code(MATMUL, transposed(right), transposed(left))
    return next(iter(operands_of(TRANSPOSE, code)), Code(TRANSPOSE, code))


def _gram_of(code: sp.Expr) -> tuple[sp.Expr, ...]:
    """The X of X^T X; otherwise nothing."""
    sides = operands_of(MATMUL, code)
    return sides[1:] if sides and Code(TRANSPOSE, sides[1]) == sides[0] else ()


def labelled(code: sp.Expr, axes: Axes) -> Tensor:
    """A tensor whose axes may repeat, as those of A_ii do."""
    tensor = Tensor(code, axes)
    return tensor if len(set(axes)) == len(axes) else _einsum([tensor], tuple(dict.fromkeys(axes)))


def entrywise(template: str, *operands: Tensor) -> Tensor:
    axes = axes_of(operands)
    return Tensor(Code(template, *[operand.aligned(axes) for operand in operands]), axes)


def reduced(kind: str, tensor: Tensor, along: Axes) -> Tensor:
    """The sum, mean, prod, max, min or all along some of a tensor's axes."""
    kept = tuple(axis for axis in tensor.axes if axis not in along)
    places = tuple(sorted(map(tensor.axes.index, along)))
    axis = f", axis={places if len(places) > 1 else places[0]}" if kept else ""
    if kind in ("sum", "mean") and len(tensor.axes) == len(along) == 1 and operands_of(INDICATOR, tensor.code):
        count = Code("np.float64(np.count_nonzero({}))", *operands_of(INDICATOR, tensor.code))
        return Tensor(count if kind == "sum" else Code("{} / {}", count, along[0].size))
    if kind in ("sum", "mean") and len(kept) == len(along) == 1:
        return Tensor(Code(f"{kind}_along({{}}{axis})", tensor.code), kept)
    return Tensor(Code(f"np.{kind}({{}}{axis})", tensor.code), kept)


def inverse(matrix: sp.Expr) -> sp.Expr:
    return Code(GRAM_INVERSE, *_gram_of(matrix)) if _gram_of(matrix) else Code(INVERSE, matrix)


def add(terms: Sequence[Product]) -> Tensor:
    """The sum, with the terms that have no axes added first, since each addition to an array is a pass over it."""
    if len(terms) == 1:
        return contract(terms[0])
    signed = [
        (bool(term.coefficient < 0), contract(replace(term, coefficient=abs(term.coefficient)))) for term in terms
    ]
    small = [term for term, (_, tensor) in zip(terms, signed, strict=True) if not tensor.axes]
    if 1 < len(small) < len(terms):
        signed = [*[pair for pair in signed if pair[1].axes], (False, add(small))]
    signed.sort(key=lambda pair: pair[0])
    template = "".join(" - {}" if negative else " + {}" for negative, _ in signed).lstrip(" +")
    return replace(_cut_last(template, [tensor for _, tensor in signed]), terms=tuple(terms))


def _cut_last(template: str, operands: Sequence[Tensor]) -> Tensor:
    """An entrywise operation, with y[1:] - m as (y - m)[1:], so that all the lags of a series share one array."""
    match [operand for operand in operands if operand.axes]:
        case [array] if isinstance(array.code, Code) and _RUN.fullmatch(cut := array.code.args[0].name):
            whole = [Tensor(array.code.args[1], array.axes) if each is array else each for each in operands]
            return Tensor(Code(cut, entrywise(template, *whole).code), array.axes)
    return entrywise(template, *operands)


def multiply(factors: Sequence[Tensor], coefficient: sp.Expr = sp.S.One) -> Tensor:
    """The product entry by entry, as one fraction, with the smaller arrays multiplied first."""
    top, bottom = ([Tensor(part)] if part != 1 else [] for part in sp.fraction(abs(coefficient)))
    for factor, count in sorted(Counter(factors).items(), key=lambda pair: len(pair[0].axes)):
        divisor = operands_of(RECIPROCAL, factor.code)
        code = divisor[0] if divisor else factor.code
        (bottom if divisor else top).append(Tensor(code if count == 1 else Code("{} ** {}", code, count), factor.axes))
    top = top or [Tensor(sp.S.One)]
    if coefficient < 0:
        top[0] = entrywise("-{}", top[0])
    return entrywise("{} / {}", _times(top), _times(bottom)) if bottom else _times(top)


def _times(factors: list[Tensor]) -> Tensor:
    smaller = [factor for factor in factors if len(factor.axes) < len(factors[-1].axes)]
    if len(smaller) > 1 and smaller[-1].axes:
        factors = [_times(smaller), *factors[len(smaller) :]]
    return entrywise(" * ".join(["{}"] * len(factors)), *factors) if len(factors) > 1 else factors[0]


def contract(product: Product) -> Tensor:
    """Sum out one axis after another, each time the one that leaves the smallest array."""
    if len(product.factors) == 1 and not product.summed and product.coefficient == 1:
        return product.factors[0]
    factors, summed = _without_identities(list(product.factors), list(product.summed))
    while summed:
        axis, *rivals = sorted(summed, key=lambda axis: _cost(axis, factors, summed))
        chosen = [factor for factor in factors if axis in factor.axes]
        gone = _private_axes(chosen, factors, summed) or (axis,)
        if _needs_sizes(axis, [rival for rival in rivals if rival not in gone], factors, summed):
            chosen, gone = [factor for factor in factors if set(factor.axes) & set(summed)], tuple(summed)
        share = Tensor(Code(RECIPROCAL, axis.size))
        if len(chosen) == len(gone) == 1 and share in factors and not _sums_to_expand(chosen, gone):
            factors.remove(share)
            result = reduced("mean", chosen[0], gone)
        else:
            result = _sum_out(chosen, gone) if chosen else Tensor(axis.count)
        factors = [*[factor for factor in factors if factor not in chosen], result]
        summed = [axis for axis in summed if axis not in gone]
    return multiply(factors, product.coefficient)


def _without_identities(factors: list[Tensor], summed: list[Axis]) -> tuple[list[Tensor], list[Axis]]:
    """Remove each identity matrix that is summed over, by renaming an axis."""
    for place, factor in enumerate(factors):
        for old, new in (factor.axes, factor.axes[::-1]) if operands_of(EYE, factor.code) else ():
            if old in summed:
                rest = factors[:place] + factors[place + 1 :]
                renamed = [
                    labelled(other.code, tuple(new if axis is old else axis for axis in other.axes))
                    if old in other.axes
                    else other
                    for other in rest
                ]
                return _without_identities(renamed, [axis for axis in summed if axis is not old])
    return factors, summed


def _private_axes(chosen: Sequence[Tensor], factors: Sequence[Tensor], summed: Sequence[Axis]) -> Axes:
    """The summed axes that only the chosen factors have."""
    outside = axes_of(factor for factor in factors if factor not in chosen)
    return tuple(axis for axis in axes_of(chosen) if axis in summed and axis not in outside)


def _cost(axis: Axis, factors: Sequence[Tensor], summed: Sequence[Axis]) -> tuple[int, bool, bool, bool]:
    """A sort key for the next axis to sum: first the rank of the result.

    Among equals, a solve comes last, and a product that is likely to be shared, such as X w, comes first.
    """
    chosen = [factor for factor in factors if axis in factor.axes]
    rank = len(axes_of(chosen)) - len(_private_axes(chosen, factors, summed))
    uses_a_product = any(operands_of(MATMUL, factor.code) for factor in chosen)
    return rank, any(map(_is_inverse, chosen)), uses_a_product, any(axis in factor.axes[:-1] for factor in chosen)


def _needs_sizes(axis: Axis, rivals: Sequence[Axis], factors: Sequence[Tensor], summed: Sequence[Axis]) -> bool:
    """Whether the best order depends on the sizes, as that of A B C does, and so is left to NumPy at each call."""
    rank = _cost(axis, factors, summed)[0]
    if rank < 2 or any(_is_inverse(factor) or _is_cheaper_expanded(factor, factors) for factor in factors):
        return False
    return any(_cost(rival, factors, summed)[0] == rank for rival in rivals)


def _is_inverse(tensor: Tensor) -> bool:
    return len(tensor.axes) == 2 and any(operands_of(kind, tensor.code) for kind in (INVERSE, GRAM_INVERSE))


def _is_cheaper_expanded(tensor: Tensor, neighbours: Sequence[Tensor]) -> bool:
    """Whether a sum, such as I - u v^T or x_i - x_j, would be a larger array than its parts and its neighbours."""
    parts = [factor for term in tensor.terms for factor in term.factors if not operands_of(EYE, factor.code)]
    parts += [neighbour for neighbour in neighbours if not neighbour.terms]
    return bool(tensor.terms) and len(tensor.axes) > 1 and not any(set(tensor.axes) <= set(p.axes) for p in parts)


def _sum_out(factors: list[Tensor], gone: Axes) -> Tensor:
    if (total := _distances(factors, gone) or _sum_term_by_term(factors, gone)) is not None:
        return total
    kept = tuple(axis for axis in axes_of(factors) if axis not in gone)
    groups = _grouped(factors)
    if len(groups) == 1:
        return reduced("sum", groups[0], gone)
    if len(groups) == 2 and len(gone) == 1 and max(len(group.axes) for group in groups) <= 2:
        left, right = sorted(
            groups, key=lambda group: (not _is_inverse(group), -len(group.axes), group.axes[0] in gone)
        )
        if set(left.axes) & set(right.axes) == set(gone):
            rows, columns = (tuple(axis for axis in side.axes if axis in kept) for side in (left, right))
            code = _matmul(left.aligned(rows + gone), right.aligned(gone + columns), is_wide=bool(columns))
            return Tensor(code, rows + columns)
    if len(groups) == len(gone) == 2 and all(set(group.axes) == set(gone) for group in groups):
        return Tensor(Code("inner_product({}, {})", *[group.aligned(groups[0].axes) for group in groups]))
    return _einsum(groups, kept)


def _distances(factors: Sequence[Tensor], gone: Axes) -> Tensor | None:
    """The sum over k of (A_ik - B_jk)^2, with no array of all the differences; None for any other sum."""
    terms = factors[0].terms
    if list(factors) != [factors[0]] * 2 or sorted(term.coefficient for term in terms) != [-1, 1]:
        return None
    sides = [contract(replace(term, coefficient=sp.S.One)) for term in terms]
    kept = tuple(axis for side in sides for axis in side.axes if axis not in gone)
    if len(set(kept)) != 2 or any(len(side.axes) != 2 or not set(gone) < set(side.axes) for side in sides):
        return None
    points = [side.aligned((axis, *gone)) for side, axis in zip(sides, kept, strict=True)]
    return Tensor(Code("squared_distances({}, {})", *points), kept)


def _sums_to_expand(factors: Sequence[Tensor], gone: Axes) -> list[Tensor]:
    """The factors that are sums and are better contracted term by term."""
    moving = [term for term in factors[0].terms if set(axes_of(term.factors)) & set(gone)]
    if len(factors) == len(gone) == 1 and moving and all(len(term.factors) > 1 for term in moving):
        return list(factors)
    return [factor for factor in factors if _is_cheaper_expanded(factor, factors)]


def _sum_term_by_term(factors: list[Tensor], gone: Axes) -> Tensor | None:
    apart = _sums_to_expand(factors, gone)
    if not 0 < len(apart) <= 2:
        return None
    expansions = [_centred(factor.terms, gone) for factor in apart]
    if None in expansions:
        return None
    others = Product(tuple(factor for factor in factors if factor not in apart), gone)
    terms = []
    for picked in choices(*[expansion or () for expansion in expansions]):
        term = others * picked[0] * (_contracted(picked[1]) if picked[1:] else Product())
        terms.append(_contracted(term))
    return add(terms)


def _contracted(product: Product) -> Product:
    """The product as a single factor, so that its summed axes can be used again."""
    return Product((contract(replace(product, coefficient=sp.S.One)),), (), product.coefficient)


def _centred(terms: tuple[Product, ...], gone: Axes) -> Sequence[Product] | None:
    """The terms of a sum, in a form that is safe to expand, or None if there is none.

    a_i - b_j becomes (a_i - mean b) - (b_j - mean b), so that no large parts cancel.
    """
    if any(term.summed or len(term.factors) != 1 or operands_of(EYE, term.factors[0].code) for term in terms):
        return terms
    for axis in gone:
        moving = [term for term in terms if axis in term.factors[0].axes]
        if 0 < len(moving) < len(terms):
            total, weight = _with_leading_plus(moving)
            mean = Product((total, Tensor(Code(RECIPROCAL, axis.size))), (axis,), weight)
            fixed, sign = _with_leading_plus([*[term for term in terms if term not in moving], mean])
            deviation = add([Product((total,)), replace(mean, coefficient=sp.S.NegativeOne)])
            return [Product((replace(part, terms=()),), (), by) for part, by in ((fixed, sign), (deviation, weight))]
    return None


def _with_leading_plus(terms: Sequence[Product]) -> tuple[Tensor, sp.Expr]:
    """The sum with its first term positive, and the sign for that, so that x - m and m - x are computed once."""
    sign = sp.S(-1 if terms[0].coefficient < 0 else 1)
    return add([replace(term, coefficient=sign * term.coefficient) for term in terms]), sign


def _grouped(factors: list[Tensor]) -> list[Tensor]:
    """Multiply together the factors whose product needs no new axis, but keep two for a dot product."""
    groups: list[list[Tensor]] = []
    for factor in sorted(factors, key=lambda factor: (-len(factor.axes), bool(operands_of(RECIPROCAL, factor.code)))):
        same = next((group for group in groups if set(group[0].axes) == set(factor.axes)), None)
        groups.append([factor]) if same is None else same.append(factor)
    if len(groups) == 1 and len(groups[0]) > 1 and not operands_of(RECIPROCAL, groups[0][1].code):
        groups = [groups[0][:1], groups[0][1:]]
    while len(groups) > 2 and (host := next((g for g in groups[:-1] if {*groups[-1][0].axes} < {*g[0].axes}), None)):
        host += groups.pop()
    return [multiply(group) for group in groups]


def _matmul(left: sp.Expr, right: sp.Expr, is_wide: bool) -> sp.Expr:
    """A product, a solve in place of an inverse, or the solver in place of (X^T X)^-1 X^T y.

    `is_wide` says that the right side is a matrix. If it is made from X, as in X^T diag(w) X, it is no target to fit.
    """
    for matrix in (*operands_of(INVERSE, left), *map(transposed, operands_of(INVERSE, transposed(left)))):
        return Code("np.linalg.solve({}, {})", matrix, right)
    for design in operands_of(GRAM_INVERSE, left):
        moments = operands_of(MATMUL, right)
        if moments and moments[0] == transposed(design) and not (is_wide and moments[1].has(design)):
            return _least_squares(design, moments[1])
        for rows in operands_of(TRANSPOSE, right):  # in this order, the result lies in memory as the data do
            return Code(TRANSPOSE, Code(MATMUL, rows, left))
    return Code(MATMUL, left, right)


def _least_squares(design: sp.Expr, target: sp.Expr) -> sp.Expr:
    match operands_of("{} - {}", design):
        case [X, means] if means == Code("mean_along({}, axis=0)", X):
            return Code("centred_least_squares({}, {})", X, target)
    return Code("least_squares({}, {})", design, target)


def _einsum(factors: Sequence[Tensor], kept: Axes) -> Tensor:
    letters = dict(zip(axes_of(factors), ascii_letters, strict=False))
    *inputs, output = ["".join(letters[axis] for axis in axes) for axes in (*[f.axes for f in factors], kept)]
    optimize = "optimize=True" if len(factors) > 2 or len(letters) > 2 else ""
    may_recur = len(factors) > 3 and len({factor.code for factor in factors}) <= len(factors) - 2
    function, optimize = ("contract", "") if may_recur else ("np.einsum", optimize)
    template = f"{function}('{','.join(inputs)}->{output}', {listed(len(factors))}{optimize})"
    return Tensor(Code(template, *[factor.code for factor in factors]), kept)

"""Expectations and variances, the Gaussian family, and Markov's inequality."""

import sympy as sp

from derive.algebra import laws
from derive.algebra.build import children, plain, plus, separate, summation, terms_of, times, unbind, zero
from derive.algebra.nodes import Entry, Expectation, Law, Member, Probability, Variance, is_matrix, shape_of
from derive.algebra.rules.matrices import cancel_inverses, transposed
from derive.algebra.rules.parts import SUMS, everywhere
from derive.algebra.rules.rule import Context, Moments, rule
from derive.algebra.rules.signs import POSITIVE, sign_of
from derive.algebra.rules.substitution import unfold
from derive.algebra.rules.sums import linear, split_sum


def sources(expr: sp.Basic, context: Context) -> set[sp.Basic]:
    """The random variables that a value depends on."""
    if expr in context.random:
        return {expr}
    if isinstance(expr, Expectation | Variance | Probability):
        return set()
    parts = [context.definitions[expr]] if expr in context.definitions else children(expr)
    return set().union(*[sources(part, context) for part in parts])


def _known(variable: sp.Expr, context: Context) -> sp.Basic | Moments | None:
    return context.random.get(variable.args[0] if isinstance(variable, sp.Indexed | Member) else variable)


@rule("linearity of expectation")
def linearity(expr: sp.Expr, context: Context) -> sp.Expr:
    def expect(body: sp.Expr) -> sp.Expr:
        return linear(body, lambda part: bool(sources(part, context)), inside, sp.S.One)

    def inside(body: sp.Expr) -> sp.Expr:
        if isinstance(body, SUMS):
            term, limits = unbind(body)
            return summation(expect(term), limits)
        return Expectation(body)

    return everywhere(expr, Expectation, lambda node: expect(node.body))


@rule("independence")
def independence(expr: sp.Expr, context: Context) -> sp.Expr:
    """The expectation of a product of independent factors, or the variance of a sum of independent terms."""

    def disjoint(parts: tuple[sp.Expr, ...]) -> bool:
        found = [source for part in parts for source in sources(part, context)]
        return len(found) == len(set(found))

    def change(node: Expectation | Variance) -> sp.Expr:
        body = node.body
        if isinstance(node, Expectation):
            splits = body.is_Mul and not is_matrix(body) and disjoint(body.args)
            return linearity(sp.Mul(*map(Expectation, body.args)), context) if splits else node
        if isinstance(body, SUMS):
            term, limits = unbind(body)
            own = {part: 0 for part in term.atoms(sp.Indexed, Member) if part.indices == (limits[0],)}
            separately = not sources(
                term.xreplace({part: sp.Dummy() for part in own if _known(part, context)}), context
            )
            return summation(Variance(term), limits) if separately else node
        return plus(*map(Variance, body.args)) if body.is_Add and disjoint(body.args) else node

    return everywhere(expr, (Expectation, Variance), change)


@rule("shifts drop out, factors are squared")
def scale_variance(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Variance) -> sp.Expr:
        terms = [term for term in terms_of(node.body) if sources(term, context)]
        if len(terms) != 1:
            return Variance(plus(*terms)) if terms else zero(shape_of(node))
        left, moving, right = separate(terms[0], lambda part: bool(sources(part, context)))
        return times(left, Variance(moving), transposed(left, context)) if right == 1 else Variance(terms[0])

    return everywhere(expr, Variance, change)


@rule("variance plus squared mean")
def second_moment(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Expectation) -> sp.Expr:
        base, exponent = (node.body, 1) if is_matrix(node) else node.body.as_base_exp()
        return Variance(base) + Expectation(base) ** 2 if exponent == 2 else node

    return everywhere(expr, Expectation, change)


@rule("known moments")
def known_moments(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Expectation | Variance) -> sp.Expr:
        known = _known(node.body, context)
        if isinstance(known, Law):
            known = Moments(laws.mean(known), laws.variance(known))
        value = known and (known.mean if isinstance(node, Expectation) else known.variance)
        return node if value is None else zero(shape_of(node)) if value == 0 else sp.sympify(value, strict=True)

    return everywhere(expr, (Expectation, Variance), change)


_ALL_MOMENTS = (linearity, scale_variance, independence, second_moment, known_moments, split_sum, cancel_inverses)


@rule("take the moments")
def take_moments(expr: sp.Expr, context: Context) -> sp.Expr:
    """Every rule above, on the definitions written out, until nothing changes."""
    previous = None
    while expr != previous:
        previous = expr
        for name, value in context.definitions.items():
            if sources(value, context):
                expr = unfold(name, value)(expr, context)
        for step in _ALL_MOMENTS:
            expr = step(expr, context)
    return expr


def gaussian_law(expr: sp.Expr, context: Context) -> sp.Expr:
    """The law of an affine function of independent Gaussians."""

    def affine(part: sp.Expr) -> bool:
        if not sources(part, context):
            return True
        if known := _known(part, context):
            return isinstance(known, Law) and known.name == "normal"
        if part in context.definitions:
            return affine(plain(context.definitions[part]))
        if part.is_Mul:
            return sum(bool(sources(factor, context)) for factor in part.args) == 1 and all(map(affine, part.args))
        return (part.is_Add or isinstance(part, (*SUMS, Entry))) and all(map(affine, children(part)))

    if not sources(expr, context) or not affine(plain(expr)):
        raise ValueError("this is not an affine function of independent Gaussian variables")
    return Law("normal", take_moments(Expectation(expr), context), take_moments(Variance(expr), context))


@rule("square both sides of the event")
def square_event(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Probability) -> sp.Expr:
        event = node.body
        if not all((sign := sign_of(side, context)) and sign.direction == 1 for side in event.args):
            return node
        squares = [(side.args[0] if isinstance(side, sp.Abs) else side) ** 2 for side in event.args]
        return Probability(event.func(*squares, evaluate=False))

    return everywhere(expr, Probability, change)


@rule("Markov's inequality", sign=r"\le")
def markov(expr: sp.Expr, context: Context) -> sp.Expr:
    if not isinstance(expr, Probability) or not hasattr(expr.body, "gts"):
        return expr
    variable, level = expr.body.gts, expr.body.lts
    sign = sign_of(variable, context)
    applies = sign and sign.direction == 1 and sign_of(level, context) == POSITIVE and not sources(level, context)
    return Expectation(variable) / level if applies else expr

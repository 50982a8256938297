"""`derive.grad`: the derivative, gradient, Jacobian or Hessian of an expression that the user gives."""

from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import plus, substitute, times
from derive.algebra.differentials import derivative, take_derivatives
from derive.algebra.linear import inner
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments
from derive.algebra.rules.parts import SUMS, varies_with
from derive.algebra.shorten import length, shorten
from derive.deriving.derivation import Derivation
from derive.deriving.lines import Line
from derive.deriving.naming import field_name
from derive.deriving.recipes.limit import SECONDS, time_limit
from derive.deriving.recipes.objective import Objective, Variables, read_objective

_LONG = 70  # symbols: a line so long is shown only once it is simplified
_WORTH_A_LINE = 3  # symbols saved
_PIECEMEAL = (nodes.Entry, nodes.Expectation, nodes.Call, sp.Product)
_CORNERS = (sp.Abs, sp.sign, sp.Max, sp.Min, sp.floor, sp.ceiling, sp.Piecewise, nodes.Relu, nodes.Indicator)


def grad(expression: str | sp.Expr, wrt: Variables, assume: str = "", *, hessian: bool = False) -> Derivation:
    """Derive the gradient, as a column, and on request the Hessian. The results are `gradient` and `hessian`.

    With several variables there is one of each for every variable, named as in `gradient_w`.
    """
    with time_limit(SECONDS, "this derivative"):
        objective = read_objective(expression, wrt, assume)
        derivation, function = objective.begin(_title(objective, hessian))
        for variable in objective.variables:
            suffix = f"_{field_name(variable)}" * (len(objective.variables) > 1)
            slope = first_derivative(derivation, objective, function, variable).conclude("gradient" + suffix)
            if hessian:
                derivation.say("Differentiating again gives the Hessian:" if is_matrix(variable) else "Once more,")
                next_derivative(objective, slope, variable).conclude("hessian" + suffix)
        if has_corners(objective):
            derivation.say("This holds away from the corners and jumps, where there is no derivative.")
        derivation.steps  # noqa: B018 (checks every line within the time limit)
    return derivation


def _title(objective: Objective, hessian: bool) -> str:
    if not any(map(is_matrix, objective.variables)):
        return "First and second derivatives" if hessian else "Derivative"
    return "Jacobian" if is_matrix(objective.written) else "Gradient and Hessian" if hessian else "Gradient"


def has_corners(objective: Objective) -> bool:
    value = objective.value
    smooth = value.xreplace({p: sp.Dummy() for p in value.atoms(sp.Pow) if p.exp.is_even and _is_length(p.base)})
    parts = [*value.atoms(*_CORNERS), *smooth.atoms(nodes.Norm)]
    parts += [each for each in value.atoms(nodes.Entrywise) if each.function.has(*_CORNERS)]
    return any(varies_with(part, *objective.variables) for part in parts)


def _is_length(expr: sp.Expr) -> bool:
    return isinstance(expr, nodes.Norm) and expr.order == 2


def first_derivative(derivation: Derivation, objective: Objective, function: Line, variable: sp.Expr) -> Line:
    value = objective.value
    if is_matrix(value) and is_matrix(variable) and (value.shape[1], variable.shape[1]) != (1, 1):
        rows, columns = map(latex, value.shape)
        raise ValueError(
            f"as read, the expression is {rows} x {columns}, and this derivative would have more than two indices; "
            "if it should be a number, declare the shapes"
        )
    result = derivative(value, variable, objective.symmetric)
    if isinstance(variable, sp.MatrixSymbol) and not is_matrix(value) and not value.has(*SUMS, *_PIECEMEAL):
        return _by_direction(derivation, objective, function, variable, result)
    derivation.say(f"Differentiating with respect to ${latex(variable)}$,")
    line = Line(function.draft, function.derivative(variable), nodes.Partial(value, variable))
    if value.has(*SUMS) and not is_matrix(value):
        line = line.attempt(rules.term_by_term)
    line = _worked(line, result, _reason(value, variable))
    if objective.random:
        random = Context(random=dict.fromkeys(objective.random, Moments()))
        linear = rules.distribute.then(rules.linearity)(line.value, random)
        line = line.rewrite(linear, "linearity of expectation") if linear != line.value else line
    return line


def next_derivative(objective: Objective, slope: Line, variable: sp.Expr) -> Line:
    if is_matrix(slope.value) and is_matrix(variable) and slope.value.shape[1] * variable.shape[1] != 1:
        raise ValueError("this Hessian would have more than two indices; one exists for a scalar function of a vector")
    result = derivative(slope.value, variable, objective.symmetric)
    return _worked(Line(slope.draft, slope.derivative(variable), result), result, _reason(slope.value, variable))


def _worked(line: Line, result: sp.Expr, reason: str) -> Line:
    short = shorten(result, line.draft.context)
    if length(result) > _LONG:
        return line.rewrite(short, reason)
    if length(result) - length(short) < _WORTH_A_LINE:
        return line.rewrite(short if is_matrix(result) else result, reason)
    return line.rewrite(result, reason).rewrite(short, "simplify")


def _by_direction(
    derivation: Derivation, objective: Objective, function: Line, variable: sp.MatrixSymbol, gradient: sp.Expr
) -> Line:
    """The method of differentials: the rate of change along any direction is its inner product with the gradient."""
    (direction,), moved, time = along_a_line(derivation, objective, function, [variable], "Take")
    gradient = shorten(gradient, derivation.context)
    rate = rate_at_start(objective, moved.value, time, 1)
    rate = shorten(rate, derivation.context) if rate.has(nodes.Entrywise) else rate
    derivation.say("Its rate of change at the start is")
    line = Line(function.draft, nodes.At(moved.derivative(time), time, 0), rate)
    line = line.rewrite(rate, _reason(objective.value, variable))
    product = nodes.Factors(sp.Transpose(gradient), direction)
    if latex(inner(gradient, direction)) != latex(rate):
        is_column = variable.shape[1] == 1
        reason = f"collect ${latex(direction)}$" if is_column else "transpose and rotate under the trace"
        line.rewrite(nodes.Scalar(product) if is_column else sp.Trace(product), reason)
    derivation.say(f"This is the inner product of the gradient with ${latex(direction)}$, whatever the direction. So")
    return Line(function.draft, function.derivative(variable), gradient).rewrite(gradient, "read off")


def along_a_line(
    derivation: Derivation, objective: Objective, function: Line, variables: list[sp.Expr], opening: str
) -> tuple[list[sp.Expr], Line, sp.Symbol]:
    """Introduce a direction for each variable. The line that comes back is the function at time t along them."""
    directions, time, values = line_through(objective, variables)
    spaces = [r" \times ".join(latex(size) for size in nodes.shape_of(d) if size != 1) for d in directions]
    named = [rf"${latex(d)} \in \mathbb{{R}}{f'^{{{s}}}' * bool(s)}$" for d, s in zip(directions, spaces, strict=True)]
    step = rf"${latex(time)} \in \mathbb{{R}}$"
    derivation.say(f"{opening} any direction {' and '.join(named)}, let {step}, and define")
    name = objective.unused(["g", "h", r"\phi", "q"], *derivation.context.definitions)
    written = {variable: nodes.Terms(variable, time * d) for variable, d in zip(variables, directions, strict=True)}
    moved = derivation.define(nodes.Call(sp.Symbol(name, real=True), time), function.left.xreplace(written))
    return directions, replace(moved, value=substitute(objective.value, values)), time


def line_through(
    objective: Objective, variables: list[sp.Expr]
) -> tuple[list[sp.Expr], sp.Symbol, dict[sp.Expr, sp.Expr]]:
    directions: list[sp.Expr] = []
    for variable in variables:
        rows, columns = nodes.shape_of(variable)
        name = objective.unused("VUW" if columns != 1 else "vuc" if rows != 1 else "uvc", *directions)
        directions.append(sp.MatrixSymbol(name, rows, columns) if is_matrix(variable) else sp.Symbol(name, real=True))
    time = sp.Symbol(objective.unused(["t", "s", r"\tau"]), real=True)
    values = {variable: plus(variable, times(time, d)) for variable, d in zip(variables, directions, strict=True)}
    return directions, time, values


def rate_at_start(objective: Objective, moved: sp.Expr, time: sp.Symbol, order: int) -> sp.Expr:
    rate = take_derivatives(nodes.Partial(moved, *[time] * order), objective.symmetric)
    return substitute(rate, {time: sp.S.Zero})


def _reason(expr: sp.Expr, variable: sp.Expr) -> str:
    """The names of the rules that this derivative calls for."""

    def moving(*kinds: type) -> list[sp.Expr]:
        return [part for part in expr.atoms(*kinds) if varies_with(part, variable)]

    def is_nested(part: sp.Expr) -> bool:
        return any(varies_with(arg, variable) and not arg.is_symbol for arg in part.args)

    products = moving(sp.Mul, sp.HadamardProduct)
    used = {
        "Jacobi's formula": moving(sp.Determinant),
        "derivative of an inverse": moving(sp.Inverse),
        "product rule": moving(sp.MatPow) != moving(sp.Inverse)
        or any(sum(varies_with(arg, variable) for arg in product.args) > 1 for product in products),
        "chain rule": any(map(is_nested, moving(sp.Pow, sp.Function, nodes.Entrywise, nodes.Norm))),
    }
    names = [name for name, applies in used.items() if applies][:2]
    return "product and chain rules" if names == ["product rule", "chain rule"] else ", ".join(names) or "differentiate"

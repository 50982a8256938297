"""`derive.minimize`: the stationary point of an objective that the user gives, and the check that it is a minimum."""

from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import factors_of, plain, plus, substitute, terms_of, times, zero
from derive.algebra.differentials import derivative
from derive.algebra.nodes import is_matrix
from derive.algebra.normal.ring import Sign
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of, varies_with
from derive.algebra.rules.polynomials import factors
from derive.algebra.rules.solving import NoClosedForm, roots
from derive.algebra.shorten import MAX_DEGREE, degree, shorten
from derive.deriving.declarations import listed
from derive.deriving.derivation import Derivation
from derive.deriving.lines import Equation, Line, unfolding
from derive.deriving.naming import field_name, hat
from derive.deriving.recipes.curvature import Test, convexity, is_smooth_on_a_convex_set, sign_given, with_one_root
from derive.deriving.recipes.grad import along_a_line, first_derivative, has_corners, next_derivative
from derive.deriving.recipes.limit import SECONDS, time_limit
from derive.deriving.recipes.objective import Objective, Variables, read_objective
from derive.output.writeups import text

_CONSTRAINTS = {"simplex", "unit", "integer", "orthonormal", "diagonal", "triangular"}
_ABOVE_ZERO = {Sign.POSITIVE: ">", Sign.NONNEGATIVE: r"\ge"}


def minimize(objective: str | sp.Expr, wrt: Variables, assume: str = "") -> Derivation:
    """Derive the minimiser. The results are named after the variables, and there are none without a closed form.

    A point is never given without its second-order check: where that fails, this raises `ValueError`.
    """
    with time_limit(SECONDS, "this objective"):
        problem = read_objective(objective, wrt, assume)
        _refuse_unsuitable(problem)
        if convex := convexity(problem):
            derivation = _convex(with_one_root(convex[0]), convex[1])
        elif len(problem.variables) == 1 and not is_matrix(problem.variables[0]):
            derivation = _point_by_point(problem)
        else:
            raise _not_convex(problem)
        derivation.steps  # noqa: B018 (checks every line within the time limit)
    return derivation


def _plainly(expr: sp.Basic) -> str:
    return text.formula(latex(expr))


def _places(points: list[sp.Expr]) -> str:
    return listed([f"${latex(point)}$" for point in points])


def _refuse_unsuitable(problem: Objective) -> None:
    if is_matrix(problem.written):
        raise ValueError("the objective must be a number, but it reads as a vector or a matrix: declare the shapes")
    for variable in problem.variables:
        if isinstance(variable, sp.Indexed | nodes.Entry | nodes.Member):
            raise ValueError(f"minimise over the whole vector, not over the one entry {_plainly(variable)}")
        if variable.is_integer or _CONSTRAINTS & problem.traits.get(letter_of(variable).name, frozenset()):
            raise ValueError(f"{_plainly(variable)} is constrained, and only unconstrained minima can be derived")
        if any(entry.body == variable and entry.indices[0].is_Integer for entry in problem.written.atoms(nodes.Entry)):
            raise ValueError(f"leave {_plainly(variable)} undeclared and name its entries, as in --wrt x_1,x_2")
    if degree(problem.value) > MAX_DEGREE:  # factoring it would not heed the time limit
        raise ValueError(f"the objective's degree is above the limit of {MAX_DEGREE}")
    if has_corners(problem):
        advice = "; a norm has the same minimiser as its square" * isinstance(problem.value, nodes.Norm)
        raise ValueError(f"the objective has corners, where a minimum need not be a stationary point{advice}")


def _not_convex(problem: Objective) -> ValueError:
    opposite = convexity(replace(problem, written=-problem.value))
    if opposite and opposite[0].bounds == problem.bounds and opposite[0].symmetric == problem.symmetric:
        return ValueError("the objective is concave, so a stationary point would be a maximum: minimise its negative")
    return ValueError(
        "cannot show that the objective is convex, so a stationary point may be no minimum. "
        "Declare what is known of the parameters, or use `derive grad` for the gradient alone"
    )


# A convex objective


def _convex(problem: Objective, test: Test) -> Derivation:
    derivation, function = problem.begin("Minimisation")
    slopes, found = _stationary_point(derivation, problem, function)
    found = found and _substituted_back(derivation, found)
    if needs := _side_conditions(problem, found):
        derivation.say(f"This needs {' and '.join(needs)}; otherwise there is no single minimiser.")
    for line in found:
        _check_domain(derivation, problem, line)
    sign = test.sign(problem)
    {"hessian": _by_hessian, "minors": _by_minors, "line": _by_line}[test.kind](
        derivation, problem, function, slopes, test
    )
    shape = f"So ${latex(function.left.body)}$ is {'strictly ' * (sign == Sign.POSITIVE)}convex, and "
    if not found:
        derivation.say(shape + "a solution, if there is one, is a global minimum.")
    else:
        derivation.say(shape + f"the stationary point is {'the one' if sign == Sign.POSITIVE else 'a'} global minimum.")
    return derivation


def _linear_form(problem: Objective, slope: Line, variable: sp.Expr) -> Line:
    """A gradient that is affine in a vector, with that vector taken out of any sum."""
    if not any(total.has(variable) for total in slope.value.atoms(nodes.MatrixSum)) or nodes.shape_of(variable)[1] != 1:
        return slope
    hessian = shorten(derivative(slope.value, variable, problem.symmetric))
    if hessian.has(variable):
        return slope
    constant = shorten(substitute(slope.value, {variable: zero(nodes.shape_of(variable))}))
    line = slope.rewrite(plus(times(hessian, variable), constant), f"take ${latex(variable)}$ out of the sum")
    return line.attempt(rules.as_matrices)


def _stationary_point(
    derivation: Derivation, problem: Objective, function: Line
) -> tuple[dict[sp.Expr, Line], list[Line]]:
    """Each derivative, and each solution, scalars first. Without a closed form it stops at the equations."""
    if not any(varies_with(derivative(problem.value, v), *problem.variables) for v in problem.variables):
        raise ValueError("the objective is linear, so it has no stationary point to find")
    slopes, found, solvable = {}, list[Line](), True
    for variable in sorted(problem.variables, key=is_matrix, reverse=True)[::-1]:
        slope = _linear_form(problem, first_derivative(derivation, problem, function, variable), variable)
        slopes[variable], equation = slope, slope.set_to_zero()
        try:
            if solvable:
                found.append(_solved(equation.attempt(unfolding(*found)) if found else equation, variable))
        except NoClosedForm:
            solvable = False
    if not solvable:
        if len(slopes) == 1 and not is_matrix(variable):
            _candidates(problem, slope)  # raises if every root lies outside the domain
        function.draft.results.clear()
        derivation.say("We find no solution in closed form, so this has to be solved numerically.")
    return {variable: slopes[variable] for variable in problem.variables}, found * solvable


def _solved(equation: Equation, variable: sp.Expr) -> Line:
    """Solve as the rules do, or for a matrix W that stands on the left of every term, as in W G = R."""
    unknown, context = hat(variable), equation.draft.context
    if nodes.shape_of(variable)[1] == 1:
        return equation.solve_for(variable)
    terms = terms_of(rules.expand.then(rules.split_sum).then(rules.distribute)(equation.left, context))
    runs = [factors_of(term) for term in terms if term.has(unknown)]
    if all(len(run) == 1 for _, run in runs) or any(r[0] != unknown or times(s, *r[1:]).has(unknown) for s, r in runs):
        return equation.solve_for(variable)
    common = abs(runs[0][0].as_coeff_Mul()[0])
    factor = plus(*[times(scalar / common, sp.Identity(unknown.shape[1]), *run[1:]) for scalar, run in runs])
    rest = plus(zero(unknown.shape), *[times(-1 / common, term) for term in terms if not term.has(unknown)])
    equation = equation.rewrite(times(unknown, factor), rest, f"collect ${latex(unknown)}$")
    return equation.rewrite(unknown, times(rest, sp.Inverse(factor)), "multiply by the inverse").solve_for(variable)


def _substituted_back(derivation: Derivation, found: list[Line]) -> list[Line]:
    """Earlier solutions with the later ones put in, where those are short."""
    *earlier, last = found
    done = [last]
    for line in reversed(earlier):
        later = [other for other in done if line.value.has(letter_of(other.left))]
        if later and not any(other.value.has(sp.Sum, sp.MatrixSymbol) for other in later):
            derivation.say("Substituting back,")
            line = replace(line.using(*later).attempt(shorten), solved=True).conclude(line.result)
        done.insert(0, line)
    return done


def _side_conditions(problem: Objective, found: list[Line]) -> list[str]:
    whole = plain(sp.Tuple(*[line.value for line in found]))
    divisors = {power.base for power in whole.atoms(sp.Pow) if power.exp.is_negative}
    doubtful = divisors | {inverse.arg for inverse in whole.atoms(sp.Inverse)}
    return [
        f"${latex(part)}$ to be {'invertible' if is_matrix(part) else 'nonzero'}"
        for part in sorted(doubtful, key=str)
        if Sign.POSITIVE not in (sign_given(problem, part), sign_given(problem, times(-1, part)))
    ]


def _margins(problem: Objective, variable: sp.Expr) -> list[sp.Expr]:
    """What must not be negative for the variable to lie in its domain."""
    ordered = [bound for bound in problem.bounds if hasattr(bound, "gts") and varies_with(bound, variable)]
    own = [variable] if variable.is_nonnegative else [-variable] if variable.is_nonpositive else []
    return [*own, *[bound.gts - bound.lts for bound in ordered]]


def _check_domain(derivation: Derivation, problem: Objective, estimate: Line) -> None:
    (variable,) = [variable for variable in problem.variables if hat(variable) == estimate.left]
    value = derivation.result[field_name(variable)]
    margins = [shorten(substitute(margin, {variable: value})) for margin in _margins(problem, variable)]
    if any(sign_given(problem, -margin) == Sign.POSITIVE for margin in margins):
        raise _at_the_edge(variable)
    if not all(sign_given(problem, margin) for margin in margins):
        if is_matrix(variable):
            raise ValueError(f"the stationary point may break the bound on {_plainly(variable)}")
        derivation.say(f"All that follows presumes that this value lies in the domain of ${latex(variable)}$.")


def _at_the_edge(variable: sp.Expr) -> ValueError:
    return ValueError(f"there is no stationary point in the domain of {_plainly(variable)}: any minimum is at its edge")


def _by_hessian(
    derivation: Derivation, problem: Objective, function: Line, slopes: dict[sp.Expr, Line], test: Test
) -> None:
    ((variable, slope),) = slopes.items()
    derivation.say(f"For the second-order check, the {'Hessian' if is_matrix(variable) else 'second derivative'} is")
    line = next_derivative(problem, slope, variable)
    if is_matrix(variable):
        direction = sp.MatrixSymbol(problem.unused("vuh", function.left), *variable.shape)
        derivation.say(rf"Let ${latex(direction)} \in \mathbb{{R}}^{{{latex(variable.shape[0])}}}$ be nonzero. Then")
        line = line.along(direction).attempt(rules.distribute_products.then(rules.as_norm))
    elif latex(line.value) != latex(test.forms[0]):
        line = line.rewrite(test.forms[0], "term by term")
    _above_zero(line, test.sign(problem))


def _by_minors(
    derivation: Derivation, problem: Objective, function: Line, slopes: dict[sp.Expr, Line], test: Test
) -> None:
    derivation.say("For the second-order check, the Hessian has these entries:")
    variables, entries = list(slopes), {}
    for row, first in enumerate(variables):
        for column, second in list(enumerate(variables))[row:]:
            entries[row, column] = entries[column, row] = next_derivative(problem, slopes[first], second)
    derivation.say("Its leading principal minors are positive:")
    _above_zero(Line(function.draft, entries[0, 0].left, entries[0, 0].value), Sign.POSITIVE)
    for size, minor in enumerate(test.forms[1:], 2):
        corner = sp.ImmutableMatrix(size, size, lambda row, column: entries[row, column].value)
        _above_zero(derivation.consider(sp.Determinant(corner)).rewrite(minor, "expand"), Sign.POSITIVE)


def _by_line(
    derivation: Derivation, problem: Objective, function: Line, slopes: dict[sp.Expr, Line], test: Test
) -> None:
    moved, time = along_a_line(derivation, problem, function, list(slopes), "For the second-order check, take")[1:]
    derivation.say("Wherever the line starts, it bends upward:")
    bend = Line(moved.draft, nodes.At(moved.derivative(time, time), time, 0), test.forms[0])
    _above_zero(bend.rewrite(test.forms[0], "differentiate twice"), Sign.NONNEGATIVE)


def _above_zero(line: Line, sign: Sign) -> None:
    if not line.value.is_Number or line.value != 0:
        line.rewrite(
            sp.S.Zero, "a positive number" if line.value.is_number else "no factor is negative", _ABOVE_ZERO[sign]
        )


# One variable, and no convexity


def _candidates(problem: Objective, slope: Line) -> list[sp.Expr]:
    """All the stationary points in the domain, where they can all be found."""
    (variable,) = problem.variables
    slope_value = plain(slope.value)
    if not all(_shows_all_roots(problem, factor) for factor in factors(slope_value, problem.context)):
        return []
    allowed, rejected = roots(slope_value, variable, problem.context)
    if rejected and not allowed:
        raise _at_the_edge(variable)
    return allowed if all(root.is_real or not root.is_number and not root.has(sp.I) for root in allowed) else []


def _shows_all_roots(problem: Objective, factor: sp.Expr) -> bool:
    """SymPy may give only some of the roots of a transcendental equation, and not say so."""
    letter = letter_of(problem.variables[0])
    if sign_given(problem, factor) == Sign.POSITIVE or factor.as_base_exp()[1].is_negative:
        return True
    inner = {part for part in factor.atoms(sp.Function) if part.has(letter)}
    if not inner:
        return bool(factor.is_algebraic_expr(letter))
    one_to_one = all(isinstance(part, sp.exp | sp.log) and part.args[0].is_polynomial(letter) for part in inner)
    return one_to_one and len(inner) == 1 and not factor.xreplace({inner.pop(): sp.Dummy()}).has(letter)


def _point_by_point(problem: Objective) -> Derivation:
    (variable,) = problem.variables
    derivation, function = problem.begin("Minimisation")
    slope = first_derivative(derivation, problem, function, variable).attempt(rules.factor)
    points = _candidates(problem, slope)
    if not points:
        raise ValueError("cannot show that the objective is convex, nor find its stationary points in closed form")

    def at(line: Line, point: sp.Expr) -> Line:
        letter = letter_of(variable)
        value = shorten(substitute(plain(line.value), {letter: point ** (1 / variable.as_base_exp()[1])}))
        left = nodes.Call(line.left.body, point) if line is function else nodes.At(line.left, variable, point)
        return derivation.consider(left).rewrite(sp.expand(value) if value.is_number else value, "substitute")

    derivation.say(f"In the domain this vanishes only at {_places(points)}. The second derivative is")
    bend = next_derivative(problem, slope, variable)
    derivation.say("Its sign tells a minimum from a maximum:")
    minima = []
    for point in points:
        line = at(bend, point)
        if sign_given(problem, line.value) == Sign.POSITIVE:
            minima.append(point)
        elif sign_given(problem, -line.value) != Sign.POSITIVE:
            where = f"{_plainly(variable)} = {_plainly(point)}"
            raise ValueError(f"the second derivative at {where} is {_plainly(line.value)}, which does not settle it")
        line.rewrite(sp.S.Zero, *(("a local minimum", ">") if point in minima else ("a local maximum", "<")))
    if not minima:
        raise ValueError("each stationary point is a maximum, so any minimum is at the edge of the domain")

    smooth = is_smooth_on_a_convex_set(problem)
    if len(points) == 1 and smooth:
        best, verdict = minima, "With no other stationary point on the interval, this is the global minimum:"
    else:
        derivation.say(f"At the local minim{'a' if minima[1:] else 'um'},")
        best, verdict = _lowest(problem, {point: at(function, point).value for point in minima}, smooth)
    derivation.say(verdict)
    derivation.cite(hat(variable), "=", best[-1]).conclude(field_name(variable))
    if best[:-1]:
        derivation.say(f"The same value is reached at {_places(best[:-1])}.")
    return derivation


def _lowest(problem: Objective, values: dict[sp.Expr, sp.Expr], smooth: bool) -> tuple[list[sp.Expr], str]:
    """The lowest of the local minima, and words that say whether they are global."""
    below_all = [p for p, v in values.items() if all(sign_given(problem, shorten(u - v)) for u in values.values())]
    if not below_all:
        raise ValueError("there are several local minima, and which is lowest depends on the parameters")
    (variable,) = problem.variables
    margins = _margins(problem, variable)
    if smooth and variable.is_Symbol and all(margin.free_symbols == {variable} for margin in margins):
        real = sp.Dummy(real=True)
        domain = sp.Intersection(sp.Reals, *[(margin.subs(variable, real) > 0).as_set() for margin in margins])
        value = problem.value.subs(variable, real)
        ends = [sp.limit(value, real, domain.inf, "+"), sp.limit(value, real, domain.sup, "-")]
        if all(end is sp.oo or end.is_finite and sign_given(problem, end - values[below_all[0]]) for end in ends):
            return below_all, "The objective is no lower at either end of its domain, so the global minimum is at"
        if -sp.oo in ends:
            raise ValueError(
                f"the objective falls without bound; it has only a local minimum, at {_plainly(below_all[0])}"
            )
    return below_all, "We have not shown it to be global, but the lowest local minimum is at"

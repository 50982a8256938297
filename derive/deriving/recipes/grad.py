"""`derive.grad`: the derivative, gradient, Jacobian or Hessian of an expression that the user gives."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import dot, entrywise, plain, plus, substitute, times
from derive.algebra.dependence import has_corners
from derive.algebra.differentials import derivative
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments, Rule
from derive.algebra.rules.parts import everywhere, varies_with, varying_terms
from derive.algebra.shorten import length, shorten
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.recipes.backpropagation import backpropagate, is_layered, result_name, with_masks
from derive.deriving.recipes.minimize import with_natural_domain
from derive.deriving.recipes.solution import request
from derive.deriving.requests.objective import TypedObjective, Variables, read_objective
from derive.deriving.solving.forms import simplest
from derive.deriving.solving.slopes import define_notation, reason_for, write_derivative


def grad(expression: str | sp.Expr, wrt: Variables, assume: str = "", *, hessian: bool = False) -> Derivation:
    """Derive the gradient, as a column, and on request the Hessian. The results are `gradient` and `hessian`.

    With several variables there is one of each for every variable, named as in `gradient_w`. An expression that names
    its parts, as in `h = relu(W x); ||h - y||^2`, is differentiated by backpropagation.
    """
    with request("this derivative"):
        objective, natural = with_natural_domain(read_objective(expression, wrt, assume))
        _refuse_unsuitable(objective)
        facts = [plain(each.fact) for each in objective.relations] + _sums_to_one(objective)
        domain = " The ranges above are where the expression is defined." * bool(natural)
        page = Derivation(_title(objective, hessian), f"{objective.opening(facts)}{domain} Define")
        context, tidy = objective.context.assuming(*facts), _simplifier(facts, objective)
        page.draft.context, page.facts = context, facts
        page.givens = [each for each in objective.letters if "random" not in each.traits]
        if is_layered(objective) and not hessian:
            backpropagate(page, objective, tidy)
        else:
            _differentiate(page, objective, tidy, hessian)
        if has_corners(objective.value, *objective.variables):
            page.say("This holds away from the corners and jumps, where there is no derivative.")
        page.verify()
    return page


def _title(objective: TypedObjective, hessian: bool) -> str:
    if not any(map(is_matrix, objective.variables)):
        return "First and second derivatives" if hessian else "Derivative"
    return "Jacobian" if is_matrix(objective.written) else "Gradient and Hessian" if hessian else "Gradient"


def _refuse_unsuitable(objective: TypedObjective) -> None:
    value = objective.written
    for fact, clause in objective.relations:
        if isinstance(fact, sp.Eq) and varies_with(fact, *objective.variables):
            raise clause.refused("a derivative lets its variable move freely, so no equation may hold it")
    for variable in objective.variables:
        if is_matrix(value) and is_matrix(variable) and (value.shape[1], variable.shape[1]) != (1, 1):
            rows, columns = map(latex, value.shape)
            raise ValueError(
                f"as read, the expression is {rows} x {columns}, and this derivative would have more than two indices; "
                "if it should be a number, declare the shapes"
            )


def _sums_to_one(objective: TypedObjective) -> list[sp.Basic]:
    """The equation `sum = 1` for each fixed vector of probabilities or one-hot label."""
    fixed = [each for each in objective.letters if not varies_with(each.expr, *objective.variables)]
    totals = [
        dot(nodes.Ones(each.expr.shape[0]), each.expr) if is_matrix(each.expr) else sp.Sum(each.expr, *each.over)
        for each in fixed
        if each.traits & {"simplex", "one-hot"} and (is_matrix(each.expr) or each.over)
    ]
    return [sp.Eq(total, 1, evaluate=False) for total in totals]


def _simplifier(facts: Sequence[sp.Basic], objective: TypedObjective) -> Rule:
    """The rule that simplifies a derivative, using the facts that set some sum to a number."""
    values: dict[sp.Expr, sp.Expr] = {}
    for fact in (fact for fact in facts if isinstance(fact, sp.Eq) and fact.rhs.is_number and not is_matrix(fact.lhs)):
        values |= dict.fromkeys((fact.lhs, rules.as_matrices(fact.lhs)), fact.rhs)
    values = {rules.commute_inner_products(form): value for form, value in values.items()}

    def change(expr: sp.Expr, context: Context) -> sp.Expr:
        short = simplest(expr, context, *objective.variables)
        if not values:
            return short
        known = substitute(rules.as_matrices.then(rules.commute_inner_products)(short, context), values)
        return min(short, shorten(known, context), key=length)

    return Rule(change, "simplify")


def _log_softmax_apart(expr: sp.Expr) -> sp.Expr:
    """Rewrite log softmax(z) as z - log(1^T exp(z)), for the whole vector or one entry."""

    def change(node: sp.Expr) -> sp.Expr:
        inside = node.args[0].body if isinstance(node.args[0], nodes.Entry) else node.args[0]
        is_log = isinstance(node, sp.log) or node.function.expr == sp.log(nodes.ENTRY)
        if not is_log or not isinstance(inside, nodes.Softmax) or inside.shape[1] != 1:
            return node
        ones = nodes.Ones(inside.shape[0])
        level = sp.log(dot(ones, entrywise(sp.exp, inside.body)))
        return (
            plus(inside.body, times(-level, ones))
            if is_matrix(node)
            else nodes.Entry(inside.body, *node.args[0].indices) - level
        )

    return everywhere(expr, (sp.log, nodes.Entrywise), change)


def _differentiate(page: Derivation, objective: TypedObjective, tidy: Rule, hessian: bool) -> None:
    for name, value in objective.parts:
        page.define(name, value)
    function = replace(page.define(objective.function, objective.written), value=objective.value)
    context, start = page.context, function
    if (opened := _log_softmax_apart(function.value)) != function.value:
        page.say("The logarithm of a softmax is its input less one number, so")
        start = page.consider(function.left).rewrite(rules.distribute_products(opened), "the definition of softmax")
    random = Context(random={each.letter: Moments() for each in objective.letters if "random" in each.traits})
    for variable in objective.variables:
        moving = _moving_terms(function.value, variable)
        raw = derivative(moving, variable, context.symmetric(moving))
        value = with_masks(page, tidy(raw, context), objective)
        define_notation(page, value)
        page.say(f"Differentiating with respect to ${latex(variable)}$,")
        slope = write_derivative(replace(start, value=_moving_terms(start.value, variable)), variable, context, value)
        if random.random and (linear := rules.distribute.then(rules.linearity)(slope.value, random)) != slope.value:
            slope = slope.rewrite(linear, "linearity of expectation")
        _in_names(slope, objective).conclude(result_name("gradient", variable, objective))
        if hessian:
            if is_matrix(slope.value) and is_matrix(variable) and slope.value.shape[1] * variable.shape[1] != 1:
                raise ValueError(
                    "this Hessian would have more than two indices; one exists for a scalar function of a vector"
                )
            value = tidy(derivative(slope.value, variable, context.symmetric(slope.value)), context)
            define_notation(page, value)
            page.say("Differentiating again gives the Hessian:" if is_matrix(variable) else "Once more,")
            line = DerivedLine(page.draft, slope.derivative(variable), value).rewrite(
                value, reason_for(slope.value, variable)
            )
            _in_names(line, objective).conclude(result_name("hessian", variable, objective))


def _moving_terms(expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """A sum without its terms that are constant in the variable, so that many variables do not each cost the whole."""
    terms = varying_terms(expr, variable)
    return plus(*terms) if terms and expr.is_Add else expr


def _in_names(line: DerivedLine, objective: TypedObjective) -> DerivedLine:
    """Continue the line with the user's names for parts in place of their values, if that is shorter."""
    names = {objective.written_out(name): name for name, _ in objective.parts}
    value = line.value.xreplace({whole: name for whole, name in names.items() if not whole.is_symbol})
    return line.rewrite(value, "the names above") if objective.parts and length(value) < length(line.value) else line

"""`derive.grad`: the derivative, gradient, Jacobian or Hessian of an expression that the user gives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import dot, entrywise, factors_of, fresh_index, plain, plus, substitute, terms_of, times
from derive.algebra.differentials import derivative
from derive.algebra.linear import inner
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments, Rule
from derive.algebra.rules.parts import everywhere, letter_of, varies_with
from derive.algebra.shorten import length, shorten
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import field_name, symbol_for_value, unused
from derive.deriving.recipes.minimize import with_natural_domain
from derive.deriving.recipes.solution import request
from derive.deriving.requests.objective import TypedObjective, Variables, read_objective
from derive.deriving.solving.forms import has_corners, is_affine, simplest
from derive.deriving.solving.slopes import define_notation, reason_for, write_derivative

Parts = Sequence[tuple[sp.Expr, sp.Expr]]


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
        if _is_layered(objective) and not hessian:
            _backpropagate(page, _layered(objective), tidy)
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


def _result_name(kind: str, variable: sp.Expr, objective: TypedObjective) -> str:
    return kind + f"_{field_name(variable)}" * (len(objective.variables) > 1)


def _with_masks(page: Derivation, value: sp.Expr, objective: TypedObjective) -> sp.Expr:
    """Write each step function as an indicator. A vector of them is defined on the page under a new name."""
    for step in sp.ordered(value.atoms(nodes.Entrywise)):
        if step.function.expr == nodes.UnitStep(nodes.ENTRY) and step.shape[1] == 1:
            inside = dict(objective.parts).get(step.body, step.body)
            place = fresh_index(inside, *inside.shape)
            mask = nodes.Stack(
                nodes.Indicator(sp.Gt(nodes.Entry(inside, place), 0, evaluate=False)), (place, 1, step.shape[0])
            )
            names = {known: name for name, known in page.context.definitions.items()}
            if mask not in names:
                if not _is_layered(objective):
                    page.say("The derivative of ReLU is the indicator of a positive input. Define")
                letters = [objective.written, *page.context.definitions, *[each.expr for each in objective.letters]]
                names[mask] = page.define(
                    symbol_for_value(unused("sgrtq", *letters), mask), mask, "the derivative of ReLU is an indicator"
                ).left
            value = value.xreplace({step: names[mask]})
    steps = value.atoms(nodes.UnitStep)
    value = value.xreplace(
        {step: nodes.Indicator(sp.Gt(step.args[0], 0, evaluate=False)) for step in steps if not step.has(nodes.ENTRY)}
    )
    halves = {
        each: entrywise(lambda z: (1 + sp.sign(z)) / 2, each.body)
        for each in value.atoms(nodes.Entrywise)
        if each.function.has(nodes.UnitStep)
    }
    return substitute(value, halves)  # a matrix of them has no notation of its own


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
        value = _with_masks(page, tidy(raw, context), objective)
        define_notation(page, value)
        page.say(f"Differentiating with respect to ${latex(variable)}$,")
        slope = write_derivative(replace(start, value=_moving_terms(start.value, variable)), variable, context, value)
        if random.random and (linear := rules.distribute.then(rules.linearity)(slope.value, random)) != slope.value:
            slope = slope.rewrite(linear, "linearity of expectation")
        _in_names(slope, objective).conclude(_result_name("gradient", variable, objective))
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
            _in_names(line, objective).conclude(_result_name("hessian", variable, objective))


def _moving_terms(expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """A sum without its terms that are constant in the variable, so that many variables do not each cost the whole."""
    terms = [term for term in terms_of(expr) if varies_with(term, variable)]
    return plus(*terms) if terms and expr.is_Add else expr


def _in_names(line: DerivedLine, objective: TypedObjective) -> DerivedLine:
    """Continue the line with the user's names for parts in place of their values, if that is shorter."""
    names = {objective.written_out(name): name for name, _ in objective.parts}
    value = line.value.xreplace({whole: name for whole, name in names.items() if not whole.is_symbol})
    return line.rewrite(value, "the names above") if objective.parts and length(value) < length(line.value) else line


# Backpropagation


def _has_families(objective: TypedObjective) -> bool:
    return any(letter_of(name) != name for name, _ in objective.parts)


def _is_layered(objective: TypedObjective) -> bool:
    """Whether backpropagation applies: the expression is a number with named parts, or a network in one formula."""
    whole = all(each.is_Symbol or isinstance(each, sp.MatrixSymbol) for each in objective.variables)
    if not whole or is_matrix(objective.written) or _has_families(objective):
        return False
    return bool(objective.parts) or len(_layered(objective).parts) > 1 and not objective.written.has(sp.Sum)


def _layered(objective: TypedObjective) -> TypedObjective:
    """Give a name to each pre-activation, which is a vector such as W x + b inside a function."""
    parts: list[tuple[sp.Expr, sp.Expr]] = []
    every = sp.Tuple(
        objective.written, *[sp.Tuple(*part) for part in objective.parts], *[each.expr for each in objective.letters]
    )
    letter = unused("zaus", every)

    def is_layer(node: sp.Expr) -> bool:
        weights = [run[0] for term in terms_of(plain(node)) if (run := factors_of(term)[1])[1:]]
        if not is_matrix(node):
            return not node.is_Atom and varies_with(node, *objective.variables)
        return node.shape[1] == 1 and any(each in objective.variables for each in weights)

    def name_argument(node: sp.Expr) -> sp.Expr:
        if not is_layer(node.args[0]):
            return node
        terms = terms_of(node.args[0])
        targets = [term for term in terms if isinstance(node, nodes.Norm) and not objective.varies(term)]
        own = [term for term in terms if term not in targets]
        value = nodes.Terms(*own) if own[1:] else own[0]
        if value not in [known for _, known in parts]:
            parts.append(
                (
                    symbol_for_value(
                        f"{letter}_{{{sum(name.name.startswith(letter + '_') for name, _ in parts) + 1}}}", value
                    ),
                    value,
                )
            )
        name = next(name for name, known in parts if known == value)
        return node.func(nodes.Terms(name, *targets) if targets else name, *node.args[1:])

    kinds = (nodes.Entrywise, nodes.Softmax, nodes.Norm)
    for name, value in objective.parts:
        is_unit = isinstance(value, nodes.Sigmoid | nodes.Relu | sp.tanh)  # one neuron
        parts.append((name, name_argument(value) if is_unit else everywhere(value, kinds, name_argument)))
    return replace(objective, written=everywhere(objective.written, kinds, name_argument), parts=tuple(parts))


def _backpropagate(page: Derivation, objective: TypedObjective, tidy: Rule) -> None:
    """Write the forward pass, then the gradient in each part in reverse order, then that in each variable."""
    context, variables = page.context, objective.variables
    for name, value in objective.parts:
        page.define(name, value, "the forward pass" if name == objective.parts[0][0] else "")
    function = page.define(objective.function, objective.written)
    passed = [plain(objective.written)]  # numbers whose gradients add up to that of the function
    parts = _with_outputs_absorbed(objective, passed)
    _write_last_slope(page, function, parts, passed[0], objective, tidy)
    page.say(
        f"Going backwards, each $\\delta$ is the gradient of ${latex(function.left)}$ in one part, by the chain rule. "
        "Define"
    )
    layers = [name for name, value in parts if varies_with(value, *variables) or name in variables]
    weights: dict[sp.Expr, sp.Expr] = {}  # a placeholder for each gradient, which is constant in later derivatives
    deltas: dict[sp.Expr, sp.Expr] = {}
    for name, value in reversed(parts):
        if not objective.varies(name):
            continue
        slope = _with_masks(page, tidy(_gradient(passed, name, weights, context), context), objective)
        if name in layers:
            label = rf"\delta_{{{layers.index(name) + 1}}}" if layers[1:] else r"\delta"
            delta = symbol_for_value(
                unused([label, label.replace("delta", "eta")], *[each.expr for each in objective.letters]), slope
            )
            deltas[delta] = _folded(slope, objective.parts)
            slope = page.define(delta, deltas[delta], f"the gradient in ${latex(name)}$").left
        held = symbol_for_value(f"held {len(weights)}", name)
        weights[held] = slope
        passed.append(inner(held, value))
    slopes = [
        _with_masks(page, tidy(_gradient(passed, variable, weights, context), context), objective)
        for variable in variables
    ]
    define_notation(page, sp.Tuple(*slopes))
    page.say("Each variable gets what is passed back to the parts that hold it:")
    for variable, slope in zip(variables, slopes, strict=True):
        value = _folded(slope, objective.parts)
        line = DerivedLine(page.draft, function.derivative(variable), value).rewrite(value, "chain rule")
        if len(deltas) == 1 and value.has(*deltas):
            line = line.rewrite(substitute(value, deltas), "substitute")
        line.conclude(_result_name("gradient", variable, objective))


def _write_last_slope(
    page: Derivation, function: DerivedLine, parts: Parts, loss: sp.Expr, objective: TypedObjective, tidy: Rule
) -> None:
    """Write the gradient in the last part, where the backward pass starts."""
    if not parts or not objective.varies(parts[-1][0]):
        return
    name, context = parts[-1][0], page.context
    raw = derivative(loss, name, context.symmetric(loss))
    is_by_entries = any(entry.body == name for entry in loss.atoms(nodes.Entry))  # the checker cannot then vary it
    if not raw.has(nodes.UnitStep) and not is_by_entries:
        value = _folded(tidy(raw, context), objective.parts)
        define_notation(page, value)
        page.say("The backward pass starts from")
        line = DerivedLine(page.draft, function.derivative(name), raw)
        line.rewrite(_folded(raw, objective.parts), reason_for(loss, name)).rewrite_if_changed(value, "simplify")


def _with_outputs_absorbed(objective: TypedObjective, passed: list[sp.Expr]) -> Parts:
    """The parts, without a last softmax or sigmoid. That goes into `passed[0]`, since it simplifies with the loss."""
    parts = [(name, plain(value)) for name, value in objective.parts]
    name, value = parts[-1]
    if (
        value.has(nodes.Softmax, nodes.Sigmoid)
        and name not in objective.variables
        and not varies_with(value, *objective.variables)
    ):
        passed[0] = plain(substitute(passed[0], {name: value}))
        return parts[:-1]
    return parts


def _gradient(
    passed: Sequence[sp.Expr], variable: sp.Expr, weights: Mapping[sp.Expr, sp.Expr], context: Context
) -> sp.Expr:
    total = plus(*passed)
    return plain(substitute(derivative(total, variable, context.symmetric(total)), weights))


def _folded(expr: sp.Expr, parts: Parts) -> sp.Expr:
    """Replace the value of each nonlinear part by its name."""
    return substitute(
        expr, {plain(value): name for name, value in parts if not is_affine(plain(value), *value.free_symbols)}
    )

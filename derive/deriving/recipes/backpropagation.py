"""The gradient of an expression in layers, written as a forward and a backward pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import entrywise, factors_of, fresh_index, plain, plus, substitute, terms_of
from derive.algebra.dependence import is_affine
from derive.algebra.differentials import derivative
from derive.algebra.linear import inner
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Rule
from derive.algebra.rules.parts import everywhere, letter_of, varies_with
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import field_name, symbol_for_value, unused
from derive.deriving.requests.objective import TypedObjective
from derive.deriving.solving.slopes import define_notation, reason_for

Parts = Sequence[tuple[sp.Expr, sp.Expr]]


def result_name(kind: str, variable: sp.Expr, objective: TypedObjective) -> str:
    """Such as `gradient`, or `gradient_w` if there are several variables."""
    return kind + f"_{field_name(variable)}" * (len(objective.variables) > 1)


def with_masks(page: Derivation, value: sp.Expr, objective: TypedObjective) -> sp.Expr:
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
                if not is_layered(objective):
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


def _has_families(objective: TypedObjective) -> bool:
    return any(letter_of(name) != name for name, _ in objective.parts)


def is_layered(objective: TypedObjective) -> bool:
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


def backpropagate(page: Derivation, objective: TypedObjective, tidy: Rule) -> None:
    """Write the forward pass, then the gradient in each part in reverse order, then that in each variable."""
    objective = _layered(objective)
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
        slope = with_masks(page, tidy(_gradient(passed, name, weights, context), context), objective)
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
        with_masks(page, tidy(_gradient(passed, variable, weights, context), context), objective)
        for variable in variables
    ]
    define_notation(page, sp.Tuple(*slopes))
    page.say("Each variable gets what is passed back to the parts that hold it:")
    for variable, slope in zip(variables, slopes, strict=True):
        value = _folded(slope, objective.parts)
        line = DerivedLine(page.draft, function.derivative(variable), value).rewrite(value, "chain rule")
        if len(deltas) == 1 and value.has(*deltas):
            line = line.rewrite(substitute(value, deltas), "substitute")
        line.conclude(result_name("gradient", variable, objective))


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
    """The parts, less a final softmax or sigmoid. That is put into the loss, `passed[0]`, with which it simplifies."""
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

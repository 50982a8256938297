"""A step that writes out a density whose law the text gives only by name, as "the normal likelihood" does."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from derive.checking.doubts.case import Doubt
from derive.checking.roles.citing import ask_citing
from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.reading import Claim, Reading, Search
from derive.checking.trials.densities import is_density
from derive.checking.trials.difference import difference, signed_terms
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.joint.notation import heads
from derive.reading.definitions import Definition
from derive.reading.families import FAMILIES
from derive.reading.names import light, readable
from derive.reading.scope import Scope
from derive.reading.tree import ONE, TWO, ZERO, Node, literal, make, minus

Parameters = tuple[Node, ...]


def by_a_known_density(link: Link, costs: Costs) -> Iterator[Reading]:
    """A p(x) that has no model becomes a formula, which is then a known density in plain parameters."""
    if link.sign in EQUALS and not link.first and any(side.has("call") for side in link.sides):
        yield Search(costs.identity, partial(_claims, link, costs.identity))


def _claims(link: Link, cost: int) -> Iterator[Claim]:
    parts, scope = difference(*link.sides), link.scope
    own, formula = parts if _densities(parts[0]) else parts[::-1]
    if len(calls := _densities(own)) != 1 or _densities(formula):
        return
    if scope.definitions.find(call := calls[0]) or len(heads(call)) != 1:
        return
    point = heads(call)[0]
    if point.op not in ("sym", "member") or point not in formula.walk() or _has_a_model(point.name, scope):
        return
    for name, parameters in ((name, each) for name, guess in _GUESSES.items() for each in guess(formula, point)):
        model = Node("density", (point, *parameters), name, call.span)
        said = f"{text_of(call, 'the density')} is the {FAMILIES[name].title} density, with the parameters written here"
        weight = Evidence.TYPICAL if name in scope.usage.laws or name == "normal" else Evidence.OUT_OF_REACH
        remedy = f"check the formula against the law of {readable(point.name)}, and state that law before this step"
        doubt = Doubt("unknown-law", f"this is not quite a {FAMILIES[name].title} density", remedy, weight)
        yield Claim(
            cost,
            ask_citing(link, [Definition(call, model, model)]),
            link.left.span,
            link.right.span,
            doubts=(doubt,),
            presumed=(said,),
            unstated="" if _is_all_that_is_said(model, scope) else said,
        )


def _is_all_that_is_said(model: Node, scope: Scope) -> bool:
    """Whether the prose names this law and no other, and has no word or number that could set its parameters."""
    has_count = model.name == "binomial" and not model.args[1].free
    return scope.usage.laws == {model.name} and "parameters in words" not in scope.usage.topics and not has_count


def _densities(tree: Node) -> list[Node]:
    return list(dict.fromkeys(node for node in tree.walk() if node.op == "call" and is_density(node)))


def _has_a_model(name: str, scope: Scope) -> bool:
    """Whether the text says more of a variable's law than its name, so that the formula must agree with that."""
    spellings = {name, light(name), light(name).upper()}
    known = (scope.about(each) for each in spellings if not scope.is_distant(each))
    is_stated = any(facts.law or facts.mean or facts.variance or "unknown law" in facts.traits for facts in known)
    return is_stated or any(map(scope.definitions.has_value, spellings))


def _others(formula: Node, *parts: Node) -> list[Node]:
    """The names in a formula that none of the parts has, and that count no terms, in written order."""
    runs = (node for node in formula.walk() if node.op in ("sum", "prod"))
    taken = {node for part in (*parts, *(end for run in runs for end in run.args[1:])) for node in part.walk()}
    return list(dict.fromkeys(node for node in formula.walk() if node.op in ("sym", "member") and node not in taken))


def _exponent(formula: Node) -> Node:
    return next((node.args[0] for node in formula.walk() if node.name == "exp"), ZERO)


def _base(formula: Node, point: Node) -> Node | None:
    """What is raised to the power of the point."""
    return next((node.args[0] for node in formula.walk() if node.op == "pow" and node.args[1] == point), None)


def _normal(formula: Node, point: Node) -> Iterator[Parameters]:
    """Each term beside the point is taken to be subtracted, so that a wrong sign is not taken for another mean."""
    exponent = _exponent(formula)
    if not any(node.op == "pow" and literal(node.args[1]) and point in node.walk() for node in exponent.walk()):
        return
    sums = ([term for _, term in signed_terms(node)] for node in exponent.walk() if node.op == "add")
    terms = [term for term in next((each for each in sums if point in each), []) if term != point]
    mean = make("add", *terms) if terms[1:] else terms[0] if terms else ZERO
    match _others(formula, point, mean):
        case []:
            yield mean, ONE
        case [scale] if any(node.op == "pow" and node.args[0] == scale for node in formula.walk()):
            yield mean, make("pow", scale, TWO)
        case [scale]:
            is_divisor = any(node.op == "div" and scale in node.args[1].walk() for node in exponent.walk())
            yield mean, scale if is_divisor else make("div", ONE, scale)


def _rate(name: Node, exponent: Node) -> Node:
    """The name, or its reciprocal if the exponent divides, as it does by a scale."""
    return make("div", ONE, name) if exponent.has("div") else name


def _exponential(formula: Node, point: Node) -> Iterator[Parameters]:
    exponent, rates = _exponent(formula), _others(formula, point)
    if len(rates) == 1 and point in exponent.walk() and not formula.has("pow", "call"):
        yield (_rate(rates[0], exponent),)


def _poisson(formula: Node, point: Node) -> Iterator[Parameters]:
    if (rate := _base(formula, point)) and _exponent(formula) != ZERO:
        yield (rate,)


def _bernoulli(formula: Node, point: Node) -> Iterator[Parameters]:
    if (chance := _base(formula, point)) and not formula.has("fn") and not _others(formula, point, chance):
        yield (chance,)


def _binomial(formula: Node, point: Node) -> Iterator[Parameters]:
    trials = next((node.args[0] for node in formula.walk() if node.name == "binom" and node.args[1] == point), None)
    if trials and point not in trials.walk() and (chance := _base(formula, point)):
        yield trials, chance


def _shapes(formula: Node, bases: Sequence[Node]) -> list[Node]:
    """The name in the power of each base, as α is in x^{α - 1}."""
    powers = (node.args[1] for base in bases for node in formula.walk() if node.op == "pow" and node.args[0] == base)
    return [name for power in powers for name in _others(power)[:1]]


def _gamma(formula: Node, point: Node) -> Iterator[Parameters]:
    shape, rate = _shapes(formula, [point]), _others(exponent := _exponent(formula), point)
    if len(shape) == len(rate) == 1 and formula.has("call") and point in exponent.walk():
        yield shape[0], _rate(rate[0], exponent)


def _beta(formula: Node, point: Node) -> Iterator[Parameters]:
    shapes = _shapes(formula, [point, minus(ONE, point), make("add", ONE, point)])
    if len(shapes) == 2 and formula.has("call"):
        yield tuple(shapes)


# For each family, the parameters that a formula in a point would have if it were that density.
_GUESSES: dict[str, Callable[[Node, Node], Iterator[Parameters]]] = {
    "normal": _normal,
    "exponential": _exponential,
    "poisson": _poisson,
    "bernoulli": _bernoulli,
    "binomial": _binomial,
    "gamma": _gamma,
    "beta": _beta,
}

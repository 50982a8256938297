"""What well-known notation means in a text that does not define it."""

import re
from collections.abc import Callable
from functools import partial

from derive.reading.facts import ANY, SCALAR
from derive.reading.families import FAMILIES
from derive.reading.names import bold, bold_and_light, is_bold, light, readable, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import (
    INFINITY,
    MOMENTS,
    ONE,
    TWO,
    ZERO,
    Node,
    Op,
    arguments,
    function,
    make,
    minus,
    num,
    substitute,
    sym,
)

Meaning = tuple[Node, str]  # and what the reader must be told was assumed
_NO_MOMENT = frozenset({"parameter", "described", "arbitrary"})  # the text says what else it is
_MARGIN = re.compile(r"(.+)[_^]\{([*.]{2,3})\}")


def usual_meaning(node: Node, scope: Scope) -> Meaning | None:
    for rule in _RULES.get(node.op, ()):
        if meaning := rule(node, scope):
            return meaning
    return None


def may_have_usual_meaning(symbol: str) -> bool:
    """Whether a symbol is μ or has a bar or a subscript, as each one that `usual_meaning` knows does."""
    return "_" in symbol or symbol.startswith((r"\bar", r"\mu"))


def mean_of(body: Node, index: Node) -> Node:
    return make("div", make("sum", body, index, ONE, ANY), count_of(body, index))


def count_of(body: Node, index: Node) -> Node:
    return Node("sum", (body, index, ONE, ANY), "count")


def sample_covariance(x: Node, y: Node, index: Node, is_unbiased: bool = True) -> Node:
    """The covariance of two members over `index`, or the variance if they are the same. Unbiased divides by n - 1."""
    left, right = (minus(member, mean_of(member, index)) for member in (x, y))
    spread = make("sum", make("pow", left, TWO) if x == y else make("mul", left, right), index, ONE, ANY)
    count = count_of(x, index)
    return make("div", spread, minus(count, ONE) if is_unbiased else count)


def _sample_mean(node: Node, scope: Scope) -> Meaning | None:
    name = under("bar", node.name)
    if name is None or "event" in scope.about(name).traits:
        return None
    if node.op == "member" and node.args[0].name not in ("n", "N") and node.args[0] != scope.about(name).length:
        return None
    name = name.partition("_")[0] if name.endswith(("_{n}", "_{N}")) else name
    facts = scope.about(name)
    is_matrix = facts.shape is not None and facts.shape[1] != ONE
    if is_matrix or not (facts.length or facts.shape or {name, light(name)} & scope.usage.indexed):
        return None
    family = light(name) if is_bold(name) and name not in scope.usage.indexed else name
    index = sym("i'")
    note = f"{readable(node.name)} is the mean of the {readable(name)}_i"
    return mean_of(Node("member", (index,), family), index), note


def _margin(node: Node, scope: Scope) -> Meaning | None:
    """Read y_{i.} as a total over the index that the dot stands for, and as a mean where it has a bar."""
    found = _MARGIN.fullmatch(node.name)
    family = found and (under("bar", found[1]) or found[1])
    if not found or not family or not any(mention.startswith(family + "_ij") for mention in scope.usage.mentions):
        return None
    kept = iter(node.args)
    indices = [next(kept) if mark == "*" else sym("i" + "'" * at) for at, mark in enumerate(found[2], 2)]
    value = Node("member", tuple(indices), family)
    for index in reversed([index for index, mark in zip(indices, found[2], strict=True) if mark == "."]):
        value = make("sum", value, index, ONE, ANY) if family == found[1] else mean_of(value, index)
    return value, "a dot stands for an index that is summed over, in groups of equal size"


def _sample_moment(node: Node, scope: Scope) -> Meaning | None:
    """The meaning of s_x, s_xy or r_xy, where the text calls it a sample quantity."""
    letter, _, label = node.name.partition("_")
    data = label.strip("{}")
    if letter not in ("s", "r") or data not in ("x", "y", "xy") or "sample" not in scope.about(node.name).traits:
        return None
    index = sym("i'")

    def covariance(a: str, b: str) -> Node:
        return sample_covariance(Node("member", (index,), a), Node("member", (index,), b), index)

    value = covariance(data[0], data[-1])
    if letter == "r":
        value = make("div", value, function("sqrt", make("mul", covariance("x", "x"), covariance("y", "y"))))
    return function("sqrt", value) if len(data) == 1 else value, "sample variances divide by n - 1"


def _population_moment(node: Node, scope: Scope) -> Meaning | None:
    """The meaning of μ_X, σ_X, σ_XY, ρ_XY, or the μ of E[X - μ], where nothing gives the moments of X and Y."""
    letter, _, label = node.name.partition("_")
    if letter not in (r"\mu", r"\sigma", r"\rho") or not scope.usage.averaged:
        return None
    centred = [name for name, centre in scope.usage.centres if centre == node.name]
    is_bare = not label and len(centred) == 1 and node.name == r"\mu" and node.name not in scope.facts
    names = centred[0] if is_bare else readable(label).replace(",", "")
    names = names.upper() if set(names) <= {*"xyz"} else names
    rule = _MOMENTS.get((stem(letter), len(names)))
    if not rule or not (names.isupper() and set(names) <= scope.usage.averaged):
        return None
    is_stated = any(facts.law or facts.mean or facts.variance for facts in map(scope.about, names))
    if is_stated or node.name in scope.usage.variables or scope.about(node.name).traits & _NO_MOMENT:
        return None
    return rule[0](*map(sym, names)), f"{readable(node.name)} is the {rule[1]} of {' and '.join(names)}"


def deviation(x: Node) -> Node:
    return function("sqrt", make("Var", x))


def correlation(x: Node, y: Node) -> Node:
    return make("div", make("Cov", x, y), make("mul", deviation(x), deviation(y)))


_MOMENTS: dict[tuple[str, int], tuple[Callable[..., Node], str]] = {
    ("mu", 1): (partial(make, "E"), "mean"),
    ("sigma", 1): (deviation, "standard deviation"),
    ("sigma", 2): (partial(make, "Cov"), "covariance"),
    ("rho", 2): (correlation, "correlation"),
}


def _function_in_words(node: Node, scope: Scope) -> Meaning | None:
    """The function that the prose says a letter is. Beside the standard normal Φ, φ is its density."""
    usage, traits = scope.usage, scope.about(node.name).traits
    if len(node.args) > 1 or node.args[0].op == "given":
        return None
    is_paired = node.name == r"\phi" and "standard normal" in usage.topics and r"\Phi" in usage.called
    is_usual = is_paired and not traits and "transposes" not in usage.topics  # else it may be a feature map
    if is_usual or "phi" in traits and ("Phi" not in traits or stem(node.name).islower()):
        note = f"{readable(node.name)} is the standard normal density"
        return make("density", node.args[0], ZERO, ONE, name="normal"), note
    name = next((name for name in ("sigmoid", "softmax", "relu", "tanh", "Phi") if name in traits), None)
    return (function(name, *node.args), "") if name else None


def _named_function(node: Node, scope: Scope) -> Meaning | None:
    typed = node.span.text.partition("(")[0] if node.span else ""
    name, note = _FUNCTIONS.get((node.name, len(node.args))) or _FUNCTIONS.get((typed, len(node.args)), ("", ""))
    traits = scope.about(node.name).traits
    is_redefined = node.name.endswith("^{-1}") and scope.definitions.function(node.name.removesuffix("^{-1}"))
    if not name or node.args[-1].op == "given" or "activation" in traits or is_redefined:
        return None
    if name == "digamma" and "function" in traits and "digamma" not in scope.usage.topics:
        return None
    return function(name, *node.args), note


_FUNCTIONS = {
    (r"\sigma", 1): ("sigmoid", "σ is the logistic function"),
    (r"\psi", 1): ("digamma", "ψ is the digamma function"),
    (r"\psi_{1}", 1): ("trigamma", "ψ_1 is the trigamma function"),
    ("gamma", 1): ("gamma", ""),
    ("beta", 2): ("beta", ""),
    (r"\Gamma", 1): ("gamma", ""),
    (r"\Phi", 1): ("Phi", "Φ is the standard normal distribution function"),
    (r"\Phi^{-1}", 1): ("probit", "Φ is the standard normal distribution function"),
    ("B", 2): ("beta", "B is the beta function"),
    (r"\mathrm{B}", 2): ("beta", ""),
    ("C", 2): ("binom", "C(n, k) is the binomial coefficient"),
}


def expected_under(density: Node, body: Node) -> Node:
    """The expectation of a body under a density such as q(z | x)."""
    total = make("mul", density, body)
    for variable in density.args:
        if variable.op != "given":
            total = make("over", total, variable, name="integral")
    return total


_WITH_DIVERGENCE = frozenset({"bernoulli", "poisson", "exponential", "normal"})


def _divergence(node: Node, scope: Scope) -> Meaning | None:
    pair = arguments(node)
    if "KL" not in node.name or len(pair) != 2:
        return None
    p, q = pair
    if p.op == q.op == "law" and p.name in _WITH_DIVERGENCE:
        x, family = sym("x'"), FAMILIES[p.name]
        low, high = family.values[:2]
        ends = (
            num(low) if isinstance(low, int) else make("neg", INFINITY),
            num(high) if isinstance(high, int) else INFINITY,
        )
        p, q = (Node("density", (x, *law.args), law.name) for law in pair)
        return make(
            "sum" if family.discrete else "integral", make("mul", p, function("log", make("div", p, q))), x, *ends
        ), ""
    if p.op == q.op == "sym" and (point := scope.usage.arguments.get(p.name) or scope.usage.arguments.get(q.name)):
        p, q = (Node("call", (point,), name.name) for name in pair)
    if p.op == q.op == "call":
        return expected_under(p, function("log", make("div", p, q))), ""
    if p.op == q.op == "sym" and all(set(bold_and_light(name.name)) & scope.usage.indexed for name in pair):
        index = sym("i'")
        p, q = (Node("member", (index,), light(name.name)) for name in pair)
        return make("sum", make("mul", p, function("log", make("div", p, q))), index, ONE, ANY), ""
    return None


def _estimator_error(node: Node, scope: Scope) -> Meaning | None:
    """The meaning of Bias or MSE, for an estimate whose hat shows which parameter it estimates."""
    estimate = node.args[0]
    parameter = under("hat", estimate.name.partition("_")[0]) if estimate.op in ("sym", "call") else None
    if parameter is None or node.name.lower() not in (r"\mathrm{bias}", r"\mathrm{mse}"):
        return None
    error = minus(estimate, node.args[1] if len(node.args) == 2 else Node(estimate.op, estimate.args, parameter))
    squared = make("pow", function("norm", error), TWO)
    note = f"{readable(estimate.name)} estimates {readable(parameter)}"
    return make("E", error if node.name.lower() == r"\mathrm{bias}" else squared), note


def _mirrored_block(node: Node, scope: Scope) -> Meaning | None:
    """Read Σ_21 or Σ_yx as the transpose of Σ_12 or Σ_xy, if the text has that too."""
    letter, _, label = node.name.partition("_")
    pair = [index.name for index in node.args] or list(label.strip("{}"))
    if stem(letter) != "Sigma" or len(pair) != 2 or node.free != {node.name} or pair[0] <= pair[1]:
        return None
    if f"{letter}_{pair[1]}{pair[0]}" not in scope.usage.mentions or scope.about(letter).denied:
        return None
    mirror = node.with_args(*node.args[::-1]) if node.args else sym(f"{letter}_{{{pair[1]}{pair[0]}}}")
    return make("transpose", mirror), f"{readable(letter)} is symmetric"


def _first_difference(node: Node, scope: Scope) -> Meaning | None:
    """Read Δy_t as y_t - y_{t-1}, in a text about time series."""
    name = node.name.removeprefix(r"\Delta ")
    if name == node.name or len(node.args) != 1 or "time series" not in scope.usage.topics:
        return None
    now, before = (Node("member", (time,), name) for time in (node.args[0], minus(node.args[0], ONE)))
    return minus(now, before), "Δ takes first differences"


def _diagonal_entries(node: Node, scope: Scope) -> Meaning | None:
    """Read lambda_i as a diagonal entry of Lambda, if that is declared diagonal."""
    letter = stem(node.name)
    capital = node.name.replace(letter, letter.title())
    owner = next((name for name in (capital, bold(capital)) if "diagonal" in scope.about(name).traits), None)
    if owner is None or capital == node.name or len(node.args) != 1:
        return None
    if is_bold(node.name) or scope.about(node.name).shape not in (None, SCALAR):
        return None
    return make("entry", sym(owner), *node.args, *node.args), ""


def _under_own_density(node: Node, scope: Scope) -> Meaning | None:
    """Write a moment as an integral or sum, if its one random variable has a density that the text gives."""
    random = [name for name in node.free if "random" in scope.about(name).traits]
    if len(random) != 1 or node.args[-1].op == "given":
        return None
    facts = scope.about(random[0])
    definition = scope.definitions.find(facts.density) if facts.density and not facts.law else None
    if definition is None or definition.name.args[0].op != "sym":
        return None
    if any(part.op == "member" and part.name == random[0] for part in node.walk()):
        return None
    if node.op in ("Var", "Cov"):
        x, y = node.args[0], node.args[-1]
        return minus(make("E", make("mul", x, y)), make("mul", make("E", x), make("E", y))), ""
    variable, point = definition.name.args[0], sym("u'")
    about = scope.about(variable.name)
    ends = {sign[0]: bound for sign, bound in (*about.bounds, *facts.bounds)}
    if not ends and not definition.body.has("cases") and "real" not in about.traits:
        return None
    body = _outside_moments(node.args[0], sym(random[0]), point)
    weighted = make(
        "mul", make("indicator", body) if node.op == "P" else body, substitute(definition.body, {variable: point})
    )
    op: Op = "sum" if "integer" in about.traits | facts.traits else "integral"
    return make(op, weighted, point, ends.get(">", make("neg", INFINITY)), ends.get("<", INFINITY)), ""


def _outside_moments(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    return node if node.op in MOMENTS else node.map(lambda arg: _outside_moments(arg, old, new))


_RULES: dict[Op, tuple[Callable[[Node, Scope], Meaning | None], ...]] = {
    "sym": (_margin, _sample_mean, _sample_moment, _population_moment, _mirrored_block),
    "member": (_margin, _sample_mean, _first_difference, _diagonal_entries, _mirrored_block),
    **dict.fromkeys(MOMENTS, (_under_own_density,)),
    "call": (_function_in_words, _named_function, _divergence, _estimator_error),
}

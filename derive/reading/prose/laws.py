"""What a law, as it is written, says of its variable and of its parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.reading.definitions import is_square
from derive.reading.facts import Facts, merged
from derive.reading.families import FAMILIES, family_named
from derive.reading.names import stem
from derive.reading.prose.domains import COUNT, POSITIVE, PROBABILITY
from derive.reading.prose.subjects import Declaration, Subject, traits, value_of
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.tree import ONE, TWO, ZERO, Node, arguments, make, num

_DOMAINS = {"positive": POSITIVE, "probability": PROBABILITY, "count": COUNT, "real": Facts()}
_FIRST_PARAMETERS = frozenset({"shape", "mean", "loc", "mu", "n", "size", "a", "alpha", "k", "low", "min"})
_BY_RATE = {"P": "poisson", "E": "exponential"}  # letters that name a law only when its parameter is λ
_RECIPROCALS = frozenset({("gamma", "scale"), ("exponential", "scale"), ("exponential", "mean"), ("laplace", "rate")})


def law_in(written: Node, scope: Scope) -> Facts | None:
    """The facts that `~ N(m, v)` gives; None if the law is not in the table."""
    if written.op == "tuple" and len(written.args) == 2:
        return Facts(mean=value_of(written.args[0], scope), variance=value_of(written.args[1], scope))
    if written.op == "sup" and written.args[0].op == "sub" and stem(written.args[0].args[0].name) == "chi":
        return law_facts("chi2", [value_of(written.args[0].args[1], scope)])
    if noise := _noise(written, scope):
        return noise
    if written.op == "mul" and written.args[-1].op in ("apply", "paren", "tuple"):
        last = written.args[-1]
        family = family_named(_spelled(written)) or family_named(stem(written.args[0].name))
        items = last.args[1:] if last.op == "apply" else last.args
        return law_facts(family, [value_of(item, scope) for item in items]) if family else None
    if written.op not in ("apply", "fn"):
        return None
    head = written.name if written.op == "fn" else next(p.name for p in written.args[0].walk() if p.op == "sym")
    family = family_named(stem(head))
    items = written.args[1].args if written.args[1].op == "tuple" else arguments(make("call", *written.args[1:]))
    parameters = [value_of(item.args[1] if item.op == "rel" else item, scope) for item in items]
    names = [stem(item.args[0].name).lower() if item.op == "rel" else "" for item in items]
    if family and any(names):
        parameters = _by_name(family, names, parameters)
    if stem(head) in ("B", "Gamma") and len(parameters) == 1:
        family = "bernoulli"
    if stem(head) in _BY_RATE and [stem(parameter.name) for parameter in parameters] == ["lambda"]:
        family = _BY_RATE[stem(head)]
    if not family or stem(head) == "p" or family == "chi2" and parameters[1:]:  # with two it is noncentral
        return None
    return law_facts(family, parameters[-len(FAMILIES[family].domains) :])


def _spelled(written: Node) -> str:
    """The letters before the bracket of a law, which parse as factors unless they are one word."""
    factors = written.args if written.op == "mul" else (written,)
    return "".join(stem((factor.args[0] if factor.op == "apply" else factor).name) for factor in factors)


def _noise(written: Node, scope: Scope) -> Facts | None:
    """The facts for a sequence that is WN(m, v), IID(m, v) or NID(m, v)."""
    last, word = written.args[-1] if written.op == "mul" else written, _spelled(written).upper()
    if last.op != "apply" or len(last.args) != 3 or word not in ("WN", "IID", "NID", "NIID"):
        return None
    mean, variance = (value_of(item, scope) for item in last.args[1:])
    moments = word[0] == "N" and law_facts("normal", [mean, variance]) or Facts(mean=mean, variance=variance)
    return merged(moments, traits("independent", "uncorrelated" if word == "WN" else "identical"))


def _by_name(family: str, names: Sequence[str], values: Sequence[Node]) -> list[Node]:
    """Put named parameters, as in Gamma(scale = 2, shape = 3), into the family's own order and meaning."""
    pairs = (
        sorted(zip(names, values, strict=True), key=lambda pair: pair[0] not in _FIRST_PARAMETERS)
        if all(names)
        else zip(names, values, strict=True)
    )
    return [restated(family, name, value) for name, value in pairs]


def restated(family: str, meaning: str, value: Node) -> Node:
    """Convert a scale, deviation, mean or precision to the last parameter of the family's row in the table."""
    if meaning in ("sd", "std", "sigma", "deviation", "scale") and family == "normal":
        return make("pow", value, TWO)
    is_reciprocal = meaning == "precision" or (family, meaning) in _RECIPROCALS
    return make("div", ONE, value) if is_reciprocal else value


def as_variance(words: str, value: Node) -> Node:
    """The square of a value that the words call a standard deviation; any other as it is."""
    return make("pow", value, TWO) if "deviation" in words or "std" in words else value


def law_facts(family: str, parameters: Sequence[Node]) -> Facts | None:
    """The facts for a law, with its support as bounds; None if it has the wrong number of parameters."""
    row = FAMILIES[family]
    if len(parameters) != len(row.parameters):
        return None
    facts = Facts(law=Node("law", tuple(parameters), family), traits=frozenset({"integer"} if row.discrete else ()))
    if row.discrete and row.values[:2] == (0, 1):
        return replace(facts, choices=(ZERO, ONE))
    bounds = [  # a continuous variable is almost surely not at a fixed end
        (sign if row.discrete else sign[0], num(end)) if isinstance(end, int) else (sign, end)
        for sign, end in row.bounds(row.values, parameters)
    ]
    return replace(facts, bounds=tuple(bounds))


def implied(facts: Facts) -> Iterator[Declaration]:
    """The facts that a law or a variance implies about its parameters."""
    parameters: list[tuple[Node, str]] = (
        list(zip(facts.law.args, FAMILIES[facts.law.name].domains, strict=True)) if facts.law else []
    )
    parameters += [(moment, kind) for moment, kind in ((facts.mean, "real"), (facts.variance, "positive")) if moment]
    has_covariance = facts.law is None or facts.law.name == "normal"
    for parameter, kind in parameters:
        for factor in parameter.args if parameter.op == "mul" and kind == "positive" else (parameter,):
            factor = factor.args[1] if factor.op == "div" and factor.args[0] == ONE and kind == "positive" else factor
            base = factor.args[0] if factor.op == "pow" else factor
            if kind == "positive" and factor.op == "add" and factor.args[0] == ONE and factor.args[1].op == "neg":
                chance = factor.args[1].args[0]
                yield from [(Subject(chance.name), PROBABILITY)] * (chance.op == "sym" and chance in parameter.args)
            if base.op not in ("sym", "member"):
                continue
            name = label_of(base) if base.op == "member" and len(base.free) == 1 else base.name
            if kind == "positive" and has_covariance and stem(name)[0].isupper() and not is_square(factor):
                yield Subject(name), traits("symmetric", "definite")
            else:
                yield Subject(name), merged(_DOMAINS[kind], traits("parameter"))
    if facts.law and facts.law.name == "uniform" and facts.law.args[1].op == "sym":
        yield Subject(facts.law.args[1].name), Facts(bounds=((">", facts.law.args[0]),))

"""Declarations written as mathematics: `x in R^d`, `0 < p < 1`, `X ~ N(m, v)`, `A = A^T`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from derive.reading.blocks import ReadError
from derive.reading.definitions import is_square
from derive.reading.facts import ANY, SCALAR, Facts, Shape, Trait, merged
from derive.reading.families import FAMILIES, family_named
from derive.reading.meaning import Resolver
from derive.reading.meaning.symbols import name_of
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.syntax.sentences import WrittenLine
from derive.reading.tree import INFINITY, ONE, REVERSED, TWO, ZERO, Node, arguments, literal, make, num, sym
from derive.reading.usage import INDEX_LETTERS, bare, is_transpose_mark

BOUND_SIGNS = {"<": "<", ">": ">", r"\le": "<=", r"\ge": ">=", r"\gg": ">", r"\ll": "<"}
POSITIVE = Facts(bounds=((">", ZERO),))
PROBABILITY = Facts(bounds=((">", ZERO), ("<", ONE)))
COUNT = Facts(traits=frozenset({"integer"}), bounds=((">=", ONE),))
_DOMAINS = {"positive": POSITIVE, "probability": PROBABILITY, "count": COUNT, "real": Facts()}


_SETS = {
    "R": Facts(SCALAR, traits=frozenset({"real"})),
    "Z": Facts(traits=frozenset({"integer"})),
    "N": COUNT,
    "Delta": Facts(traits=frozenset({"simplex"})),
}


_FIRST_PARAMETERS = frozenset({"shape", "mean", "loc", "mu", "n", "size", "a", "alpha", "k", "low", "min"})
_BY_RATE = {"P": "poisson", "E": "exponential"}  # letters that name a law only when its parameter is λ
_RECIPROCALS = frozenset({("gamma", "scale"), ("exponential", "scale"), ("exponential", "mean"), ("laplace", "rate")})


class Subject(NamedTuple):
    """A name that a declaration is about."""

    name: str
    indices: tuple[Node, ...] = ()  # not empty for a family, x_i
    length: Node | None = None
    squared: bool = False


Declaration = tuple[Subject, Facts]


def traits(*names: Trait) -> Facts:
    return Facts(traits=frozenset(names))


def value_of(written: Node, scope: Scope) -> Node:
    """The meaning of a parsed tree under the usual reading."""
    return Resolver(scope, frozenset(), frozenset())(written)


def subjects(written: Node | None) -> list[Subject]:
    """The names that a formula lists; none if it is not a name or a list of names."""
    if written is None:
        return []
    written = bare(written)
    indexed = written.args[0] if written.op == "sup" else written
    if indexed.op == "sub" and indexed.args[0].op in ("paren", "tuple", "set"):  # (x_i)_{i=1}^n
        length = written.args[1] if written.op == "sup" else None
        return [found._replace(length=length) for found in subjects(indexed.args[0])]
    if written.op not in ("tuple", "set"):
        found = _subject(written)
        return [found] if found else []
    items, listed_subjects = list(written.args), []
    while items:
        run = next((at for at, item in enumerate(items[:4]) if item.op == "dots"), None)
        firsts = [_members(item) for item in items[:run]] if run else []
        names = {tuple(name for name, _ in found) for found in firsts}
        if run and firsts[0] and len(names) == 1:
            last = dict(_members(items[run + 1])) if run + 1 < len(items) else {}
            listed_subjects += [
                Subject(name, (sym("i"),), last.get(name) if start == ONE else None) for name, start in firsts[0]
            ]
            del items[: run + 2]
        elif found_here := subjects(items.pop(0)):
            listed_subjects += found_here
        else:
            return []
    return listed_subjects


def _members(written: Node) -> list[tuple[str, Node]]:
    """The name and index of x_1, or of each in (x_1, y_1)."""
    if written.op == "tuple":
        return [found for item in written.args for found in _members(item)]
    if written.op not in ("sub", "sup"):
        return []
    base, script = written.args
    if written.op == "sup" and script.op == "label" and base.op == "sub":
        return [(f"{name}^{{{script.name}}}", index) for name, index in _members(base)]
    return [(name, bare(script))] if (name := name_of(base)) and base.op != "sub" else []


def _subject(written: Node) -> Subject | None:
    if written.op == "sym":
        return Subject(written.name)
    if written.op not in ("sub", "sup", "prime") or not (inner := _subject(bare(written.args[0]))):
        return None
    if written.op == "prime":
        return inner._replace(name=inner.name + written.name)
    script = written.args[1]
    letters = bare(script).args if bare(script).op in ("mul", "tuple") else (bare(script),)
    are_indices = all(part.op == "sym" and part.name in INDEX_LETTERS for part in letters)
    if are_indices and (written.op == "sub" or script.op == "paren"):
        return inner._replace(indices=inner.indices + letters)
    if written.op == "sub":
        return inner._replace(name=f"{inner.name}_{{{written.name}}}") if not inner.indices else None
    if script.op == "label" and not is_transpose_mark(script):
        return inner._replace(name=f"{inner.name}^{{{script.name}}}")
    return inner._replace(squared=True) if script == TWO else None


def shape_in(written: Node, scope: Scope) -> Shape:
    """The shape that `n`, `n x d` or `1 x d` stands for."""
    written = bare(written)
    sizes = [
        value_of(size, scope) if size.op != "sym" else size
        for size in (written.args if written.op in ("dot", "tuple") else (written,))
    ]
    if len(sizes) > 2:
        raise ReadError("an array of more than two dimensions is not understood")
    return sizes[0], sizes[1] if sizes[1:] else ONE


def domain(written: Node, scope: Scope) -> Facts | None:
    """The facts that membership of a set implies; None for a set that is not understood."""
    if written.op == "sym":
        letter = stem(written.name) if not written.name.startswith(r"\mathcal") else ""
        return _SETS.get(letter)
    if written.op in ("sub", "sup") and stem(_base_name(written)) == "S":
        return _symmetric_matrices(written)
    if written.op in ("sub", "sup") and (inner := domain(written.args[0], scope)):
        script = written.args[1]
        if "sym" in written.name.lower():
            return merged(inner, traits("symmetric"))
        if script.op == "label" or script == ZERO:
            closed = "ge" in script.name or script == ZERO
            return replace(inner, bounds=((">=" if closed else ">", ZERO),)) if "-" not in script.name else None
        return replace(inner, shape=shape_in(script, scope)) if written.op == "sup" else inner
    if written.op == "tuple" and len(written.args) == 2 and written.name:
        return _interval(written, scope)
    if written.op == "set" and written.has("dots"):
        return _integers(written, scope)
    if written.op == "set" and not written.has("given"):
        return Facts(choices=tuple(value_of(choice, scope) for choice in written.args))
    if written.op == "paren" and written.args[0].op == "pm":
        value = value_of(written.args[0].args[0], scope)
        return Facts(choices=(make("neg", value), value))
    return None


def _base_name(scripted: Node) -> str:
    base = scripted.args[0]
    return base.args[0].name if base.args and not base.name else base.name


def _symmetric_matrices(written: Node) -> Facts:
    """The facts for a member of S^n, S^n_+ or S^n_{++}."""
    marks = "".join(part.name for part in written.walk() if part.op == "label")
    size = next((part.args[1] for part in written.walk() if part.op == "sup" and part.args[1].op == "sym"), ANY)
    trait: Trait = "definite" if marks == "++" else "semidefinite" if marks == "+" else "square"
    return Facts((size, size), traits=frozenset({"symmetric", trait}))


def _interval(written: Node, scope: Scope) -> Facts:
    low, high = (value_of(end, scope) for end in written.args)
    bounds = [(">=" if written.name[0] == "[" else ">", low), ("<=" if written.name[1] == "]" else "<", high)]
    return replace(traits("real"), bounds=tuple((sign, end) for sign, end in bounds if INFINITY not in end.walk()))


def _integers(written: Node, scope: Scope) -> Facts | None:
    """The facts for a member of {1, 2, ..., K}; None if the steps are not 1, as in {2, 4, ...}."""
    first, second = (literal(value) for value in (*written.args, ZERO)[:2])
    if first is not None and second is not None and second != first + 1:
        return None
    ends = [(">=", written.args[0]), ("<=", written.args[-1])]
    bounds = tuple((sign, value_of(end, scope)) for sign, end in ends if end.op != "dots")
    return replace(traits("integer"), bounds=bounds)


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
    return law_facts(family, parameters[-len(FAMILIES[family].domains) :]) if family and stem(head) != "p" else None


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
            if base.op not in ("sym", "member"):
                continue
            name = label_of(base) if base.op == "member" and len(base.free) == 1 else base.name
            if kind == "positive" and has_covariance and stem(name)[0].isupper() and not is_square(factor):
                yield Subject(name), traits("symmetric", "definite")
            else:
                yield Subject(name), merged(_DOMAINS[kind], traits("parameter"))
    if facts.law and facts.law.name == "uniform" and facts.law.args[1].op == "sym":
        yield Subject(facts.law.args[1].name), Facts(bounds=((">", facts.law.args[0]),))


def declarations(line: WrittenLine, scope: Scope) -> list[Declaration]:
    """What a chain would declare if it were taken as given; nothing if it does not have the form of a declaration."""
    trees, signs = [side.written for side in line.sides], line.signs
    if not signs or None in trees:
        return []
    written = [tree for tree in trees if tree]
    with suppress(ReadError):
        if all(sign in BOUND_SIGNS for sign in signs):
            return _bounds(written, [BOUND_SIGNS[sign] for sign in signs], scope)
        if rule := _FORMS.get(signs[-1]):
            return rule(written[0], written[-1], line, scope)
    return []


def _bounds(sides: list[Node], signs: list[str], scope: Scope) -> list[Declaration]:
    named = [subjects(side) for side in sides]
    found: list[Declaration] = []
    for at, sign in enumerate(signs):
        on_left = bool(named[at]) and (not named[at + 1] or at > 0 or len(signs) == 1)
        if not (named[at] or named[at + 1]):
            return []
        who, other = (at, at + 1) if on_left else (at + 1, at)
        limit = value_of(sides[other], scope)
        bound = (
            Facts(bounds=((sign if on_left else REVERSED[sign], limit),))
            if INFINITY not in limit.walk()
            else traits("real")
        )
        if any(subject.name in limit.free or (subject.squared and limit != ZERO) for subject in named[who]):
            return []
        found += [(subject, bound) for subject in named[who]]
    # In 0 < a < b < 1 the ends hold for every name between them.
    for end, sign in ((0, REVERSED[signs[0]]), (-1, signs[-1])):
        if len(signs) > 1 and literal(limit := value_of(sides[end], scope)) is not None:
            found += [(subject, Facts(bounds=((sign, limit),))) for names in named for subject in names]
    return found


def _member_of(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    named = subjects(left)
    items = left.args if left.op == "tuple" and not left.name else (left,)
    calls = [Subject(item.args[0].name) for item in items if item.op == "apply" and item.args[0].op == "sym"]
    if calls and (facts := domain(right, scope)) and facts.choices:
        values = [(subject, facts) for item in items for subject in subjects(item)]
        return [*values, *((call, replace(traits("function"), choices=facts.choices)) for call in calls)]
    if (
        left.op == "apply"
        and left.args[0].op == "sym"
        and (facts := domain(right, scope))
        and facts.shape not in (None, SCALAR)
    ):
        return [(Subject(left.args[0].name), Facts(facts.shape, traits=frozenset({"function"})))]
    if right.op == "dot" and len(right.args) == len(named):
        return [
            (subject, facts) for subject, part in zip(named, right.args, strict=True) if (facts := domain(part, scope))
        ]
    facts = domain(right, scope)
    if facts and left.op == "tuple" and left.name and facts.shape and literal(facts.shape[0]) == len(named):
        facts = replace(facts, shape=SCALAR)
    return [(subject, facts) for subject in named] if facts else []


def _distributed(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    note = line.chain.signs[-1].note.lower().replace(".", "")
    named = subjects(make("tuple", *left.args[:-1]) if left.op == "tuple" and left.args[-1].op == "given" else left)
    facts = merged(law_in(right, scope) or traits("unknown law"), traits("random"))
    if "iid" in note or "ind" in note:
        names = frozenset(subject.name for subject in named)
        facts = merged(facts, replace(traits("independent", "identical"), independent_of=names))
    return [(subject, facts) for subject in named if not subject.squared]


def _equal(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    if right.op == "tuple" and not right.name and right.has("dots") and right.args[0].op == "num":
        counted = domain(make("set", *right.args), scope) if right.args[-1].op == "dots" else None
        return [(subject, merged(traits("index"), counted or Facts())) for subject in subjects(left)]
    if right.op == "tuple" and not right.name and all(arg.op == "num" for arg in right.args) and line.chain.aside:
        return [(subject, traits("index")) for subject in subjects(left)]
    if right.op == "pm" and right.args[0] == ONE and (labels := [each for each in subjects(left) if each.indices]):
        return [(subject, Facts(choices=(make("neg", ONE), ONE))) for subject in labels]
    for a, b in ((left, right), (right, left)):
        if b.op == "sup" and is_transpose_mark(b.args[1]) and b.args[0] == a and a.op == "sym":
            return [(Subject(a.name), traits("symmetric"))]
    return _sums_to_one(left, scope) if left.op == "sum" and right == ONE else []


def _sums_to_one(total: Node, scope: Scope) -> list[Declaration]:
    named, top = subjects(total.args[0]), total.args[2]
    if not named or len(named[0].indices) != 1 or named[0].squared:
        return []
    positive = scope.about(named[0].name).bounds or stem(named[0].name) in ("p", "q", "pi", "theta", "phi")
    return [(named[0]._replace(length=top if top.op == "sym" else None), traits("simplex"))] if positive else []


def _with_trait(*names: Trait) -> Callable[[Node, Node, WrittenLine, Scope], list[Declaration]]:
    def rule(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
        zero = right == ZERO or right.name == r"\mathbf{0}"
        return [(subject, traits(*names)) for subject in subjects(left)] if zero else []

    return rule


def _independent(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    others = frozenset(subject.name for subject in subjects(right))
    is_doubled = line.chain.signs[-1].span.text not in (
        r"\perp",
        r"\bot",
        "⊥",
        "⟂",
    )  # a single one may be orthogonality
    is_meant = others and (is_doubled or "probability" in scope.usage.topics)
    return [(subject, Facts(independent_of=others)) for subject in subjects(left) if is_meant]


def _mapping(left: Node, right: Node, line: WrittenLine, scope: Scope) -> list[Declaration]:
    names = subjects(make("tuple", *left.args[:-1])) if left.op == "tuple" and left.args[-1].op == "given" else []
    values = domain(right, scope) if names and right.op == "set" else None
    return [(subject, replace(traits("function"), choices=values.choices if values else ())) for subject in names]


_FORMS: dict[str, Callable[[Node, Node, WrittenLine, Scope], list[Declaration]]] = {
    r"\in": _member_of,
    r"\sim": _distributed,
    "=": _equal,
    r"\ne": _with_trait("nonzero"),
    r"\succ": _with_trait("symmetric", "definite"),
    r"\succeq": _with_trait("symmetric", "semidefinite"),
    r"\perp": _independent,
    r"\to": _mapping,
}

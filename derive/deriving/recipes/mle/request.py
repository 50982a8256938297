"""From what the user typed to a `Model`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import TypeAlias

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import bottom_up, plain
from derive.algebra.printer import latex
from derive.algebra.spelling import spell
from derive.deriving.recipes.mle import wording
from derive.deriving.recipes.mle.families import FAMILIES, Family, family_named
from derive.deriving.recipes.mle.model import Domain, Model, Parameter
from derive.reading.names import identifier, readable

Declarations: TypeAlias = str | sp.Basic | Sequence[str | sp.Basic]

MAX_PARAMETERS = 5
_MAX_SHIFT = 10  # a ratio of gamma functions has this many factors when written out
_X = sp.Symbol("x", real=True)
_WITH_SUPPORT = re.compile(
    r"(.+?)(?:,(?![^(]*\))(?: *\\q?quad| for)?|,? for |\\q?quad)(.*(?:[<>=≤≥∈]|\\[lg]e|\\in| in ).*)"
)
_UNSUPPORTED = (sp.Sum, sp.Product, sp.Integral, sp.Indexed, sp.MatrixExpr, nodes.Call, nodes.Law, nodes.Scalar)


@dataclass
class _Request:
    """A model in the making, in plain real symbols."""

    parameters: list[Parameter]
    constants: list[Parameter]
    values: dict[sp.Expr, sp.Expr]
    point: sp.Symbol = _X
    support: Domain | None = None
    density: sp.Expr = field(default=sp.S.One)
    name: str = ""


def read_model(density: str | sp.Expr, param: Declarations, support: Declarations, assume: Declarations) -> Model:
    request = _Request([], [], {})
    for texts, found in ((param, request.parameters), (assume, request.constants)):
        for text in _texts(texts):
            values, rest = wording.assigned(text)
            request.values |= values
            found += _understood(rest) if rest else []
    estimated = {each.symbol for each in request.parameters}
    request.parameters = _combined(
        request.parameters + [each for each in request.constants if each.symbol in estimated]
    )
    where = _texts(support)
    if isinstance(density, str) and (parts := _WITH_SUPPORT.fullmatch(density)) and r"\begin" not in density:
        density, where = parts[1], [parts[2], *where]
    if text := ", ".join(where):
        _read_support(request, text)
    if isinstance(density, str) and (named := family_named(density)):
        _read_family(request, *named)
    else:
        _read_density(request, density)
    return _finished(request)


def _texts(given: Declarations) -> list[str]:
    """A SymPy symbol or inequality says what its LaTeX does, and what its assumptions do."""
    texts = []
    for each in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        if isinstance(each, str):
            texts += [each] if each.strip() else []
        elif isinstance(each, sp.Symbol | sp.Pow):
            sign = " > 0" if each.is_positive else r" \ge 0" if each.is_nonnegative else " real"
            texts.append(latex(each) + sign + f", {latex(each)} integer" * bool(each.is_integer))
        elif isinstance(each, sp.And | sp.Rel):
            parts = [latex(part.canonical) for part in sp.ordered(sp.And.make_args(each))]
            texts.append(", ".join(parts + [_texts(s)[0] for s in each.free_symbols if len(each.free_symbols) == 1]))
        else:
            raise ValueError(f"{each!r} declares nothing: write it as in 'theta > 0'")
    return texts


def _understood(text: str) -> list[Parameter]:
    if found := wording.subjects(text):
        return found
    raise ValueError(f"no declaration was understood in '{text}': write it as in 'theta > 0' or '0 < p < 1'")


def _combined(declared: list[Parameter]) -> list[Parameter]:
    found: dict[sp.Symbol, Parameter] = {}
    for each in declared:
        first = found.setdefault(each.symbol, each)
        found[each.symbol] = replace(first, domain=wording.merged(first.domain, each.domain))
    return list(found.values())


def _read_support(request: _Request, text: str) -> None:
    """Any other name that it declares is a known constant."""
    values, text = wording.assigned(text) if "x" not in re.findall(r"(\w+) *=", text) else ({}, text)
    request.values |= values
    taken = {each.symbol for each in request.parameters}
    found = [each for each in wording.declared(text) if each.symbol not in taken]
    point = next((each for each in found if each.symbol == _X), found[0] if found else None)
    if point is None:
        raise ValueError(f"'{text}' does not say where x lies: write it as in 'x > 0' or 'x integer >= 0'")
    request.point, request.support = point.symbol, point.domain
    request.constants += [each for each in found if each is not point and each.symbol not in point.domain.symbols]


def _read_family(request: _Request, rows: list[Family], arguments: list[str]) -> None:
    supports = {row: wording.subjects(row.support)[0].domain for row in rows}
    family = next((row for row in rows if request.support and supports[row].low == request.support.low), rows[0])
    slots = [wording.subjects(text)[0] for text in family.parameters]
    values = _arguments(request, family, slots, arguments, supports[family])
    changes = {slot.symbol: sp.sqrt(v) if slot.variable.is_Pow else v for slot, v in zip(slots, values, strict=True)}
    given = {each.symbol: each for each in request.parameters}
    for slot, value in zip(slots, values, strict=True):
        for symbol in sorted(value.free_symbols - set(request.values), key=str):
            is_own = value in (symbol, symbol**2) and sum(other.has(symbol) for other in values) == 1
            usual = slot.domain.replaced(changes) if is_own else Domain()
            if symbol not in given:
                name = identifier(symbol.name) + "^2" * (is_own and value.is_Pow)
                each = Parameter(name, value if is_own else symbol, usual)
                if given or slot.name == family.known or symbol in [known.symbol for known in request.constants]:
                    request.constants.append(each)
                else:
                    request.parameters.append(each)
            elif not given[symbol].domain.bounds:
                given[symbol] = replace(given[symbol], domain=wording.merged(usual, given[symbol].domain))
    request.parameters = list(given.values()) or _combined(request.parameters)
    density = Bridge({}, written=True).convert(wording.read_tree(family.density, [slot.symbol.name for slot in slots]))
    if any(value != slot.variable for slot, value in zip(slots, values, strict=True)):
        density = plain(density) if not all(value.is_Symbol for value in changes.values()) else density
        density = density.xreplace(changes)
    support = supports[family].replaced(changes)
    request.support = wording.merged(support, request.support) if request.support else support
    request.density, request.name = density.xreplace({_X: request.point}), family.title


def _arguments(
    request: _Request, family: Family, slots: list[Parameter], arguments: list[str], support: Domain
) -> list[sp.Expr]:
    """What stands for each of the family's parameters: an argument, an end of the support, or a name of the user's."""
    given = {each.symbol: each.variable for each in request.parameters}
    form = f"'{family.title}({', '.join(slot.name for slot in slots)})'"
    if arguments:
        if len(arguments) != len(slots):
            raise ValueError(f"this family is written {form}")
        return [wording.expression(argument, [symbol.name for symbol in given]) for argument in arguments]
    stated = request.support or Domain()
    ends = zip((support.low, support.high), (stated.low, stated.high), strict=True)
    found = {end: value for end, value in ends if end.is_Symbol and not value.is_infinite}
    own = {slot.symbol for slot in slots}.union(*[value.free_symbols for value in found.values()])
    known = [*request.values, *[each.symbol for each in request.constants]]
    free = [slot for slot in slots if slot.symbol not in {*given, *known, *found}]
    for counts, names in ((True, known), (False, list(given))):
        spare = [given.get(symbol, symbol) for symbol in names if symbol not in own]
        open_slots = [slot.symbol for slot in free if (slot.name == family.known) == counts]
        if spare and not counts and len(spare) != len(open_slots):
            raise ValueError(f"say which parameter is {readable(latex(spare[0]))} by writing the family as in {form}")
        found |= dict(zip(open_slots, spare, strict=False))
    return [found.get(slot.symbol, slot.variable) for slot in slots]


def _read_density(request: _Request, density: str | sp.Expr) -> None:
    if isinstance(density, str):
        names = [each.symbol.name for each in (*request.parameters, *request.constants)] + [request.point.name]
        if re.fullmatch(r"[A-Za-z][A-Za-z' -]{3,}", density.strip()) and not re.search(r"\bx\b", density):
            _refuse_name(density, request)
        tree = wording.read_tree(density, names)
        if tree.op == "rel" and tree.name != "=":
            raise ValueError("give the density alone, and say where x lies with --support")
        written = Bridge({}, written=True).convert(tree.args[1] if tree.op == "rel" else tree)
    elif isinstance(density, sp.Expr):
        exact = density.xreplace({number: sp.Rational(str(number)) for number in density.atoms(sp.Float)})
        written = exact.xreplace({s: sp.Symbol(spell(s.name), real=True) for s in exact.atoms(sp.Symbol)})
    else:
        raise ValueError("the density must be text or a SymPy expression")
    if written.has(nodes.Density):
        raise ValueError("give the family by name, as in 'normal(mu, sigma^2)', or write its density out")
    if written.has(*_UNSUPPORTED) or written.atoms(sp.core.function.AppliedUndef):
        raise ValueError("the density must be a formula in numbers, for one observation, with no undefined function")
    request.density = _without_conditions(request, written)
    if not request.parameters:
        others = sorted(readable(symbol.name) for symbol in written.free_symbols - {request.point})
        raise ValueError(f"say what to estimate, as in --param '{[*others, 'theta'][0]} > 0'")


def _refuse_name(name: str, request: _Request) -> None:
    titles = list(dict.fromkeys(family.title for family in FAMILIES))
    if not wording.expression(name).has(*[each.symbol for each in request.parameters] or [_X]):
        close = get_close_matches(name, titles, 1)
        advice = f"did you mean {close[0]}?" if close else f"give its formula, or one of: {', '.join(titles)}"
        raise ValueError(f"there is no family called '{name.strip()}'; {advice}")


def _without_conditions(request: _Request, written: sp.Expr) -> sp.Expr:
    """An indicator, or a case beside a zero, is the support. A table of cases becomes a product of powers."""
    if not written.has(sp.Piecewise, nodes.Indicator):
        return written
    point, factors, conditions = request.point, [], []
    for factor in sp.Mul.make_args(plain(written)):
        cases = [case for case in factor.args if case[0] != 0] if isinstance(factor, sp.Piecewise) else []
        if isinstance(factor, nodes.Indicator) or len(cases) == 1:
            factors += [cases[0][0]] if cases else []
            conditions += sp.And.make_args(cases[0][1] if cases else factor.body)
        elif cases and all(isinstance(when, sp.Eq) and when.lhs == point and when.rhs.is_number for _, when in cases):
            powers = [sp.Pow(nodes.Group(value), nodes.Indicator(when)) for value, when in cases]
            factors.append(nodes.Factors(*powers))
            choices = sorted(when.rhs for _, when in cases)
            bounds = ((">=", choices[0]), ("<=", choices[-1]))
            request.support = Domain(bounds, all(choice.is_Integer for choice in choices), tuple(choices))
        else:
            factors.append(factor)
    if sp.Mul(*factors).has(sp.Piecewise) or not all(isinstance(each, sp.Rel) for each in conditions):
        raise ValueError("a density in several pieces is not supported, other than a table of cases such as x = 0")
    for condition in conditions:
        turned = condition.reversed if condition.rhs == point else condition
        if turned.lhs != point or turned.rel_op[0] not in "<>":
            raise ValueError("the density's condition must bound x, as in 0 <= x <= theta")
        request.support = wording.merged(Domain(((turned.rel_op, turned.rhs),)), request.support or Domain())
    return sp.Mul(*factors)


def _finished(request: _Request) -> Model:
    """With the values put in, a domain for every symbol, and what SymPy can hold of each domain."""
    density, support = request.density, (request.support or Domain()).replaced(request.values)
    mentioned = density.free_symbols.union(
        *[d.symbols for d in (request.support or Domain(), *[p.domain for p in request.parameters])]
    )
    if density.has(*request.values):
        density = plain(density.xreplace(request.values))
    density = _with_gammas_cancelled(density)
    used = plain(density).free_symbols | support.symbols
    parameters = [replace(each, domain=each.domain.replaced(request.values)) for each in request.parameters]
    for each in parameters:
        if each.symbol == request.point or each.symbol not in used:
            names = ", ".join(sorted(readable(symbol.name) for symbol in used - {request.point})) or "none"
            raise ValueError(f"the density has no parameter {each.name}; its symbols other than the data are: {names}")
    if request.point not in used and not support.bounds:
        raise ValueError(
            f"{readable(request.point.name)} is not in the density: say where x lies, as in --support 'x > 0'"
        )
    if unknown := [readable(symbol.name) for symbol in request.values if symbol not in mentioned]:
        raise ValueError(f"{unknown[0]} is given a value, but the density has no such symbol")
    if not 0 < len(parameters) <= MAX_PARAMETERS:
        raise ValueError(f"estimate from 1 to {MAX_PARAMETERS} parameters")
    stated = {each.symbol: each for each in _combined(request.constants[::-1])}
    for each in parameters[:]:  # `a < b`, where the support runs from a to b, names two parameters
        others = each.domain.symbols & support.symbols - {*stated, *[other.symbol for other in parameters]}
        parameters += [
            Parameter(identifier(s.name), s, Domain(signed=True)) for s in others if each.symbol in support.symbols
        ]
    constants = []
    for symbol in sorted(used.union(*[p.domain.symbols for p in parameters]) - {request.point}, key=str):
        if symbol not in [each.symbol for each in parameters]:
            counts = support.integer and symbol in support.symbols
            usual = Domain(((">=", sp.S.One),), True) if counts else Domain()
            each = stated.get(symbol) or Parameter(identifier(symbol.name), symbol, usual)
            constants.append(replace(each, domain=wording.merged(usual, each.domain.replaced(request.values))))
    return with_assumptions(Model(density, request.point, support, tuple(parameters), tuple(constants), request.name))


def _with_gammas_cancelled(density: sp.Expr) -> sp.Expr:
    """A ratio such as Gamma(a + 1)/Gamma(a) would hide a closed form."""
    factors = sp.Mul.make_args(plain(density))
    special = [factor for factor in factors if isinstance(factor.as_base_exp()[0], sp.gamma | sp.beta)]
    if not special or any(abs(number) > _MAX_SHIFT for number in sp.Tuple(*special).atoms(sp.Number)):
        return density
    ratio = sp.gammasimp(sp.Mul(*special).rewrite(sp.gamma))
    return density if ratio.has(sp.gamma) else sp.Mul(ratio, *[factor for factor in factors if factor not in special])


def with_assumptions(model: Model) -> Model:
    """The ends of a range of real numbers are left out, as they are in the calculus."""
    named: dict[sp.Basic, sp.Basic] = {}
    everything = [*model.constants, *model.parameters, Parameter("", model.point, model.support)]
    for each in [*everything, *everything]:  # a bound may rest on a later one
        domain = each.domain.replaced(named).ends_open()
        lows = [end for sign, end in domain.bounds if sign[0] == ">" and end.is_nonnegative]
        positive = each.variable.is_Pow or any(low.is_positive or (">", low) in domain.bounds for low in lows)
        traits = {"positive": positive, "nonnegative": lows, "integer": domain.integer, "real": True}
        name = re.sub(r"^x_\{(\w)\}$", r"x_{\\mathrm{\1}}", each.symbol.name)
        named[each.symbol] = sp.Symbol(name, **{trait: True for trait, holds in traits.items() if holds})

    def renamed(group: Sequence[Parameter]) -> tuple[Parameter, ...]:
        return tuple(Parameter(each.name, each.variable.xreplace(named), each.domain.replaced(named)) for each in group)

    density = bottom_up(model.written, lambda node: named.get(node, node))
    support = model.support.replaced(named)
    return Model(density, named[model.point], support, renamed(model.parameters), renamed(model.constants), model.name)

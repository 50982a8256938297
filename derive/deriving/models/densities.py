"""Read a model of one sample from the density of one observation, given as a formula in x or a family's name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.algebra import laws, nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import index, plain
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of
from derive.algebra.spelling import spell
from derive.deriving.models import families
from derive.deriving.models.families import in_order, no_such_family
from derive.deriving.models.model import DensityCase, Factor, Model, with_assumptions, with_usable_ranges
from derive.deriving.naming import unused
from derive.deriving.requests.letters import domain_of, record_value, require_allowed
from derive.deriving.requests.options import Declarations, clauses_of, parameters_in, refuse_ambiguous, texts_of
from derive.deriving.variables import COUNTS, POSITIVE, POSITIVE_INTEGERS, Domain, Variable, is_inequality
from derive.reading.clauses import Clause
from derive.reading.facts import SCALAR
from derive.reading.families import Family, rows_named
from derive.reading.formulas import read_formula
from derive.reading.names import identifier, readable
from derive.reading.python import from_python
from derive.reading.tree import REVERSED

MAX_PARAMETERS = 5
_WITH_SUPPORT = re.compile(
    r"(.+?)(?:,(?![^(]*\))(?: *\\q?quad| for)?|,? for |\\q?quad)(.*(?:[<>=≤≥∈]|\\[lg]e|\\in| in ).*)"
)
_UNSUPPORTED = (sp.Sum, sp.Product, sp.Integral, sp.Indexed, sp.MatrixExpr, nodes.Call, nodes.Law, nodes.Scalar)
_FUNCTION_LETTERS = {"f", "g", "h", "F", "I", "K", "Z", r"\zeta", r"\phi"}
_AS_A_MODEL = "for vectors or covariates, state a model such as 'y_i ~ Poisson(exp(w^T x_i))'"


@dataclass
class _PartialModel:
    """What has been read so far. Its symbols are real, with no further assumptions."""

    parameters: list[Variable] = field(default_factory=list)
    known: list[Variable] = field(default_factory=list)
    values: dict[sp.Basic, sp.Basic] = field(default_factory=dict)
    point: sp.Symbol = laws.X
    support: Domain | None = None
    density: sp.Expr = sp.S.One
    family: Family | None = None
    arguments: Sequence[sp.Expr] = ()

    def declare(self, stated: Variable) -> None:
        """Narrow the range of a parameter, or else of a known constant."""
        for place, each in enumerate(self.parameters):
            if each.letter == stated.letter:
                narrow = each.within if each.expr == stated.expr else each.with_letter_in
                self.parameters[place] = narrow(stated.domain)
                return
        self.known = _combined([*self.known, stated])


def read_density(density: str | sp.Expr, param: Declarations, support: Declarations, assume: Declarations) -> Model:
    partial, where = _PartialModel(), texts_of(support)
    named, clauses = parameters_in([_with_upright_subscripts(text) for text in texts_of(param)])
    for each in named:
        expr = sp.Symbol(each.letter, real=True) ** (1 + each.squared)
        partial.parameters.append(Variable(each.typed, expr, POSITIVE if each.squared else Domain()))
    clauses += clauses_of([_with_upright_subscripts(text) for text in texts_of(assume)])
    for clause in clauses:
        for declared in _declared(clause, partial):
            partial.declare(declared)
    if isinstance(density, str) and (parts := _WITH_SUPPORT.fullmatch(density)) and r"\begin" not in density:
        density, where = parts[1], [parts[2], *where]
    if where:
        clauses += _read_support(partial, ", ".join(where))
    for record in (each for each in (*partial.parameters, *partial.known) if each.letter in partial.values):
        value = record.expr.xreplace(partial.values)
        require_allowed(record.expr, value, record.domain.replaced(partial.values))
    partial.parameters = [each for each in partial.parameters if each.letter not in partial.values]
    if isinstance(density, str) and (family := _family_named(density)):
        _read_family(partial, *family)
    else:
        _read_formula(partial, density)
    model = with_usable_ranges(_finished(partial), clauses)
    upright = {each.letter: _with_upright_subscripts(each.letter.name) for each in (*model.parameters, *model.known)}
    model = model.replaced(
        {letter: sp.Symbol(name, real=True) for letter, name in upright.items() if name != letter.name}
    )
    if (
        partial.family
        and partial.support == families.support(partial.family, partial.arguments)
        and all(each.domain.bounds or each.domain.signed for each in model.parameters)
    ):
        return with_assumptions(model)  # it is a density already
    from derive.deriving.models.mass import normalised

    return normalised(model)


def _with_upright_subscripts(text: str) -> str:
    """Write x_m with an upright m, so that it is read as a constant and not as a member of the sample."""
    return re.sub(r"\bx_\{?([A-Za-z0-9])\b\}?", r"x_{\\mathrm{\1}}", text)


def _formula(text: str, partial: _PartialModel) -> sp.Expr:
    """Parse a formula. Its names are declared real first, so that `sigma (1 + x)` is a product and not a call."""
    refuse_ambiguous(text)
    names = {each.letter.name for each in (*partial.parameters, *partial.known)} | {partial.point.name}
    text = from_python(_with_upright_subscripts(text), frozenset(map(identifier, names)))
    for _ in range(2):
        tree = read_formula(text, ", ".join(rf"${name} \in \mathbb{{R}}$" for name in sorted(names))).tree
        if tree.op == "rel" and tree.name != "=":
            raise ValueError("give the density alone, and say where x lies with --support")
        tree = tree.args[1] if tree.op == "rel" else tree
        if not (called := {node.name for node in tree.walk() if node.op == "call"} - _FUNCTION_LETTERS):
            break
        names |= called
    if tree.has("transpose", "matmul"):
        raise ValueError(f"the density must be a formula in numbers; {_AS_A_MODEL}")
    return Bridge({}, written=True).convert(tree)


def _declared(clause: Clause, partial: _PartialModel) -> list[Variable]:
    """The variables whose ranges a clause gives. A value that it gives is added to `partial.values`."""
    found, bridge = [], Bridge({})
    for name, facts in clause.facts.items():
        if facts.shape not in (None, SCALAR) or facts.member_shape not in (None, SCALAR):
            raise clause.refused(_AS_A_MODEL)
        if facts.law or facts.denied or facts.traits - {"real", "integer", "nonzero", "constant", "described"}:
            raise clause.refused("only a range or a value can be given to a letter of a density")
        symbol, domain = sp.Symbol(name, real=True), domain_of(facts, bridge)
        members = sp.Tuple(*[end for _, end in domain.bounds]).atoms(sp.Indexed)  # theta_2 is a name here
        domain = domain.replaced(
            {each: sp.Symbol(f"{each.base.name}_{{{latex(each.indices[0])}}}", real=True) for each in members}
        )
        sizes = [
            each
            for each in domain.bounds
            if each.is_lower and isinstance(each.end, sp.Abs) and each.end.args[0].is_Symbol
        ]
        found += [_within(end.args[0], REVERSED[sign], symbol) for sign, end in sizes]
        found.append(Variable(identifier(name), symbol, domain.without(sizes)))
    for left, sign, right in clause.relations:
        fact = sp.Rel(
            *[plain(_formula(side.span.text if side.span else "", partial)) for side in (left, right)],
            "==" if sign == "=" else sign,
            evaluate=False,
        )
        fact = fact.reversed if fact.lhs.is_number else fact
        size = fact.lhs.args[0] if isinstance(fact.lhs, sp.Abs) and sign[0] == "<" else None
        subject = fact.lhs if size is None else size
        letter = letter_of(subject)
        is_value = sign == "=" and fact.rhs.is_number and subject.free_symbols == {letter}
        is_sought = fact.lhs in [each.expr for each in partial.parameters]
        is_bound = is_inequality(fact) and (subject.is_Symbol or is_sought) and not fact.rhs.has(letter)
        if not (is_value or is_bound):
            raise clause.refused("only a range or a value can be given to a letter of a density")
        if is_value:
            record_value(partial.values, fact, clause)
        else:
            bounded = Variable(identifier(letter.name), fact.lhs, Domain.of((fact.rel_op, fact.rhs)))
            found.append(bounded if size is None else _within(size, sign, fact.rhs))
    return found


def _within(letter: sp.Symbol, sign: str, reach: sp.Expr) -> Variable:
    """The variable x with |x| < reach."""
    return Variable(identifier(letter.name), letter, Domain.of((REVERSED[sign], -reach), (sign, reach)))


def _combined(declared: Sequence[Variable]) -> list[Variable]:
    """One record for each symbol or square, with the intersection of its domains."""
    found: dict[sp.Expr, Variable] = {}
    for each in declared:
        found[each.expr] = found.get(each.expr, each).within(each.domain)
    return list(found.values())


def _read_support(partial: _PartialModel, text: str) -> list[Clause]:
    """Read where x lies, and return the clauses. Any other name that they bound is a parameter or a known constant."""
    clauses = clauses_of(_with_upright_subscripts(text))
    found = _combined([each for clause in clauses for each in _declared(clause, partial)])
    others = [each for each in found if each.letter not in [sought.letter for sought in partial.parameters]]
    point = next((each for each in others if each.letter == laws.X), others[0] if others else None)
    if point is None:
        raise ValueError(f"'{text}' does not say where x lies: write it as in 'x > 0' or 'x integer >= 0'")
    partial.point, partial.support = point.letter, point.domain
    for each in (each for each in found if each is not point):
        by_point = [bound for bound in each.domain.bounds if bound.end == point.letter]
        partial.support = partial.support.within(Domain.of(*[(REVERSED[sign], each.expr) for sign, _ in by_point]))
        partial.declare(replace(each, domain=each.domain.without(by_point)))
    return clauses


def _family_named(text: str) -> tuple[list[Family], list[str]] | None:
    """The table's rows and the arguments for a text such as `Poisson` or `gamma(3, theta)`; None for a formula."""
    found = re.fullmatch(r"([A-Za-z\\{} _-]+2?)(?:\((.*)\))?", text.strip())
    if not found or not (rows := rows_named(found[1])):
        return None
    arguments = [argument.strip() for argument in found[2].split(",")] if found[2] else []
    if any(re.search(r"\bx\b|^[^(]*\)", argument) for argument in arguments):
        return None  # a formula that starts with a function, such as gamma(a + x) / ...
    if rows[0].is_by_class:
        raise ValueError("state this family as a model, as in 'x_i ~ Categorical(pi)' with --param 'pi in R^K'")
    return rows, arguments


def _read_family(partial: _PartialModel, rows: list[Family], arguments: list[str]) -> None:
    low = partial.support.low if partial.support else None
    family = next((row for row in rows if families.support(row, laws.letters(row)).low == low), rows[0])
    slots = families.slots(family)
    values = _arguments(partial, family, slots, arguments, families.support(family, laws.letters(family)))
    given = {each.letter: each for each in partial.parameters}
    for slot, value, usual in zip(slots, values, families.ranges(family, values), strict=True):
        for symbol in sorted(value.free_symbols - set(partial.values), key=str):
            is_own = value in (symbol, symbol**2) and sum(other.has(symbol) for other in values) == 1
            domain = replace(usual, signed=slot.domain.signed) if is_own else Domain()
            if symbol not in given:
                each = Variable(
                    identifier(symbol.name) + "^2" * (is_own and value.is_Pow), value if is_own else symbol, domain
                )
                if given or _is_trials(slot, family) or symbol in [known.letter for known in partial.known]:
                    partial.known.append(replace(each, expr=symbol))
                else:
                    partial.parameters.append(each)
            else:
                given[symbol] = given[symbol].within(domain)
    partial.parameters = list(given.values()) or _combined(partial.parameters)
    support = families.support(family, values)
    partial.support = support.within(partial.support) if partial.support else support
    partial.family, partial.arguments = family, values
    partial.density = families.density(family, partial.point, values)


def _is_trials(slot: Variable, family: Family) -> bool:
    """Whether a family's parameter is a number of trials, which is known unless `--param` asks for it."""
    return any(each.letter == slot.name and each.role == "trials" for each in family.parameters)


def _arguments(
    partial: _PartialModel, family: Family, slots: Sequence[Variable], arguments: list[str], support: Domain
) -> list[sp.Expr]:
    """The value of each of the family's parameters: an argument, an end of the support, or one of the user's names."""
    given = {each.letter: each.expr for each in partial.parameters}
    form = f"'{family.title}({', '.join(slot.name for slot in slots)})'"
    if arguments:
        return [plain(_formula(argument, partial)) for argument in in_order(family, arguments)]
    stated = partial.support or Domain()
    ends = zip((support.low, support.high), (stated.low, stated.high), strict=True)
    found = {end: value for end, value in ends if end.is_Symbol and not value.is_infinite}
    own = {slot.letter for slot in slots}.union(*[value.free_symbols for value in found.values()])
    known = [*partial.values, *[each.letter for each in partial.known]]
    free = [slot for slot in slots if slot.letter not in {*given, *known, *found}]
    for counts, names in ((True, known), (False, list(given))):
        spare = [given.get(symbol, symbol) for symbol in names if symbol not in own]
        open_slots = [slot.letter for slot in free if _is_trials(slot, family) == counts]
        if spare and not counts and len(spare) != len(open_slots):
            raise ValueError(f"say which parameter is {readable(latex(spare[0]))} by writing the family as in {form}")
        found |= dict(zip(open_slots, spare, strict=False))
    return [found.get(slot.letter, slot.expr) for slot in slots]


def _read_formula(partial: _PartialModel, density: str | sp.Expr) -> None:
    if isinstance(density, str):
        written = _formula(density, partial)
        is_word = re.fullmatch(r"[A-Za-z][A-Za-z' -]{3,}", density.strip()) and not re.search(r"\bx\b", density)
        if is_word and not written.has(*[each.letter for each in partial.parameters] or [laws.X]):
            raise no_such_family(density, "give its formula, or ")
    elif isinstance(density, sp.Expr):
        exact = density.xreplace({number: sp.Rational(str(number)) for number in density.atoms(sp.Float)})
        written = exact.xreplace({s: sp.Symbol(spell(s.name), real=True) for s in exact.atoms(sp.Symbol)})
    else:
        raise ValueError("the density must be text or a SymPy expression")
    if written.has(nodes.Density):
        raise ValueError("give the family by name, as in 'normal(mu, sigma^2)', or write its density out")
    if written.has(*_UNSUPPORTED) or written.atoms(sp.core.function.AppliedUndef):
        raise ValueError(f"the density must be a formula in numbers, with no undefined function; {_AS_A_MODEL}")
    partial.density = _without_conditions(partial, written)
    if not partial.parameters:
        others = sorted(readable(symbol.name) for symbol in written.free_symbols - {partial.point})
        raise ValueError(f"say what to estimate, as in --param '{[*others, 'theta'][0]} > 0'")


def _without_conditions(partial: _PartialModel, written: sp.Expr) -> sp.Expr:
    """Move an indicator, or a case beside a zero, into the support. A table of cases becomes a product of powers."""
    if not written.has(sp.Piecewise, nodes.Indicator):
        return written
    point, factors, conditions = partial.point, [], []
    for factor in sp.Mul.make_args(plain(written)):
        cases = [case for case in factor.args if case[0] != 0] if isinstance(factor, sp.Piecewise) else []
        if isinstance(factor, nodes.Indicator) or len(cases) == 1:
            factors += [cases[0][0]] if cases else []
            conditions += sp.And.make_args(cases[0][1] if cases else factor.body)
        elif cases and all(isinstance(when, sp.Eq) and when.lhs == point and when.rhs.is_number for _, when in cases):
            powers = [sp.Pow(nodes.Group(value), nodes.Indicator(when)) for value, when in cases]
            factors.append(nodes.Factors(*powers))
            partial.support = Domain.among(when.rhs for _, when in cases)
        else:
            factors.append(factor)
    if sp.Mul(*factors).has(sp.Piecewise) or not all(isinstance(each, sp.Rel) for each in conditions):
        raise ValueError("a density in several pieces is not supported, other than a table of cases such as x = 0")
    for condition in conditions:
        turned = condition.reversed if condition.rhs == point else condition
        if turned.lhs != point or not is_inequality(turned):
            raise ValueError("the density's condition must bound x, as in 0 <= x <= theta")
        partial.support = (partial.support or Domain()).within(Domain.of((turned.rel_op, turned.rhs)))
    return sp.Mul(*factors)


def _finished(partial: _PartialModel) -> Model:
    """The model, with the given values substituted and a record for every symbol."""
    density, values, point = partial.density, partial.values, partial.point
    support = (partial.support or Domain()).replaced(values)
    density = families.with_gammas_cancelled(plain(density.xreplace(values)) if density.has(*values) else density)
    used = plain(density).free_symbols | support.symbols
    _refuse_unused(partial, used, support)
    stated = {each.letter: each for each in _combined(partial.known)}
    if point in stated:
        support = support.within(stated.pop(point).domain)
    counted = [each.args[-1] for each in density.atoms(sp.factorial, sp.binomial)]
    if point in counted and not support.discrete:  # x! and "m choose x" imply that x is a count
        support = support.within(COUNTS)
    parameters = [replace(each, domain=each.domain.replaced(values)) for each in partial.parameters]
    counts = support.symbols if support.integer else set()  # as is the N of x = 1, ..., N
    parameters = [
        each.within(POSITIVE_INTEGERS) if each.letter in counts and each.domain == Domain() else each
        for each in parameters
    ]
    for each in [each for each in parameters if each.letter in support.symbols]:  # `a < b` names both ends
        others = each.domain.symbols & support.symbols - {*stated, *[other.letter for other in parameters]}
        parameters += [Variable(identifier(other.name), other, Domain(signed=True)) for other in others]
    parameters = [_above_the_lower_end(each, parameters, support) for each in parameters]
    used = used.union(*[each.domain.symbols for each in parameters])
    known = []
    for symbol in sorted(used - {point, *[each.letter for each in parameters]}, key=str):
        usual = POSITIVE_INTEGERS if symbol in counts else Domain()
        each = stated.get(symbol) or Variable(identifier(symbol.name), symbol)
        known.append(replace(each, domain=usual.within(each.domain.replaced(values))))
    letters = [point, *[each.expr for each in (*parameters, *known)]]
    over = ((index(unused("ijl", *letters)), 1, index(unused("nNM", *letters))),)
    member = sp.IndexedBase(point.name, real=True)[over[0][0]]
    is_whole = partial.family and support == families.support(partial.family, partial.arguments).replaced(values)
    arguments = tuple(plain(each.xreplace(values)) for each in partial.arguments)
    case = DensityCase(density.xreplace({point: member}), None, arguments)
    factor = Factor(member, (case,), support, over, partial.family if is_whole else None)
    return Model((factor,), tuple(parameters), (Variable(identifier(point.name), member, support, over),), tuple(known))


def _above_the_lower_end(parameter: Variable, parameters: Sequence[Variable], support: Domain) -> Variable:
    """Narrow b to b > a, if the support is an interval from a to b whose ends are both sought and not yet ordered."""
    low = next((each for each in parameters if each.expr == support.low), None)
    if support.discrete or low is None or parameter.expr != support.high or parameter.letter in low.domain.symbols:
        return parameter
    return parameter.within(Domain.of((">", low.expr)))


def _refuse_unused(partial: _PartialModel, used: set[sp.Basic], support: Domain) -> None:
    """Raise `ValueError` unless each parameter, each name with a value and x itself occur in the model."""
    point = partial.point
    for each in partial.parameters:
        if each.letter == point or each.letter not in used:
            names = ", ".join(sorted(readable(symbol.name) for symbol in used - {point})) or "none"
            raise ValueError(f"the density has no parameter {each.name}; its symbols other than the data are: {names}")
    if point not in used and not support.bounds:
        raise ValueError(f"{readable(point.name)} is not in the density: say where x lies, as in --support 'x > 0'")
    domains = [partial.support or Domain(), *[each.domain for each in partial.parameters]]
    mentioned = partial.density.free_symbols.union(*[domain.symbols for domain in domains])
    if unknown := [readable(symbol.name) for symbol in partial.values if symbol not in mentioned]:
        raise ValueError(f"{unknown[0]} is given a value, but the density has no such symbol")
    if not 0 < len(partial.parameters) <= MAX_PARAMETERS:
        raise ValueError(f"estimate from 1 to {MAX_PARAMETERS} parameters")

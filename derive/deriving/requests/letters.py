"""From the reader's names and facts to SymPy symbols and `Variable` records."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import BINDERS, bottom_up, fresh_index, index, plain, substitute, unbind
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import letter_of
from derive.algebra.spelling import spell
from derive.deriving.declarations import letters_in
from derive.deriving.variables import Domain, DomainBound, Variable
from derive.deriving.wording import as_unicode
from derive.output.writeups.text import prose
from derive.reading.clauses import Clause
from derive.reading.facts import Facts, Quantity
from derive.reading.names import light, stem
from derive.reading.tree import literal

_LETTERS = (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)


def letters_by_name(expr: sp.Basic) -> dict[str, sp.Expr]:
    """The symbols of an expression by name. An `IndexedBase` takes the place of the `Symbol` that labels it."""
    found = [letter for kind in _LETTERS for letter in sorted(expr.atoms(kind) - {nodes.ENTRY}, key=str)]
    return {spell(letter.name): letter for letter in found}


def domain_of(facts: Facts, bridge: Bridge) -> Domain:
    choices = tuple(sorted(map(bridge.convert, facts.choices), key=sp.default_sort_key))
    is_integer = "integer" in facts.traits
    if choices and all(choice.is_number for choice in choices):
        return Domain.among(choices).within(Domain(integer=is_integer))
    bounds = [DomainBound(sign, bridge.convert(end)) for sign, end in facts.bounds]
    finite = tuple(bound for bound in bounds if not bound.end.is_infinite)
    is_signed = not finite and bool(facts.traits & {"real", "nonzero"})
    return Domain().within(Domain(finite, is_integer, choices, is_signed))


def declared_variables(
    whole: sp.Basic, quantities: Mapping[str, Quantity], bridge: Bridge, values: Mapping[sp.Basic, sp.Basic]
) -> list[Variable]:
    """An unnamed record for each symbol in `whole`, and then for each number that occurs only in their bounds.

    `values` are substituted in the bounds.
    """
    letters = letters_by_name(whole)
    names = {letter: name for name, letter in letters.items()}
    variables, pending = [], letters_in(whole)
    for expr in pending:
        letter = letter_of(expr)
        facts = quantities.get(names.get(letter, letter.name), Quantity(Facts())).facts
        domain = domain_of(facts, bridge).replaced(values)
        symbols = sorted((symbol for symbol in domain.symbols if symbol.is_Symbol), key=str)
        domain = domain.replaced({symbol: letters.get(symbol.name, symbol) for symbol in symbols})
        pending += [symbol for symbol in symbols if symbol not in pending and symbol.name not in letters]
        variables.append(Variable("", expr, domain, traits=facts.traits))
    return variables


def record_value(values: dict[sp.Basic, sp.Basic], fact: sp.Eq, clause: Clause) -> None:
    """Add the value that a clause such as `m = 10` gives. A value for sigma^2 gives sigma its positive root."""
    letter, power = fact.lhs.as_base_exp()
    value = fact.rhs ** (1 / power)
    if not value.is_real:
        raise clause.refused("no real number meets it")
    if values.setdefault(letter, value) != value:
        raise clause.refused(f"{as_unicode(letter)} has another value already")


def require_allowed(letter: sp.Basic, value: sp.Basic, domain: Domain) -> None:
    """Raise `ValueError` if a letter's value is outside the range that is declared for it."""
    is_listed = not domain.choices or value in domain.choices or not all(each.is_number for each in domain.choices)
    breaks_a_bound = any(fact.doit() is sp.false for fact in domain.relations(value))
    if breaks_a_bound or not is_listed or domain.integer and not value.is_integer:
        given = f"{as_unicode(letter)} = {as_unicode(value)}"
        raise ValueError(f"{given} cannot be used: it contradicts {prose(domain.written(letter))}")


def refuse_unheeded(
    clauses: Sequence[Clause], sought: Sequence[Variable], every: Sequence[Variable], tied: Set[str]
) -> None:
    """Raise for a clause that restricts one of the `sought` variables in a way that its record does not hold.

    `every` has all the request's symbols. The caller imposes any bound between two of the names in `tied`.
    """
    sizes = sp.Tuple(*[sp.Tuple(*nodes.shape_of(each.expr), *each.over) for each in every]).free_symbols
    known = {light(each.letter.name) for each in every}
    names = [light(each.letter.name) for each in sought]
    for clause, said, each in ((c, said, each) for c in clauses for said in c.facts.items() for each in sought):
        name, facts, own = light(said[0]), said[1], light(each.letter.name)
        if name == own and facts.denied - {"random"}:
            raise clause.refused("say what range it has, and not what it is not")
        is_entry = bool(each.over or is_matrix(each.expr)) and re.fullmatch(rf"{re.escape(own)}_\{{[1-9]\}}", name)
        is_size = name in [size.name for size in sizes] and not any(subject.indices for subject in clause.names)
        is_namesake = name not in known and not is_size and stem(name).lower() == stem(own).lower()
        if (is_entry or is_namesake) and each.domain.within(domain_of(facts, Bridge({}))).bounds != each.domain.bounds:
            raise clause.refused(f"only {each.label} itself can be bounded, as a whole and under that name")
        is_end = any(own in map(light, end.free) for _, end in facts.bounds) and not {name, own} <= tied
        if is_end and name not in [*names, *[light(symbol.name) for symbol in each.domain.symbols]]:
            raise clause.refused(f"{each.label} can be bounded only by a known number, as in '{each.label} <= c'")


def refuse_empty_ranges(clauses: Sequence[Clause], variables: Sequence[Variable]) -> None:
    """Raise `ValueError` if no number is in some range. The clauses are needed since the reader drops such bounds."""
    for each in variables:
        said = (clause.facts.get(each.letter.name, Facts()).bounds for clause in clauses if not each.expr.is_Pow)
        numeric = Facts(bounds=tuple(bound for bounds in said for bound in bounds if literal(bound[1]) is not None))
        if (domain := each.domain.within(domain_of(numeric, Bridge({})))).is_empty:
            raise ValueError(f"the ranges cannot be used: no number meets {prose(domain.written(each.entry))}")


def is_unnamed(size: sp.Basic) -> bool:
    """Whether a size is one of the n_1, n_2, ... that the reader makes up."""
    return bool(size.is_Symbol and re.fullmatch(r"n_\{\d+\}", size.name))


def usual_sizes(whole: sp.Basic, typed: str, letters: Iterable[str] = "ndmpqr") -> dict[sp.Basic, sp.Basic]:
    """A customary letter for each size that the `typed` text leaves unnamed."""
    matrices = sorted(whole.atoms(sp.MatrixSymbol), key=lambda matrix: (matrix.shape[1] == 1, matrix.name))
    sizes = [total.limits[-1][2] for total in sorted(whole.atoms(*BINDERS), key=str)]
    sizes += [size for matrix in matrices for size in matrix.shape]
    unnamed = [
        size
        for size in dict.fromkeys(sizes)
        if is_unnamed(size) and re.sub("[{}]", "", size.name) not in re.sub("[{}]", "", typed)
    ]
    free = [index(name) for name in letters if name not in letters_by_name(whole)]
    return dict(zip(unnamed, free, strict=False))


def with_own_indices(expr: sp.Expr, variables: Sequence[sp.Expr] = ()) -> sp.Expr:
    """Rename each bound index that one of the variables uses too, or that the reader marked with a prime."""
    used = [expr, *variables]

    def rename(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, BINDERS):
            return node
        body, (bound, low, high) = unbind(node)
        if "'" not in bound.name and not any(variable.has(bound) for variable in variables):
            return node
        used.append(place := fresh_index(*used))
        return node.func(substitute(body, {bound: place}), (place, low, high))

    return bottom_up(expr, rename)


def with_sigmoids(expr: sp.Basic) -> sp.Basic:
    """Rewrite 1/(1 + exp(-t)) and exp(t)/(1 + exp(t)) as the sigmoid of t, which has shorter derivatives."""

    def change(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, nodes.Quotient | sp.Pow | sp.Mul | nodes.Factors) or not node.has(sp.exp):
            return node
        top, bottom = plain(node).as_numer_denom()
        powers = [each for each in sp.Add.make_args(bottom) if isinstance(each, sp.exp)]
        if len(sp.Add.make_args(bottom)) != 2 or top not in sp.Add.make_args(bottom) or not powers:
            return node
        logs = [each.exp if each in powers else sp.log(each) for each in (top, bottom - top)]
        return node if any(isinstance(each, sp.log) for each in logs) else nodes.Sigmoid(logs[0] - logs[1])

    return bottom_up(expr, change)


def with_sigmoid_spelt(expr: sp.Basic, letters: Mapping[str, sp.Expr]) -> sp.Basic:
    """Print the sigmoid as a word, if sigma is one of the letters."""
    return expr.replace(nodes.Sigmoid, nodes.SpeltSigmoid) if r"\sigma" in letters else expr


def from_sympy(expr: sp.Expr) -> sp.Expr:
    """Convert a user's SymPy expression: entries count from 1 and not 0, and floats become fractions."""

    def change(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.matrices.expressions.matexpr.MatrixElement):
            places = [node.i + 1, node.j + 1][: 1 + (node.parent.shape[1] != 1)]
            return nodes.Entry(node.parent, *places) if nodes.is_matrix(node.parent) else node.parent
        if isinstance(node, sp.Sum) and node.has(nodes.Entry) and node.limits[-1][1] == 0:
            body, (bound, _, last) = unbind(node)
            place = fresh_index(expr, node)
            return sp.Sum(substitute(body, {bound: place - 1}), (place, 1, last + 1))
        return sp.Rational(str(node)) if node.is_Float else node

    return bottom_up(expr, change)

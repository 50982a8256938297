"""`Variable`, the record of what is known of one symbol in a derivation, and the sentences that declare it.

The reader's `Facts` are converted to it in `requests/letters.py`, and `context_of` hands it to the algebra's rules.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import Limits, fresh_index, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of
from derive.deriving.wording import as_unicode, listed, paragraph
from derive.output.writeups.text import prose
from derive.reading.facts import Trait
from derive.reading.names import identifier
from derive.reading.tree import REVERSED

_SIGNS = {"<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}
_TRAITS: dict[Trait, tuple[str, tuple[Trait, ...]]] = {  # the words for each, and the traits that imply it
    "definite": ("is symmetric positive definite", ()),
    "semidefinite": ("is symmetric positive semidefinite", ("definite",)),
    "symmetric": ("is symmetric", ("definite", "semidefinite")),
    "diagonal": ("is diagonal", ()),
    "orthonormal": ("has orthonormal columns", ()),
    "invertible": ("is invertible", ("definite",)),
    "full_rank": ("has full column rank", ()),
    "full_row_rank": ("has full row rank", ()),
    "unit": ("is a unit vector", ()),
    "nonzero": ("is nonzero", ()),
    "random": ("is a random variable", ()),
}


class DomainBound(NamedTuple):
    """One end of a range, such as `> 0` or `<= theta`."""

    sign: str  # <, <=, > or >=
    end: sp.Expr

    @property
    def is_lower(self) -> bool:
        return self.sign[0] == ">"

    @property
    def is_closed(self) -> bool:
        return "=" in self.sign

    def with_closure(self, closed: bool) -> "DomainBound":
        return DomainBound(self.sign[0] + "=" * closed, self.end)

    def margin(self, point: sp.Expr) -> sp.Expr:
        """How far inside the bound a point lies. It is negative outside."""
        return point - self.end if self.is_lower else self.end - point

    def on(self, subject: sp.Expr) -> sp.Basic:
        return sp.Rel(subject, self.end, self.sign, evaluate=False)

    def is_looser_than(self, other: "DomainBound") -> bool:
        """Whether both bound the same side, a constant apart, and the other excludes more."""
        gap = self.margin(other.end)
        if self.is_lower != other.is_lower or not gap.is_number:
            return False
        return bool(gap > 0 or gap == 0 and self.is_closed and not other.is_closed)


@dataclass(frozen=True)
class Domain:
    """The values that a number, or each entry of a vector, may take."""

    bounds: tuple[DomainBound, ...] = ()
    integer: bool = False
    choices: tuple[sp.Expr, ...] = ()  # all the values, if they are listed
    signed: bool = False  # declared real, so it must not be assumed positive

    @classmethod
    def of(cls, *bounds: tuple[str, sp.Expr | int], integer: bool = False) -> "Domain":
        return cls(tuple(DomainBound(sign, sp.S(end)) for sign, end in bounds), integer)

    @classmethod
    def among(cls, numbers: Iterable[sp.Expr]) -> "Domain":
        choices = tuple(sorted(numbers))
        bounds = DomainBound(">=", choices[0]), DomainBound("<=", choices[-1])
        return cls(bounds, all(choice.is_Integer for choice in choices), choices)

    @property
    def discrete(self) -> bool:
        return self.integer or bool(self.choices)

    @property
    def low(self) -> sp.Expr:
        return sp.Max(-sp.oo, *[bound.end for bound in self.bounds if bound.is_lower])

    @property
    def high(self) -> sp.Expr:
        return sp.Min(sp.oo, *[bound.end for bound in self.bounds if not bound.is_lower])

    def interval(self, evaluate: Callable[[sp.Expr], Any]) -> tuple[float, float]:
        """The two ends as numbers, given the value of each bound."""
        lows = [float(evaluate(bound.end)) for bound in self.bounds if bound.is_lower]
        highs = [float(evaluate(bound.end)) for bound in self.bounds if not bound.is_lower]
        return max(lows, default=-math.inf), min(highs, default=math.inf)

    @property
    def is_empty(self) -> bool:
        """Whether a lower bound is known to lie above an upper one, or to meet it where either is open."""
        pairs = ((low, high) for low in self.bounds for high in self.bounds if low.is_lower and not high.is_lower)
        gaps = ((low.margin(high.end), low.is_closed and high.is_closed) for low, high in pairs)
        return any(gap.is_negative or gap == 0 and not is_closed for gap, is_closed in gaps)

    @property
    def closed_ends(self) -> list[sp.Expr]:
        return [bound.end for bound in self.bounds if bound.is_closed]

    @property
    def symbols(self) -> set[sp.Basic]:
        return {symbol for bound in self.bounds for symbol in bound.end.free_symbols}

    def interior(self, *, closed_at: Sequence[sp.Basic] = ()) -> "Domain":
        """With open ends, except that an end which holds one of `closed_at` is closed. A discrete domain is kept."""
        bounds = tuple(bound.with_closure(bound.end.has(*closed_at)) for bound in self.bounds)
        return self if self.discrete else replace(self, bounds=bounds)

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Domain":
        return replace(self, bounds=tuple(DomainBound(sign, substitute(end, values)) for sign, end in self.bounds))

    def without(self, bounds: Container[DomainBound]) -> "Domain":
        return replace(self, bounds=tuple(bound for bound in self.bounds if bound not in bounds))

    def within(self, other: "Domain") -> "Domain":
        """The intersection, without the bounds that others imply."""
        bounds = dict.fromkeys((*self.bounds, *other.bounds))
        return Domain(
            tuple(bound for bound in bounds if not any(map(bound.is_looser_than, bounds))),
            self.integer or other.integer,
            self.choices or other.choices,
            self.signed or other.signed,
        )

    def relations(self, subject: sp.Expr) -> list[sp.Basic]:
        return [bound.on(subject) for bound in self.bounds]

    def written(self, subject: sp.Expr | str) -> str:
        """Formulas between dollar signs that put the subject in the domain, in a form that the reader understands."""
        name = subject if isinstance(subject, str) else latex(subject)
        if self.choices:
            return rf"${name} \in \{{{', '.join(map(latex, self.choices))}\}}$"
        signs = sorted(bound.sign for bound in self.bounds)
        if self.integer and signs in ([">="], ["<=", ">="]) and self.low.is_Integer:
            rest = rf"\dots, {latex(self.high)}" if signs[1:] else rf"{self.low + 1}, \dots"
            return rf"${name} \in \{{{self.low}, {rest}\}}$"
        parts = [f"{name} {_SIGNS[sign]} {latex(end)}" for sign, end in self.bounds]
        if [sign[0] for sign in signs] == ["<", ">"]:
            (below, high), (above, low) = sorted(self.bounds, key=lambda bound: bound.sign)
            parts = [f"{latex(low)} {_SIGNS[REVERSED[above]]} {name} {_SIGNS[below]} {latex(high)}"]
        if self.integer or not parts:
            parts.insert(0, rf"{name} \in \mathbb{{{'Z' if self.integer else 'R'}}}")
        return ", ".join(f"${part}$" for part in parts)


POSITIVE, NONNEGATIVE = Domain.of((">", 0)), Domain.of((">=", 0))
COUNTS, POSITIVE_INTEGERS = Domain.of((">=", 0), integer=True), Domain.of((">=", 1), integer=True)


def is_inequality(fact: sp.Basic) -> bool:
    return isinstance(fact, sp.Lt | sp.Le | sp.Gt | sp.Ge)


@dataclass(frozen=True)
class Variable:
    """A number, vector or matrix with its range and traits. A family such as mu_1, ..., mu_K is held as mu_k."""

    name: str  # in Python and JSON: as the user typed it, without backslash or index
    expr: sp.Expr  # such as w, sigma^2 or mu_k
    domain: Domain = Domain()
    over: tuple[Limits, ...] = ()  # the indices of a family
    traits: frozenset[Trait] = frozenset()

    @property
    def letter(self) -> sp.Expr:
        return letter_of(self.expr)

    @property
    def label(self) -> str:
        """Its name in a message."""
        return self.name or as_unicode(self.expr)

    @property
    def argument(self) -> str:
        """Its name as an argument of a generated function. sigma^2 is passed as sigma."""
        name = self.name.removesuffix("^2")
        return name if name.isascii() and name else identifier(self.letter.name)

    @property
    def entry(self) -> sp.Expr:
        """The scalar that the domain applies to: the variable itself, or a typical entry."""
        if not is_matrix(self.expr):
            return self.expr
        row = fresh_index(self.expr)
        return nodes.Entry(self.expr, *[row, fresh_index(self.expr, row)][: 1 + (self.expr.shape[1] != 1)])

    @property
    def bounds_by_families(self) -> list[DomainBound]:
        """The bounds that stand for many, as m <= x_i does, since they have an index that the variable lacks."""

        def indices(expr: sp.Expr) -> set[sp.Basic]:
            members = expr.atoms(sp.Indexed, nodes.Entry)
            return {place for each in members for place in each.indices} & set(expr.free_symbols)

        return [bound for bound in self.domain.bounds if indices(bound.end) and not indices(self.entry)]

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Variable":
        return replace(self, expr=substitute(self.expr, values), domain=self.domain.replaced(values))

    def within(self, domain: Domain) -> "Variable":
        return replace(self, domain=self.domain.within(domain))

    def with_letter_in(self, domain: Domain) -> "Variable":
        """As `within`, for a range of the letter. If the variable is sigma^2, sigma >= 2 gives sigma^2 >= 4."""
        if not self.expr.is_Pow:
            return self.within(domain)
        domain = domain.within(POSITIVE)
        if domain.discrete or not all(end.is_nonnegative for _, end in domain.bounds):
            stated = prose(domain.written(self.letter))
            raise ValueError(f"the range {stated} cannot be used for {self.label}: bound it by positive numbers")
        return self.within(replace(domain, bounds=tuple(DomainBound(sign, end**2) for sign, end in domain.bounds)))

    def stacked(self, value: sp.Expr) -> sp.Expr:
        """For a family of numbers, the vector of a typical member's `value` over the last index. Else the value."""
        return nodes.Stack(value, self.over[-1]) if self.over and not is_matrix(value) else value

    def declaration(self) -> str:
        """Its shape and range, as formulas in prose."""
        name = latex(self.expr)
        if len(self.over) == 1:
            index, *ends = self.over[0]
            name = r", \dots, ".join(latex(substitute(self.expr, {index: end})) for end in ends)
        if is_matrix(self.expr):
            space = r" \times ".join(map(latex, self.expr.shape[: 1 + (self.expr.shape[1] != 1)]))
            entries = f" with {self.domain.written(self.entry)}" if self.domain.bounds or self.domain.discrete else ""
            return rf"${name} \in \mathbb{{R}}^{{{space}}}${entries}"
        if self.expr.is_Pow and any(end != 0 for _, end in self.domain.bounds):  # the reader bounds only a letter
            roots = Domain.of(*[(sign, sp.sqrt(end)) for sign, end in self.domain.bounds])
            return f"${name}$, with {roots.written(self.expr.base)}"
        is_listed = self.domain.choices or self.domain.integer and self.domain.low.is_Integer
        if self.over and (len(self.domain.bounds) > 1 and not is_listed or self.domain.symbols and not is_listed):
            return f"${name}$ with {self.domain.written(self.expr)}"
        return self.domain.written(name)

    def properties(self) -> list[str]:
        """A clause for each trait, such as `$A$ is symmetric`."""
        subject = f"{'each ' * bool(self.over)}${latex(self.expr)}$"
        said = [words for trait, (words, by) in _TRAITS.items() if trait in self.traits and self.traits.isdisjoint(by)]
        return [f"{subject} {words}" for words in said]


def context_of(variables: Sequence[Variable], *facts: sp.Basic) -> Context:
    """A context for the rules, with the variables' bounds and traits and any further facts."""
    bounds = [relation for each in variables for relation in each.domain.relations(each.entry)]
    return Context([*bounds, *facts], traits={each.letter.name: each.traits for each in variables if each.traits})


def introduction(variables: Sequence[Variable], verb: str = "Let") -> str:
    """A sentence that declares the variables, and one for their traits."""
    properties = [words for each in variables for words in each.properties()]
    declared = f"{verb} {listed([each.declaration() for each in variables])}." if variables else ""
    return paragraph(declared, f"Assume that {listed(properties)}." if properties else "")

"""What is known of one name: its shape, its range and its properties; and the words that declare it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import Limits, fresh_index, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of
from derive.reading.facts import Trait
from derive.reading.names import identifier

_SIGNS = {"<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}
_TRAITS = {  # each with the traits that say it already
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


@dataclass(frozen=True)
class Domain:
    """The values that a number, or each entry of a vector, may take."""

    bounds: tuple[tuple[str, sp.Expr], ...] = ()  # such as (">", 0) and ("<=", theta)
    integer: bool = False
    choices: tuple[sp.Expr, ...] = ()  # all of them, where they are listed
    signed: bool = False  # declared real, so that it is never taken to be positive

    @property
    def discrete(self) -> bool:
        return self.integer or bool(self.choices)

    @property
    def low(self) -> sp.Expr:
        return sp.Max(-sp.oo, *[end for sign, end in self.bounds if sign[0] == ">"])

    @property
    def high(self) -> sp.Expr:
        return sp.Min(sp.oo, *[end for sign, end in self.bounds if sign[0] == "<"])

    @property
    def symbols(self) -> set[sp.Basic]:
        return {symbol for _, end in self.bounds for symbol in end.free_symbols}

    def ends_open(self, *, where_fixed: Iterable[sp.Basic] = ()) -> "Domain":
        """Without its ends, other than those that move with the given letters."""
        moving = list(where_fixed)
        bounds = [(sign[0] + "=" * bool(end.has(*moving)), end) for sign, end in self.bounds]
        return self if self.discrete else replace(self, bounds=tuple(bounds))

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Domain":
        return replace(self, bounds=tuple((sign, substitute(end, values)) for sign, end in self.bounds))

    def within(self, other: "Domain") -> "Domain":
        """What lies in both. Of two numbers at the same end, only the tighter is kept."""
        bounds = dict.fromkeys((*self.bounds, *other.bounds))

        def is_looser(sign: str, end: sp.Expr) -> bool:
            gaps = [((far - end) * (1 if sign[0] == ">" else -1), mark) for mark, far in bounds if mark[0] == sign[0]]
            return any(gap.is_number and (gap > 0 or gap == 0 and len(mark) < len(sign)) for gap, mark in gaps)

        return Domain(
            tuple(bound for bound in bounds if not is_looser(*bound)),
            self.integer or other.integer,
            self.choices or other.choices,
            self.signed or other.signed,
        )

    def relations(self, subject: sp.Expr) -> list[sp.Basic]:
        return [sp.Rel(subject, end, sign, evaluate=False) for sign, end in self.bounds]

    def written(self, subject: sp.Expr | str) -> str:
        """Prose with LaTeX, in the language of declarations."""
        name = subject if isinstance(subject, str) else latex(subject)
        if self.choices:
            return rf"${name} \in \{{{', '.join(map(latex, self.choices))}\}}$"
        signs = sorted(sign for sign, _ in self.bounds)
        if self.integer and signs in ([">="], ["<=", ">="]) and self.low.is_Integer:
            rest = rf"\dots, {latex(self.high)}" if signs[1:] else rf"{self.low + 1}, \dots"
            return rf"${name} \in \{{{self.low}, {rest}\}}$"
        parts = [f"{name} {_SIGNS[sign]} {latex(end)}" for sign, end in self.bounds]
        if [sign[0] for sign in signs] == ["<", ">"]:
            (below, high), (above, low) = sorted(self.bounds, key=lambda bound: bound[0])
            parts = [f"{latex(low)} {_SIGNS[above.replace('>', '<')]} {name} {_SIGNS[below]} {latex(high)}"]
        if self.integer or not parts:
            parts.insert(0, rf"{name} \in \mathbb{{{'Z' if self.integer else 'R'}}}")
        return ", ".join(f"${part}$" for part in parts)


POSITIVE = Domain(((">", sp.S.Zero),))


@dataclass(frozen=True)
class Variable:
    """A number, vector or matrix; or a family of them, by its typical member."""

    name: str  # in Python and JSON: as the user typed it, without backslash or index
    expr: sp.Expr  # such as w, sigma^2 or mu_k
    domain: Domain = Domain()
    over: tuple[Limits, ...] = ()  # the indices of a family
    traits: frozenset[Trait] = frozenset()

    @property
    def letter(self) -> sp.Expr:
        return letter_of(self.expr)

    @property
    def argument(self) -> str:
        """Its name as the argument of a function. A square is given by its root."""
        name = self.name.removesuffix("^2")
        return name if name.isascii() and name else identifier(self.letter.name)

    @property
    def entry(self) -> sp.Expr:
        """The number that the domain is about."""
        if not is_matrix(self.expr):
            return self.expr
        row = fresh_index(self.expr)
        return nodes.Entry(self.expr, *[row, fresh_index(self.expr, row)][: 1 + (self.expr.shape[1] != 1)])

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Variable":
        return replace(self, expr=substitute(self.expr, values), domain=self.domain.replaced(values))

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
        is_listed = self.domain.choices or self.domain.integer and self.domain.low.is_Integer
        if self.over and (len(self.domain.bounds) > 1 and not is_listed or self.domain.symbols and not is_listed):
            return f"${name}$ with {self.domain.written(self.expr)}"
        return self.domain.written(name)

    def properties(self) -> list[str]:
        subject = f"{'each ' * bool(self.over)}${latex(self.expr)}$"
        said = [words for trait, (words, by) in _TRAITS.items() if trait in self.traits and self.traits.isdisjoint(by)]
        return [f"{subject} {words}" for words in said]


def context_of(variables: Sequence[Variable], *facts: sp.Basic) -> Context:
    """What rules may rely on. The ends of a range of real numbers are kept."""
    bounds = [relation for each in variables for relation in each.domain.relations(each.entry)]
    return Context([*bounds, *facts], traits={each.letter.name: each.traits for each in variables if each.traits})


def introduction(variables: Sequence[Variable], verb: str = "Let") -> str:
    """A sentence that declares the variables, and one for their properties."""
    properties = [words for each in variables for words in each.properties()]
    sentences = [f"{verb} {listed([each.declaration() for each in variables])}."] * bool(variables)
    return " ".join(sentences + [f"Assume that {listed(properties)}."] * bool(properties))


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

"""A statistical model: a density, where it lives, and its parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from derive.algebra.build import index, plain
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of
from derive.reading.names import stem

_SIGNS = {"<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}


@dataclass(frozen=True)
class Domain:
    """The values that a quantity may take."""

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
    def symbols(self) -> set[sp.Symbol]:
        return {symbol for _, end in self.bounds for symbol in end.free_symbols}

    def ends_open(self, *, where_fixed: Iterable[sp.Symbol] = ()) -> "Domain":
        """Without its ends, other than those that move with the given symbols."""
        moving = set(where_fixed)
        bounds = [(sign[0] + "=" * bool(end.free_symbols & moving), end) for sign, end in self.bounds]
        return self if self.discrete else replace(self, bounds=tuple(bounds))

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Domain":
        return replace(self, bounds=tuple((sign, end.xreplace(values)) for sign, end in self.bounds))

    def relations(self, subject: sp.Expr) -> list[sp.Basic]:
        return [sp.Rel(subject, end, sign, evaluate=False) for sign, end in self.bounds]

    def written(self, subject: sp.Expr) -> str:
        """Prose with LaTeX, in the language of declarations."""
        name = latex(subject)
        if self.choices:
            return rf"${name} \in \{{{', '.join(map(latex, self.choices))}\}}$"
        parts = [f"{name} {_SIGNS[sign]} {latex(end)}" for sign, end in self.bounds]
        if sorted(sign[0] for sign, _ in self.bounds) == ["<", ">"]:
            (below, high), (above, low) = sorted(self.bounds, key=lambda bound: bound[0])
            parts = [f"{latex(low)} {_SIGNS[above.replace('>', '<')]} {name} {_SIGNS[below]} {latex(high)}"]
        if self.integer or not parts:
            parts.insert(0, rf"{name} \in \mathbb{{{'Z' if self.integer else 'R'}}}")
        return ", ".join(f"${part}$" for part in parts)


@dataclass(frozen=True)
class Parameter:
    name: str  # as the user typed it
    variable: sp.Expr  # a symbol, or a power such as sigma^2
    domain: Domain  # of the variable

    @property
    def symbol(self) -> sp.Symbol:
        return letter_of(self.variable)


@dataclass(frozen=True)
class Model:
    written: sp.Expr  # the density, as it was typed
    point: sp.Symbol
    support: Domain
    parameters: tuple[Parameter, ...]
    constants: tuple[Parameter, ...]  # known, but given no value
    name: str = ""  # of the family

    @cached_property
    def density(self) -> sp.Expr:
        return plain(self.written)

    @cached_property
    def rough_logarithm(self) -> sp.Expr:
        """For numbers only: it takes every factor to be positive."""
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(self.density)]
        return sp.Add(*[exponent * sp.log(base) for base, exponent in powers])

    @property
    def symbols(self) -> list[sp.Symbol]:
        return [parameter.symbol for parameter in self.parameters]

    @property
    def has_moving_support(self) -> bool:
        return bool(self.support.symbols & set(self.symbols))

    @cached_property
    def sample(self) -> sp.IndexedBase:
        return sp.IndexedBase(self.point.name, **self.point.assumptions0)

    @cached_property
    def limits(self) -> tuple[sp.Symbol, int, sp.Symbol]:
        """The index over the sample, from 1 to its size."""
        return index(self.unused("ijl")), 1, index(self.unused("nNM"))

    @property
    def size(self) -> sp.Symbol:
        return self.limits[2]

    @property
    def observation(self) -> sp.Expr:
        return self.sample[self.limits[0]]

    def at_observation(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace({self.point: self.observation})

    def unused(self, letters: Iterable[str]) -> str:
        """The first of these names that the user's symbols leave free."""
        taken = {stem(each.symbol.name) for each in (*self.parameters, *self.constants)} | {self.point.name}
        return next(name for name in (*letters, *"ABCDFGHJKQRSTUVW") if stem(name) not in taken)

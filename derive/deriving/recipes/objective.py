"""What the user asks about: an expression, its variables, and what is declared."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import BINDERS, bottom_up, entrywise, fresh_index, index, plain, substitute, unbind, vector
from derive.algebra.definite import SYMMETRIC
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of, varies_with
from derive.algebra.rules.signs import sign_of
from derive.algebra.spelling import spell
from derive.deriving.declarations import declarations
from derive.deriving.derivation import Derivation
from derive.deriving.lines import Line
from derive.reading.clauses import read_clauses
from derive.reading.facts import Facts, Quantity
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.names import light, readable
from derive.reading.tree import Node

Variables: TypeAlias = str | sp.Expr | Sequence[str | sp.Expr]

_LETTERS = (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)
_TRAIT_WORDS = {
    "symmetric": "is symmetric",
    "semidefinite": "is positive semidefinite",
    "diagonal": "is diagonal",
    "orthonormal": "has orthonormal columns",
    "invertible": "is invertible",
    "full_rank": "has full column rank",
}


@dataclass(frozen=True)
class Objective:
    written: sp.Expr  # as it was typed
    variables: tuple[sp.Expr, ...]
    bounds: tuple[sp.Basic, ...] = ()  # inequalities; on a vector or a family, they are stated for a typical entry
    traits: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by name

    @property
    def value(self) -> sp.Expr:
        return plain(self.written)

    @property
    def symmetric(self) -> list[sp.Expr]:
        return self._matrices(SYMMETRIC)

    @property
    def context(self) -> Context:
        return Context(list(self.bounds), definite=self._matrices({"definite"}))

    @property
    def random(self) -> list[sp.Expr]:
        return [letter for letter in _letters(self.written).values() if "random" in self.traits.get(letter.name, ())]

    def _matrices(self, traits: set[str]) -> list[sp.Expr]:
        found = sorted(self.written.atoms(sp.MatrixSymbol), key=str)
        return [matrix for matrix in found if traits & self.traits.get(matrix.name, frozenset())]

    def unused(self, letters: Iterable[str], *others: sp.Basic) -> str:
        """The first of these names that neither the objective nor the other expressions use."""
        whole = sp.Tuple(self.written, *self.variables, *self.bounds, *others)
        taken = {spell(symbol.name) for symbol in whole.atoms(*_LETTERS)}
        taken |= {row.args[2].name for row in whole.atoms(nodes.Row) if len(row.args) > 2}
        return next(name for name in (*letters, *[f"z_{{{k}}}" for k in range(len(taken) + 1)]) if name not in taken)

    def begin(self, title: str) -> tuple[Derivation, Line]:
        """A derivation that has declared the symbols and named the objective."""
        context = self.context
        facts = [
            f"${latex(matrix)}$ {words}"
            for trait, words in _TRAIT_WORDS.items()
            for matrix in self._matrices({trait})
            if matrix not in context.definite
        ]
        facts += [f"${latex(variable)}$ is a random variable" for variable in self.random]
        rows = {row.body: row for row in sorted(self.written.atoms(nodes.Row), key=str)}
        named = [rf"Let ${latex(matrix)}$ have rows ${latex(row)}^\top$." for matrix, row in rows.items()]
        setup = [declarations([self.written], context), *named, *[f"Assume that {fact}." for fact in facts], "Define"]
        derivation = Derivation(title, " ".join(setup), assume=context.assumptions, definite=context.definite)
        name = self.unused("fJLgh")
        head = sp.MatrixSymbol(name, *self.written.shape) if is_matrix(self.written) else sp.Symbol(name, real=True)
        whole = [letter_of(v) if isinstance(v, nodes.Entry) else v for v in self.variables]
        in_family = any(isinstance(variable, sp.Indexed | nodes.Member) for variable in whole)
        return derivation, derivation.define(head if in_family else nodes.Call(head, *whole), self.written)


def read_objective(expression: str | sp.Expr, wrt: Variables, assume: str) -> Objective:
    wanted = re.split(r",(?![^{]*\})", wrt) if isinstance(wrt, str) else wrt if isinstance(wrt, Sequence) else [wrt]
    if not wanted or any(isinstance(name, str) and not name.strip() for name in wanted):
        raise ValueError("name the variable, as in --wrt w")
    if isinstance(expression, str):
        formula = read_formula(expression, assume)
        for clause in read_clauses(assume):
            if any(facts.choices for facts in clause.facts.values()) and {name.name for name in clause.names} & {
                read_formula(name).tree.name for name in wanted if isinstance(name, str)
            }:
                raise clause.refused("the variable must range over an interval")
        if formula.tree.op == "rel":
            raise ValueError("give the expression alone, with no = or inequality sign")
        quantities = formula.quantities
        written = _with_vectors(Bridge(quantities, written=True).convert(formula.tree), wanted, quantities)
        written = _with_usual_names(written, expression + assume)
    elif isinstance(expression, sp.Expr):
        quantities = {name: Quantity(facts) for name, facts in read_declarations(assume).items()}
        written = _with_exact_scalars(expression)
    else:
        raise ValueError("the expression must be text or a SymPy expression")

    letters = _letters(written)
    families = {member.body for member in written.atoms(nodes.Member)}
    variables = tuple(dict.fromkeys(_variable(name, letters, families) for name in wanted))
    for variable in variables:
        if not varies_with(written, variable):
            raise _absent(latex(variable), letters)
    written = _with_own_indices(written, variables)
    if r"\sigma" in letters:
        written = bottom_up(written, _without_sigmoid)
    facts = {name: quantities[name].facts for name in letters if name in quantities}
    bounds = [bound for name, known in facts.items() for bound in _bounds(letters[name], known, written, quantities)]
    bounds += [v.base > 0 for v in variables if v.is_Pow and not sign_of(v.base, Context(bounds))]
    for inside in _must_be_positive(plain(written)):
        if not sign_of(inside, Context(bounds)):
            bounds.append(inside > 0)
    return Objective(written, variables, tuple(bounds), {letters[name].name: f.traits for name, f in facts.items()})


def _must_be_positive(expr: sp.Expr) -> list[sp.Expr]:
    """The plain arguments of logarithms and roots, such as p and 1 - p: the page states that they are positive."""
    columns = [each for each in expr.atoms(nodes.Entrywise) if each.shape[1] == 1]
    whole = sp.Tuple(expr, *[entry_of(each, fresh_index(expr)) for each in columns])
    parts = [part for part in whole.atoms(sp.log, sp.Pow) if not (part.is_Pow and part.exp.is_integer)]

    def is_plain(inside: sp.Expr) -> bool:
        core = inside.as_coeff_Add()[1].as_coeff_Mul()[1]
        is_entry = isinstance(core, sp.Indexed | nodes.Entry) and core.args[0].is_symbol
        return bool(is_entry or core.is_Symbol and core != nodes.ENTRY)

    return sorted({part.args[0] for part in parts if is_plain(part.args[0])}, key=sp.default_sort_key)


def _letters(expr: sp.Expr) -> dict[str, sp.Expr]:
    """By name; a family hides the symbol that SymPy keeps as its label."""
    found = [letter for kind in _LETTERS for letter in sorted(expr.atoms(kind) - {nodes.ENTRY}, key=str)]
    return {spell(letter.name): letter for letter in found}


def _absent(name: str, letters: Mapping[str, sp.Expr]) -> ValueError:
    return ValueError(
        f"the expression does not depend on {name}; its symbols are {', '.join(map(readable, letters)) or 'none'}"
    )


def _variable(wanted: str | sp.Expr, letters: Mapping[str, sp.Expr], families: set[sp.Expr]) -> sp.Expr:
    if not isinstance(wanted, str):
        return wanted

    def find(node: Node) -> sp.Expr:
        if node.op == "pow" and node.args[1].op == "num":
            return find(node.args[0]) ** Bridge({}).convert(node.args[1])
        if node.op not in ("sym", "member"):
            raise ValueError(f"'{wanted}' is no variable: give a symbol, an entry such as w_j, or a power like sigma^2")
        letter = {**{light(name): letter for name, letter in letters.items()}, **letters}.get(node.name)
        if letter is None:
            raise _absent(wanted.strip(), letters)
        places = [index(arg.name) if arg.op == "sym" else Bridge({}).convert(arg) for arg in node.args]
        if isinstance(letter, sp.IndexedBase) or letter in families:
            if not places:
                raise ValueError(
                    f"{readable(node.name)} is a family here: name one member, such as {readable(node.name)}_j"
                )
            return nodes.Member(letter, *places) if letter in families else letter[tuple(places)]
        return nodes.Entry(letter, *places) if places else letter

    return find(read_formula(wanted).tree)


def _bounds(letter: sp.Expr, facts: Facts, expr: sp.Expr, quantities: Mapping[str, Quantity]) -> list[sp.Basic]:
    """Those that the symbol's own assumptions do not already hold."""
    letters, bridge = _letters(expr), Bridge(quantities)
    typical = letter
    if not letter.is_Symbol:
        members = [e for e in sorted(expr.atoms(sp.Indexed, nodes.Entry), key=str) if e.args[0] == letter]
        if not members and letter.shape[1] != 1:
            return []
        typical = members[0] if members else nodes.Entry(letter, fresh_index(expr))
    relations = []
    for sign, limit in facts.bounds:
        edge = bridge.convert(limit)
        edge = edge.xreplace({symbol: letters.get(symbol.name, symbol) for symbol in edge.atoms(sp.Symbol)})
        relations.append(sp.Rel(typical, edge, sign))
    return [relation for relation in relations if relation is not sp.true]


def _with_vectors(expr: sp.Expr, wanted: Sequence[str | sp.Expr], quantities: Mapping[str, Quantity]) -> sp.Expr:
    """A family of numbers p_i as the entries of a vector, where the variable is p as a whole."""
    trees = [read_formula(name).tree for name in wanted if isinstance(name, str)]
    names = {tree.name for tree in trees if tree.op == "sym"}
    entries = {}
    for member in expr.atoms(sp.Indexed):
        if (name := member.base.name) in names and len(quantities[name].lengths) == 1:
            entries[member] = nodes.Entry(
                vector(name, Bridge(quantities).convert(*quantities[name].lengths)), *member.indices
            )
    return expr.xreplace(entries)


def _with_usual_names(expr: sp.Expr, text: str) -> sp.Expr:
    """Letters for the sizes that the text leaves unnamed, and x_i for the rows of X."""
    taken = set(_letters(expr))
    lengths = [size for matrix in sorted(expr.atoms(sp.MatrixSymbol), key=_tall_first) for size in matrix.shape]
    lengths = [*[total.limits[-1][2] for total in sorted(expr.atoms(sp.Sum, sp.Product), key=str)], *lengths]
    unnamed = [s for s in dict.fromkeys(lengths) if s.is_Symbol and re.fullmatch(r"n_\{\d+\}", s.name)]
    free = [index(name) for name in "ndmpqr" if name not in taken]
    expr = expr.xreplace(dict(zip([] if "n_" in text else unnamed, free, strict=False)))
    rows = [row for row in expr.atoms(nodes.Row) if isinstance(row.body, sp.MatrixSymbol)]
    labels = {row: row.body.name.lower() for row in rows if re.fullmatch("[A-Z]", row.body.name)}
    return expr.xreplace({row: nodes.Row(*row.args, name) for row, name in labels.items() if name not in taken})


def _with_own_indices(expr: sp.Expr, variables: Sequence[sp.Expr]) -> sp.Expr:
    """A new letter for each bound index that the variable uses too, or that the reader marked with a prime."""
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


def _without_sigmoid(node: sp.Basic) -> sp.Basic:
    """Written out, for a page on which the letter sigma means something else."""
    if isinstance(node, nodes.Entrywise):
        return entrywise(node.function, node.body)
    return node.definition() if isinstance(node, nodes.Sigmoid | nodes.Softplus) else node


def _tall_first(matrix: sp.MatrixSymbol) -> tuple[bool, str]:
    return matrix.shape[1] == 1, matrix.name


def _with_exact_scalars(expr: sp.Expr) -> sp.Expr:
    """SymPy's 1 x 1 matrices and entries, which count from 0, as our own nodes; and its floats as fractions."""

    def change(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.matrices.expressions.matexpr.MatrixElement):
            places = [node.i + 1, node.j + 1][: 1 + (node.parent.shape[1] != 1)]
            return nodes.Entry(node.parent, *places) if is_matrix(node.parent) else node.parent
        if isinstance(node, sp.Sum) and node.has(nodes.Entry) and node.limits[-1][1] == 0:
            body, (bound, _, last) = unbind(node)
            place = fresh_index(expr, node)
            return sp.Sum(substitute(body, {bound: place - 1}), (place, 1, last + 1))
        return sp.Rational(str(node)) if node.is_Float else node

    return bottom_up(expr, change)

"""Read a request to `grad`, `minimize` or `maximize`: the expression, its variables and its declarations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import BINDERS, index, plain, substitute, vector
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of, varies_with
from derive.algebra.rules.substitution import unfold
from derive.deriving.declarations import variable_of
from derive.deriving.naming import unused
from derive.deriving.requests.arrays import from_numpy
from derive.deriving.requests.letters import (
    declared_variables,
    from_sympy,
    is_unnamed,
    letters_by_name,
    refuse_empty_ranges,
    usual_sizes,
    with_own_indices,
    with_sigmoid_spelt,
)
from derive.deriving.requests.options import refuse_ambiguous
from derive.deriving.variables import POSITIVE, Variable, context_of, introduction
from derive.deriving.wording import as_unicode, assuming, paragraph
from derive.reading.clauses import Clause, read_clauses
from derive.reading.facts import ANY, Facts, Quantity, Trait
from derive.reading.formulas import chain_of, meaning, read_declarations, read_formula, scope_of
from derive.reading.names import readable
from derive.reading.python import from_python
from derive.reading.systems import in_the_weight_of, read_system
from derive.reading.tree import ONE, Node

Variables: TypeAlias = str | sp.Expr | Sequence[str | sp.Expr]


class StatedRelation(NamedTuple):
    fact: sp.Basic
    clause: Clause


@dataclass(frozen=True)
class TypedObjective:
    written: sp.Expr  # as it was typed, in terms of its named parts
    variables: tuple[sp.Expr, ...]  # to differentiate in, or optimise over
    letters: tuple[Variable, ...]  # every symbol, the variables included
    relations: tuple[StatedRelation, ...] = ()  # other than bounds on one symbol
    parts: tuple[tuple[sp.Expr, sp.Expr], ...] = ()  # each name, and what it stands for
    clauses: tuple[Clause, ...] = ()

    @cached_property
    def value(self) -> sp.Expr:
        """The expression with its named parts substituted."""
        return self.written_out(self.written)

    def written_out(self, expr: sp.Expr) -> sp.Expr:
        for name, value in reversed(self.parts):
            expr = substitute(expr, {name: value}) if letter_of(name) == name else unfold(name, value)(expr)
        return plain(expr)

    def varies(self, expr: sp.Expr) -> bool:
        """Whether an expression depends on the variables, directly or through named parts."""
        moving = list(self.variables)
        for name, value in self.parts:
            moving += [name] * varies_with(value, *moving)
        return varies_with(expr, *moving)

    @property
    def context(self) -> Context:
        """The bounds and traits of the letters, without the relations."""
        return context_of(self.letters)

    @property
    def function(self) -> sp.Expr:
        """A name for the expression."""
        name = unused(
            "fJLgh",
            self.written,
            *self.variables,
            *[side for part in self.parts for side in part],
            *[r.fact for r in self.relations],
        )
        head = sp.MatrixSymbol(name, *self.written.shape) if is_matrix(self.written) else sp.Symbol(name, real=True)
        whole = [letter_of(each) if isinstance(each, nodes.Entry) else each for each in self.variables]
        return (
            head
            if self.parts or any(each.has(sp.Indexed, nodes.Member) for each in whole)
            else nodes.Call(head, *whole)
        )

    def clause_about(self, letter: sp.Expr, traits: frozenset[Trait] = frozenset()) -> Clause:
        """The last clause that gives the letter one of the traits; or with no traits, that restricts its range."""
        said = [(clause, clause.facts[letter.name]) for clause in self.clauses if letter.name in clause.facts]
        return next(
            c for c, facts in reversed(said) if facts.traits & traits or not traits and (facts.bounds or facts.choices)
        )

    def opening(self, facts: Sequence[sp.Basic] = (), leaving: Sequence[sp.Expr] = ()) -> str:
        """The sentences that declare the letters and assume the facts. Numbers in `leaving` are not declared."""
        letters = [each for each in self.letters if each.expr not in leaving or is_matrix(each.expr)]
        rows = {row.body: row for row in sorted(self.written.atoms(nodes.Row), key=str)}
        named = [rf"Let ${latex(matrix)}$ have rows ${latex(row)}^\top$." for matrix, row in rows.items()]
        return paragraph(introduction(letters), *named, assuming(facts))


def read_objective(expression: str | sp.Expr, wrt: Variables, assume: str, subject_to: str = "") -> TypedObjective:
    wanted = re.split(r",(?![^{]*\})", wrt) if isinstance(wrt, str) else wrt if isinstance(wrt, Sequence) else [wrt]
    if not wanted or any(isinstance(name, str) and not name.strip() for name in wanted):
        raise ValueError("name the variable, as in --wrt w")
    clauses = (*read_clauses(assume), *read_clauses(subject_to))
    if isinstance(expression, str):
        whole, quantities, sources = _read_text(expression, wanted, clauses)
    elif isinstance(expression, sp.Expr):
        whole, quantities, sources = _read_sympy(from_sympy(expression), clauses)
    else:
        raise ValueError("the expression must be text or a SymPy expression")
    letters = letters_by_name(whole)
    written, parts, facts = with_sigmoid_spelt(whole, letters)
    families = {member.body for member in whole.atoms(nodes.Member)}
    variables = tuple(dict.fromkeys(_variable(name, letters, families) for name in wanted))
    written = with_own_indices(written, variables)
    described = _described(sp.Tuple(written, parts, facts), quantities, [letter_of(n) for n, _ in parts], variables)
    refuse_empty_ranges(clauses, described)
    relations = tuple(map(StatedRelation, facts, sources))
    objective = TypedObjective(written, variables, described, relations, tuple(map(tuple, parts)), clauses)
    for variable in variables:
        if not varies_with(sp.Tuple(written, parts, facts), variable):
            raise _absent(latex(variable), letters)
    return objective


def _read_text(
    text: str, wanted: Sequence[str | sp.Expr], clauses: Sequence[Clause]
) -> tuple[sp.Tuple, Mapping[str, Quantity], list[Clause]]:
    """A tuple of the expression, its parts and the relations; the reader's quantities; and each relation's clause."""
    refuse_ambiguous(text)
    typed = [part for part in re.split(r"(?<!\\);|\n(?=[^=\n]*\w\s*=)", text) if part.strip()] or [""]
    (*named, last), arrays = from_numpy(typed, clauses, map(str, wanted))
    clauses = [*arrays, *clauses]
    counts = {"i": "n"} if re.search(r"\bn\b", text) is None and not _uses_n(clauses) else {}
    declared = _layers_in_norms(last, clauses) | _shapes_of_parts(named, clauses, counts)
    system = read_system([*named, last], clauses, declared, counts)
    bridge = Bridge(system.quantities, written=True)
    written, parts = _expression_and_parts(system.trees, named, bridge)
    whole = sp.Tuple(written, parts, sp.Tuple(*[bridge.convert(each.tree) for each in system.conditions]))
    if any(not is_matrix(softmax) for softmax in whole.atoms(nodes.Softmax._twins[0])):
        raise ValueError("a softmax takes a vector: declare its shape, as in --assume 'z in R^k'")
    if re.search(r"\b(?:sum|mean)\(", text) and any(not s.function.has(*s.variables) for s in whole.atoms(sp.Sum)):
        raise ValueError("say what the sum runs over: write 'sum_i x_i^2', or 'np.sum(x**2)' for a vector")
    has_matrix = any(found.shape and found.shape[1].free for found in system.quantities.values())
    has_loose_t = "t" in system.quantities and not any("t" in clause.facts for clause in clauses)
    if has_matrix and has_loose_t and re.search(r"\^\{?t\b", text):
        raise ValueError("^t may be a transpose or a power: write ^T, or declare t, as in --assume 't > 0'")
    whole = _with_vectors(whole, wanted, system.quantities)
    single = [name.name for name, _ in parts if letter_of(name) == name]
    if spread := [each for each in whole.atoms(sp.Indexed) if each.base.name in single]:
        raise ValueError(f"the part {as_unicode(spread[0].base)} is one number, so it has no entries")
    whole = whole.xreplace(usual_sizes(whole, text + "".join(clause.text for clause in clauses)))
    return _with_row_names(whole), system.quantities, [each.clause for each in system.conditions]


def _expression_and_parts(trees: Sequence[Node], texts: Sequence[str], bridge: Bridge) -> tuple[sp.Expr, sp.Tuple]:
    """Convert the last tree, and the definitions before it, which were typed as `texts`."""
    *definitions, last = trees
    if definitions and last.op == "rel" and last.name == "=" and last.args[0].op == "sym":
        last = last.args[1]  # as in `h = ...; L = ...`
    if last.op == "rel":
        raise ValueError("give the expression alone, with no = or inequality sign")
    for text, tree in zip(texts, definitions, strict=True):
        if tree.op != "rel" or tree.name != "=" or not _is_part(tree.args[0]):
            raise ValueError(f"'{text.strip()}' was not understood: name a part as in 'h = relu(W x + b)'")
    parts = sp.Tuple(*[sp.Tuple(*map(bridge.convert, tree.args)) for tree in definitions])
    for place, (name, value) in enumerate(parts):
        is_used_early = any(other.has(letter_of(name)) for _, other in parts[: place + 1])
        is_repeated = letter_of(name) in [letter_of(other) for other, _ in parts[:place]]
        if nodes.shape_of(name) != nodes.shape_of(value) or is_used_early or is_repeated:
            advice = "name each part once, before it is used, and declare its shape"
            raise ValueError(f"'{texts[place].strip()}' cannot be used: {advice}")
    return bridge.convert(last), parts


def _layers_in_norms(text: str, clauses: Sequence[Clause]) -> dict[str, Facts]:
    """Declare the W_1 and b_1 of W_1 x + b_1 inside a norm as a matrix and a vector, unless the user has."""
    sides = chain_of(from_python(text))[0]
    scope = scope_of(clauses, sides)
    norms = [node for node in meaning(sides[-1], scope).walk() if (node.op, node.name) == ("fn", "norm")]
    shapes = []
    for total in (node for norm in norms for node in norm.walk() if node.op == "add"):
        terms = [term.args[0] if term.op == "neg" else term for term in total.args]
        if weights := [term.args[0] for term in terms if term.op == "mul" and term.args[0].name[:1].isupper()]:
            shapes += [(each, (ANY, ANY)) for each in weights]
            shapes += [(each, (ANY, ONE)) for each in terms if each.name.islower()]
    return {
        f"{each.name}_{{{each.args[0].name}}}": Facts(shape=shape)
        for each, shape in shapes
        if each.op == "member" and [place.op for place in each.args] == ["num"]
        if not any(name.partition("_")[0] == each.name for name in (*scope.facts, *scope.usage.indexed))
    }


def _is_part(name: Node) -> bool:
    """Whether a tree can name a part: it is a symbol, or a typical member such as r_i."""
    return name.op == "sym" or name.op == "member" and all(place.op == "sym" for place in name.args)


def _shapes_of_parts(parts: Sequence[str], clauses: Sequence[Clause], counts: Mapping[str, str]) -> dict[str, Facts]:
    """Declare each part with the shape of its value, in order, so that the reader does not have to guess."""
    declared: dict[str, Facts] = {}
    for left, _, right in (part.partition("=") for part in parts if "=" in part):
        own, system = read_formula(left).tree, read_system([right], clauses, declared, counts)
        rows, columns = nodes.shape_of(Bridge(system.quantities).convert(system.trees[0]))
        shape = (ANY if rows != 1 else ONE, ANY if columns != 1 else ONE)
        if not any(own.name in clause.facts for clause in clauses) and (rows != 1 or own.name == "e"):
            declared[own.name] = Facts(member_shape=shape) if own.op == "member" else Facts(shape=shape)
    return declared


def _uses_n(clauses: Sequence[Clause]) -> bool:
    """Whether n is something other than the number of observations."""
    shapes = [facts.member_shape or () for clause in clauses for facts in clause.facts.values()]
    return any("n" in size.free for shape in shapes for size in shape) or any("n" in clause.facts for clause in clauses)


def _read_sympy(expr: sp.Expr, clauses: Sequence[Clause]) -> tuple[sp.Tuple, Mapping[str, Quantity], list[Clause]]:
    if related := [clause for clause in clauses if clause.relations]:
        raise related[0].refused("give the expression as text too, so that the two are read together")
    declared = read_declarations("; ".join(clause.text for clause in clauses))
    return sp.Tuple(expr, sp.Tuple(), sp.Tuple()), {name: Quantity(facts) for name, facts in declared.items()}, []


def _described(
    whole: sp.Basic, quantities: Mapping[str, Quantity], parts: Sequence[sp.Expr], variables: Sequence[sp.Expr]
) -> tuple[Variable, ...]:
    """The record of each symbol but the parts, with its SymPy assumptions and the ranges of the sums over it."""
    ranges = {limits[0]: tuple(limits) for binder in sorted(whole.atoms(*BINDERS), key=str) for limits in binder.limits}
    described = []
    for each in declared_variables(whole, quantities, Bridge(quantities), {}):
        domain = variable_of(each.expr, Context()).domain
        domain = domain.within(POSITIVE) if each.expr.is_Symbol and each.expr**2 in variables else domain
        places = each.expr.args[1:] if isinstance(each.expr, sp.Indexed | nodes.Member) else ()
        is_family = all(place in ranges and ranges[place][1] == 1 for place in places)
        over = tuple(ranges[place] for place in places) if is_family else ()
        described.append(replace(each, domain=domain.within(each.domain), over=over))
    return tuple(each for each in described if each.letter not in parts)


def _absent(name: str, letters: Mapping[str, sp.Expr]) -> ValueError:
    return ValueError(
        f"the expression does not depend on {name}; its symbols are {', '.join(map(readable, letters)) or 'none'}"
    )


def _variable(wanted: str | sp.Expr, letters: Mapping[str, sp.Expr], families: set[sp.Expr]) -> sp.Expr:
    """The symbol, entry, member or square that `--wrt` names."""
    if not isinstance(wanted, str):
        return wanted

    def find(node: Node) -> sp.Expr:
        if node.op == "pow" and node.args[1].op == "num":
            return find(node.args[0]) ** Bridge({}).convert(node.args[1])
        if node.op == "const" and node.name == "pi":
            node = Node("sym", (), r"\pi")
        if node.op not in ("sym", "member"):
            raise ValueError(f"'{wanted}' is no variable: give a symbol, an entry such as w_j, or a power like sigma^2")
        letter = letters.get(in_the_weight_of(node.name, letters))
        if letter is None:
            raise _absent(wanted.strip(), letters)
        places = [index(arg.name) if arg.op == "sym" else Bridge({}).convert(arg) for arg in node.args]
        if isinstance(letter, sp.IndexedBase) or letter in families:
            if not places:
                name = readable(node.name)
                raise ValueError(f"{name} is a family here: name one member, such as {name}_j")
            return nodes.Member(letter, *places) if letter in families else letter[tuple(places)]
        return nodes.Entry(letter, *places) if places else letter

    return find(read_formula(wanted).tree)


def _with_vectors(whole: sp.Basic, wanted: Sequence[str | sp.Expr], quantities: Mapping[str, Quantity]) -> sp.Basic:
    """Rewrite a family p_i as the entries of a vector, if the variable is the whole p or p is a named part."""
    trees = [read_formula(name).tree for name in wanted if isinstance(name, str)]
    names = {r"\pi" if tree.name == "pi" else tree.name for tree in trees if tree.op in ("sym", "const")}
    columns = {each.name: each for each in whole.atoms(sp.MatrixSymbol)}
    entries = {}
    for member in whole.atoms(sp.Indexed):
        if member.base.name in columns:  # a part that is named whole, and used entry by entry
            entries[member] = nodes.Entry(columns[member.base.name], *member.indices)
        elif (name := member.base.name) in names and len(quantities[name].lengths) == 1:
            size = Bridge(quantities).convert(*quantities[name].lengths)
            tops = {
                limits[2]
                for binder in whole.atoms(*BINDERS)
                for limits in binder.limits
                if binder.has(member.base[limits[0]])
            }
            entries[member] = nodes.Entry(
                vector(name, tops.pop() if len(tops) == 1 and is_unnamed(size) else size), *member.indices
            )
    return whole.xreplace(entries)


def _with_row_names(whole: sp.Basic) -> sp.Basic:
    """Name the rows of X as x_i, if x is free."""
    taken = set(letters_by_name(whole))
    rows = [row for row in whole.atoms(nodes.Row) if isinstance(row.body, sp.MatrixSymbol)]
    labels = {row: row.body.name.lower() for row in rows if re.fullmatch("[A-Z]", row.body.name)}
    return whole.xreplace({row: nodes.Row(*row.args, name) for row, name in labels.items() if name not in taken})

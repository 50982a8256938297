"""Read a step about probability as one about a finite joint distribution.

Each density becomes a `pdf` of named variables, and each expectation, entropy or divergence a sum over their values.
What holds for a random table of that kind holds for every law, so no law, model or definition of a density is used.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from derive.checking.trials.difference import signed_terms
from derive.checking.trials.joint.factors import Independence, presumed_factors, stated_factors, with_factors
from derive.checking.trials.joint.measures import is_information, summed_out
from derive.checking.trials.joint.notation import Notation, densities, is_density_name, letter_of
from derive.checking.trials.joint.samples import as_products, by_the_chain_rule
from derive.checking.trials.joint.variables import named
from derive.checking.trials.questions import Ask, Question
from derive.reading.blocks import ReadError
from derive.reading.definitions import is_name, key
from derive.reading.meaning.probability import JOINT
from derive.reading.meaning.unfold import Unfolder
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, Node, arguments, literal, make, substitute, sym

__all__ = ["JOINT", "Tabulated", "tabulated"]


@dataclass(frozen=True)
class Tabulated:
    question: Question
    presumed: tuple[str, ...] = ()
    unsupported: str = ""  # an independence that was granted, and that nothing in the text supports


def tabulated(ask: Ask, scope: Scope, flipped: frozenset[str]) -> Iterator[Tabulated]:
    """The step with the independence that the text states; then with that which the step itself presumes."""
    if not _is_about_a_law(ask(frozenset())):
        return
    with suppress(ReadError):
        question = _written_out(ask(flipped), scope)
        written = [question.conclusion, *question.premises]
        notation = Notation(scope, written, frozenset(question.unknowns))
        trees = [by_the_chain_rule(tree, notation) for tree in summed_out(notation.read(written), notation)]
        if not any(tree.has("pdf") for tree in trees) or not _is_fair(trees[0]) or _hides_a_parameter(trees, notation):
            return

        def posed(trees: list[Node], granted: Independence | None = None) -> Tabulated:
            changed = replace(question, conclusion=trees[0], premises=tuple(trees[1:]))
            if granted and not granted.is_firm:
                return Tabulated(changed, unsupported=granted.words)
            return Tabulated(changed, (*notation.notes, *([granted.words] if granted else [])))

        products = as_products(trees, notation)
        plain = named(trees, notation)
        yield posed(with_factors(plain, stated_factors(plain, notation)))
        if products:
            yield posed(named(products[0], notation), products[1])
        elif found := presumed_factors(plain, notation):
            yield posed(with_factors(plain, found[0]), found[1])


def _is_about_a_law(question: Question) -> bool:
    if question.test in ("law", "order") or question.cited:
        return False
    nodes = (node for tree in (question.conclusion, *question.premises) for node in tree.walk())
    return JOINT in question.open or any(
        node.op == "P" or node.op == "call" and (is_density_name(node.name) or is_information(node)) for node in nodes
    )


def _is_fair(conclusion: Node) -> bool:
    """Whether small tables could refute the claim. They cannot refute a bound that fails only for many values."""
    if conclusion.op != "rel" or conclusion.name == "=":
        return True
    if conclusion.name not in ("<=", ">=") or conclusion.has("indicator", "opaque") or not conclusion.has("over", "fn"):
        return False
    if any((literal(node) or 0) > 2 for node in conclusion.walk()):
        return False
    return all(term.has("pdf") for side in conclusion.args for _, term in signed_terms(side))


def _hides_a_parameter(trees: list[Node], notation: Notation) -> bool:
    """Whether a density was defined in terms of what varies here, and is written without it."""
    known = notation.scope.definitions.table
    return any(tree.has("diff") for tree in trees) and any(
        definition.body.free & notation.moving - each.free
        for each in densities(trees)
        for definition in (*known.get(each.name, ()), *known.get(each.name + "()", ()))
    )


def _written_out(question: Question, scope: Scope) -> Question:
    """With its definitions, except those of densities and of their variables."""
    trees = [question.conclusion, *question.premises]
    frozen = {f"<{op}>" for op in MOMENTS} | {name + end for name in question.unknowns for end in ("", "_")}
    written = trees
    for _ in range(2):  # a definition may bring in more densities
        frozen |= {key(part) for tree in written for part in _variables(tree)}
        unfold = Unfolder(scope, "all", True, frozenset(frozen), nodes_left=[2000], keeps=_is_kept)
        written = [unfold(tree) for tree in trees]
    written = [_with_stated_moments(tree, scope) for tree in written]
    return replace(question, conclusion=written[0], premises=tuple(written[1:]), cited=tuple(unfold.applied))


def _with_stated_moments(tree: Node, scope: Scope) -> Node:
    """The tree with E[X] and Var(X) in place of the letters that the text gives those moments."""
    letters = {letter_of(node) for node in tree.walk() if node.op == "sym"}
    for name, facts in scope.facts.items():
        if name.isupper() and name.lower() in letters and not facts.indices and not facts.law:
            stated = {facts.variance: make("Var", sym(name)), facts.mean: make("E", sym(name))}
            tree = substitute(tree, {old: new for old, new in stated.items() if old and is_name(old)})
    return tree


def _is_kept(node: Node) -> bool:
    return node.op == "call" and (is_information(node) or is_density_name(node.name, node))


def _variables(tree: Node) -> Iterator[Node]:
    for node in tree.walk():
        if _is_kept(node) or node.op == "under":
            for part in node.args[1:] if node.op == "under" else arguments(node):
                yield from (name for name in part.walk() if name.op in ("sym", "member"))

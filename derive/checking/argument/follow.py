"""Walk through a document's statements, and give one step for each relation sign."""

import os
from collections.abc import Iterator
from dataclasses import replace

from derive.checking.argument import signs, solving
from derive.checking.argument.context import Chain, Context, Link
from derive.checking.argument.forms import OPERATORS, derivative_order
from derive.checking.argument.working import Equation, Working
from derive.checking.judging.questions import Term
from derive.checking.verdicts import Prover, Step
from derive.checking.worlds.values import precision
from derive.reading import documents
from derive.reading.blocks import Document, ReadError
from derive.reading.definitions import Definition, is_name, key
from derive.reading.prose.statements import Boundary, Reader, SetToZero, Statement
from derive.reading.tree import Node, relation
from derive.reading.usage import ALWAYS_INDICES, COUNTERS

RAISE = "DERIVE_RAISE"  # with this in the environment, an error of ours is raised instead of reported
_EQUALS = ("=", ":=", r"\equiv")


def check_document(document: Document, *, assume: str = "", prover: Prover | None = None) -> list[Step]:
    """One step for each relation sign, in the order of the text."""
    context = Context(
        Reader(documents.told_apart(documents.read_prose(assume), document.apart) if assume else ()), prover
    )
    steps: list[Step] = []
    with precision():
        for event in context.reader.read(document.blocks):
            if isinstance(event, Boundary):
                _cross(context, event)
            elif isinstance(event, SetToZero):
                solving.set_to_zero(context, event)
            else:
                steps += _follow(context, event)
    order = {id(source): at for at, source in enumerate(document.sources)}
    return sorted(steps, key=lambda step: (order.get(id(step.sign.source), 0), step.sign.start))


def _cross(context: Context, boundary: Boundary) -> None:
    """Forget what does not reach past a paragraph, an item, a section or a problem."""
    definitions = context.scope.definitions
    for node in context.passing:
        definitions.conditions = [condition for condition in definitions.conditions if condition is not node]
        kept = [found for found in definitions.table.get(key(node), []) if found.name is not node]
        definitions.table[key(node)] = kept
    context.passing = []
    if boundary.kind == "paragraph":
        return
    context.passage += 1
    context.before, context.working.fresh = None, False
    if boundary.kind == "item":
        return
    context.chain, context.zero_pending, context.in_list, context.doubted = None, False, False, set()
    context.working = context.working.then([])
    if boundary.kind == "problem":
        context.working, context.derivatives = Working(), []
    for statement in context.reader.assumptions():
        list(_follow(context, statement))


def _follow(context: Context, statement: Statement) -> Iterator[Step]:
    if not statement.signs:
        _note_expression(context, statement)
        return
    outer = context.chain
    chain = outer if statement.continues else None
    terms = [Term.of(side, context.scope, _free_indices(statement, chain)) for side in statement.sides]
    context.chain = chain = chain or Chain(terms[0], terms[0])
    terms[0], opens = chain.last, chain.head is chain.last
    for at in range(len(statement.signs)):
        link = Link(context, chain, statement, terms, at, opens and at == 0)
        shared = context.shared.pop(id(link.token), None)
        step = replace(shared, sign=link.token.span) if shared else _judged(link)
        _advance(link, step)
        yield step
    if not statement.aside:
        context.before = statement
    if statement.aside or outer and statement.declares and not statement.display:
        context.chain = outer


def _note_expression(context: Context, statement: Statement) -> None:
    """A formula with no relation sign may be the head of a chain that the next one goes on with."""
    side = statement.sides[0]
    if side.written is None and any(token.text in (r"\subset", r"\notin", r"\mapsto") for token in side.tokens):
        context.doubted |= {token.text for token in side.tokens if token.text.isalpha()}
    if side.tokens and not statement.aside and (statement.display or side.written and side.written.size > 1):
        term = Term.of(side, context.scope)
        context.chain = Chain(term, term)


def _free_indices(statement: Statement, chain: Chain | None) -> frozenset[str]:
    """The index letters of a chain's head, if it has no sum to bind them."""
    if chain is None:
        texts = {token.text for token in statement.sides[0].tokens}
        return frozenset() if texts & {r"\sum", r"\prod"} else ALWAYS_INDICES & texts
    head = chain.head.readable
    return head.free & ALWAYS_INDICES if head and not head.has("sum", "prod") else frozenset()


def _judged(link: Link) -> Step:
    try:
        return signs.judge(link)
    except ReadError as error:
        return _unreadable(link, str(error))
    except RecursionError:
        return link.undecided("the formula nests too deeply")
    except Exception as error:
        if os.environ.get(RAISE):
            raise
        return replace(link.undecided(f"internal error: {type(error).__name__}: {error}"), bug=True)


def _unreadable(link: Link, reason: str) -> Step:
    """What cannot be read may still define or assume something, so its names are doubted from here on."""
    context, left = link.context, link.left.readable
    sides = link.statement.sides[link.at : link.at + 2]
    known = left is not None and link.scope.definitions.find(left) is not None
    if link.first and left and is_name(left) and link.sign in _EQUALS and (not known or link.role == "assume"):
        link.scope.definitions.forget(left.name)
        context.doubted |= {left.name} if sides[1].tokens else set()
        return link.given("a definition")
    if link.first and link.role in ("assume", "reason", "solve") or link.statement.aside:
        nodes = (node for side in sides if side.written for node in side.written.walk())
        context.doubted |= {node.name for node in nodes if node.op == "sym"} - COUNTERS
        return link.given("an assumption")
    if link.first:
        context.working.fresh = False
        context.doubted |= left.free if left and known and not is_name(left) else set()
    return link.undecided(f"not understood: {reason}")


def _advance(link: Link, step: Step) -> None:
    """Move the chain on, and note what its head has now been shown to equal, rightly or not."""
    chain, statement = link.chain, link.statement
    head, left, right = chain.head.readable, link.left.readable, link.right.readable
    chain.last, chain.broken = link.right, step.verdict == "wrong" and step.counterexample is None
    chain.names |= left.free if left else set()
    if link.first and step.verdict == "undecided" and not statement.display and not (head and is_name(head)):
        chain.conditional = True
    if head is None or right is None or statement.cue.false or statement.declares:
        return
    if link.sign == r"\approx" and chain.definition:
        return
    chain.exact &= link.sign in _EQUALS and not right.has("constant", "order", "pm", "mp")
    if chain.in_working and chain.exact and not link.first and step.verdict == "wrong":
        link.context.working.add(Equation(relation(head, "=", right), link.right.span), follows=False)
    is_result = not chain.in_working or head.op in ("sym", "pow") and chain.definition is not None
    if is_result and chain.exact and head.free and not chain.broken and head not in right.walk():
        _note_result(link, head, right, step)


def _note_result(link: Link, head: Node, value: Node, step: Step) -> None:
    chain, context = link.chain, link.context
    if chain.definition is None and not is_name(head) and (step.verdict != "given" or head.op in OPERATORS):
        chain.definition = Definition(head, head, value)
        if key(head).startswith("<") and (head.op in (*OPERATORS, "at") or step.verdict != "undecided"):
            link.scope.definitions.add(chain.definition)
        if derivative_order(head):
            context.derivatives.append(chain.definition)
            context.working.fresh = False
    if (known := chain.definition) and (known.name.op == "call" or known.name.name not in value.free):
        known.latest, known.span = value, link.right.span

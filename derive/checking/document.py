"""Walk through a document's statements, and give one step for each relation sign."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from derive.checking import learning, suppositions
from derive.checking.continuing import continued
from derive.checking.judging import Judged, verdict
from derive.checking.roles import readings
from derive.checking.roles.context import Chain, DocumentState, Link
from derive.checking.roles.reading import Unchecked
from derive.checking.trials.questions import Term
from derive.checking.verdicts import Prover, Step
from derive.checking.worlds.values import precision
from derive.reading import documents
from derive.reading.blocks import Document
from derive.reading.prose.outline import Boundary
from derive.reading.prose.statements import Event, Reader, SetToZero, Statement
from derive.reading.prose.survey import is_foreign
from derive.reading.syntax.sentences import UNWRITTEN, Section, sections
from derive.reading.usage import ALWAYS_INDICES

RAISE = "DERIVE_RAISE"  # with this in the environment, an error of ours is raised instead of reported


def check_document(document: Document, *, assume: str = "", prover: Prover | None = None) -> list[Step]:
    """One step for each relation sign, in the order of the text."""
    context = begin(document, assume)
    events = (pair for section in sections(document.blocks) for pair in check_section(context, section, prover))
    return in_order([each.step for _, judged in events for each in judged], document)


def begin(document: Document, assume: str = "") -> DocumentState:
    """The context before the document's first section."""
    context = DocumentState(
        Reader(documents.told_apart(documents.read_prose(assume), document.apart) if assume else ())
    )
    context.scope.usage.foreign = is_foreign(document.blocks)
    return context


def check_section(
    context: DocumentState, section: Section, prover: Prover | None = None
) -> Iterator[tuple[Event | Boundary, list[Judged]]]:
    """Each event with the verdicts on its signs, just after the context has learnt from it. The heading is first."""
    return check_events(context, context.reader.read_section(section), prover)


def check_events(
    context: DocumentState, events: Iterable[Event | Boundary], prover: Prover | None = None
) -> Iterator[tuple[Event | Boundary, list[Judged]]]:
    """The same for any events that the context's reader gives."""
    for event in events:
        judged: list[Judged] = []
        with precision():
            if isinstance(event, Boundary):
                learning.cross(context, event)
                for statement in context.reader.assumptions() if event >= Boundary.SECTION else ():
                    list(_follow(context, statement, None))
            elif isinstance(event, SetToZero):
                learning.set_to_zero(context, event)
            else:
                judged += _follow(context, event, prover)
        yield event, judged


def in_order(steps: Iterable[Step], document: Document) -> list[Step]:
    order = {id(source): at for at, source in enumerate(document.sources)}
    return sorted(steps, key=lambda step: (order.get(id(step.sign.source), 0), step.sign.start))


def _follow(context: DocumentState, statement: Statement, prover: Prover | None) -> Iterator[Judged]:
    if statement.turn:
        suppositions.turn(context, statement.turn)
    if not statement.signs:
        learning.note_expression(context, statement)
        return
    outer = context.chain
    chain = continued(context, statement)
    terms = [Term.of(side, context.scope, _free_indices(statement, chain)) for side in statement.sides]
    context.chain = chain = chain or Chain(terms[0], terms[0])
    terms[0], opens = chain.last, chain.head is chain.last
    for at in range(len(statement.signs)):
        link = Link(context, chain, statement, terms, at, opens and at == 0)
        shared = context.shared.pop(id(link.token), None)
        judged = Judged(replace(shared, sign=link.token.span)) if shared else _judged(link, prover)
        learning.extend(link, judged)
        if link.token.note != UNWRITTEN:
            read = judged.confirmation and judged.confirmation.view.flipped or frozenset()
            yield replace(judged, sides=(link.left.as_read(read), link.right.as_read(read)))
    if not statement.aside and (statement.display or statement.continues):
        context.worked = chain
    if statement.aside or outer and statement.declares and not statement.display:
        context.chain = outer


def _free_indices(statement: Statement, chain: Chain | None) -> frozenset[str]:
    """The index letters of a chain's head, if it has no sum to bind them."""
    if chain is None:
        texts = {token.text for token in statement.sides[0].tokens}
        return frozenset() if texts & {r"\sum", r"\prod", r"\Sigma"} else ALWAYS_INDICES & texts
    head = chain.head.readable
    return head.free & ALWAYS_INDICES if head and not head.has("sum", "prod") else frozenset()


def _judged(link: Link, prover: Prover | None) -> Judged:
    try:
        return verdict(link, readings(link), prover)
    except RecursionError:
        return verdict(link, [Unchecked(0, "unreadable", "the formula nests too deeply")])
    except Exception as error:
        if os.environ.get(RAISE):
            raise
        message = f"internal error: {type(error).__name__}: {error}"
        judged = verdict(link, [Unchecked(0, "internal-error", message)])
        return replace(judged, step=replace(judged.step, bug=True))

"""Check a document, keeping the scope at each point in it."""

from dataclasses import dataclass, replace

from derive.checking.document import begin, check_section, in_order
from derive.checking.verdicts import Prover, Step
from derive.reading.blocks import Break, Document, Source, Span
from derive.reading.prose.statements import Statement
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence, sections

Place = tuple[Source, int]


@dataclass(frozen=True)
class CheckedDocument:
    document: Document
    steps: list[Step]
    scopes: dict[Place, Scope]  # just after each formula and stretch of prose

    @classmethod
    def of(cls, document: Document, assume: str = "", prover: Prover | None = None) -> "CheckedDocument":
        context, steps, after = begin(document, assume), list[Step](), dict[Place, Scope]()
        for section in sections(document.blocks):
            for event, judged in check_section(context, section, prover):
                steps += (each.step for each in judged)
                if isinstance(event, Statement):
                    after[_end(event.formula.maths.span)] = snapshot(context.scope)
        scopes, scope = {}, Scope()
        for block in document.blocks:
            if not isinstance(block, Break) and block.span:
                scopes[_end(block.span)] = scope = after.get(_end(block.span), scope)
        return cls(document, in_order(steps, document), scopes)

    def scope_after(self, sentence: Sentence) -> Scope:
        """The scope after a sentence, which must hold a formula."""
        return self.scopes[_end(sentence.formulas[-1].maths.span)]


def _end(span: Span) -> Place:
    """Where a span ends. A formula that was joined from several blocks ends where the last does."""
    return span.source, span.end


def snapshot(scope: Scope) -> Scope:
    """A copy of a scope that still sees the definitions further down the document."""
    return replace(scope.copy(), later=scope.later)


def by_definitions(scope: Scope) -> Scope:
    """A copy of the scope with its definitions, but without imposed conditions or earlier results."""
    own = snapshot(scope)
    for entry in own.definitions.results:
        del own.definitions.table[entry]
    own.definitions.conditions, own.definitions.results = [], set()
    return own

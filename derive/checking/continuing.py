"""Which chain a formula goes on with, when it opens with a relation sign."""

from derive.checking.roles.context import Chain, DocumentState
from derive.reading.names import stem
from derive.reading.prose.statements import Statement


def continued(context: DocumentState, statement: Statement) -> Chain | None:
    """The last chain; or, across words, the last worked one if the formulas in those words are less like this one."""
    last, worked = context.chain, context.worked
    if not statement.continues or last is None:
        return None
    ahead, behind = _likeness(worked, statement) if worked else 0, _likeness(last, statement)
    is_worked_on = ahead > max(behind, 0.5) if statement.adjacent else ahead >= behind and ahead > 0
    chain = worked if worked and is_worked_on else last
    if statement.display or statement.adjacent or statement.cue.role == "conclude":
        return chain
    return chain if statement.unannounced and _likeness(chain, statement) >= 0.5 else None


def _likeness(chain: Chain, statement: Statement) -> float:
    """The share of names that the end of a chain and the next side have in common."""
    before, after = chain.last.readable, statement.sides[1].written
    if before is None or after is None:
        return 0
    old, new = ({stem(name) for name in tree.free} for tree in (before, after))
    return len(old & new) / max(1, len(old | new))

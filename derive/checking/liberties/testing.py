"""What the rules for liberties share."""

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.trials.edits import Evidence
from derive.checking.trials.questions import Ask
from derive.checking.trials.trial import Effort, Trial
from derive.checking.worlds.world import Budget

WORK = 20_000


def holds(link: Link, ask: Ask) -> bool:
    """Whether a looser claim holds, at a glance."""
    return Trial(ask, link.scope, Budget(WORK), effort=Effort.GLANCE).confirmation is not None


def loosely(message: str, remedy: str) -> Doubt:
    """A doubt that no mend overrules."""
    return Doubt("ambiguous", message, remedy, Evidence.OUT_OF_REACH)

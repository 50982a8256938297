"""One way to take a relation sign: what would have to be tested, how likely it is, and what it would teach."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from derive.checking.doubts.case import Doubt
from derive.checking.roles.working import Equation
from derive.checking.trials.questions import Ask
from derive.checking.verdicts import Code
from derive.reading.blocks import Span, Token
from derive.reading.facts import Facts
from derive.reading.scope import Scope
from derive.reading.tree import Node


@dataclass(frozen=True)
class Define:
    name: Node
    body: Node


@dataclass(frozen=True)
class Declare:
    name: str
    facts: Facts


@dataclass(frozen=True)
class Suppose:
    """A condition that holds from here on."""

    condition: Node


@dataclass(frozen=True)
class Impose:
    """An equation that the next lines may go on from."""

    condition: Node
    solving: bool = False  # the text sets out to solve it


@dataclass(frozen=True)
class Derive:
    """The next equation in some solving. `signs` are the later ones that belong to it, as in "x = 1 or x = 2"."""

    equation: Equation
    premises: tuple[Equation, ...]
    signs: tuple[Token, ...] = ()


@dataclass(frozen=True)
class Unread:
    """Something was said of these names that cannot be used."""

    names: frozenset[str]


@dataclass(frozen=True)
class Vary:
    names: tuple[str, ...]


Lesson = Define | Declare | Suppose | Impose | Derive | Unread | Vary


@dataclass(frozen=True)
class Claim:
    """The sign asserts something that can be tested: an identity, or that it follows from the lines `before`."""

    cost: int
    ask: Ask
    before: Span | None
    after: Span | None
    lessons: tuple[Lesson, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # guesses that were made in choosing what to test
    converse: Ask | None = None  # for an "if and only if"
    subject: str = ""  # what the right side is compared with, where that is no line: "the derivative of L"
    presumed: tuple[str, ...] = ()
    unstated: str = ""  # an equation that it rests on, and without which it is not confirmed
    scope: Scope | None = None  # what it is tested in, if not all that the text has said


@dataclass(frozen=True)
class Search:
    """Claims of one cost that are dear to find, and so are looked for only if no likelier claim holds."""

    cost: int
    claims: Callable[[], Iterator[Claim]]


@dataclass(frozen=True)
class Stipulation:
    """The sign defines, assumes or imposes something. `what` says which, for the report."""

    cost: int
    what: str
    lessons: tuple[Lesson, ...] = ()


@dataclass(frozen=True)
class Unchecked:
    """The sign asserts something that cannot be tested."""

    cost: int
    code: Code
    message: str
    lessons: tuple[Lesson, ...] = ()
    remedy: str = ""


Reading = Claim | Search | Stipulation | Unchecked

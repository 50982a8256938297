"""Where the argument stands, and the one relation sign that is being judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derive.checking.argument.working import Working
from derive.checking.judging.judgement import Judgement, Place
from derive.checking.judging.questions import Ask, Term, ask_relation
from derive.checking.verdicts import Prover, Step
from derive.checking.worlds.world import Budget
from derive.reading.blocks import Span, Token
from derive.reading.definitions import Definition
from derive.reading.prose.statements import Reader, Statement
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import ROW_GRADIENTS
from derive.reading.tree import Node

STEP_WORK = 100_000  # evaluations for all the further readings of one step
ARROWS = ("implies", "iff")
INEQUALITIES = ("<", ">", r"\le", r"\ge")


@dataclass
class Chain:
    """The chain being read: where it began, and the side that the next link starts from."""

    head: Term
    last: Term
    names: set[str] = field(default_factory=set)  # in the sides so far
    exact: bool = True  # every link so far is a plain equals sign
    definition: Definition | None = None  # whose latest value the chain is working out
    in_working: bool = False  # its first link is an equation being solved
    conditional: bool = False  # its first link is no identity, so it states a condition
    broken: bool = False  # its last link had a shape error


@dataclass
class Context:
    reader: Reader
    prover: Prover | None
    chain: Chain | None = None
    working: Working = field(default_factory=Working)
    derivatives: list[Definition] = field(default_factory=list)  # worked out in this problem
    zero_pending: bool = False  # the text has said "set it to zero", and no equation has come yet
    in_list: bool = False  # the statement before was a claim that stood alone
    passage: int = 0  # counts items and sections
    passages: dict[int, int] = field(default_factory=dict)  # of each definition, by identity
    before: Statement | None = None  # the statement before this one, in this passage
    opened: Statement | None = None  # the last statement that imposed an equation
    doubted: set[str] = field(default_factory=set)  # names in something that was not understood
    varied: set[str] = field(default_factory=set)  # the variables of earlier steps up to a constant
    passing: list[Node] = field(default_factory=list)  # assumed for one case only
    shared: dict[int, Step] = field(default_factory=dict)  # verdicts for the later signs of "x = 1 or x = 2"

    @property
    def scope(self) -> Scope:
        return self.reader.scope


@dataclass
class Link:
    """A relation sign with its two sides. It is `first` if it opens a chain."""

    context: Context
    chain: Chain
    statement: Statement
    terms: Sequence[Term]
    at: int
    first: bool

    def __post_init__(self) -> None:
        self.left, self.right = self.terms[self.at : self.at + 2]
        self.token: Token = self.statement.signs[self.at]
        self.sign, self.role = self.token.text, self.statement.cue.role
        self.arrow = self.statement.link in ARROWS
        self.place = Place(self.token.span, self.left.span, self.right.span)
        self.budget = Budget(STEP_WORK // self._thrift())

    def _thrift(self) -> int:
        """A formula in running text is seldom a step, so less is spent on ways to confirm it."""
        if not self.first or self.statement.display or self.statement.adjacent or self.role == "conclude":
            return 1
        return 10 if self.role == "assume" else 3

    @property
    def scope(self) -> Scope:
        return self.context.scope

    @property
    def sides(self) -> tuple[Node, Node]:
        """Raises ReadError if either cannot be read."""
        return self.left.tree, self.right.tree

    @property
    def span(self) -> Span | None:
        a, b = self.left.span, self.right.span
        return Span(a.source, a.start, b.end) if a and b and a.source is b.source and a.start < b.end else b

    def judge(self, ask: Ask, place: Place | None = None) -> Judgement:
        return Judgement(ask, self.scope, place or self.place, self.budget, self.context.doubted)

    @cached_property
    def identity(self) -> Judgement:
        """Whether the relation holds as it stands, for all values."""
        return self.judge(ask_relation(self.left, self.sign, self.right))

    def confirmed(self, judgement: Judgement) -> Step:
        attempt = judgement.attempt
        if ROW_GRADIENTS in attempt.open and attempt.problem and not attempt.problem.solved:
            shows_layout = not all(side.has("diff") for side in attempt.problem.conclusion.args)
            if shows_layout:
                self.scope.layout = "row" if ROW_GRADIENTS in attempt.flipped else self.scope.layout or "column"
        return judgement.step(prover=self.context.prover)

    def given(self, message: str) -> Step:
        return Step(self.token.span, "given", message)

    def undecided(self, message: str, hint: str = "") -> Step:
        return Step(self.token.span, "undecided", message, self.left.span, self.right.span, hint=hint)

"""Walk through a document, keeping its scope up to date, and give each chain with what it is for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from derive.reading.blocks import Block, ReadError, Token
from derive.reading.facts import Facts
from derive.reading.prose.cues import Cue, cue_for, role_of, varying, zero_phrases
from derive.reading.prose.declarations import combine, consequences, read_prose
from derive.reading.prose.forms import (
    BOUND_SIGNS,
    Declaration,
    Subject,
    declarations,
    merged,
    subjects,
    traits,
    value_of,
)
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import SLOT, Formula, Line, Section, Sentence, Side, sections, sentences
from derive.reading.tree import OPTIMA, literal, make
from derive.reading.usage import Usage

_PROBLEM = re.compile(r"(?i)\W*((problem|exercise|question|task|example|aufgabe|q|ex)\b|[A-Z]?\.?\d+\W*$|$)")
_AFRESH = re.compile(r"(?i)\b(let|now|consider|suppose|take|any|arbitrary|this time|instead|next)\b")
_EXPLAINS = re.compile(r"(?i)\b(where|with|here)\b")
_KINDS = frozenset({"real", "integer", "random", "event", "function"})


@dataclass
class Statement:
    sides: list[Side]
    signs: list[Token]
    cue: Cue
    formula: Formula
    link: str = ""  # implies, iff, impliedby, or, comma
    declares: bool = False  # its last relation is a declaration, and the scope has it
    aside: bool = False
    adjacent: bool = False  # no words stand between it and the statement before
    remarks: dict[int, str] = field(default_factory=dict)
    following: list[Line] = field(default_factory=list)  # the next few chains in the same passage

    @property
    def display(self) -> bool:
        return self.formula.maths.display

    @property
    def continues(self) -> bool:
        return not self.sides[0].tokens and not self.sides[0].problem


@dataclass(frozen=True)
class Boundary:
    kind: str  # paragraph, item, section or problem


@dataclass(frozen=True)
class SetToZero:
    """The prose says that a derivative, or the formula that it names, is zero."""

    named: Side | None
    words: str


class Reader:
    def __init__(self, assume: Sequence[Block] = ()) -> None:
        self.scope = Scope()
        self._assume = list(sentences(assume))
        self._outer: list[tuple[int, Scope]] = []  # the scope before each problem that is open
        self._recent: set[str] = set()  # declared since the last display
        self._equated: dict[tuple[str, bool], Line] = {}  # the first chain of the sentence that each name heads
        self._antecedent: list[Subject] = []  # what "they" or "its" would refer to
        self._named: list[Subject] = []
        self._silent = False  # no words since the last statement

    def read(self, blocks: Sequence[Block]) -> Iterator[Statement | Boundary | SetToZero]:
        for section in sections(blocks):
            yield self._enter(section)
            lines = _lines(section.sentences)
            for sentence, following in zip(section.sentences, [*section.sentences[1:], Sentence()], strict=False):
                if sentence.opens in ("item", "paragraph"):
                    yield Boundary(sentence.opens)
                    self._silent &= sentence.opens != "item"
                self.scope.tick()
                yield from self._sentence(sentence, following.text if following.opens != "item" else "", lines)

    def assumptions(self) -> Iterator[Statement]:
        """The statements in the declarations that hold throughout."""
        for sentence in self._assume:
            for event in self._sentence(sentence, "", {}):
                if isinstance(event, Statement):
                    yield replace(event, cue=Cue("assume"))

    def _enter(self, section: Section) -> Boundary:
        heading, scope = section.heading, self.scope
        problem = heading is not None and _PROBLEM.match(heading.title) is not None
        while heading and self._outer and self._outer[-1][0] >= heading.level:
            scope = self._outer.pop()[1]
        if heading and problem:
            self._outer.append((heading.level, scope.copy()))
        scope.stale = (
            set(scope.facts) | {definition.name.name for definition in scope.definitions} if heading else set()
        )
        scope.usage = _survey(section, scope.usage, afresh=problem)
        scope.later = {}
        self.scope, self._recent, self._silent = scope, set(), False
        later: dict[str, Facts] = {}
        self._equated = {}
        for sentence in section.sentences:
            for name, facts in self._declared(sentence, shapes_only=True).items():
                if facts.shape or facts.member_shape or facts.length:
                    later.setdefault(name, Facts(facts.shape, facts.member_shape, facts.length))
        scope.later = later
        for sentence in self._assume:
            self.declare(self._declared(sentence, everything=True), False)
        return Boundary("problem" if problem else "section")

    def _declared(self, sentence: Sentence, shapes_only: bool = False, everything: bool = False) -> dict[str, Facts]:
        found: list[Declaration] = []
        for formula in sentence.formulas:
            for line in formula.lines:
                if not shapes_only or line.signs[-1:] == [r"\in"]:
                    found += self._declares(
                        line, formula, Cue("assume") if everything else self._cue(sentence, formula, line, "")
                    )
        if not shapes_only or re.search(r"vector|matri|scalar|§", sentence.text):
            reading = read_prose(sentence, self.scope, self._antecedent)
            found += reading.declarations
            self._parts = reading.definitions
            self._named = reading.named
        return combine(found)

    def _declares(self, line: Line, formula: Formula, cue: Cue) -> list[Declaration]:
        """What a chain declares here. The same form may instead be a claim, or a step in solving."""
        signs = line.signs
        found = (
            declarations(line, self.scope)
            if signs and not cue.false and line.chain.link not in ("implies", "iff", "or")
            else []
        )
        if not found or cue.role == "assume" or line.chain.aside and signs[-1] != "=":
            return found
        defined = any(
            self._is_defined(subject.name) or self._equated.get((subject.name, bool(subject.indices)), line) is not line
            for subject, _ in found
        )
        if signs[-1] == r"\in":
            return found if any(facts.shape for _, facts in found) or not (defined or cue.role == "conclude") else []
        if signs[-1] == r"\sim":
            return (
                []
                if defined
                or cue.cited
                or len(signs) > 1
                and line.sides[1].written
                and not line.sides[1].written.has("dots")
                else found
            )
        if signs[-1] in BOUND_SIGNS:
            plain = all(
                literal(bound) is not None or bound.op == "sym" for _, facts in found for _, bound in facts.bounds
            )
            simple = all(literal(bound) in (0, 1) for _, facts in found for _, bound in facts.bounds)
            return (
                found
                if not defined
                and (
                    plain
                    and not formula.maths.display
                    and (simple or cue.role != "conclude")
                    or simple
                    and cue.role != "conclude"
                )
                else []
            )
        return [] if defined or formula.maths.display and cue.role in ("conclude", "solve") else found

    def _is_defined(self, name: str) -> bool:
        table = self.scope.definitions.table
        found = [*table.get(name, ()), *table.get(name + "_", ()), *table.get(name.partition("_{")[0] + "_", ())]
        return name not in self.scope.stale and any(definition.only != "data" for definition in found)

    def declare(self, declared: dict[str, Facts], afresh: bool = False) -> None:
        scope = self.scope
        for name, new in declared.items():
            old = scope.facts.get(name, Facts())
            says_kind = new.shape or new.member_shape or new.traits & _KINDS
            differs = any(
                a and b and merged(Facts(a), Facts(b)).shape != a
                for a, b in ((old.shape, new.shape), (old.member_shape, new.member_shape))
            )
            if name not in self._recent and (
                says_kind and (afresh or differs) or name in scope.stale and (says_kind or new.bounds)
            ):
                if name in scope.facts or name in scope.stale:
                    scope.definitions.forget(name)
                    scope.facts = {
                        other: replace(facts, independent_of=facts.independent_of - {name})
                        if name in facts.independent_of
                        else facts
                        for other, facts in scope.facts.items()
                    }
                old = Facts()
            elif name not in self._recent and new.bounds:
                old = replace(
                    old, bounds=tuple(bound for bound in old.bounds if not afresh and not _clashes(bound, new))
                )
            scope.facts[name] = merged(old, new)
            self._recent.add(name)
            if says_kind or new.bounds or name not in scope.stale:
                scope.refresh(name)
        for name, facts in consequences(declared).items():
            if not self._is_defined(name):
                old = scope.facts.get(name, Facts())
                scope.facts[name] = merged(
                    old,
                    facts
                    if old.shape is None or not facts.bounds
                    else replace(facts, bounds=facts.bounds * (old.shape[0].name == "1")),
                )

    def _cue(self, sentence: Sentence, formula: Formula, line: Line, following: str) -> Cue:
        if not hasattr(formula, "cue") or following:
            before, _, after = sentence.text.partition(
                f"§{next(at for at, other in enumerate(sentence.formulas) if other is formula)} "
            )
            formula.cue = cue_for(before, after, following, formula.maths.display)
        role = role_of(line.chain.words) if line.chain.words else ""
        if line.chain.link in ("implies", "iff"):
            role = "conclude"
        elif line.chain.aside:
            role = role or "reason"
        return replace(formula.cue, role=role) if role else formula.cue

    def _sentence(
        self, sentence: Sentence, following: str, lines: dict[int, list[Line]]
    ) -> Iterator[Statement | SetToZero]:
        self._parts = []
        self._equated = {}
        for line in reversed([line for formula in sentence.formulas for line in formula.lines]):
            if line.signs[:1] in (["="], [":="], [r"\sim"]) and len(named := subjects(line.sides[0].written)) == 1:
                self._equated[named[0].name, bool(named[0].indices)] = line
        declaring = {
            id(line)
            for formula in sentence.formulas
            for line in formula.lines
            if self._declares(
                line,
                formula,
                self._cue(sentence, formula, line, following or " ") if sentence not in self._assume else Cue("assume"),
            )
        }
        declared = self._declared(sentence, everything=sentence in self._assume) | {}
        self.declare(declared, bool(_AFRESH.search(sentence.text)) and sentence not in self._assume)
        self._antecedent = self._named or self._antecedent
        self._declare_domains(sentence)
        for definition in self._parts:
            self.scope.definitions.add(definition)
        for slot in varying(sentence.text):
            named = subjects(sentence.formulas[slot].lines[0].sides[0].written) if sentence.formulas[slot].lines else []
            if named and (written := sentence.formulas[slot].lines[0].sides[0].written) and not named[0].indices:
                with suppress(ReadError):
                    self.scope.active = value_of(written, self.scope)
        events: list[tuple[int, Statement | SetToZero]] = []
        for found in zero_phrases(" ".join(sentence.text.split())):
            slots = [sentence.formulas[int(slot)] for slot in SLOT.findall(found[0])]
            named_side = next(
                (
                    f.lines[0].sides[0]
                    for f in slots[:1]
                    if len(f.lines) == 1
                    and not f.lines[0].signs
                    and not re.search(r"respect to|w\.r\.t|\bin §|\bof §", found[0])
                ),
                None,
            )
            events.append((len(SLOT.findall(found.string[: found.end()])) * 2 - 1, SetToZero(named_side, found.string)))
        position = 0
        for slot in SLOT.finditer(sentence.text):
            formula, words = sentence.formulas[int(slot[1])], sentence.text[position : slot.start()]
            position = slot.end()
            self._silent &= re.search(r"[^\W\d]{2}", words) is None
            for line in formula.lines:
                chain = line.chain
                cue = self._cue(sentence, formula, line, "")
                statement = Statement(
                    line.sides,
                    chain.signs,
                    cue,
                    formula,
                    chain.link,
                    id(line) in declaring,
                    chain.aside,
                    self._silent,
                    chain.remarks,
                    lines.get(id(line), []),
                )
                events.append((2 * int(slot[1]), statement))
                self._silent = bool(chain.signs) or self._silent
        self._silent &= re.search(r"[^\W\d]{2}", sentence.text[position:]) is None
        yield from _definitions_first([event for _, event in sorted(events, key=lambda event: event[0])], sentence)
        if any(formula.maths.display for formula in sentence.formulas):
            self._recent = set()

    def _declare_domains(self, sentence: Sentence) -> None:
        """The domains written under a max, a min or an expectation."""
        from derive.reading.prose.forms import domain, law_in

        for formula in sentence.formulas:
            for tree in (side.written for line in formula.lines for side in line.sides if side.written):
                for node in tree.walk():
                    under = node.args[1] if node.op in OPTIMA else node.args[0] if node.op == "fn" else None
                    if under is None or under.op != "rel":
                        continue
                    with suppress(ReadError):
                        sign, limit = under.name, under.args[1]
                        facts = (
                            domain(limit, self.scope)
                            if sign == "in"
                            else (law := law_in(limit, self.scope)) and merged(law, traits("random"))
                            if sign == "~"
                            else Facts(bounds=((sign, limit),))
                            if sign in BOUND_SIGNS.values() and limit.op == "num"
                            else None
                        )
                        self.declare(combine([(subject, facts) for subject in subjects(under.args[0]) if facts]), False)


def _clashes(bound: tuple[str, "object"], new: Facts) -> bool:
    return any(sign[0] == bound[0][0] or limit == bound[1] for sign, limit in new.bounds)


def _definitions_first(events: list[Statement | SetToZero], sentence: Sentence) -> list[Statement | SetToZero]:
    """'..., where p = ...' explains the display before it, so it is read first."""
    displays = [at for at, event in enumerate(events) if isinstance(event, Statement) and event.display]
    if not displays:
        return events
    slot = next(
        at
        for at, formula in enumerate(sentence.formulas)
        if any(isinstance(e, Statement) and e.formula is formula for e in events[displays[0] : displays[0] + 1])
    )
    after = sentence.text.partition(f"§{slot} ")[2]
    if not _EXPLAINS.match(after.lstrip(" ,\n")):
        return events
    own = events[displays[0]]
    moved = [
        event
        for event in events[displays[0] :]
        if isinstance(event, Statement)
        and isinstance(own, Statement)
        and event.formula is not own.formula
        and event.cue.role == "assume"
        and [sign.text for sign in event.signs[:1]] in (["="], [":="])
        and event.sides[0].written
        and event.sides[0].written.op in ("sym", "sub", "sup", "apply")
    ]
    rest = [event for event in events if all(event is not other for other in moved)]
    return [
        *rest[: displays[0]],
        *(replace(event, aside=True) for event in moved if isinstance(event, Statement)),
        *rest[displays[0] :],
    ]


def _lines(passage: Sequence[Sentence]) -> dict[int, list[Line]]:
    """For each chain, the next few up to the end of its item."""
    runs: list[list[Line]] = [[]]
    for sentence in passage:
        runs += [[]] if sentence.opens == "item" else []
        runs[-1] += [
            line for formula in sentence.formulas for line in formula.lines if line.signs and not line.chain.aside
        ]
    return {id(line): run[at + 1 : at + 9] for run in runs for at, line in enumerate(run)}


def _survey(section: Section, before: Usage, afresh: bool) -> Usage:
    usage = Usage()
    usage.talk = (
        before.talk & {"natural logarithms", "numerator layout", "column gradients", "primes", "bits"}
        if afresh
        else before.talk - {"scalars"}
    )
    if not afresh:
        usage.lengths, usage.indexed = {}, set(before.indexed)
    usage.hear(section.heading.title if section.heading else "")
    for sentence in section.sentences:
        usage.hear(sentence.text)
        for formula in sentence.formulas:
            usage.hear(" ".join(token.note or token.text for token in formula.maths.tokens if token.word or token.note))
            for line in formula.lines:
                for side in line.sides:
                    if side.written:
                        usage.see(side.written)
                        usage.mentions.update(
                            node.name + "_" * (parent.op == "sub") + parent.name * (parent.op == "sub")
                            for parent in make("add", side.written).walk()
                            for node in parent.args[: 1 if parent.op == "sub" else None]
                            if node.op == "sym"
                        )
                left, right = (side.written for side in (*line.sides, line.sides[0])[:2])
                usage.equated |= (
                    {left.name} if left and left.op == "sym" and line.signs[:1] in (["="], [":="]) else set()
                )
                if (
                    left
                    and right
                    and left.op == "fn"
                    and left.name == "E"
                    and "probability" not in usage.talk
                    and left.args[1].op == "sym"
                    and left.args[1].name in right.free
                    and all(node.name != "E" for node in right.walk())
                    and line.sides[0].tokens[1].text == "("
                ):
                    usage.talk.add("E is a function")
                if not line.signs and (written := line.sides[0].written):
                    usage.introduced.update(subject.name for subject in subjects(written))
                    usage.talk |= set() if written.free else {"numbers"}
    return usage

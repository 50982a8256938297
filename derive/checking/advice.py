"""Word an undecided step in its own terms: why it is open, and the one thing that would settle it.

The doubt that kept a step open is often a symptom, such as a cost or a shape, of a cause that its author can see: a
name with no formula, or an old definition. The first rule that finds such a cause words the finding.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.roles.forms import is_computed
from derive.checking.trials.atoms import is_atom
from derive.checking.trials.changes import changed_parts, needed_equations, source_of, turning
from derive.checking.trials.posing import Attempt
from derive.checking.trials.presumptions import listed
from derive.checking.trials.questions import Question
from derive.checking.verdicts import Code
from derive.reading.blocks import Span
from derive.reading.definitions import DENSITY_LETTERS, Definition
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.names import light, readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import MOMENTS, NAMED, OPTIMA, Node, free_in
from derive.reading.usage import INDEX_LETTERS

MAX_TRACED = 30  # names, in the search for the definition that brings one in
MAX_LISTED = 3
MAX_SUBJECT = 14  # nodes
SHORT = 90  # characters, in a whole step that is worth quoting back
_HARD = ("integral", "over", "limit", "diff", *sorted(OPTIMA), *MOMENTS, "sum", "prod", "call", "fn", "pow", "div")
_FAILED = ("needs-definition", "unknown-law", "unread-statement", "distant-fact")
_UNEVALUATED = ("no-value", "too-costly", "unreadable", "unknown-shape", "unknown-range")
_TAKE_IT = 'if it is a definition, an assumption or a quoted result, put "define" or "assume" before it'
_ASSUME_IT = 'put "assume" before it, to take it as given'
_BY_HAND = "check this step by hand, or split it so that each line changes one part"


@dataclass
class OpenStep:
    """An undecided step, with the weightiest doubt about it and the fullest attempt at it."""

    doubt: Doubt
    question: Question
    attempt: Attempt | None
    link: Link

    def __post_init__(self) -> None:
        conclusion, premises = self.question.conclusion, self.question.premises
        self.scope = self.link.scope
        self.sides = (conclusion.args[0], conclusion.args[-1]) if conclusion.op == "rel" else (conclusion, conclusion)
        self.changed = (premises[-1], conclusion) if premises else changed_parts(*self.sides)
        self.is_statement = self.link.first and not premises  # it opens a chain, and follows from no line
        self.is_equation = not premises and self.question.test == "holds" and conclusion.name == "="

    @cached_property
    def unknown(self) -> list[Node]:
        """The names and calls that only one side has, and for which the text has no formula and no law."""
        lone = [*_only_in(*self.changed), *_only_in(*self.changed[::-1])]
        return [node for node in lone if not self._is_explained(node)]

    def _is_explained(self, node: Node) -> bool:
        scope = self.scope
        is_parameter = node.name in scope.usage.counts or "parameter" in scope.about(node.name).traits
        return (
            bool(scope.definitions.find(node) or usual_meaning(node, scope))
            or is_parameter
            or self.has_moments(node.name)
        )

    def has_moments(self, name: str) -> bool:
        facts = self.scope.about(name)
        return bool(facts.law or facts.density or facts.mean or facts.variance)

    @cached_property
    def settling(self) -> str:
        """The equation that the step needs, as a remedy; empty if there is none that is short enough to quote."""
        needed = needed_equations(*self.sides) if self.is_equation else ""
        if needed and (self.changed != self.sides or " and " in needed):
            return f"it holds if {needed}: check that, and state it before this step"
        for node in self.unknown if self.is_equation and not self.is_statement else ():
            if turn := turning(light(node.name), *self.changed, self.sides):
                return f"state the equation that turns {turn[0]} into {turn[1]} before this step"
        is_quotable = needed and len(needed) <= SHORT and not self.is_statement
        return f'check by hand that {needed}, and state it before the chain, after "assume"' if is_quotable else ""

    @cached_property
    def related(self) -> Span | None:
        """The latest equation before this chain that has the very names of the parts that change, and is no longer."""
        names, here = free_in(self.changed) - INDEX_LETTERS, self.link.statement.formula.maths.span
        rules = self.scope.equations.relating(names) if self.unknown and len(names) > 1 else ()
        near = (
            rule for rule in rules if rule.name.size + rule.body.size <= sum(part.size for part in self.changed) + 2
        )
        spans = [rule.source for rule in near if rule.source and not _covers(here, rule.source)]
        return max(spans, key=lambda span: (span.source is here.source, span.start), default=None)

    def otherwise(self, remedy: str) -> str:
        """A remedy, followed for a statement by the way to have it taken as it stands."""
        return f"{remedy}; or {_ASSUME_IT}" if self.is_statement and '"assume"' not in remedy else remedy

    def finding(self, message: str, remedy: str, source: Span | None, code: Code = "") -> Doubt:
        note = " (only English prose is read)" if self.scope.usage.foreign else ""
        return Doubt(code or self.doubt.code, message + note, remedy, source=source)


def advised(step: OpenStep) -> Doubt:
    """The step's doubt, reworded by its likeliest cause."""
    doubt = step.doubt
    if doubt.is_plain or doubt.code not in (*_FAILED, *_UNEVALUATED):
        return doubt
    return next(found for rule in _CAUSES if (found := rule(step)))


def _unread_part(step: OpenStep) -> Doubt | None:
    doubt = step.doubt
    return replace(doubt, remedy=step.otherwise(doubt.remedy)) if doubt.is_placed else None


def _old_definition(step: OpenStep) -> Doubt | None:
    """The trouble lies in what a name was defined as, and not in what the step writes."""
    doubt, attempt, scope = step.doubt, step.attempt, step.scope
    written = [node for side in step.changed for node in side.walk() if node.span and node.op in NAMED]
    lone = [node for node in written if not all(node in side.walk() for side in step.changed)]
    error, used = (attempt.error, attempt.definitions) if attempt else (None, ())
    if doubt.name and light(doubt.name) not in map(light, free_in(step.sides)):
        traced = _leading_to(lone, scope, lambda found: light(doubt.name) in map(light, found.body.free))
        trouble = f"one side depends on {readable(doubt.name)} and the other does not"
    elif isinstance(error, ShapeError) and (place := error.span) and not _covers(step.link.span, place):
        traced = _leading_to(written, scope, lambda found: _covers(found.source, place))
        trouble = f"the shapes do not fit: {error}"
    elif doubt.code in _FAILED:
        traced = _leading_to(lone, scope, lambda found: found in used and scope.is_distant(found.name.name))
        trouble = "the two sides differ" if step.is_equation else "this fails"
    else:
        return None
    if traced is None:
        return None
    shown = source_of(traced[0]) or readable(traced[0].name)
    fallback = step.settling or (_ASSUME_IT if step.is_statement else "look for a slip in this line")
    remedy = f"if {shown} means something else here, define it again before this step; otherwise {fallback}"
    return step.finding(f"with {shown} as it was defined earlier, {trouble}", remedy, traced[1].source)


def _unknown_slope(step: OpenStep) -> Doubt | None:
    slopes = (node for side in step.changed for node in side.walk() if node.op == "diff" and node.span)
    for body, variable in (node.args[:2] for node in slopes if step.doubt.code != "too-costly"):
        if body.op in ("sym", "member") and not step.scope.definitions.find(body) and body != variable:
            name, by = (source_of(node) or readable(node.name) for node in (body, variable))
            remedy = step.otherwise(f"write {name} as a formula in {by} before this step")
            return step.finding(f"no formula was read for {name} as a function of {by}", remedy, _described(body, step))
    return None


def _unknown_law(step: OpenStep) -> Doubt | None:
    """A moment is given a value, and nothing gives the law of what it averages."""
    before, after = step.changed
    moments = [node for node in before.walk() if node.op in MOMENTS and node.span and node not in after.walk()]
    if not moments or after.has(*MOMENTS) or step.doubt.code in ("unreadable", "unknown-shape"):
        return None
    problem = step.attempt.problem if step.attempt else None
    random = [name for name, found in problem.quantities.items() if "random" in found.facts.traits] if problem else []
    averaged = [node.name for node in _names(moments) if not step.scope.definitions.find(node)]
    given = free_in(node.args[-1] for node in moments if node.args[-1].op == "given")
    names = [name for name in random if not is_atom(name)] or [name for name in averaged if name not in after.free]
    names = [name for name in names if name not in given]
    is_about_events = any(node.op == "P" and not node.has("rel") for node in moments)
    if not names or is_about_events or any(step.has_moments(name) for name in names):
        return None
    shown, part = listed([readable(name) for name in names[:MAX_LISTED]]), source_of(moments[0])
    law = f'state the law of {shown} before this step, as in "{readable(names[0])} ~ N(0, 1)"'
    remedy = f"{law}; otherwise {step.settling}" if step.settling else step.otherwise(law)
    return step.finding(f"{part} depends on the law of {shown}, and none was read", remedy, None, "unknown-law")


def _stated_otherwise(step: OpenStep) -> Doubt | None:
    """The text has an equation for the names on one side, so it must not be asked for one."""
    if step.doubt.code not in _FAILED or not step.related:
        return None
    message = f"an earlier equation has {_listed(step.unknown)}, but this step does not follow from it as it was read"
    between = step.otherwise("add the steps that lead from that equation to this line, or the other fact that it uses")
    return step.finding(message, between, step.related, "needs-definition")


def _bare_statement(step: OpenStep) -> Doubt | None:
    """The line says something new about its names, and works nothing out."""
    is_worked_out = is_computed(step.sides[0]) and step.sides[1].size > 3 and step.link.statement.display
    is_new = step.unknown or step.link.sign == r"\propto" and step.sides[0].op == "call"
    if not (step.is_statement and is_new) or step.settling or is_worked_out or step.doubt.code == "too-costly":
        return None
    message = f"this says something new about {_subject(step)}: no earlier equation that was read implies it"
    remedy = f"{_TAKE_IT}; if it is derived, add the equation that it comes from"
    return step.finding(message, remedy, None, "needs-definition")


def _unknown_name(step: OpenStep) -> Doubt | None:
    if not step.unknown or step.doubt.code in _UNEVALUATED and not (step.settling or step.is_statement):
        return None
    lost = [node for node in step.unknown if node.name in step.changed[0].free]
    gained = [node for node in step.unknown if node not in lost]
    if calls := [node for node in step.unknown if node.op == "call"]:
        message, remedy = f"no formula was read for {_listed(calls)}", f"give the formula for {_listed(calls)}"
    elif lost and gained:
        message = f"this has {_listed(gained)} in place of {_listed(lost)}, and no equation that was read relates them"
        remedy = f"state the equation that relates {_listed(gained)} to {_listed(lost)}"
    elif gained:
        message = f"this brings in {_listed(gained)}, which no equation that was read relates to the other side"
        remedy = f"state the equation that brings in {_listed(gained)}"
    elif not step.changed[1].free:
        message, remedy = f"no value was read for {_listed(lost)}", f"state the value of {_listed(lost)}"
    else:
        message = f"this loses {_listed(lost)}, and no equation that was read says why"
        remedy = f"state the value or the equation that removes {_listed(lost)}"
    remedy = step.settling or step.otherwise(f"{remedy} before this step")
    source = next(filter(None, (_described(node, step) for node in calls or step.unknown)), None)
    return step.finding(message, remedy, source, "needs-definition")


def _sides_differ(step: OpenStep) -> Doubt | None:
    """The step was evaluated and failed, but the text may say something that was not read."""
    doubt, attempt = step.doubt, step.attempt
    if doubt.code not in _FAILED:
        return None
    used = dict.fromkeys(source_of(each.name) for each in attempt.definitions) if attempt else {}
    defined = list(filter(None, used))[:MAX_LISTED]
    names = [readable(node.name) for node in _names(step.changed)[:MAX_LISTED]]
    read = f" with {listed(defined)} as given earlier" if defined else f" for general {listed(names)}" if names else ""
    message = f"{'the two sides differ' if step.is_equation else 'this fails'}{read}, unless the text says more"
    part = source_of(step.changed[1]) if step.changed[1].size > 3 else ""
    fact = step.settling or step.otherwise("state the fact that it uses as an equation before it")
    remedy = f"look for a slip in {part or 'this line'}; if there is none, {fact}"
    return step.finding(message, remedy, doubt.source if doubt.code == "distant-fact" else None)


def _hard_part(step: OpenStep) -> Doubt:
    """The doubt, placed at the costliest operator in the part that changes, which is the likeliest cause."""
    doubt = step.doubt
    nodes = [node for side in step.changed for node in side.walk() if node.op in _HARD and node.span and node.free]
    message = doubt.message
    if nodes and doubt.code not in ("unknown-shape", "unknown-range"):
        message = f"at {source_of(min(nodes, key=lambda node: _HARD.index(node.op)))}: {message}"
    remedy = doubt.remedy or _BY_HAND
    return replace(
        doubt,
        message=message,
        remedy=f"{remedy}; otherwise {step.settling}" if step.settling else step.otherwise(remedy),
    )


_CAUSES: tuple[Callable[[OpenStep], Doubt | None], ...] = (
    _unread_part,
    _old_definition,
    _unknown_slope,
    _stated_otherwise,
    _bare_statement,
    _unknown_law,
    _unknown_name,
    _sides_differ,
    _hard_part,
)


def _subject(step: OpenStep) -> str:
    """What a statement is about: its left side if that is short, or else the names that have no formula."""
    left = step.sides[0]
    is_short = left.free and left.size <= MAX_SUBJECT and not source_of(left).endswith("…")
    return is_short and source_of(left) or _listed(step.unknown)


def _described(name: Node, step: OpenStep) -> Span | None:
    """Where the prose says in words what a name is, or where a function has a formula for other arguments."""
    if name.op == "call":
        known = step.scope.definitions.function(name.name)
        return known.source if known and stem(name.name) not in DENSITY_LETTERS else None
    facts = reversed(step.scope.record.get(name.name, ()))
    return next((fact.span for fact in facts if fact.what.traits & {"described", "special", "unknown law"}), None)


def _names(parts: Iterable[Node]) -> list[Node]:
    """The written names and calls in some parts, each once, apart from indices."""
    found: dict[str, Node] = {}
    for part in parts:
        for node in part.walk():
            if node.op in NAMED and node.span and node.name in part.free - INDEX_LETTERS - {r"\cdot"}:
                found.setdefault(light(node.name), node)
    return list(found.values())


def _only_in(own: Node, other: Node) -> list[Node]:
    """The names and calls of one part whose letters the other lacks."""
    others = set(map(light, other.free))
    return [node for node in _names([own]) if light(node.name) not in others]


def _listed(nodes: Sequence[Node]) -> str:
    return listed([source_of(node) or readable(node.name) for node in nodes[:MAX_LISTED]]) if nodes else ""


def _covers(outer: Span | None, inner: Span) -> bool:
    return outer is not None and outer.source is inner.source and outer.start <= inner.start and inner.end <= outer.end


def _leading_to(
    written: Iterable[Node], scope: Scope, is_sought: Callable[[Definition], bool]
) -> tuple[Node, Definition] | None:
    """The written name whose definitions lead to one that is sought, and that one."""
    pending = [(node, node) for node in written]
    for origin, node in islice(pending, MAX_TRACED):
        if found := scope.definitions.find(node):
            if is_sought(found):
                return origin, found
            pending += [(origin, part) for part in found.body.walk() if part.op in NAMED]
    return None

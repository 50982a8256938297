"""The words round a step say that it is not exact, or that it is about another case or model."""

import re
from collections.abc import Iterator
from functools import partial

from derive.checking.doubts.case import Doubt
from derive.checking.liberties.testing import holds, loosely
from derive.checking.roles.context import Link
from derive.checking.roles.forms import is_computed, is_number
from derive.checking.trials.difference import difference, signed_terms
from derive.checking.trials.edits import Evidence, text_of
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import ask_relation
from derive.reading.definitions import is_name
from derive.reading.names import readable
from derive.reading.prose.cues import is_inexact
from derive.reading.tree import MOMENTS, ZERO, Node, arguments, function

_MARKS = re.compile(r"\\(?:[bx]?cancel|underbrace|overbrace)")
_WORD = re.compile(r"[^\W\d]{4}")


def announced(link: Link, failure: Attempt) -> Iterator[Doubt]:
    remark = " ".join(link.statement.remarks.get(at, "") for at in (link.at, link.at + 1)).lower()
    if "log" in remark and holds(link, ask_relation(link.left.changed(partial(function, "log")), "=", link.right)):
        yield loosely("this is the logarithm of the line before", "start a new chain for the logarithm")
    if link.cue.inexact or is_inexact(remark):
        scaled = ask_relation(link.left, "=", link.right, "proportional", tuple(sorted(link.right.tree.free)))
        weight = Evidence.OUT_OF_REACH if link.sign == "=" and holds(link, scaled) else Evidence.TYPICAL
        yield Doubt("ambiguous", "the words before say that this is not exact", "write + const, ∝ or ≈", weight)
    if link.cue.cites_property:
        yield Doubt("unread-statement", "this may rest on a property named before it", "say which symbol has it")


def in_one_case(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A phrase such as "off the diagonal" or "with the absolute loss" may change what the earlier names stand for."""
    phrase, scope = link.cue.circumstance, link.scope
    laws = (scope.about(name).law for name in failure.question.conclusion.free)
    here = link.statement.formula.maths.span
    is_stale = any(each.source and each.source.end <= here.start for each in failure.definitions)
    if phrase and (is_stale or any(laws) and link.first):
        remedy = "state what that changes as an equation before this step"
        yield Doubt("unread-statement", f'this may rest on the words "{phrase}"', remedy)


def annotated(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """Terms are dropped after a remark, a label under a brace, or a stroke through them.

    A remark does not explain the loss of a letter's power.
    """
    statement, (before, after) = link.statement, difference(*link.sides)
    is_marked = link.left.span is not None and _MARKS.search(link.left.span.text) is not None
    has_reason = any(_WORD.search(statement.remarks.get(at, "")) for at in (link.at, link.at + 1))
    has_power = any(term.op == "pow" and term.args[0].op == "sym" for _, term in signed_terms(before))
    if after == ZERO and link.right.tree != ZERO and (is_marked or has_reason and not has_power):
        remedy = "state that as an equation before this step"
        yield Doubt(
            "needs-assumption",
            f"this holds if {text_of(before, 'what it drops')} is zero",
            remedy,
            Evidence.OUT_OF_REACH if is_marked else Evidence.TYPICAL,
        )


def held_fixed(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """A derivative may leave a defined name alone, in a text that speaks of holding something fixed."""
    if link.left.tree.op == "diff" and failure.definitions and "held fixed" in link.scope.usage.topics:
        yield Doubt("ambiguous", "the text holds something fixed here", "give that part a letter of its own")


def one_root(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """One solution is picked by its context, in a text that does not set out to solve anything."""
    is_picked = failure.result.partly and link.sign == "=" and not link.arrow and is_number(link.right.tree)
    if is_picked and link.scope.usage.topics.isdisjoint({"solving", "all roots"}):
        yield loosely("this keeps only some of the solutions", "say which values the unknown may take")


def stands_alone(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """An equation that opens a display may be another model, case or condition. Only a near miss shows it is not."""
    left, statement = link.left.tree, link.statement
    if not link.first or link.arrow or is_computed(left) or statement.task or not (left.free and failure.problem):
        return
    is_open = link.cue.qualified and not all(map(link.scope.is_settled, left.free | link.right.tree.free))
    if not statement.adjacent and (is_open or link.cue.described and is_name(left) and link.right.tree.free):
        message = "this is no identity, but the words before may make it a definition, a condition or a special case"
        yield Doubt("unclear-role", message, 'if they do, put "define" or "assume" before it', Evidence.PLAUSIBLE)
    elif (
        link.known
        and is_name(left)
        and not _is_alike(link.known.latest, link.right.tree)
        and link.cue.role != "conclude"
    ):
        message = f"this is another formula for {text_of(left)} than the one before"
        remedy = "if that is meant, give it another name or write :="
        yield Doubt("unclear-role", message, remedy, Evidence.PLAUSIBLE, link.known.source)


def _is_alike(old: Node, new: Node) -> bool:
    """Whether a formula may have been worked out from another: it has no new kind of function or power."""
    kinds = [{node.name or node.op for node in tree.walk() if node.op in ("fn", "pow")} for tree in (old, new)]
    return kinds[1] <= kinds[0] or old.has("diff", "call", *MOMENTS)


def variant(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """An earlier formula is copied with nothing changed but a sign or a factor. A derivation would have done more."""
    known = link.known
    if (
        not (link.first and link.sign == "=" and known and known.name == link.left.tree and known.body.free)
        or link.arrow
    ):
        return
    if any(_is_scaled_copy(*difference(old, link.right.tree)) for old in (known.body, known.latest)):
        message = f"this is the earlier formula for {text_of(known.name)} with another sign or number"
        remedy = "if that is meant, give it another name or write :="
        yield Doubt("ambiguous", message, remedy, Evidence.OUT_OF_REACH, known.source)


def _is_scaled_copy(old: Node, new: Node) -> bool:
    def factors(node: Node) -> list[Node]:
        if node.op in ("neg", "mul", "dot") or node.op == "div" and _is_plain_factor(node.args[1]):
            return [factor for arg in node.args for factor in factors(arg)]
        return [] if _is_plain_factor(node) else [node]

    return old != new and factors(old) == factors(new)


def _is_plain_factor(node: Node) -> bool:
    """A number, or a count such as n - 1."""
    return node.free <= {"n", "N", "m", "M"} and not node.has("pow", "fn", "call", "member")


def in_other_parameters(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """f(τ) after f(σ), where τ is defined by σ, is the same function in other terms."""
    known, left, definitions = link.known, link.left.tree, link.scope.definitions
    if link.first and known and left.op == "call":
        for new in (arg for arg in arguments(left) if arg not in arguments(known.name)):
            if (found := definitions.find(new)) and found.body.free & known.name.free:
                yield loosely(f"this may give {readable(left.name)} anew, in terms of {text_of(new)}", "write :=")


def next_equation(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """After "0 =", a row may be the next equation, with a factor cancelled."""
    if not link.first and link.sign == "=" and link.chain.head.readable == ZERO and link.right.tree.free:
        message = "this does not equal the line before, though both may be zero together"
        yield Doubt("ambiguous", message, "write ⇒ 0 = before it", Evidence.TYPICAL)

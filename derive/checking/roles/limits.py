"""An arrow as a limit, where its sentence or a note on it says what tends to what."""

import re
from collections.abc import Iterator

from derive.checking.roles.context import Link
from derive.checking.roles.reading import Claim, Reading, Stipulation
from derive.checking.trials.questions import ask_relation
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, under
from derive.reading.syntax.signs import PUNCTUATION
from derive.reading.tree import INFINITY, MOMENTS, ZERO, Node, make, sym

_NOTE = re.compile(r"([A-Za-z])(?:to|rightarrow)(infty|0)")
_POINTS = {"0": ZERO, "infty": INFINITY}
_OPENERS = ("(", ",", ";", r"\quad")


def tends_to(link: Link) -> Iterator[Reading]:
    """Only a formula in plain numbers is checked: a sequence of statistics converges in some weaker sense."""
    tendencies = set(_tendencies(link)) if link.sign == r"\to" else set()
    if len(tendencies) != 1 or not link.left.readable or not link.right.readable:
        return
    ((variable, point),), (left, right) = tendencies, link.sides
    formula = Unfolder.small(link.scope)(left)
    if left == variable or variable.name not in formula.free or variable.name in right.free or INFINITY in right.walk():
        return
    if formula.has("member", "call", "opaque", *MOMENTS) or any(_is_a_statistic(name, link) for name in formula.free):
        return
    limit = link.left.changed(lambda tree: make("limit", tree, variable, point))
    yield Claim(2, ask_relation(limit, "=", link.right), link.left.span, link.right.span, subject="the limit")
    yield Stipulation(0 if link.cue.stipulates else 4, "a statement that is taken as it stands")


def _tendencies(link: Link) -> Iterator[tuple[Node, Node]]:
    """Each variable that is sent to zero or infinity, with that point."""
    if link.token.note:
        if found := _NOTE.fullmatch(link.token.note):
            yield sym(found[1]), _POINTS[found[2]]
        return
    for tokens in (formula.maths.tokens for formula in link.statement.sentence.formulas):
        for at, (name, arrow, point) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
            stands_alone = not at or tokens[at - 1].word or tokens[at - 1].text in _OPENERS
            ends = at + 3 == len(tokens) or tokens[at + 3].text in (")", *PUNCTUATION)
            is_another_arrow = arrow.text == r"\to" and name.span != link.left.span
            if is_another_arrow and stands_alone and ends and (value := _POINTS.get(point.text.lstrip("\\"))):
                yield sym(name.text), value


def _is_a_statistic(name: str, link: Link) -> bool:
    return estimated(name) != name or bool(under("bar", name)) or "random" in link.scope.about(name).traits

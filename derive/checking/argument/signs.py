"""What a relation sign is for. The first rule that gives a step decides."""

from collections.abc import Callable

from derive.checking.argument import claims, constants, defining, equalities, solving
from derive.checking.argument.context import INEQUALITIES, Link
from derive.checking.argument.forms import is_atom
from derive.checking.judging.questions import SIGNS, ask_law, ask_relation
from derive.checking.verdicts import Step
from derive.reading.definitions import is_name

_NOT_CHECKED = (r"\to", r"\gets", r"\perp", r"\ll", r"\gg", r"\succ", r"\succeq", r"\prec", r"\preceq", r"\in")


def judge(link: Link) -> Step:
    for rule in _RULES:
        if step := rule(link):
            return step
    return equalities.judge(link) if SIGNS[link.sign] == "=" else _comparison(link)


def _called_false(link: Link) -> Step | None:
    if not link.statement.cue.false or link.statement.continues and not link.first:
        return None
    readable = link.sign in SIGNS and link.left.readable and link.right.readable
    if readable and link.identity.holds and not link.identity.finding.assumes:
        return link.confirmed(link.identity)
    return link.given("the text calls this false")


def _declaration(link: Link) -> Step | None:
    is_last = link.at == len(link.statement.signs) - 1
    return link.given("a declaration") if link.statement.declares and (is_last or link.sign != "=") else None


def _headless(link: Link) -> Step | None:
    if not link.statement.continues or link.at or link.left.span:
        return None
    harmless = link.sign in (r"\in", r"\sim", r"\to") or not link.statement.display
    return (link.given if harmless else link.undecided)("nothing comes before this sign")


def _unchecked_relation(link: Link) -> Step | None:
    if link.sign not in _NOT_CHECKED:
        return None
    if link.sign == r"\in" and solving.is_under_way(link):
        return solving.follows(link) or link.given("a declaration")
    statement = link.statement
    if link.role == "assume" or link.sign in (r"\gets", r"\in") or statement.cue.cited or not statement.display:
        return link.given("a statement that is taken as it stands")
    return link.undecided(f"the relation {link.sign} is not checked")


def _law(link: Link) -> Step | None:
    if link.sign != r"\sim":
        return None
    if link.statement.cue.cited or link.token.note.lower().startswith(("a", ".", r"\cdot")):
        return link.given("a limit theorem")
    subject, definitions = link.chain.head if link.chain.exact else link.left, link.scope.definitions
    tree = subject.tree
    if tree.op in ("sym", "member") and not definitions.find(tree) and not definitions.has_value(tree.name):
        return link.given("a declaration")
    found = link.judge(ask_law(subject, link.statement.sides[link.at + 1], link.scope))
    if found.holds:
        return link.confirmed(found)
    return link.given("an assumption") if link.role == "assume" else found.step()


def _marked_sign(link: Link) -> Step | None:
    """The signs that say that they define, or impose."""
    note, (left, right) = link.token.note.lower().strip(". "), link.sides
    names_anew = link.sign == r"\equiv" and is_name(left) and not link.scope.definitions.find(left)
    if link.sign in (":=", "=:") or note.startswith("def") or names_anew:
        backwards = is_name(right) and (link.sign == "=:" or not is_name(left) or not link.first)
        return defining.define(link, right, left) if backwards else defining.define(link, left, right)
    return solving.impose(link) if link.sign == "=" and note in ("!", "set", r"\mathrm{set}") else None


def _expansion(link: Link) -> Step | None:
    """An equation up to an O term."""
    terms = [node for side in link.sides for node in side.walk() if node.op == "order"]
    if not terms:
        return None
    small = tuple(name for term in terms for name in sorted(term.free))
    found = link.judge(ask_relation(link.left, "=", link.right, "order", small))
    if found.holds:
        return link.confirmed(found)
    return link.given("an expansion") if link.role == "assume" else found.step(int(link.first))


def _comparison(link: Link) -> Step:
    """An inequality, or a "not equal"."""
    statement = link.statement
    stipulated = link.role == "assume" or statement.aside or all(map(is_atom, link.sides))
    if link.sign == r"\ne" and link.first and stipulated:
        return link.given("an assumption")
    if link.arrow and (step := solving.follows(link)):
        return step
    if link.identity.holds:
        return link.confirmed(link.identity)
    if not link.arrow and (step := solving.follows(link)):
        return step
    is_range = not statement.continues and statement.signs[0].text in INEQUALITIES and link.role in ("assume", "solve")
    return (claims.standing if link.first or is_range else claims.within_chain)(link, link.identity)


_RULES: tuple[Callable[[Link], Step | None], ...] = (
    _called_false,
    _declaration,
    _headless,
    _unchecked_relation,
    _law,
    _marked_sign,
    constants.up_to_a_constant,
    _expansion,
)

"""An equals sign may define, impose, solve or claim. These rules tell which, in order."""

from dataclasses import replace

from derive.checking.argument import claims, constants, defining, solving
from derive.checking.argument.context import Link
from derive.checking.argument.forms import base_of, derivative_order
from derive.checking.judging.judgement import Judgement
from derive.checking.judging.questions import Term, ask_relation
from derive.checking.verdicts import Step
from derive.reading.definitions import Definition, is_name, is_square, key
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, light, stem
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, Node, function, relation

_DENSITIES = ("p", "P", "q")


def judge(link: Link) -> Step:
    left, definitions = link.left.tree, link.scope.definitions
    if step := _antiderivative(link) or defining.declares_moment(link):
        return step
    known = definitions.find(left) or (definitions.find(left.args[0]) if is_square(left) else None)
    named = _is_named(link, known)
    if step := _solved_for(link, named, known) or _new_name(link, named and not known):
        return step
    if link.first and solving.restates_zero(link):
        return solving.impose(link)
    found = _against_line_before(link, known if link.first else None)
    if link.first and known and known.name == left:
        link.chain.definition = known
        if derivative_order(left) and known not in link.context.derivatives[-1:]:
            link.context.derivatives.append(known)
    if found.holds:
        link.context.in_list |= link.first
        return link.confirmed(found)
    if step := _names_the_entries(link, found) or _names_the_left(link) or _approximation(link, found):
        return step
    if not link.first:
        return claims.within_chain(link, found)
    if named and known:
        return defining.restated(link, known, found)
    return solving.follows(link) or solving.recalled(link) or claims.standing(link, found)


def _antiderivative(link: Link) -> Step | None:
    left, right = link.sides
    variables = {node.args[1].name for node in left.walk() if node.op == "over" and node.name == "antiderivative"}
    return constants.antiderivative(link) if variables & right.free else None


def _is_named(link: Link, known: Definition | None) -> bool:
    """Whether the left side is a name that this sign could be giving a value."""
    (left, right), chain = link.sides, link.chain
    if not is_name(left):
        return False
    if not link.first:  # a = b = 0 also defines b
        alias = chain.definition is not None and chain.definition.body == left and stem(left.name) not in _DENSITIES
        return not known and left.name not in chain.names | right.free and (left.op != "call" or alias)
    if known:
        return True
    if is_square(left) and left.args[0] in right.walk():
        return False
    # x = 2x - 3, x^2 = 9 and x^2 = y^2 are equations if the next lines solve them.
    is_equation = left in right.walk() or is_square(left) and (is_square(right) or not right.free)
    return not (is_equation and solving.leads_to_a_solution(link))


def _solved_for(link: Link, named: bool, known: Definition | None) -> Step | None:
    """The unknown of the equations being solved is not defined by `x = ...`; it is found."""
    left, working = link.left.tree, link.context.working
    carries_on = link.role != "assume" or link.statement.adjacent and working.fresh and bool(working.derived)
    is_unknown = carries_on and left.op != "call" and light(estimated(key(left).rstrip("_"))) in working.names
    if is_unknown or not named and (working.implicit or link.arrow):
        return solving.follows(link, may_be_identity=not is_unknown or bool(known))
    return None


def _new_name(link: Link, is_new: bool) -> Step | None:
    (left, right), scope = link.sides, link.scope
    if is_new and (step := _standard_notation(link)):
        return step
    inner = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else None
    log_of_call = link.first and inner and inner.op == "call" and is_name(inner) and inner.name not in right.free
    if inner and log_of_call and Unfolder(scope)(left) == left:
        link.chain.exact = False
        return defining.define(link, inner, function("exp", right))
    return defining.define(link, left, right) if is_new and not _is_implied(left, right, scope) else None


def _standard_notation(link: Link) -> Step | None:
    """p(x | y) = ... or MSE(...) = ... is a theorem if it holds, and may else be the text's own definition."""
    (left, right), scope = link.sides, link.scope
    if left.op != "call":
        return None
    in_kind = right.has(*MOMENTS) or left.has("law") or left.name in ("H", "I") and "H" in right.free
    if not (stem(left.name) in ("p", "P") and left.name in right.free or in_kind and usual_meaning(left, scope)):
        return None
    if link.identity.holds:
        return link.confirmed(link.identity)
    needs = 2 if right.has(*MOMENTS) else 0 if left.has("law") or "joint" in scope.usage.talk else 1
    return link.identity.step(needs) if link.role != "assume" and link.identity.is_wrong(needs) else None


def _is_implied(name: Node, body: Node, scope: Scope) -> bool:
    """Whether a name that has no definition is nonetheless fixed by those that exist."""
    unfold, definitions, base = Unfolder(scope), scope.definitions, base_of(name)
    owners = scope.twins(name.name) if name.op == "member" else (name.name,) if name.op == "call" else ()
    if any(map(definitions.has_value, owners)) and unfold(name) != name:
        return True
    if name.op == "call" or base in body.walk() or body.has("argmax", "argmin") or definitions.has_value(base.name):
        return False
    written = unfold(body)  # after z = log(p), p = exp(z) is no definition
    return base.name in written.free and base in written.walk()


def _against_line_before(link: Link, known: Definition | None) -> Judgement:
    """A left side that is repeated stands for what it was last shown to equal."""
    repeated = known and known.span and known.name == link.left.tree
    if not known or not repeated or not (link.statement.adjacent or is_name(known.name)):
        return link.identity
    before = Term.known(known.latest, known.span, link.left.nabla)
    found = link.judge(ask_relation(before, link.sign, link.right), replace(link.place, before=known.span))
    if found.holds:
        return found
    direct = link.identity
    return found if not direct.holds and found.is_wrong() and not (found.attempt.error and direct.fails) else direct


def _names_the_entries(link: Link, found: Judgement) -> Step | None:
    """A matrix of subscripted names, all different, only says what the entries are called."""
    left, right = link.sides
    cells = [cell for row in right.args for cell in row.args] if right.op == "matrix" else []
    names_only = len(set(cells)) == len(cells) > 1 and {(cell.op, cell.name) for cell in cells} == {
        ("member", cells[0].name)
    }
    return defining.assume(link, relation(left, "=", right)) if names_only and not found.attempt.error else None


def _names_the_left(link: Link) -> Step | None:
    """`... = S`, where S is new, gives the left side a name."""
    (left, right), scope = link.sides, link.scope
    is_density = right.op == "call" and stem(right.name) in _DENSITIES
    if link.sign != "=" or not is_name(right) or is_density or scope.definitions.find(right):
        return None
    name, unfold = key(right).rstrip("_()"), Unfolder(scope)
    written = unfold(left)
    laws = [
        part for facts in map(scope.about, written.free) for part in (facts.law, facts.mean, facts.variance) if part
    ]
    seen = link.chain.names.union(written.free, scope.usage.counts, *(part.free for part in laws))
    if name in seen or any(map(scope.definitions.has_value, scope.twins(name))) or unfold(right) != right:
        return None
    if not written.free or scope.is_declared(name) or solving.is_under_way(link):
        return None
    return defining.define(link, right, left)


def _approximation(link: Link, found: Judgement) -> Step | None:
    """Only the rounding of a number is checked."""
    left, right = link.sides
    problem = found.attempt.problem
    rounds = not right.free and right.size <= 4 and found.fails and not (problem and problem.quantities)
    if link.sign != r"\approx" or rounds or not left.free and right.op == "num":
        return None
    return (
        link.given("an approximation")
        if link.statement.cue.cited
        else link.undecided("an approximation is not checked")
    )

"""A relation as an identity, and as a definition or an assumption."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import takewhile

from derive.checking.roles import constants, solving
from derive.checking.roles.context import ARROWS, INEQUALITIES, Link
from derive.checking.roles.costs import Costs, is_solved_later
from derive.checking.roles.forms import base_of, derivative_order, is_name_or_number
from derive.checking.roles.reading import Claim, Declare, Define, Impose, Reading, Stipulation, Suppose, Unchecked
from derive.checking.trials.edits import text_of
from derive.checking.trials.questions import SIGNS, Ask, Term, ask_relation
from derive.reading.definitions import DENSITY_LETTERS, Definition, Reliability, is_name, is_square, key
from derive.reading.facts import ANY, Facts
from derive.reading.meaning.conventions import usual_meaning
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import bold_and_light, light, stem
from derive.reading.prose.subjects import traits
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.tree import MOMENTS, ZERO, Node, free_in, function, literal, make, minus, relation, substitute, sym
from derive.reading.usage import ALWAYS_INDICES

_UNSOUND = (Reliability.UNCHECKED, Reliability.REFUTED)
NEW_NAME = 1  # the cost of a definition that brings in a name


def identity(link: Link, costs: Costs) -> Iterator[Reading]:
    """The relation holds for all values. A left side that is repeated stands for what it was last shown to equal."""
    left, known = link.left.tree, link.known
    if new_definition(link) and not _is_determined(link):
        return
    if slopes := constants.of_antiderivatives(link):
        yield Claim(costs.identity, slopes, link.left.span, link.right.span)
        return
    if (
        link.first
        and known
        and known.latest == link.right.tree
        and known.reliability in _UNSOUND
        and known.latest != known.body
    ):
        ask = ask_relation(link.left, link.sign, link.right)  # saying it again does not make it so
        yield Claim(
            costs.identity, lambda flipped: replace(ask(flipped), is_repeated=True), link.left.span, link.right.span
        )
        return
    is_repeated = link.first and known and known.span and known.name == left
    if known and is_repeated and (link.statement.adjacent or is_name(left)):
        before = Term.known(known.latest, known.span, link.left.nabla)
        yield Claim(costs.identity, _ask(link, before, costs), known.span, link.right.span)
    earlier = link.chain.before_last
    if left == ZERO and link.sign == "=" and earlier and derivative_order(earlier.readable):  # f'(x) = 0 = 2x - 6
        yield Claim(costs.identity, ask_relation(earlier, "=", link.right), earlier.span, link.right.span)
    if values := _values_in_head(link):
        sides = [term.changed(lambda tree: substitute(tree, values)) for term in (link.left, link.right)]
        yield Claim(costs.identity, ask_relation(sides[0], link.sign, sides[1]), link.left.span, link.right.span)
    if not any(map(partial(_has_an_index_of, link), later := _defined_further_down(link))):
        yield Claim(costs.identity, _ask(link, link.left, costs), link.left.span, link.right.span)
    if later:
        ask = ask_relation(link.left, link.sign, link.right)
        yield Claim(costs.identity, lambda flipped: replace(ask(flipped), later=later), link.left.span, link.right.span)


def _defined_further_down(link: Link) -> tuple[Definition, ...]:
    """The definitions, in the next few lines, of the names that a step brings in, or that move in its sums."""
    (left, right), scope = link.sides, link.scope
    new = {node for node in right.walk() if is_name(node)}.difference(left.walk())
    found = []
    summed = free_in(node.args[0] for node in left.walk() if node.op in ("sum", "prod"))
    is_open = (new or summed) and not link.first and not link.chain.is_solving and left != ZERO
    # What follows from this line cannot be what it rests on.
    for line in takewhile(lambda line: line.chain.link not in ARROWS, link.statement.following if is_open else ()):
        head = line.sides[0].written if line.equates else None
        if head and head.size < 8 and (new or head.op == "sym" and head.name in summed):
            ahead = copy(scope)  # reading a derivative changes the scope's variable
            name, body = (Term.of(side, ahead).readable for side in line.sides[:2])
            is_new = name and body and is_name(name) and not scope.definitions.find(name) and name not in body.walk()
            rule = Definition(name, body, body, source=line.sides[1].span) if name and body and is_new else None
            if rule and (any(map(rule.matches, new)) or line.chain.link != "comma" and _has_an_index_of(link, rule)):
                found.append(rule)
    return tuple(found[::-1])


def _has_an_index_of(link: Link, rule: Definition) -> bool:
    """Whether a plain name stands in a sum of the step, and its formula has the index of that sum."""
    runs = (node for node in link.left.tree.walk() if node.op in ("sum", "prod") and rule.name.op == "sym")
    return any(rule.name.name in run.args[0].free and run.args[1].name in rule.body.free for run in runs)


def _values_in_head(link: Link) -> dict[Node, Node]:
    """The values that the chain's head sets, as p(z = 1) does for z."""
    head = link.chain.head.readable
    if link.first or head is None or head.op not in ("call", "P") or link.left.tree.has(*MOMENTS, "call"):
        return {}
    events = [node.args for node in head.walk() if node.op == "rel" and node.name == "="]
    return {name: value for name, value in events if name.op in ("sym", "member") and name in link.left.tree.walk()}


def _ask(link: Link, left: Term, costs: Costs) -> Ask:
    """The question of an identity. It may not use the equations that are being solved."""
    ask = ask_relation(left, link.sign, link.right)
    if not link.working or costs.follows > costs.identity:
        return ask
    solved = tuple(equation.condition for equation in (*link.working.imposed, *link.working.derived))
    return lambda flipped: replace(ask(flipped), set_aside=solved)


def stipulation(link: Link, costs: Costs) -> Iterator[Reading]:
    left, right = link.sides
    if declared := _stated_moment(link):
        yield Stipulation(NEW_NAME, "a declaration", () if link.cue.goal else (declared,))
    elif _is_typical_entry(link):
        yield Stipulation(0, "names for the entries", (Declare(left.name, Facts((ANY, ANY))),))
    elif goal := _goal_reached(link):
        message = f"this is what was to be shown, but nothing before it gives {text_of(left, 'its left side')}"
        yield Unchecked(NEW_NAME, "needs-definition", message, (goal,), "start this line from its definition")
    elif definition := new_definition(link):
        cost = costs.stipulation if _is_determined(link) else min(costs.stipulation, NEW_NAME)
        yield Stipulation(cost, "a definition", (definition,))
    elif link.sign == "=" and link.first and is_name(left) and link.known and not _is_an_equation(link):
        yield Stipulation(costs.stipulation, "a definition", (Define(left, right),))
    elif _names_the_entries(right) or _names_the_entries(left):
        yield Stipulation(NEW_NAME, "names for the entries", (Suppose(relation(left, "=", right)),))
    elif link.sign == r"\ne" and link.first and (link.cue.stipulates or all(map(is_name_or_number, link.sides))):
        yield Stipulation(0, "an assumption")
    else:
        yield _condition(link, costs.stipulation)


def _condition(link: Link, cost: int) -> Stipulation:
    left, right = link.sides
    condition = solving.condition_of(link)[0].tree if link.first else relation(left, SIGNS[link.sign], right)
    is_stationary = derivative_order(link.chain.head.readable) == 1 and ZERO in link.sides
    if is_stationary or link.context.zero_pending or link.cue.role == "solve" or is_solved_later(link):
        holds_on = (Suppose(condition),) if left.op in MOMENTS or link.cue.stipulates and not is_stationary else ()
        return Stipulation(cost, solving.IMPOSED, (Impose(condition, True), *holds_on))
    is_remark = link.statement.aside or not link.first or link.cue.stipulates and bool(link.working.derived)
    goes_on = () if is_remark and (link.working.fresh or not link.first) else (Impose(condition),)
    return Stipulation(cost, "an assumption", (*goes_on, Suppose(_off_the_diagonal(link, condition))))


def _goal_reached(link: Link) -> Define | None:
    """The formula with which a proof concludes for the name in its theorem. That is a claim, not a definition."""
    is_concluded = link.first and link.statement.display and link.cue.role == "conclude" and not link.cue.goal
    if not is_concluded or all(goal.name != link.left.tree for goal in link.scope.definitions.goals):
        return None
    return None if _is_determined(link) or link.statement.signs[1:] else new_definition(link)


def _off_the_diagonal(link: Link, condition: Node) -> Node:
    """The condition, limited to i ≠ j if the text says so after it."""
    statement, indices = link.statement, sorted(condition.free & ALWAYS_INDICES)
    unequal = any(line.signs == [r"\ne"] for line in (*statement.following[:1], *statement.formula.lines))
    if len(indices) != 2 or not unequal or condition.op != "rel":
        return condition
    apart = make("indicator", relation(sym(indices[0]), "!=", sym(indices[1])))
    return condition.map(lambda side: make("mul", apart, side))


def _is_an_equation(link: Link) -> bool:
    """Whether a name that has a formula stands at one point, or on both sides of something to solve."""
    left, right = link.sides
    if left in right.walk() and (link.cue.role == "solve" or is_solved_later(link)):
        return True
    return left.op == "call" and any(
        arg.op not in ("sym", "given", "member") and not is_square(arg) for arg in left.args
    )


def new_definition(link: Link) -> Define | None:
    """The name that an equals sign brings in, on either side."""
    (left, right), scope = link.sides, link.scope
    if link.sign in (*INEQUALITIES, r"\ne"):
        return None
    if is_name(left) and not link.known and _is_free_to_define(link):
        return Define(left, right)
    inner = left.args[0] if left.op == "fn" and left.name in ("log", "ln") else None
    if link.first and inner and inner.op == "call" and is_name(inner) and inner.name not in right.free:
        return Define(inner, function("exp", right)) if Unfolder.small(scope)(left) == left else None
    return Define(right, left) if is_name(right) and _names_the_left(link) else None


def _is_free_to_define(link: Link) -> bool:
    (left, right), chain = link.sides, link.chain
    if not link.first:  # a = b = 0 also defines b
        is_alias = chain.subject is not None and link.at == 1 and stem(left.name) not in DENSITY_LETTERS
        return left.name not in chain.names | right.free and (left.op != "call" or is_alias)
    if is_square(left) and left.args[0] in right.walk():
        return False
    # x = 2x - 3, x^2 = 9 and x^2 = y^2 are equations if the next lines solve them.
    is_equation = left in right.walk() or is_square(left) and (is_square(right) or not right.free)
    return not (is_equation and is_solved_later(link))


def _is_determined(link: Link) -> bool:
    """Whether a name with no definition has a value all the same: by other definitions, or as standard notation."""
    (name, body), scope = link.sides, link.scope
    if not is_name(name):
        return False
    unfold, definitions, base = Unfolder.small(scope), scope.definitions, base_of(name)
    if is_unrolled(name, scope):
        return True
    owners = bold_and_light(name.name) if name.op == "member" else (name.name,) if name.op == "call" else ()
    if any(map(definitions.has_value, owners)) and unfold(name) != name:
        return True
    if name.op == "call":
        in_kind = body.has(*MOMENTS) or name.has("law") or name.name in ("H", "I") and "H" in body.free
        is_bayes = stem(name.name) in ("p", "P") and name.name in body.free
        return is_bayes or in_kind and usual_meaning(name, scope) is not None
    if base in body.walk() or body.has("argmax", "argmin") or definitions.has_value(base.name):
        return False
    written = unfold(body)  # after z = log(p), p = exp(z) is no definition
    return base.name in written.free and base in written.walk()


def is_unrolled(name: Node, scope: Scope) -> bool:
    """Whether it is a member such as m_2 that a recurrence gives, and not the m_0 or m_1 that starts it."""
    at = literal(name.args[0]) if name.op == "member" and len(name.args) == 1 else None
    if at is None or not scope.definitions.recurrences(key(name)) or scope.is_distant(name.name):
        return False
    starts = (literal(each.name.args[0]) for each in scope.definitions.table[key(name)] if each.number)
    return at > 1 or any(start is not None and start < at for start in starts)


def _names_the_left(link: Link) -> bool:
    """Whether the right side is a new name for the left, as in `... = S`."""
    (left, right), scope = link.sides, link.scope
    name = key(right).rstrip("_()")
    if right.op == "call" and stem(name) in DENSITY_LETTERS or not left.free or name in link.chain.names | left.free:
        return False
    if (
        scope.definitions.find(right)
        or scope.is_declared(name)
        or left.op in MOMENTS
        and link.first
        or link.arrow
        or link.cue.constrains
        or name in link.working.names
    ):
        return False
    unfold = Unfolder.small(scope)
    written = unfold(left)
    facts = list(map(scope.about, written.free))
    laws = [part for fact in facts for part in (fact.law, fact.mean, fact.variance) if part]
    seen = written.free.union(scope.usage.counts, *(part.free for part in laws))
    is_valued = any(map(scope.definitions.has_value, bold_and_light(name))) or unfold(right) != right
    return bool(written.free) and name not in seen and not is_valued


def _names_the_entries(right: Node) -> bool:
    """Whether it is a matrix of distinct subscripted names, which only says what the entries are called."""
    cells = [cell for row in right.args for cell in row.args] if right.op == "matrix" else []
    return len(set(cells)) == len(cells) > 1 and {(cell.op, cell.name) for cell in cells} == {("member", cells[0].name)}


def _is_typical_entry(link: Link) -> bool:
    """Whether the link has the form W = (w_ij)."""
    left, right = link.sides
    has_two_indices = (
        right.op == "member" and len(right.args) == 2 and all(arg.name in ALWAYS_INDICES for arg in right.args)
    )
    return link.first and left.op == "sym" and has_two_indices and light(left.name).lower() == light(right.name).lower()


def _stated_moment(link: Link) -> Declare | None:
    """The declaration that E[X] = m or Var(X) = v makes, where nothing has given that moment yet."""
    (left, right), scope = link.sides, link.scope
    plain = link.first and link.sign == "=" and not right.has(*MOMENTS, "over", "integral", "call", "opaque")
    if not plain or link.known or left.op not in ("E", "Var", "Cov") or left.args[-1].op == "given":
        return None
    subject = left.args[0]
    outer_product = make("mul", *subject.args[:1], make("transpose", *subject.args[:1]))
    second = left.op == "E" and (is_square(subject) or subject == outer_product)
    subject = subject.args[0] if second else subject
    if subject.op not in ("sym", "member") or left.op == "Cov" and left.args[1].name != subject.name:
        return None
    numbered = subject.op == "member" and len(subject.free) == 1
    name = label_of(subject) if numbered and not scope.about(subject.name).length else subject.name
    facts = _moment_facts(left, right, scope.about(name), second) if _is_open(subject, name, right, scope) else None
    if facts is None or not link.cue.stipulates and _repeats(facts, scope.about(name)):
        return None
    indexed = subject.op == "member" and not numbered and "uncorrelated" not in facts.traits
    return Declare(name, replace(facts, indices=subject.args if indexed else ()))


def _is_open(subject: Node, name: str, value: Node, scope: Scope) -> bool:
    facts = scope.about(name)
    settled = facts.law or facts.density or facts.choices or "constant" in facts.traits
    return not settled and name not in value.free and Unfolder.small(scope, chance=True)(subject) == subject


def _moment_facts(moment: Node, value: Node, known: Facts, second: bool) -> Facts | None:
    random = traits("random")
    if moment.op == "Cov" and moment.args[0] != moment.args[1]:
        if "independent" in known.traits:
            return None
        return traits("random", "independent", "uncorrelated") if value == ZERO else replace(random, covariance=value)
    if moment.op != "E":
        return replace(random, variance=value)
    if not second:
        return replace(random, mean=value)
    if (mean := known.mean) is None:
        return None
    return replace(random, variance=value if mean == ZERO else minus(value, make("mul", mean, make("transpose", mean))))


def _repeats(new: Facts, old: Facts) -> bool:
    return bool(new.mean and old.mean or new.variance and old.variance or new.covariance and old.covariance)

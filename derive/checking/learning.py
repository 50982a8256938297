"""Extend the context with what a judged sign, or a boundary in the text, has to teach."""

from dataclasses import replace

from derive.checking import suppositions
from derive.checking.judging import Judged
from derive.checking.roles import tasks
from derive.checking.roles.context import ARROWS, EQUALS, INEQUALITIES, Chain, DocumentState, Link
from derive.checking.roles.forms import OPERATORS, base_of, derivative_order
from derive.checking.roles.library import solved_for_terms
from derive.checking.roles.reading import Declare, Define, Derive, Impose, Lesson, Suppose, Unread, Vary
from derive.checking.roles.working import Equation, Working
from derive.checking.trials.flips import COLUMN_GRADIENTS
from derive.checking.trials.questions import Term
from derive.checking.verdicts import Step
from derive.reading.definitions import Condition, Definition, Reliability, is_name, is_square, key
from derive.reading.equations import Bound
from derive.reading.facts import Fact
from derive.reading.meaning.symbols import as_written_in
from derive.reading.meaning.unfold import as_data
from derive.reading.names import light, stem
from derive.reading.prose.cues import Turn
from derive.reading.prose.outline import Boundary
from derive.reading.prose.statements import SetToZero, Statement
from derive.reading.shapes.arrays import ROW_GRADIENTS
from derive.reading.tree import ZERO, Node, relation, substitute, sym
from derive.reading.usage import ALWAYS_INDICES, COUNTERS

MAX_UNCHECKED = 14  # nodes: a short equation that stands undecided, such as A v = λ v, holds from then on
MAX_REARRANGED = 60  # nodes in an equation that is also filed under each of its terms
RECENT = 10  # claims
_CONFIRMED = ("tested", "proved")


def extend(link: Link, judged: Judged) -> None:
    context, step = link.context, judged.step
    if link.first and not link.statement.aside and not link.statement.declares:
        is_identity = step.verdict in (*_CONFIRMED, "wrong") and not judged.lessons
        context.after_identity = is_identity or context.after_identity and not link.statement.display
    is_equation = (
        link.first and link.sign == "=" and not link.statement.aside and link.right.readable and link.left.readable
    )
    following = link.statement.following[:1]
    if (
        is_equation
        and following
        and following[0].chain.link in ARROWS
        and not judged.lessons
        and len(link.statement.signs) == 1
    ):
        _impose(link, relation(link.left.tree, "=", link.right.tree), False)
    if step.verdict != "given" and step.code != "after-slip":
        context.scope.followed = (*context.scope.followed[1 - RECENT :], step.verdict != "undecided")
    for lesson in judged.lessons:
        _learn(link, lesson, step)
    if confirmation := judged.confirmation:
        for definition in confirmation.definitions:
            context.scope.refresh(base_of(definition.name).name)
        _note_habits(link, judged)
        if link.first and link.cue.stipulates and link.known and link.known.name.op == "call":
            context.functions.append(link.known.name)  # an earlier function is the subject of this problem too
    suppositions.note(link, step.verdict in _CONFIRMED)
    _advance(link, step)


def _reliability(link: Link, step: Step) -> Reliability:
    if link.cue.goal and step.verdict not in _CONFIRMED:
        return Reliability.GOAL
    if step.verdict in ("undecided", "wrong"):
        return Reliability.UNCHECKED if step.verdict == "undecided" else Reliability.REFUTED
    return Reliability.CASE if link.cue.role == "case" else Reliability.STATED


def _learn(link: Link, lesson: Lesson, step: Step) -> None:
    context, scope = link.context, link.scope
    match lesson:
        case Define(name, body) if _absorbs_a_factor(name, body):
            _suppose(link, relation(name, "=", body), _reliability(link, step))
        case Define(name, body):
            _define(link, name, body, step)
        case Declare(name, facts):
            scope.add(Fact(name, facts, link.span))
            scope.refresh(name)
        case Suppose(condition):
            _suppose(link, condition, _reliability(link, step))
        case Impose(condition, solving):
            _impose(link, condition, solving and step.verdict == "given")
        case Derive(equation, premises, signs):
            if _is_a_vanishing_product(equation.condition) and step.verdict != "wrong":
                _suppose(link, equation.condition, _reliability(link, step))
            context.working.add(equation, step.verdict != "wrong", premises)
            context.shared |= {id(sign): step for sign in signs}
            context.zero_pending, link.chain.is_solving = False, True
        case Unread(names):
            scope.unread |= dict.fromkeys(names, link.span)
        case Vary(names) if step.verdict in _CONFIRMED:
            context.varied |= set(names)
            scope.active = sym(names[0]) if len(names) == 1 else scope.active


def _define(link: Link, name: Node, body: Node, step: Step) -> None:
    context, scope, base = link.context, link.scope, base_of(name)
    is_update = base.op != "call" and base in body.walk()
    counts = base.name in {"i", "j", *scope.usage.counts} and "." not in body.name
    is_index = base.name in ALWAYS_INDICES and (body.op == "sym" or counts)
    is_vague = body.has("constant", "order", "pm", "mp") or body.op == "tuple" and not body.name
    if is_update or base.op == "sym" and is_index or is_vague or name.op == "opaque":
        return
    on_left, parameters = name is link.left.tree, name.args if name.op == "call" else ()
    name = substitute(name, {each: as_written_in(body, each) for each in parameters})
    known = scope.definitions.find(name)
    if on_left and link.first:
        link.chain.subject = name
    if known and step.verdict in _CONFIRMED and not known.body.has("argmax", "argmin"):
        return
    if known:
        scope.definitions.forget_results(base.name)
    if is_square(name) and base.op == "sym":
        scope.definitions.table.pop(base.name, None)
    reliability, noise = _reliability(link, step), as_data(name, body, scope)
    reliability = Reliability.STATED if reliability is Reliability.CASE and body.free and not known else reliability
    span = (link.right if on_left else link.left).span
    scope.definitions.add(Definition(name, body, body, span, "chance" if noise else "", link.span, reliability))
    if noise:
        scope.definitions.add(Definition(noise[0], noise[1], noise[1], None, "data", link.span, reliability))
    if not is_name(name):
        scope.definitions.suppose(Condition(relation(name, "=", body), link.span, reliability))
    scope.refresh(base.name)
    context.passages[name] = context.passage
    context.working.fresh &= not link.statement.display or link.chain.is_solving
    task = link.statement.task
    if task and task.operation == "derivative" and step.verdict != "given":
        context.derivatives.append(name)
    elif (
        name.op in ("sym", "call")
        and body.size > 5
        and body.free
        and not link.statement.aside
        and not link.chain.is_solving
    ):
        context.functions.append(name)


def _absorbs_a_factor(name: Node, body: Node) -> bool:
    """Whether an equation has the form X = H X, which is a fact about two matrices and no update."""
    return body.op == "mul" and name in body.args and all(stem(each).isupper() for each in body.free)


def _is_a_vanishing_product(condition: Node) -> bool:
    """Whether it has the form D X = 0, which later algebra uses to drop terms."""
    if condition.op != "rel" or condition.name != "=" or condition.args[1] != ZERO or condition.args[0].op != "mul":
        return False
    factors = [part.args[0] if part.op == "transpose" else part for part in condition.args[0].args]
    return all(part.op == "sym" for part in factors) and any(stem(part.name).isupper() for part in factors)


def _suppose(link: Link, condition: Node, reliability: Reliability) -> None:
    scope = link.scope
    is_usable = not condition.has("call", "opaque") and reliability is not Reliability.GOAL
    if reliability is Reliability.UNCHECKED:
        is_usable &= condition.size <= MAX_UNCHECKED and condition.name == "=" and link.first
    if is_usable and condition.free:
        scope.definitions.suppose(Condition(condition, link.span, reliability))
    elif reliability is Reliability.STATED and link.first or condition.has("call") and reliability is Reliability.CASE:
        calls = {node.name for node in condition.walk() if node.op == "call"}
        scope.unread |= dict.fromkeys(calls or condition.free - COUNTERS, link.span)


def _impose(link: Link, condition: Node, solving: bool) -> None:
    """Start on an equation; one that comes straight after another joins it in a system."""
    context, statement, working = link.context, link.statement, link.context.working
    next_in_line = statement.adjacent and (working.fresh or derivative_order(link.chain.head.readable) == 1)
    follows_on = next_in_line or statement.link == "comma" or context.zero_pending and working.fresh
    others = working.imposed if working.is_unworked and follows_on else []
    if working.implicit and len(working.imposed) > 1:
        others = [other for other in working.imposed if other.condition != condition]
    context.working = working.then([*others, Equation(condition, link.span)])
    context.zero_pending, link.chain.is_solving = False, solving


def _note_habits(link: Link, judged: Judged) -> None:
    """Record the flips that confirmed a step, and the layout of gradients that it shows, for later steps."""
    attempt, context = judged.confirmation, link.context
    assert attempt
    context.habits |= attempt.view.flipped
    sides = attempt.problem.conclusion.args if attempt.problem and not attempt.problem.solved else ()
    shows_layout = ROW_GRADIENTS in attempt.open and not all(side.has("diff") for side in sides)
    if shows_layout and ROW_GRADIENTS not in context.habits:
        context.habits |= {COLUMN_GRADIENTS}


def _advance(link: Link, step: Step) -> None:
    """Move the chain on, and note what its head has now been shown to equal, rightly or not."""
    chain, statement = link.chain, link.statement
    head, left, right = chain.head.readable, link.left.readable, link.right.readable
    chain.last, chain.previous, chain.before_last = link.right, step, link.left if link.sign in EQUALS else None
    chain.names |= left.free if left else set()
    if right and right.has("integral"):  # an evaluation bar on the next row is in its variable
        variable = next(node.args[1] for node in right.walk() if node.op == "integral")
        link.scope.active = link.scope.integrated = variable
    link.context.met |= {light(name) for side in (left, right) if side for name in side.free}
    if link.first:
        chain.is_condition = step.verdict in ("given", "undecided") and not (head and is_name(head))
    is_stated = link.first and step.verdict in ("given", "undecided") and not (link.cue.goal or link.cue.denied)
    if left and right and link.sign in INEQUALITIES and is_stated and not (statement.declares and left.op == "sym"):
        _file_bound(link, left, right, _reliability(link, step))
    if (
        head is None
        or right is None
        or link.cue.denied
        or statement.declares
        or link.sign == r"\approx"
        and chain.subject
    ):
        return
    chain.is_proportional |= link.sign == r"\propto"
    chain.exact &= link.sign in EQUALS and not right.has("constant", "order", "pm", "mp")
    if left and link.sign in EQUALS and not link.cue.goal and step.verdict != "wrong":
        for other in dict.fromkeys([left, head] if chain.exact else [left]):
            _file(link, other, right, step)
    if chain.is_solving and chain.exact and not link.first and step.verdict == "wrong":
        link.context.working.add(Equation(relation(head, "=", right), link.right.span), follows=False)
    is_result = not chain.is_solving or chain.subject is not None
    if is_result and chain.exact and head.free and step.code != "shape-mismatch" and head not in right.walk():
        _note_result(link, head, right, step)


def _file(link: Link, left: Node, right: Node, step: Step) -> None:
    """Keep an equation for later steps to cite."""
    reliability, is_solved = _reliability(link, step), link.chain.is_solving or link.cue.role == "solve"
    if reliability is Reliability.CASE or right.has("constant", "order", "pm", "mp"):
        return
    pairs = [(left, right), (right, left)][: 2 if reliability is Reliability.STATED or is_name(left) else 1]
    rules: dict[tuple[Node, Node], Reliability] = dict.fromkeys(pairs, Reliability.SOLVED if is_solved else reliability)
    is_identity = step.verdict in _CONFIRMED and not is_solved and left.free == right.free
    if not is_identity and left.size + right.size <= MAX_REARRANGED:
        solved = reliability if reliability is Reliability.UNCHECKED else Reliability.SOLVED
        rules = dict.fromkeys(solved_for_terms(left, right), solved) | rules
    for (part, value), own in rules.items():
        if part.free - COUNTERS:
            general, sides = _general(link, part), frozenset((left, *link.sides))
            rule = Definition(part, value, value, link.right.span, "", link.span, own, general, sides)
            link.scope.equations.add(rule)
            link.chain.equations.add(rule)


def _file_bound(link: Link, left: Node, right: Node, reliability: Reliability) -> None:
    if reliability is not Reliability.CASE and left.free - COUNTERS:
        rule = Definition(left, right, right, link.right.span, "", link.span, reliability, _general(link, left))
        link.scope.equations.add_bound(Bound("min" if link.sign in ("<", r"\le") else "max", rule))


def _general(link: Link, part: Node) -> frozenset[Node]:
    return frozenset(sym(name) for name in part.free if "arbitrary" in link.scope.about(name).traits)


def _note_result(link: Link, head: Node, value: Node, step: Step) -> None:
    context, chain, definitions = link.context, link.chain, link.scope.definitions
    if link.first and chain.subject is None and (step.verdict != "given" or head.op in OPERATORS):
        known = definitions.find(head)
        if known and known.name == head:
            chain.subject = head
        elif (
            key(head).startswith("<")
            and (head.op in (*OPERATORS, "at") or step.verdict != "undecided" or head.size > 3)
            and not chain.is_solving
        ):
            chain.subject = head
            definitions.add(Definition(head, head, value, link.right.span, "", link.span, _reliability(link, step)))
        if derivative_order(head) and chain.subject:
            context.derivatives.append(head)
            context.working.fresh = False
    known = definitions.find(chain.subject) if chain.subject else None
    is_usable = not value.has("opaque") and known and (known.name.op == "call" or known.name.name not in value.free)
    if known and is_usable and known.name == chain.subject and known.latest != value:
        reliability = (
            _reliability(link, step)
            if step.verdict in ("undecided", "wrong") and not link.cue.goal
            else known.reliability
        )
        definitions.update(known, replace(known, latest=value, span=link.right.span, reliability=reliability))


def note_expression(context: DocumentState, statement: Statement) -> None:
    """Start a chain from a formula with no relation sign, since the next formula may continue it."""
    side = statement.sides[0]
    if (
        side.written is None
        and side.span
        and any(token.text in (r"\subset", r"\notin", r"\mapsto") for token in side.tokens)
    ):
        context.scope.unread |= {token.text: side.span for token in side.tokens if token.text.isalpha()}
    if side.tokens and not statement.aside and (statement.display or side.written and side.written.size > 1):
        term = Term.of(side, context.scope)
        context.chain = Chain(term, term)
        context.worked = context.chain if statement.display else context.worked


def set_to_zero(context: DocumentState, phrase: SetToZero) -> None:
    """The prose imposes that a derivative is zero, without writing the equation."""
    is_under_way = context.working and context.working.fresh and context.chain and context.chain.is_solving
    if not is_under_way:
        context.working = context.working.then(tasks.stationary(context, phrase), implicit=True)
    context.zero_pending = True


def cross(context: DocumentState, boundary: Boundary) -> None:
    """Forget what does not reach past an item, a section or a problem."""
    if boundary >= Boundary.ITEM:
        context.passage, context.worked = context.passage + 1, None
        context.working.fresh = False
    if boundary >= Boundary.SECTION:
        suppositions.turn(context, Turn.ANOTHER_CASE)
        context.chain, context.zero_pending, context.after_identity = None, False, False
        context.working = context.working.then([])
    if boundary >= Boundary.PROBLEM:
        context.working, context.derivatives, context.functions = Working(), [], []
        context.habits = context.varied = context.met = frozenset()

"""Signs that give something: definitions, assumptions and stated moments."""

from dataclasses import replace

from derive.checking.argument.context import STEP_WORK, Link
from derive.checking.argument.forms import base_of
from derive.checking.judging.judgement import Judgement
from derive.checking.judging.problems import can_be_met
from derive.checking.verdicts import Step
from derive.checking.worlds.world import Budget
from derive.reading.blocks import Span
from derive.reading.definitions import Definition, is_name, is_square
from derive.reading.facts import Facts
from derive.reading.meaning.unfold import Unfolder, as_data
from derive.reading.prose.forms import traits
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.tree import MOMENTS, ZERO, Node, literal, make, minus, relation, sym
from derive.reading.usage import ALWAYS_INDICES, COUNTERS


def record(link: Link, name: Node, body: Node, span: Span | None = None) -> Definition:
    scope, base = link.scope, base_of(name)
    if scope.definitions.find(name):
        scope.definitions.forget_results(base.name)
    if is_square(name) and base.op == "sym":
        scope.definitions.table.pop(base.name, None)
    noise = as_data(name, body, scope)
    definition = Definition(name, body, body, span, "chance" if noise else "")
    scope.definitions.add(definition)
    if noise:
        scope.definitions.add(Definition(noise[0], noise[1], noise[1], None, "data"))
    scope.refresh(base.name)
    link.context.doubted.discard(base.name)
    link.context.passages[id(definition)] = link.context.passage
    return definition


def define(link: Link, name: Node, body: Node) -> Step:
    context, base, on_left = link.context, base_of(name), name is link.left.tree
    if link.sign == r"\approx" and body.free:
        return link.given("an approximation")
    if base.op != "call" and base in body.walk():
        return link.given("an update rule")
    is_index = base.name in ALWAYS_INDICES and (body.op == "sym" or base.name in {"i", "j", *link.scope.usage.counts})
    if base.op == "sym" and is_index:
        return link.given("a condition on an index")
    if body.has("constant", "order", "pm", "mp") or body.op == "tuple" and not body.name:
        return link.given("a definition")
    definition = record(link, name, body, (link.right if on_left else link.left).span)
    if not is_name(name):
        link.scope.definitions.conditions.append(relation(name, "=", body))
    if link.statement.cue.passing and not body.free:
        context.passing.append(name)
    if link.first and on_left:
        link.chain.definition = definition
    context.in_list = False
    context.working.fresh &= not link.statement.display
    return link.given("a definition")


def assume(link: Link, condition: Node) -> Step:
    """Let a condition hold from here on. If no world can meet it, its names are doubted instead."""
    statement, context = link.statement, link.context
    indices = sorted(condition.free & ALWAYS_INDICES)
    unequal = any(line.signs == [r"\ne"] for line in (*statement.following[:1], *statement.formula.lines))
    if len(indices) == 2 and unequal and condition.op == "rel":
        apart = make("indicator", relation(sym(indices[0]), "!=", sym(indices[1])))
        condition = condition.map(lambda side: make("mul", apart, side))
    if condition.free and not condition.has("call") and can_be_met(condition, link.scope, Budget(STEP_WORK // 8)):
        link.scope.definitions.conditions.append(condition)
        context.passing += [condition] if statement.cue.passing else []
    else:
        context.doubted |= {node.name for node in condition.walk() if node.op == "call"} or condition.free - COUNTERS
    return link.given("an assumption")


def restated(link: Link, known: Definition, found: Judgement) -> Step:
    """A defined name is given a value that it does not have: a new definition, or a slip."""
    left, right = link.sides
    same_passage = link.context.passages.get(id(known)) == link.context.passage and left.name not in link.scope.stale
    at_a_point = (
        left.op == "call" and known.name != left and any(a.op not in ("sym", "given", "member") for a in left.args)
    )
    if at_a_point and link.role == "assume":
        return assume(link, relation(left, "=", right))
    stipulated = link.role == "assume" or link.statement.aside or left in right.walk()
    if stipulated or not at_a_point and _is_redefined(link, known, found, same_passage):
        return define(link, left, right)
    step = found.step(0 if same_passage or at_a_point else 1)
    if step.verdict == "undecided" and not at_a_point:
        link.chain.definition = known if known.name == left else record(link, left, right, link.right.span)
    return step


def _is_redefined(link: Link, known: Definition, found: Judgement, same_passage: bool) -> bool:
    statement, (left, right) = link.statement, link.sides
    then = [line for line in statement.following[:1] if line.chain.link == "implies"]
    if (
        left.op == "call"
        and then
        and then[0] in statement.formula.lines
        or any(s.text == r"\to" for s in statement.signs)
    ):
        return True  # a row in a table of rules: f(x) = ... => f'(x) = ...
    if literal(right) is not None and left.op == "sym" and known.latest.free and statement.link == "comma":
        return True  # one case in a list
    numbers = not known.body.free and not right.free and known.body.size <= 2
    if numbers and (not statement.adjacent or known.latest is known.body and right.size <= 2):
        return True
    if link.role == "conclude":
        return False
    generalised = not statement.adjacent and left.op == "sym" and right.free > known.latest.free
    return link.context.before is None or generalised or not same_passage and not found.is_wrong(2)


def declares_moment(link: Link) -> Step | None:
    """E[X] = m says what the mean of X is, where nothing has yet."""
    (left, right), scope = link.sides, link.scope
    plain = link.first and link.sign == "=" and not right.has(*MOMENTS, "over", "integral", "call")
    if not plain or left.op not in ("E", "Var", "Cov") or left.args[-1].op == "given":
        return None
    subject = left.args[0]
    second = left.op == "E" and (
        is_square(subject) or subject == make("mul", *subject.args[:1], make("transpose", *subject.args[:1]))
    )
    subject = subject.args[0] if second else subject
    if subject.op not in ("sym", "member") or left.op == "Cov" and left.args[1].name != subject.name:
        return None
    numbered = subject.op == "member" and len(subject.free) == 1
    name = label_of(subject) if numbered and not scope.about(subject.name).length else subject.name
    facts = _moment_facts(left, right, scope.about(name), second) if _is_open(subject, name, right, scope) else None
    if facts is None or link.role != "assume" and _repeats(facts, scope.about(name)):
        return None
    indexed = subject.op == "member" and not numbered and "independent" not in facts.traits
    link.context.reader.declare({name: replace(facts, indices=subject.args if indexed else ())})
    return link.given("a declaration")


def _is_open(subject: Node, name: str, value: Node, scope: Scope) -> bool:
    facts = scope.about(name)
    settled = facts.law or facts.density or facts.choices or "constant" in facts.traits
    return not settled and name not in value.free and Unfolder(scope, chance=True)(subject) == subject


def _moment_facts(moment: Node, value: Node, known: Facts, second: bool) -> Facts | None:
    random = traits("random")
    if moment.op == "Cov" and moment.args[0] != moment.args[1]:
        if "independent" in known.traits:
            return None
        return traits("random", "independent") if value == ZERO else replace(random, covariance=value)
    if moment.op != "E":
        return replace(random, variance=value)
    if not second:
        return replace(random, mean=value)
    if (mean := known.mean) is None:
        return None
    return replace(random, variance=value if mean == ZERO else minus(value, make("mul", mean, make("transpose", mean))))


def _repeats(new: Facts, old: Facts) -> bool:
    return bool(new.mean and old.mean or new.variance and old.variance or new.covariance and old.covariance)

"""What a regression model supposes of its error given the inputs: E[ε | X] = 0, and Var(ε | X) = σ²I."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.definitions import is_square
from derive.reading.facts import Fact, Facts, merged
from derive.reading.names import light, stem
from derive.reading.prose.subjects import traits, value_of
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import WrittenLine
from derive.reading.tree import ZERO, Node, make


def conditional_moments(lines: Iterable[WrittenLine], scope: Scope) -> Iterator[tuple[WrittenLine, Fact]]:
    """The fact that each line gives about an error. A variance counts only once the mean is known to be zero."""
    centred: set[str] = set()
    for line in lines:
        left, right = line.sides[0].written, line.sides[-1].written
        if line.signs != ["="] or not left or not right or left.op != "fn" or left.args[-1].op != "given":
            continue
        with suppress(ReadError):
            moment, value = value_of(left, scope), value_of(right, scope)
            error, facts = _error_in(moment), None
            if error is None or not _is_open(error, scope):
                continue
            known = scope.about(error.name)
            if moment.op == "E" and moment.args[0] == error:
                facts = _mean_zero(error, moment.args[-1]) if value == ZERO else None
                centred.update([error.name] if facts else [])
            elif (error.name in centred or "mean independent" in known.traits) and _is_constant(value):
                facts = replace(traits("homoscedastic"), variance=value)
            if facts:
                yield line, Fact(error.name, facts, line.sides[0].span)


def _error_in(moment: Node) -> Node | None:
    """The ε of E[ε | X], E[ε² | X], E[εε' | X] or Var(ε | X)."""
    if moment.op not in ("E", "Var") or len(moment.args) != 2:
        return None
    body = moment.args[0]
    is_outer = body.op == "mul" and body.args[1:] == (make("transpose", body.args[0]),)
    error = body.args[0] if moment.op == "E" and (is_square(body) or is_outer) else body
    return error if error.op == "sym" or error.op == "member" and all(at.op == "sym" for at in error.args) else None


def _is_open(error: Node, scope: Scope) -> bool:
    facts, definitions = scope.about(error.name), scope.definitions.matching(error)
    return not (facts.law or facts.choices or any(definition.only != "data" for definition in definitions))


def _mean_zero(error: Node, given: Node) -> Facts | None:
    """The facts that E[ε | X] = 0 gives. They extend to the rows x_i of X."""
    if any(part.op not in ("sym", "member") or part.name == error.name for part in given.args):
        return None
    names = {part.name for part in given.args}
    names |= {light(part.name).lower() for part in given.args if part.op == "sym" and light(part.name) == "X"}
    facts = replace(
        traits("random", "mean independent"), mean=ZERO, independent_of=frozenset(names), indices=error.args
    )
    return merged(facts, traits("contemporaneous")) if given.has("member") else facts


def _is_constant(variance: Node) -> bool:
    """Whether a variance is σ² or σ²I. An Ω or a σ_i² may stand for a function of the inputs."""
    names = (part for part in variance.walk() if part.op != "eye" and part.name and part.op != "num")
    sizes = {name for part in variance.walk() if part.op == "eye" for name in part.free}
    return all(part.op == "sym" and (stem(part.name) == "sigma" or part.name in sizes) for part in names)

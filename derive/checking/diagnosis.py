"""Find the one small edit that makes a failing step hold. It names the slip, and is evidence that there is one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from flint import arb

from derive.checking.readings import INDEPENDENT, Attempt, Readings
from derive.checking.relations import TESTS
from derive.checking.search import FAILURES, decide
from derive.checking.values import Undecidable, entries
from derive.checking.world import Budget, World
from derive.reading.blocks import Span
from derive.reading.facts import SCALAR
from derive.reading.names import estimated, readable
from derive.reading.tree import ONE, TWO, ZERO, Node, literal, make, minus, num, sym

MAX_EDITS = 400
MAX_WORK = 30_000
_REVERSED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_TELLING = (
    "a missing square",
    "a missing log",
    "a stray log",
)  # in a short statement these may be a property, as in P^2 = P
_SWAPPED = {"argmax": "argmin", "argmin": "argmax", "max": "min", "min": "max"}


@dataclass(frozen=True)
class Mend:
    """`weight` says how much it shows: 2 for a slip that nothing else explains, 1 for one that a property of the
    symbols could explain, 0 for an edit that only serves as a hint."""

    slip: str
    hint: str
    span: Span | None = None
    weight: int = 0


Path = tuple[int, ...]
Edit = tuple[Path, Node, Mend]


def _text(node: Node) -> str:
    text = " ".join(node.span.text.split()) if node.span else ""
    return text if 0 < len(text) <= 40 else "this"


def _sites(node: Node, region: Span | None, path: Path = ()) -> Iterator[tuple[Path, Node, Node | None]]:
    """The parts of a tree that were written inside a region, each with its parent; nothing inside an unknown function."""
    pending: list[tuple[Path, Node, Node | None]] = [(path, node, None)]
    while pending:
        path, part, parent = pending.pop(0)
        span = part.span
        if (
            region is None
            or span
            and span.source is region.source
            and region.start <= span.start
            and span.end <= region.end
        ):
            yield path, part, parent
        if (
            part.op not in ("call", "pdf", "member") or part.op == "call" and part.size > 9
        ):  # f(-x) = f(x) may be a property
            count = (
                1
                if part.op in ("sum", "prod", "stack", "diff", "entry", "at", "over", "integral", *_SWAPPED)
                else len(part.args)
            )
            pending += [((*path, at), arg, part) for at, arg in enumerate(part.args[:count])]


def _put(node: Node, path: Path, new: Node) -> Node:
    if not path:
        return new
    return node.with_args(*node.args[: path[0]], _put(node.args[path[0]], path[1:], new), *node.args[path[0] + 1 :])


def _is_term(part: Node, parent: Node | None) -> bool:
    return (
        parent is None
        or parent.op in ("add", "rel", "row", "sum")
        or parent.op == "fn"
        and parent.name != "norm"
        or parent.op == "pow"
        and part is parent.args[1]
        and part.op != "num"
    )


def _sign_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if _is_term(part, parent) or part.op == "neg":
        yield make("neg", part), Mend("a sign", "it holds with the opposite sign here", part.span, 2)
    if part.op == "add" and len(part.args) > 2:
        for at in range(1, len(part.args) - 1):
            flipped = part.with_args(*part.args[: at + 1], *(make("neg", arg) for arg in part.args[at + 1 :]))
            yield (
                flipped,
                Mend("a sign", "it holds if the minus sign reaches every term from here on", part.args[at + 1].span, 2),
            )


def _factor_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if _is_term(part, parent) and part.op != "rel":
        yield make("mul", TWO, part), Mend("a factor", "it holds with this doubled", part.span, 2)
        yield make("div", part, TWO), Mend("a factor", "it holds with this halved", part.span, 2)


def _array_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "transpose":
        yield part.args[0], Mend("a transpose", "it holds without this transpose", part.span, 1)
    elif part.op in ("sym", "member", "inverse", "matmul", "add", "mul", "entry") and not (
        parent and parent.op == "transpose"
    ):
        yield make("transpose", part), Mend("a transpose", f"it holds with {_text(part)} transposed", part.span, 1)
    if part.op in ("matmul", "mul") and (part.op == "matmul" or part.args[-1].op != "matmul"):
        args = part.args
        orders = [
            (*args[:a], *args[b:c], *args[a:b], *args[c:])
            for a in range(len(args))
            for b in range(a + 1, len(args))
            for c in range(b + 1, len(args) + 1)
        ]
        for factors in dict.fromkeys([*orders[:20], args[::-1]]):
            yield (
                part.with_args(*factors),
                Mend("the order of a product", "it holds with these factors in another order", part.span, 1),
            )
        if sum(arg.op == "transpose" for arg in args) == 1:
            for at in range(len(args) - 1):
                pair = [arg.args[0] if arg.op == "transpose" else make("transpose", arg) for arg in args[at : at + 2]]
                yield (
                    part.with_args(*args[:at], *pair, *args[at + 2 :]),
                    Mend("a transpose", "it holds with the transpose on the other factor", part.span, 1),
                )
    if part.op == "entry" and len(part.args) == 3:
        yield (
            part.with_args(part.args[0], part.args[2], part.args[1]),
            Mend("a transpose", "it holds with these two indices swapped", part.span, 1),
        )
    if part.op == "inverse":
        yield part.args[0], Mend("an inverse", "it holds without this inverse", part.span, 1)
    elif part.op in ("sym", "matmul", "transpose"):
        yield make("inverse", part), Mend("an inverse", f"it holds with {_text(part)} inverted", part.span, 0)


def _power_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op == "pow":
        base, exponent = part.args
        power = literal(exponent)
        for shift in (1, -1, 2, -2):
            now = (
                f"the exponent {power + shift}"
                if power is not None
                else f"{abs(shift)} {'more' if shift > 0 else 'less'} in the exponent"
            )
            if power is not None or abs(shift) == 1:
                yield (
                    make("pow", base, make("add", exponent, num(shift))),
                    Mend(
                        "an exponent", f"it holds with {now} here", part.span, int(abs(shift) == 1 and power != -shift)
                    ),
                )
    elif part.op in ("sym", "member", "add", "fn", "E", "entry") and not (parent and parent.op == "pow"):
        yield make("pow", part, TWO), Mend("a missing square", f"it holds with {_text(part)} squared", part.span, 1)
    if part.op == "div":
        yield (
            part.with_args(*part.args[::-1]),
            Mend("a fraction upside down", "it holds with this fraction inverted", part.span, 1),
        )
    if part.op == "fn" and len(part.args) == 1 and part.name in ("log", "exp", "sqrt"):
        yield part.args[0], Mend(f"a stray {part.name}", f"it holds without this {part.name}", part.span, 1)


def _other_edits(part: Node, parent: Node | None) -> Iterator[tuple[Node, Mend]]:
    if part.op in ("sum", "prod"):
        for at, shift in ((2, 1), (2, -1), (3, 1), (3, -1)):
            end = f"{'lower' if at == 2 else 'upper'} limit one {'higher' if shift > 0 else 'lower'}"
            yield (
                _put(part, (at,), make("add", part.args[at], num(shift))),
                Mend("an index range", f"it holds with the {end}", part.span, 0),
            )
    if part.op in _SWAPPED:
        yield (
            Node(_SWAPPED[part.op], part.args),
            Mend("max for min", f"it holds with {_SWAPPED[part.op]} here", part.span, 2),
        )
    if parent and parent.op == "add":
        yield make("mul", ZERO, part), Mend("an extra term", "it holds without this term", part.span, 0)
    if part.op in ("sym", "member", "call", "entry", "div") and parent and parent.op in ("add", "mul"):
        yield Node("fn", (part,), "log"), Mend("a missing log", f"it holds with the log of {_text(part)}", part.span, 1)
    if part.op == "sym":
        yield (
            Node("fn", (part,), "abs"),
            Mend("a missing absolute value", f"it holds with |{_text(part)}|", part.span, 0),
        )
    if part.op == "matmul":
        for at, factor in enumerate(part.args):
            yield (
                part.with_args(*part.args[:at], *part.args[at + 1 :]),
                Mend("a stray factor", "it holds without this factor", factor.span, 0),
            )


class Diagnosis:
    def __init__(self, readings: Readings, attempt: Attempt, regions: list[Span | None]) -> None:
        self.readings, self.attempt, self.regions = readings, attempt, [region for region in regions if region]
        self.problem, self.witness = attempt.problem, attempt.result.world
        self.budget = Budget(MAX_WORK)

    def mend(self, least: int = 0) -> Mend | None:
        """The likeliest edit of at least this weight; the newer line is searched first."""
        if self.problem is None:
            return self._mend_shapes()
        if least and not self.witness:
            return None
        if least == 0 and (property_ := self._missing_property()):
            return property_
        conclusion = self.problem.conclusion
        if conclusion.name in _REVERSED and self._holds(Node("rel", conclusion.args, _REVERSED[conclusion.name])):
            return Mend(
                "the direction of an inequality", "it holds the other way round", None, 1 + bool(self.problem.solved)
            )
        if least and conclusion.name in _REVERSED:
            return None  # almost any inequality holds after some edit
        for region in self.regions:
            for count, (path, new, mend) in enumerate(self._edits(conclusion, region, least)):
                if count > MAX_EDITS or self.budget.left <= 0:
                    break
                mend = replace(mend, weight=2) if mend.slip in _TELLING and conclusion.size > 9 else mend
                if mend.weight >= least and self._holds(_put(conclusion, path, new)):
                    return mend
        return self._repeated_term(conclusion)

    def _repeated_term(self, conclusion: Node) -> Mend | None:
        """A long term written twice over, as when it was copied and never changed."""
        for _, part, _ in _sites(conclusion.args[-1], self.regions[0]) if self.regions else ():
            terms = [term.args[0] if term.op == "neg" else term for term in part.args] if part.op == "add" else []
            if len(terms) == 2 and terms[0] == terms[1] and terms[0].size > 5 and terms[0].has("call", "pdf"):
                return Mend("a repeated term", "this term is the same as the one before it", part.args[1].span, 2)
        return None

    def _edits(self, conclusion: Node, region: Span, least: int) -> Iterator[Edit]:
        assert self.problem
        sites = [site for site in _sites(conclusion, region) if site[1].op != "rel"]
        sites.sort(key=lambda site: site[0][:1] != (1,))  # the right side first
        arrays = any(
            (quantity.shape or SCALAR) != SCALAR or (quantity.member_shape or SCALAR) != SCALAR
            for quantity in self.problem.quantities.values()
        ) or conclusion.has("matrix")
        rules = [
            _sign_edits,
            _factor_edits,
            *([_array_edits] if arrays and least < 2 else []),
            _power_edits,
            _other_edits,
        ]
        for rule in rules:
            if rule is _factor_edits:
                yield from self._solved_factors(conclusion, sites, sizes_only=True)
            for path, part, parent in sites:
                for new, mend in rule(part, parent):
                    yield path, new, mend
            if rule is _power_edits and least < 2:
                yield from self._solved_factors(conclusion, sites, sizes_only=False)
        yield from self._swaps(sites)

    def _solved_factors(
        self, conclusion: Node, sites: list[tuple[Path, Node, Node | None]], sizes_only: bool
    ) -> Iterator[Edit]:
        """For each term, the factor that closes the gap in the witness, where it is a simple one."""
        assert self.problem
        if conclusion.op != "rel" or not self.witness or self.problem.test != "holds":
            return
        names = [
            name
            for name, quantity in self.problem.quantities.items()
            if quantity.shape == SCALAR
            and quantity.is_size == sizes_only
            and not quantity.index_range
            and "{" not in name[1:3]
            and (name,) in self.witness.values
        ]
        members = (
            []
            if sizes_only
            else list(dict.fromkeys(part for part in conclusion.walk() if part.op in ("member", "entry")))[:4]
        )
        for path, part, parent in sites:
            if not _is_term(part, parent):
                continue
            for name in names:
                letter, slip = readable(name), f"a missing {readable(name)}" if sizes_only else "a factor"
                weight = 2 if sizes_only else int(all(name in side.free for side in conclusion.args))
                yield (
                    path,
                    make("mul", sym(name), part),
                    Mend(slip, f"it holds with {letter} times this", part.span, weight),
                )
                yield (
                    path,
                    make("div", part, sym(name)),
                    Mend(
                        slip if sizes_only else "a factor", f"it holds with this divided by {letter}", part.span, weight
                    ),
                )
            for member in members:
                yield (
                    path,
                    make("mul", member, part),
                    Mend("a factor", f"it holds with {_text(member)} times this", part.span, 0),
                )
            if not sizes_only and (factor := self._factor(conclusion, path, part)):
                ratio = make("div", num(factor.numerator), num(factor.denominator))
                wording = f"{literal(part) * factor} here" if literal(part) is not None else f"{factor} times this"  # type: ignore[operator]
                yield (
                    path,
                    make("mul", ratio, part),
                    Mend(
                        "a factor" if part.free else "arithmetic",
                        f"it holds with {wording}",
                        part.span,
                        int(bool(part.free)),
                    ),
                )

    def _factor(self, conclusion: Node, path: Path, part: Node) -> Fraction | None:
        with suppress(*FAILURES, Undecidable):
            world = self._world(conclusion)
            without, whole = (
                entries(world(minus(*tree.args)))[0]
                for tree in (_put(conclusion, path, make("mul", ZERO, part)), conclusion)
            )
            factor = without / (without - whole)
            guess = Fraction(float(factor)).limit_denominator(12 if part.free else 1000)
            if guess and abs(guess) < 1000 and (factor - arb(guess.numerator) / guess.denominator).contains(0):
                return guess
        return None

    def _swaps(self, sites: list[tuple[Path, Node, Node | None]]) -> Iterator[Edit]:
        assert self.problem
        atoms = list(
            dict.fromkeys(
                part for part in self.problem.conclusion.walk() if part.op in ("sym", "member", "entry") and part.span
            )
        )[:10]
        for path, part, _ in sites:
            for other in atoms if part.op in ("sym", "member", "entry") else ():
                if other != part:
                    yield (
                        path,
                        other,
                        Mend(
                            "the wrong symbol",
                            f"it holds with {_text(other)} here",
                            part.span,
                            2 * self._is_stray(part),
                        ),
                    )

    def _is_stray(self, part: Node) -> bool:
        """Whether a symbol appears nowhere else in its section, as a mistyped one would."""
        scope = self.readings.scope
        key = re.sub(r"_\{(.*)\}$", r"_\1", part.name)
        return (
            part.op == "sym"
            and scope.usage.mentions[key] == 1
            and not scope.is_declared(part.name)
            and estimated(part.name) == part.name
            and len(scope.usage.mentions) > 8
        )

    def _world(self, conclusion: Node) -> World:
        assert self.witness and self.problem
        self.witness.work, self.witness.most_work = 0, self.budget.left
        return self.witness

    def _holds(self, conclusion: Node) -> bool:
        assert self.problem
        problem = replace(self.problem, conclusion=conclusion)
        try:
            if self.witness:
                world = (
                    self._world(conclusion)
                    if problem.test in ("holds", "law")
                    else self.witness.twin(self.witness.setting)
                )
                try:
                    if not TESTS[problem.test](problem, world):
                        return False
                finally:
                    self.budget.left -= world.work + 20
            self.budget.left -= MAX_WORK // 6
            return decide(problem, Budget(10 * MAX_WORK)).status == "holds"
        except (*FAILURES, Undecidable, TypeError, AttributeError, AssertionError, IndexError):
            return False  # the edit broke the shapes

    def _missing_property(self) -> Mend | None:
        problem = self.problem
        assert problem
        if (
            INDEPENDENT in self.attempt.open
            and self.readings.attempt(self.attempt.depth, True, frozenset({INDEPENDENT})).result.status == "holds"
        ):
            return Mend(
                "needs independence", "it holds only if the variables are independent, which the text does not say"
            )
        square = [
            name
            for name, quantity in problem.quantities.items()
            if quantity.shape
            and quantity.shape[0] == quantity.shape[1] != ONE
            and "symmetric" not in quantity.facts.traits
        ]
        for names, trait, slip, hint in (
            *(
                (
                    [name],
                    "symmetric",
                    "needs symmetry",
                    f"it holds only if {readable(name)} is symmetric, which the text does not say",
                )
                for name in square
            ),
            (
                square * (len(square) > 1),
                "diagonal",
                "the order of a product",
                f"it holds only if {' and '.join(map(readable, square))} commute",
            ),
        ):
            changed = {
                name: replace(
                    problem.quantities[name],
                    facts=replace(
                        problem.quantities[name].facts, traits=problem.quantities[name].facts.traits | {trait}
                    ),
                )
                for name in names
            }
            if (
                changed
                and decide(replace(problem, quantities=problem.quantities | changed), self.budget).status == "holds"
            ):
                edit = self.mend(1)
                return (
                    edit
                    if edit and edit.slip != "a transpose" or edit and trait == "diagonal"
                    else Mend(slip, hint, edit.span if edit else None)
                )
        return None

    def _mend_shapes(self) -> Mend | None:
        conclusion = self.attempt.question.conclusion
        for region in self.regions[:1]:
            edits = [
                (path, new, mend)
                for path, part, parent in _sites(conclusion, region)
                for new, mend in _array_edits(part, parent)
                if new.op != "inverse"
            ]
            missing = (
                [
                    node
                    for node in dict.fromkeys(conclusion.args[0].walk())
                    if node.op == "sym" and node.name not in conclusion.args[1].free
                ]
                if conclusion.op == "rel"
                else []
            )
            edits += [
                (
                    path,
                    part.with_args(*part.args, factor),
                    Mend("a missing factor", f"it holds with {_text(factor)} after this", part.span, 2),
                )
                for path, part, _ in _sites(conclusion, region)
                if part.op == "mul"
                for factor in missing[:2]
            ]
            for path, new, mend in edits[:60]:
                edited = _put(conclusion, path, new)
                found = self.readings.attempt(
                    self.attempt.depth,
                    False,
                    self.attempt.flipped,
                    lambda question: replace(question, conclusion=edited),
                )  # noqa: B023
                if found.result.status == "holds":
                    return mend
        return None

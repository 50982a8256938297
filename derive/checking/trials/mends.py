"""Find the one small edit that makes a failing step hold. It names the slip, and is evidence that there is one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from flint import arb

from derive.checking.searching.relations import TESTS, Problem, moved
from derive.checking.searching.search import decide
from derive.checking.trials.atoms import COSTLY, is_atom
from derive.checking.trials.densities import MODEL
from derive.checking.trials.difference import difference
from derive.checking.trials.edits import (
    ARRAY_RULES,
    RULES,
    TYPICAL_RULES,
    Edit,
    Evidence,
    Mend,
    Path,
    Site,
    array_edits,
    is_term,
    put,
    repeated_term,
    sites_in,
    text_of,
)
from derive.checking.trials.joint import JOINT
from derive.checking.trials.posing import Attempt
from derive.checking.trials.trial import Trial
from derive.checking.worlds.values import FAILURES, Undecidable, entries
from derive.checking.worlds.world import Budget, World
from derive.reading.blocks import Span
from derive.reading.facts import SCALAR
from derive.reading.names import estimated, readable
from derive.reading.shapes.arrays import AS_NUMBERS
from derive.reading.tree import OPTIMA, REVERSED, ZERO, Node, Op, function, literal, make, minus, num, sym
from derive.reading.usage import INDEX_LETTERS

MAX_WORK = 25_000
MAX_VIEWS = 3
_SCALINGS: tuple[tuple[Op, str], ...] = (("div", "divided by"), ("mul", "multiplied by"))
_TIED = frozenset({"simplex", "unit", "orthonormal", "one-hot"})
_BROKEN = (*FAILURES, Undecidable, TypeError, AttributeError, AssertionError, IndexError)  # an edit broke the shapes


def find_mend(trial: Trial, regions: Sequence[Span], least: Evidence, work: int) -> Mend | None:
    """The likeliest edit that is at least this telling. `regions` may have the slip, the newest first."""
    failure, budget = trial.failure, Budget(work)
    assert failure
    if failure.misfits:
        return _mend_shapes(trial, failure, regions[0]) if regions else None
    misfit = trial.misfit if AS_NUMBERS in failure.view.flipped and regions else None
    if misfit and (mend := _mend_shapes(trial, misfit, regions[0])) and mend.weight >= least:
        return mend
    if not failure.question.cited and (repeated := repeated_term(failure.question.conclusion.args[-1])):
        return repeated
    others = [attempt for attempt in trial.attempts if attempt.fails and attempt.view.part != "narrowest"]
    views: dict[Node, Attempt] = {}
    tables = [attempt for attempt in others[::-1] if attempt.view.flipped - trial.habits <= {JOINT, MODEL}]
    tables = [attempt for attempt in tables if attempt.view.flipped & {JOINT, MODEL} and least == Evidence.TYPICAL][:2]
    for attempt in (
        *tables,
        trial.lenient or failure,
        *sorted(others, key=lambda other: not other.view.flipped & trial.habits),
    ):
        if attempt.problem:
            views.setdefault(attempt.problem.conclusion, attempt)
    for count, attempt in enumerate(list(views.values())[: MAX_VIEWS + len(tables)]):
        search = _MendSearch(trial, attempt, budget)
        if mend := search.mend(regions, max(least, Evidence.TYPICAL) if count or failure.strays else least):
            return mend
    return None


class _MendSearch:
    """Edits are tried in the world where the step fails, and only one that holds there is tested in others."""

    def __init__(self, trial: Trial, attempt: Attempt, budget: Budget) -> None:
        assert attempt.problem
        self.trial, self.attempt, self.budget = trial, attempt, budget
        self.problem: Problem = attempt.problem
        self.witness, self.conclusion = attempt.result.world, attempt.problem.conclusion
        left, right = self.conclusion.args[0], self.conclusion.args[-1]
        self.changed = difference(left, right) if self.conclusion.op == "rel" else (left, right)

    def mend(self, regions: Sequence[Span], least: Evidence) -> Mend | None:
        conclusion = self.conclusion
        if self.witness is None:
            return None
        if conclusion.name in REVERSED and ((mend := self._reversed(least)) or least):
            return mend  # almost any inequality holds after some other edit, so that is no evidence
        if least and self._is_emptied():
            return None
        if self.changed[1] == ZERO:
            regions = regions[:1]  # terms that vanish can always be made to cancel
        for path, new, mend in self._candidates(regions, least):
            if self.budget.left <= 0:
                break
            if self._holds(put(conclusion, path, new)):
                return mend.at(conclusion, path, new)
        return None

    def _is_emptied(self) -> bool:
        """Whether the line before is zero through what may be misread. Any edit that makes a zero would then fit."""
        before, is_read_in = self.changed[0], bool(self.attempt.relied_on) and self.trial.scope.is_unfollowed
        is_read_in |= any(node.op == "diff" and _has_other_indices(*node.args) for node in before.walk())
        if not (is_read_in and before.free) or self.problem.solved:
            return False
        with suppress(*_BROKEN):
            return all(entry.contains(0) for entry in entries(self._world()(self.conclusion.args[0])))
        return False

    def _reversed(self, least: Evidence) -> Mend | None:
        conclusion = self.conclusion
        is_never_true = conclusion.name in ("<", ">") and conclusion.args[1] == ZERO  # if the converse holds
        is_turned = any(premise.name != "=" for premise in self.problem.solved)
        is_jensen = conclusion.has("over") and all(side.has("pdf") for side in conclusion.args if side != ZERO)
        is_jensen &= not conclusion.has("call")  # no unknown sign could turn it
        weight = Evidence.TYPICAL if is_turned or is_never_true or is_jensen else Evidence.PLAUSIBLE
        turned = Node("rel", conclusion.args, REVERSED[conclusion.name])
        mend = Mend("the direction of an inequality", "it holds the other way round", None, weight)
        return mend.at(conclusion, (), turned) if weight >= least and self._holds(turned) else None

    def _candidates(self, regions: Sequence[Span], least: Evidence) -> Iterator[Edit]:
        """The edits of at least this weight, the weightiest first."""
        if least == Evidence.TYPICAL and self._has_new_name():
            yield from (edit for region in regions for edit in self._edits_of_symbols(region))
            return
        for weight in (weight for weight in (Evidence.TYPICAL, Evidence.PLAUSIBLE, Evidence.NONE) if weight >= least):
            yield from (edit for region in regions for edit in self._edits(region, weight) if edit[2].weight == weight)

    def _has_new_name(self) -> bool:
        """Whether one side has a number, once, that the other lacks: no sign or factor can make up for that."""
        if self.problem.solved or self.problem.assumed or self.conclusion.has(*COSTLY):
            return False
        quantities, (left, right) = self.problem.quantities, self.changed
        lone = [name for name in left.free ^ right.free if name in quantities]
        counts = Counter(node.name for part in self.changed for node in part.walk())
        return any(
            counts[name] == 1
            and not (quantities[name].is_size or quantities[name].index_range or quantities[name].facts.traits & _TIED)
            for name in lone
        )

    def _edits_of_symbols(self, region: Span) -> Iterator[Edit]:
        edits = self._other_symbols(list(sites_in(self.conclusion, region)), Evidence.TYPICAL)
        return (edit for edit in edits if edit[2].weight == Evidence.TYPICAL)

    def _edits(self, region: Span, weight: Evidence) -> Iterator[Edit]:
        sites = [site for site in sites_in(self.conclusion, region) if site[1].op != "rel"]
        sites.sort(key=lambda site: site[0][:1] != (1,))  # the right side first
        shapes = (shape for found in self.problem.quantities.values() for shape in (found.shape, found.member_shape))
        has_arrays = any(shape not in (None, SCALAR) for shape in shapes) or self.conclusion.has("matrix")
        array_rules = ARRAY_RULES if has_arrays and weight < Evidence.TYPICAL else ()
        for rule in (*array_rules, *(RULES if weight < Evidence.TYPICAL else TYPICAL_RULES)):
            for path, part, parent in sites:
                yield from ((path, new, self._weighed(mend)) for new, mend in rule(part, parent))
        yield from self._missing_factors(sites, weight)
        yield from self._lost_densities(sites) if weight == Evidence.TYPICAL else ()
        yield from self._lost_logarithms(sites) if weight == Evidence.PLAUSIBLE else ()
        if weight != Evidence.PLAUSIBLE:
            yield from self._other_symbols(sites, weight)

    def _weighed(self, mend: Mend) -> Mend:
        """What an edit shows depends on how easily it could fit by chance.

        In a short statement a missing square may be a property, as in P^2 = P. And where definitions from elsewhere
        had to be written out, putting something in may only make up for one that was misapplied.
        """
        if mend.inserts and self.rests_on_more:
            return replace(mend, weight=min(mend.weight, Evidence.PLAUSIBLE))
        is_long = min(part.size for part in self.changed) > 3
        return replace(mend, weight=Evidence.TYPICAL) if mend.grows_with_size and is_long else mend

    @cached_property
    def rests_on_more(self) -> bool:
        """Whether the two lines have different names, or names of which the text may have said more than we know."""
        written, scope = self.attempt.question.conclusion, self.trial.scope
        if self.problem.solved or written.op != "rel":
            return False
        left, right = difference(written.args[0], written.args[1])
        is_local = left.free - INDEX_LETTERS == right.free - INDEX_LETTERS and not self.problem.assumed
        is_shaky = scope.is_unfollowed or any(map(scope.is_distant, written.free))
        return not is_local and bool(self.attempt.relied_on) and is_shaky

    def _missing_factors(self, sites: list[Site], weight: Evidence) -> Iterator[Edit]:
        """Edits that scale one term by a count, another symbol or a simple fraction."""
        if self.conclusion.op != "rel" or not self.witness:
            return
        known = self.witness.values
        numbers = {
            name: quantity.is_size
            for name, quantity in self.problem.quantities.items()
            if quantity.shape == SCALAR and not quantity.index_range and "{" not in name[1:3] and (name,) in known
        }
        for path, part, _ in (site for site in sites if is_term(site[1], site[2])):
            for name, is_size in numbers.items():
                shown, on_both = readable(name), all(name in side.free for side in self.conclusion.args)
                slip = f"a missing {shown}" if is_size else "a factor"
                found = Evidence.TYPICAL if is_size and not self.rests_on_more else Evidence(is_size or on_both)
                if found == weight and not is_atom(name):
                    yield (
                        path,
                        make("mul", sym(name), part),
                        Mend(slip, f"it holds with {shown} times this", part.span, found),
                    )
                    yield (
                        path,
                        make("div", part, sym(name)),
                        Mend(slip, f"it holds with this divided by {shown}", part.span, found),
                    )
            if weight == (Evidence.PLAUSIBLE if part.free else Evidence.NONE) and (factor := self._factor(path, part)):
                ratio, value = make("div", num(factor.numerator), num(factor.denominator)), literal(part)
                hint = f"it holds with {factor} times this" if value is None else f"it holds with {value * factor} here"
                yield (
                    path,
                    make("mul", ratio, part),
                    Mend("a factor" if part.free else "arithmetic", hint, part.span, weight),
                )

    def _lost_densities(self, sites: list[Site]) -> Iterator[Edit]:
        """Edits that put in a density from the other side's sum. Under ∝ or an arg max it may rightly be dropped."""
        conclusion = self.conclusion
        if self.problem.test != "holds" or conclusion.name != "=" or conclusion.has(*OPTIMA):
            return
        for path, part, parent in sites:
            if parent is not None and parent.op in ("sum", "over") and part.has("pdf"):
                for factor in dict.fromkeys(_density_factors(conclusion.args[1 - path[0]])):
                    hint = f"it holds with this multiplied by {text_of(factor, 'the density on the other side')}"
                    yield path, make("mul", factor, part), Mend("a missing factor", hint, part.span, Evidence.TYPICAL)

    def _lost_logarithms(self, sites: list[Site]) -> Iterator[Edit]:
        """The ln 2 in the derivative of a logarithm to base 2, or of a power of 2."""
        nodes = list(self.conclusion.walk()) if self.conclusion.has("diff", "integral") else []
        bases = [node.args[0] for node in nodes if node.name == "log" or node.op == "pow" and node.args[1].free]
        for base in dict.fromkeys(base for base in bases if base.op == "num"):
            for path, part, _ in (site for site in sites if is_term(site[1], site[2])):
                for op, words in _SCALINGS:
                    hint = f"it holds with this {words} ln {base.name}"
                    yield (
                        path,
                        make(op, part, function("log", base)),
                        Mend("a factor", hint, part.span, Evidence.PLAUSIBLE),
                    )

    def _factor(self, path: Path, part: Node) -> Fraction | None:
        if self.problem.test != "holds":
            return None
        with suppress(*_BROKEN):
            world = self._world()
            trees = put(self.conclusion, path, make("mul", ZERO, part)), self.conclusion
            without, whole = (entries(world(minus(*tree.args)))[0] for tree in trees)
            self.budget.left -= world.work
            factor = without / (without - whole)
            guess = Fraction(float(factor)).limit_denominator(12 if part.free else 1000)
            if guess and abs(guess) < 1000 and (factor - arb(guess.numerator) / guess.denominator).contains(0):
                return guess
        return None

    def _other_symbols(self, sites: list[Site], weight: Evidence) -> Iterator[Edit]:
        names, usage = ("sym", "member", "entry"), self.trial.scope.usage
        suspects = [site for site in sites if site[1].op in names and (not weight or usage.is_mistyped(site[1].name))]
        present = [part for part in self.conclusion.walk() if part.op in names and part.span] if suspects else []
        for path, part, _ in (site for site in suspects if not is_atom(site[1].name)):
            for other in [other for other in dict.fromkeys(present) if not is_atom(other.name)][:10]:
                if other != part and set(self.conclusion.args) != {part, other}:
                    found = Evidence.TYPICAL if self._is_stray(part, other) else Evidence.NONE
                    yield (
                        path,
                        other,
                        Mend("the wrong symbol", f"it holds with {text_of(other)} here", part.span, found),
                    )

    def _is_stray(self, part: Node, other: Node) -> bool:
        """Whether a symbol appears nowhere else in its section, as a mistyped one would."""
        scope, quantity = self.trial.scope, self.problem.quantities.get(other.name)
        if quantity and quantity.is_size and other.name not in self.attempt.question.conclusion.free:
            return False  # a new letter may name a size that the step does not write out
        name, is_new = part.name, scope.usage.is_mistyped(part.name)
        return (
            part.op == "sym"
            and ("_" not in name or name.partition("_")[2] == other.name.partition("_")[2])
            and self.conclusion.size > 20
            and is_new
            and not scope.is_declared(name)
            and estimated(name) == name
        )

    def _world(self) -> World:
        assert self.witness
        self.witness.work, self.witness.most_work = 0, self.budget.left
        return self.witness

    def _holds(self, conclusion: Node) -> bool:
        problem, world = replace(self.problem, conclusion=conclusion), self._world()
        try:
            try:
                if problem.test not in ("holds", "law"):  # such a test moves the unknowns, so they start afresh
                    moved(world := world.twin(world.setting), problem.unknowns, 0)
                if not TESTS[problem.test](problem, world):
                    return False
            finally:
                self.budget.left -= world.work + 20
            self.budget.left -= MAX_WORK // 8
            return decide(problem, Budget(3 * MAX_WORK)).status == "holds"
        except _BROKEN:
            return False


def _has_other_indices(body: Node, variable: Node) -> bool:
    """Whether a body has a derivative's variable only with more or fewer indices."""
    counts = {len(node.args) for node in body.walk() if node.op == "member" and node.name == variable.name}
    return variable.op == "member" and bool(counts) and len(variable.args) not in counts


def _density_factors(side: Node) -> Iterator[Node]:
    for node in (part for total in side.walk() if total.op in ("sum", "over") for part in total.walk()):
        factors = node.args if node.op == "mul" else node.args[:1] if node.op == "div" else ()
        yield from (factor for factor in factors if factor.op == "pdf" and factor.span)


def _mend_shapes(trial: Trial, failure: Attempt, region: Span) -> Mend | None:
    """A transpose, another order or a lost factor after which the shapes fit and the step holds."""
    question = failure.question
    conclusion, sites = question.conclusion, list(sites_in(failure.question.conclusion, region))
    edits = [(path, *edit) for path, part, parent in sites for edit in array_edits(part, parent) if edit[1].weight]
    if conclusion.op == "rel":
        left, right = conclusion.args
        lost = [node for node in dict.fromkeys(left.walk()) if node.op == "sym" and node.name not in right.free]
        for path, part, factor in ((*site[:2], factor) for site in sites if site[1].op == "mul" for factor in lost[:2]):
            hint = f"it holds with {text_of(factor)} after this"
            mend = Mend("a missing factor", hint, part.span, Evidence.TYPICAL)
            edits.insert(0, (path, part.with_args(*part.args, factor), mend))
    for path, new, mend in edits[:40]:
        mended = trial.attempt(failure.view, replace(question, conclusion=put(conclusion, path, new)))
        if mended.holds and not mended.liberties:
            return mend.at(conclusion, path, new)
    return None

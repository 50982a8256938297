"""Properties that a step may need and the text does not state. Only a firm convention can supply one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from derive.checking.searching.relations import Problem
from derive.checking.searching.search import cancelled_names
from derive.checking.trials.atoms import is_atom
from derive.checking.worlds.conditions import CUT
from derive.checking.worlds.sampling import admits
from derive.checking.worlds.world import World
from derive.reading.facts import SCALAR, Facts, Quantity, merged
from derive.reading.names import readable, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import INEQUALITIES, MOMENTS, ONE, OPTIMA, ZERO, Node, free_in

# Letters that stand for a scale, a rate or a count wherever their sign matters, and those for a probability.
_POSITIVE_LETTERS = frozenset("sigma tau lambda n N K eta epsilon p q pi".split())
_FRACTION_LETTERS = frozenset("p q theta alpha lambda gamma delta pi rho phi t epsilon".split())
_BASIS_LETTERS = frozenset("b e phi q u v w".split())
_SYMMETRIC_LETTERS = {  # by what the text is about
    "covariance matrices": ("S", "V", "C", "K", "Lambda", "Omega", "Psi"),
    "kernels": ("K",),
    "hessians": ("H",),
    "weighted": ("W", "V", "Omega"),
}
_DISCRETE = frozenset({"discrete", "integer", "event", "continuous"})


@dataclass(frozen=True)
class Presumption:
    wording: str  # with `{}` for the names, `{is}` for their verb, and `{of}` for what a single name is compared with
    facts: Facts
    candidates: Callable[[Problem], Iterable[str]]  # the names whose having the property could matter
    is_firm: Callable[[str, Problem, Scope], bool]
    slip: str = ""  # the kind of slip, where the text could have said it and does not

    def names(self, problem: Problem) -> list[str]:
        """Those that the text does not rule out."""
        names = [name for name in self.candidates(problem) if not is_atom(name)]
        return [name for name in names if "singular" not in problem.quantities[name].facts.traits]

    def applied(self, problem: Problem, names: Iterable[str]) -> Problem:
        known = problem.quantities
        changed = {name: replace(known[name], facts=merged(known[name].facts, self.facts)) for name in names}
        return replace(problem, quantities=known | changed)

    def is_met(self, names: Iterable[str], world: World | None) -> bool:
        """Whether it is a matter of bounds alone, which the values in a world obey."""
        if world is None or self.facts.traits:
            return False
        return all(admits(world, self.facts, value) for key, value in list(world.values.items()) if key[0] in names)

    def said_of(self, names: Iterable[str]) -> str:
        shown = [readable(name) for name in names]
        is_one = len(shown) == 1
        words = {"is": "is" if is_one else "are", "of": " of the other variables" if is_one else ""}
        return self.wording.format(listed(shown), **words)


def listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]


def _has_no_domain(quantity: Quantity) -> bool:
    scalar = (quantity.shape or SCALAR) == SCALAR == (quantity.member_shape or SCALAR)
    facts = quantity.facts
    free = facts.traits & {"real", "random", "arbitrary"} or "signed" in facts.denied
    return scalar and not (quantity.is_size or quantity.index_range or facts.bounds or facts.choices or free)


def has_corners(tree: Node) -> bool:
    return any(node.op == "fn" and node.name in CUT for node in tree.walk())


def _is_ordered(problem: Problem) -> bool:
    conclusion = problem.conclusion
    return conclusion.name != "=" or conclusion.has(*OPTIMA) or has_corners(conclusion)


def _signed(problem: Problem) -> list[str]:
    """The names whose sign could matter. None does in an equation between rational functions."""
    conclusion = problem.conclusion
    has_root = conclusion.has("integral", "limit", "cases", "indicator", "const", "P") or any(
        node.op == "fn" and node.name in ("sqrt", "log", "norm") or node.op == "pow" and node.args[1].op != "num"
        for node in conclusion.walk()
    )
    matters = has_root or problem.solved or _is_ordered(problem)
    return [name for name, quantity in problem.quantities.items() if matters and _has_no_domain(quantity)]


def _is_positive_by_convention(name: str, problem: Problem, scope: Scope) -> bool:
    """Whether it is not solved for, and is a scale or rate by its letter, alone under a root or log, or a radius."""
    if problem.solved and name in problem.unknowns[:1] and stem(name) != "sigma":
        return False
    trees = (problem.conclusion, *problem.solved)
    roots = (node for tree in trees for node in tree.walk() if node.op == "fn" and node.name in ("sqrt", "log"))
    events = (node for tree in trees if tree.has("P") for side in tree.args for node in side.walk() if node.op == "rel")
    return (
        stem(name) in _POSITIVE_LETTERS
        or any(event.args[0].name in ("abs", "norm") and event.args[1].name == name for event in events)
        or name in scope.usage.counts
        or any(root.args[0].name == name for root in roots)
    )


def _fractions(problem: Problem) -> list[str]:
    loose = [name for name, quantity in problem.quantities.items() if _has_no_domain(quantity)]
    return [name for name in loose if stem(name) in _FRACTION_LETTERS] if _is_ordered(problem) else []


def _whole(problem: Problem) -> list[str]:
    """The k of a binomial coefficient, or of P(X ≥ k) for a count X."""
    is_discrete = any(
        "integer" in quantity.facts.traits and quantity.facts.law for quantity in problem.quantities.values()
    )
    marks = (
        node
        for node in problem.conclusion.walk()
        if node.name in ("binom", "factorial") or is_discrete and node.op == "P"
    )
    names = {name for node in marks for name in node.free} & problem.quantities.keys()
    return [name for name in sorted(names) if _has_no_domain(problem.quantities[name])]


def _bases(problem: Problem) -> list[str]:
    """The families of vectors that a sum loses, as it would if they were orthonormal."""
    conclusion = problem.conclusion
    if conclusion.name != "=" or problem.solved or not conclusion.has("sum"):
        return []
    lost = sorted((conclusion.args[0].free ^ conclusion.args[1].free) & problem.quantities.keys())
    shapes = {name: problem.quantities[name].member_shape for name in lost if stem(name) in _BASIS_LETTERS}
    return [name for name, shape in shapes.items() if shape and shape[0] != ONE == shape[1]]


def _counts(problem: Problem) -> list[str]:
    loose = [name for name, quantity in problem.quantities.items() if _has_no_domain(quantity)]
    return [name for name in loose if name in ("n", "N")] if problem.conclusion.name in INEQUALITIES else []


def _square(problem: Problem, lacking: str = "symmetric") -> list[str]:
    shapes = {
        name: found.shape or found.member_shape
        for name, found in problem.quantities.items()
        if lacking not in found.facts.traits
    }
    return [name for name, shape in shapes.items() if shape and shape[0] == shape[1] != ONE]


def _in_a_quadratic_form(problem: Problem) -> list[str]:
    return _square(problem, "definite") if problem.conclusion.name in INEQUALITIES else []


def _is_symmetric_by_convention(name: str, problem: Problem, scope: Scope) -> bool:
    """Whether it is a covariance, or has the usual letter for a symmetric matrix that the text is about."""
    facts, letter = scope.about(name), stem(name)
    if _is_covariance_by_convention(name, problem, scope):
        return True
    if facts.denied or "arbitrary" in facts.traits or _is_block(name, problem):
        return False
    is_inverted = any(node.op == "inverse" and node.args[0].name == name for node in problem.conclusion.walk())
    is_covariance = is_inverted and letter in _SYMMETRIC_LETTERS["covariance matrices"] and not scope.is_settled(name)
    return is_covariance or any(letter in _SYMMETRIC_LETTERS.get(topic, ()) for topic in scope.usage.topics)


def _is_covariance_by_convention(name: str, problem: Problem, scope: Scope) -> bool:
    facts = scope.about(name)
    return stem(name) == "Sigma" and not (facts.denied or "arbitrary" in facts.traits or _is_block(name, problem))


def _is_block(name: str, problem: Problem) -> bool:
    """Whether it is a block off the diagonal, such as Σ_12."""
    return len(problem.quantities[name].lengths) > 1 or bool(re.search(r"_\{(\w),?(?!\1)\w\}$", name))


def _random(problem: Problem) -> list[str]:
    random = [name for name, quantity in problem.quantities.items() if "random" in quantity.facts.traits]
    several = len(random) > 1 or any(problem.quantities[name].member_shape for name in random)
    return random if several and problem.conclusion.has(*MOMENTS, "law") else []


def _noise(problem: Problem) -> list[str]:
    """The noise at a test point, beside a fitted function."""
    random = [name for name, quantity in problem.quantities.items() if "random" in quantity.facts.traits]
    has_fit = any(is_atom(name) or under("hat", name) in ("f", "g", "h") for name in random)
    return [name for name in random if stem(name) == "epsilon" and has_fit and not problem.conclusion.has("member")]


def _is_test_noise(name: str, problem: Problem, scope: Scope) -> bool:
    is_new = "training error" not in scope.usage.topics or "_" in name  # as in ε_new
    return is_new and "independent" not in scope.about(name).denied


def _without_law(problem: Problem) -> list[str]:
    """The variables whose having an atom could matter."""
    random = [name for name, quantity in problem.quantities.items() if "random" in quantity.facts.traits]
    facts = {name: problem.quantities[name].facts for name in random if problem.conclusion.has("P", "indicator")}
    return [name for name, own in facts.items() if not (own.law or own.choices or own.traits & _DISCRETE)]


def _is_regular_by_convention(name: str, problem: Problem, scope: Scope) -> bool:
    """Whether it is an undeclared number that is positive by convention, or that the step divides by."""
    if scope.is_declared(name) or not _has_no_domain(problem.quantities[name]):
        return False
    divisors = (node.args[1] for tree in problem.solved for node in tree.walk() if node.op == "div")
    return name in free_in(divisors) or _is_positive_by_convention(name, problem, scope)


def _never(name: str, problem: Problem, scope: Scope) -> bool:
    return False


_FRACTION = Facts(bounds=((">", ZERO), ("<", ONE)))
_INDEPENDENT = Facts(traits=frozenset({"independent"}), independent_of=frozenset("*"))
_IDENTICAL = Facts(traits=frozenset({"independent", "identical"}))
_DEFINITE = Facts(traits=frozenset({"symmetric", "definite"}))
_REGULAR = Facts(traits=frozenset({"nonzero", "invertible"}))
_COUNT = Facts(traits=frozenset({"integer"}), bounds=((">=", ZERO),))

POSITIVE = Presumption("{} {is} positive", Facts(bounds=((">", ZERO),)), _signed, _is_positive_by_convention, "a sign")
SYMMETRIC = Presumption(
    "{} {is} symmetric", Facts(traits=frozenset({"symmetric"})), _square, _is_symmetric_by_convention, "needs symmetry"
)
PRESUMPTIONS = (
    POSITIVE,
    Presumption("{} {is} between 0 and 1", _FRACTION, _fractions, lambda name, *_: stem(name) in ("p", "q")),
    Presumption("{} {is} whole", _COUNT, _whole, lambda *_: True),
    Presumption("{} {is} at least 1", Facts(bounds=((">=", ONE),)), _counts, lambda *_: True),
    Presumption("{} {is} an orthonormal set", Facts(traits=frozenset({"orthonormal members"})), _bases, _never),
    SYMMETRIC,
    Presumption(
        "{} {is} positive definite", _DEFINITE, _in_a_quadratic_form, _is_covariance_by_convention, "needs definiteness"
    ),
    Presumption(
        "{} can be cancelled", _REGULAR, cancelled_names, _is_regular_by_convention, "a factor that may be zero"
    ),
    Presumption("{} {is} continuous", Facts(traits=frozenset({"continuous"})), _without_law, _never, "a tie"),
    Presumption("{} {is} independent of the fitted function", _INDEPENDENT, _noise, _is_test_noise),
    Presumption("{} {is} independent{of}", _INDEPENDENT, _random, _never, "needs independence"),
    Presumption("{} {is} i.i.d.", _IDENTICAL, _random, _never, "needs independence"),
)

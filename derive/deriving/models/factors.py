"""Build a `Factor` from a stated law, and print it as a statement again."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import Limits, plain
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of
from derive.deriving.models import families
from derive.deriving.models.model import DensityCase, Factor
from derive.deriving.models.statements import StatedLaw, TypedModel
from derive.deriving.variables import COUNTS, POSITIVE, Domain


def _class_range(typed: TypedModel) -> Limits:
    lengths = [each.facts.length for each in typed.quantities.values() if each.facts.length is not None]
    size = typed.bridge.convert(lengths[0]) if lengths else sp.Symbol("K")
    return typed.classes, 1, sp.Symbol(size.name, integer=True, positive=True) if size.is_Symbol else size


def indices_of(expr: sp.Expr, typed: TypedModel) -> tuple[Limits, ...]:
    """The range of each index of a symbol that runs over observations or classes."""
    typical = expr.base if expr.is_Pow else expr
    places = typical.args[1:] if isinstance(typical, sp.Indexed | nodes.Member) else ()
    if isinstance(typical, nodes.Entry):
        return ((typical.indices[0], 1, typical.body.shape[0]),)
    return tuple(
        _class_range(typed) if place == typed.classes else (place, 1, typed.counts[place.name])
        for place in places
        if place == typed.classes or getattr(place, "name", "") in typed.counts
    )


def _class_entry(vector: sp.Expr, typed: TypedModel) -> sp.Expr:
    """The entry for class k of a vector of probabilities or concentrations."""
    vector = plain(vector)
    if is_matrix(vector):
        return entry_of(vector, typed.classes)
    is_family = vector.is_Symbol and typed.quantities[vector.name].facts.length is not None
    return sp.IndexedBase(vector.name, real=True)[typed.classes] if is_family else vector


def factor_of(law: StatedLaw, typed: TypedModel) -> Factor:
    family, point = law.family, plain(law.point)
    assert family
    over, first = indices_of(point, typed), next(iter(law.arguments.values()))
    _refuse_stray_indices(law, over, typed)
    if family.is_by_class:
        return _factor_of_classes(law, typed, over)
    if family.name == "categorical":
        _require_total_of_one(law, first)
    entries = is_matrix(point) and family.name != "normal"
    if entries and point.shape[1] != 1 or any(is_matrix(each) for each in first) and not is_matrix(point):
        raise law.statement.refused("an argument of this law is a vector or a matrix, where a number is needed")
    if entries:  # each entry has the law, independently
        place = sp.Symbol(next(name for name in "jl" if name not in typed.counts), integer=True, positive=True)
        over, point = (*over, (place, 1, point.shape[0])), nodes.Entry(point, place)
        law = law._replace(
            arguments={
                v: tuple(entry_of(plain(a), place) if is_matrix(a) else a for a in group)
                for v, group in law.arguments.items()
            }
        )
    cases = tuple(
        DensityCase(families.density(family, point, arguments), value, arguments)
        for value, arguments in law.arguments.items()
    )
    support = Domain() if is_matrix(point) else families.support(family, cases[0].arguments)
    if not law.selector:
        return Factor(point, cases, support, over, family)
    if (
        any(end.has(typed.classes) for _, end in support.bounds)
        or len({families.support(family, case.arguments) for case in cases}) > 1
    ):
        raise law.statement.refused("the support of this law would depend on the component")
    selector = sp.IndexedBase(law.selector, real=True)[over[0][0]]
    components = _class_range(typed) if typed.classes in law.arguments else None
    return Factor(point, cases, support, over, family, selector, components)


def _refuse_stray_indices(law: StatedLaw, over: Sequence[Limits], typed: TypedModel) -> None:
    if any(not limits[0].is_Symbol for limits in over):
        raise law.statement.refused("give the law of the whole vector, or of each entry, as in 'w_j ~ N(0, 1)'")
    own = {limits[0] for limits in over} | {typed.classes} & set(law.arguments)
    whole = sp.Tuple(law.point, *[sp.Tuple(*group) for group in law.arguments.values()])
    places = (place for member in whole.atoms(sp.Indexed, nodes.Member) for place in member.args[1:])
    if any(place.free_symbols & whole.free_symbols and place not in own for place in places):
        raise law.statement.refused(
            "each index in it must be that of its left side, so that the observations are independent"
        )


def _factor_of_classes(law: StatedLaw, typed: TypedModel, over: tuple[Limits, ...]) -> Factor:
    assert law.family
    classes, (*trials, vector), point = _class_range(typed), law.arguments[None], plain(law.point)
    classes = (classes[0], 1, vector.shape[0]) if is_matrix(vector) else classes
    chance = _class_entry(vector, typed)
    if law.family.is_listed(law.arguments[None]) and law.family.name != "dirichlet":
        return _listed_multinomial(law, over, classes)
    if law.family.is_listed(law.arguments[None]) and len(set(law.arguments[None])) > 1:
        raise law.statement.refused("name unequal concentrations, as in 'Dirichlet(alpha)', and give them in the data")
    if law.family.name == "dirichlet":
        point = _class_entry(point, typed)
        density = families.over_classes(law.family, point, [chance], classes)
        return Factor(point, (DensityCase(density, None, (chance,)),), POSITIVE, (), law.family, components=classes)
    if not chance.has(classes[0]) or is_matrix(point) and law.family.name == "categorical":
        raise law.statement.refused(
            "its argument must be a vector of probabilities, and its left side the number of a class"
        )
    if law.family.name == "categorical":
        support = Domain.of((">=", 1), ("<=", classes[2]), integer=True)
        return Factor(point, (DensityCase(chance, classes[0], (chance,)),), support, over, law.family, point, classes)
    count = sp.IndexedBase(letter_of(point).name, real=True)[(*[limits[0] for limits in over], classes[0])]
    density = families.over_classes(law.family, count, [plain(trials[0]), chance], classes)
    return Factor(count, (DensityCase(density, None, (*trials, chance)),), COUNTS, over, law.family, components=classes)


def _listed_multinomial(law: StatedLaw, over: tuple[Limits, ...], classes: Limits) -> Factor:
    trials, *chances = law.arguments[None]
    _require_total_of_one(law, chances)
    if over:
        raise law.statement.refused("add up the samples into one vector of counts, as in 'x ~ Multinomial(n, [p, q])'")
    counts = sp.IndexedBase(letter_of(plain(law.point)).name, real=True)
    bases = [plain(chance).as_base_exp() for chance in chances]  # or SymPy would turn ((1 - p)^2)^x into (p - 1)^(2x)
    powers = [base ** (power * counts[place]) for place, (base, power) in enumerate(bases, 1)]
    orders = sp.Mul(*[sp.factorial(counts[place + 1]) for place in range(len(chances))])
    density = nodes.Factors(nodes.Quotient(sp.factorial(plain(trials)), orders), *powers)
    case = DensityCase(density, None, law.arguments[None])
    return Factor(counts[classes[0]], (case,), COUNTS, (), law.family, components=classes)


def _require_total_of_one(law: StatedLaw, chances: Sequence[sp.Expr]) -> None:
    if sp.simplify(plain(sp.Add(*chances))) != 1:
        raise law.statement.refused("its probabilities must add up to one, as do p, q and 1 - p - q")


def statement_of(factor: Factor) -> str:
    r"""The LaTeX of a factor's law, such as `x_i \sim \mathrm{Poisson}(\lambda)`."""
    assert factor.family
    arguments, point = factor.cases[0].arguments, factor.point
    if factor.family.is_by_class and factor.components:
        place, _, count = factor.components
        if factor.family.name == "dirichlet" and not arguments[0].has(place) and sp.S(count).is_Integer:
            arguments *= int(count)
        arguments = tuple(each.args[0] if isinstance(each, sp.Indexed | nodes.Entry) else each for each in arguments)
        if factor.selector is None:  # the point is a vector over the classes
            point = letter_of(point)[point.indices[:-1]] if point.indices[:-1] else letter_of(point)
    return rf"{latex(point)} \sim {families.law_latex(factor.family, arguments)}"

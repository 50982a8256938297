"""Read a `Model` from its statements: which symbols are observed, known or sought, and the range of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import factors_of, plain, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import letter_of, varies_with
from derive.deriving.models import families
from derive.deriving.models.equations import without_equations
from derive.deriving.models.factors import factor_of, indices_of
from derive.deriving.models.model import Factor, Model, with_assumptions, with_usable_ranges
from derive.deriving.models.statements import StatedLaw, TypedModel, typed_statements
from derive.deriving.naming import renamed
from derive.deriving.requests.arrays import from_numpy
from derive.deriving.requests.letters import declared_variables, domain_of, record_value, require_allowed
from derive.deriving.requests.options import Declarations, DeclaredName, clauses_of, parameters_in, refuse_ambiguous
from derive.deriving.variables import NONNEGATIVE, POSITIVE, POSITIVE_INTEGERS, Domain, Variable, is_inequality
from derive.output.writeups.text import prose
from derive.reading.clauses import Clause
from derive.reading.facts import Trait
from derive.reading.models import read_statements, text_of
from derive.reading.names import identifier, readable
from derive.reading.systems import in_the_weight_of

_OF_PARAMETERS = frozenset({"real", "integer", "definite", "symmetric", "square", "simplex", "parameter", "described"})


def read_model(
    model: str | Path, param: Declarations = (), assume: Declarations = "", latent: str = "", extras: Sequence[str] = ()
) -> tuple[Model, tuple[sp.Expr, ...]]:
    """The model, and the further formulas `extras` in its symbols."""
    statements = read_statements(text_of(model), latent)
    if not any(each.family for each in statements):
        raise ValueError("the model states no law: write it as in 'x_i ~ Poisson(lambda)'")
    named, clauses = parameters_in(param)
    clauses += clauses_of(assume)
    texts = [argument for each in statements for argument in each.arguments]
    refuse_ambiguous(*texts, *extras)
    written, arrays = from_numpy(texts, clauses, [each.typed for each in named])
    statements = [replace(each, arguments=tuple(written.pop(0) for _ in each.arguments)) for each in statements]
    typed = typed_statements(statements, named, [*arrays, *clauses], extras)
    _refuse_further_laws(clauses, typed)
    values, conditions = _values(typed)
    named, hidden = (
        [each._replace(letter=in_the_weight_of(each.letter, typed.quantities)) for each in group]
        for group in (named, parameters_in(latent)[0])
    )
    kept = {each.letter for each in (*named, *hidden)}
    folded, others = without_equations(typed.laws, kept, typed.extras)
    laws = [_with_values(law, values) for law in folded]
    _refuse_cycles(laws)
    factors = [factor_of(law, typed) for law in laws]
    extra = sp.Tuple(*[substitute(each, values) for each in others])
    variables, assumed = _variables(factors, typed, named, [*[fact for fact, _ in conditions], *extra], values)
    found = _by_role(factors, variables, named, hidden)
    found = _with_conditions(replace(found, assumed=tuple(assumed)), conditions)
    found = with_usable_ranges(_by_entries(found), clauses)
    final = _apart_from_pi(with_assumptions(found))
    renaming = {old.letter: new.letter for old, new in zip(found.variables, final.variables, strict=True)}
    return final, tuple(substitute(extra, renaming))


def _refuse_further_laws(clauses: Sequence[Clause], typed: TypedModel) -> None:
    """Raise for a clause that gives a law, a moment or a dependence, none of which a derivation would use."""
    chance = (nodes.Expectation, nodes.Variance, nodes.Covariance, nodes.Probability)
    refused = [clause for fact, clause in typed.conditions if fact.has(*chance)]
    for clause in clauses:
        for facts in clause.facts.values():
            if facts.law or facts.mean or facts.variance or facts.covariance or "independent" in facts.denied:
                refused.append(clause)
    if refused:
        raise refused[0].refused("only the model gives laws and moments, and its statements are independent")


def _refuse_cycles(laws: Sequence[StatedLaw]) -> None:
    """Raise if a quantity's law rests on itself, directly or not. The product of such laws is no joint density."""
    named = {letter_of(plain(law.point)): law for law in laws}
    parents = {
        name: [other for other in named if any(sp.Tuple(*group).has(other) for group in law.arguments.values())]
        for name, law in named.items()
    }
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise named[error.args[1][0]].statement.refused(
            "its left side depends on itself, so the observations are not independent"
        ) from None


def _values(typed: TypedModel) -> tuple[dict[sp.Basic, sp.Basic], list[tuple[sp.Basic, Clause]]]:
    """The numbers that clauses such as `m = 10` give to symbols, and the other conditions."""
    values, rest = dict[sp.Basic, sp.Basic](), []
    for fact, clause in ((plain(fact), clause) for fact, clause in typed.conditions):
        letter = fact.lhs.as_base_exp()[0] if isinstance(fact, sp.Eq) and fact.rhs.is_number else None
        if letter is None or not letter.is_Symbol or letter.is_integer or fact.lhs.free_symbols != {letter}:
            rest.append((fact, clause))
        elif any(sp.Tuple(*group).has(letter) for law in typed.laws for group in law.arguments.values()):
            record_value(values, fact, clause)
        else:
            raise clause.refused("the model has no such symbol")
    for letter, value in values.items():
        require_allowed(letter, value, domain_of(typed.quantities[letter.name].facts, typed.bridge).replaced(values))
    return values, [(substitute(fact, values), clause) for fact, clause in rest]


def _with_values(law: StatedLaw, values: Mapping[sp.Basic, sp.Basic]) -> StatedLaw:
    def put(expr: sp.Expr) -> sp.Expr:
        return plain(substitute(expr, values)) if expr.has(*values) else expr

    return law._replace(arguments={value: tuple(map(put, group)) for value, group in law.arguments.items()})


def _argument_requirements(factor: Factor) -> Iterator[tuple[sp.Expr, Domain, frozenset[Trait]]]:
    """The domain and traits that a law requires of the symbols in its arguments, as far as each can be given alone."""
    assert factor.family
    for case in factor.cases:
        arguments = list(map(plain, case.arguments))
        if factor.family.is_listed(arguments):  # of a multinomial
            yield arguments[0], POSITIVE_INTEGERS, frozenset()
            yield from ((each, Domain.of((">=", 0), ("<=", 1)), frozenset()) for each in arguments[1:])
            continue
        if factor.family.is_by_class:
            chances = factor.family.name != "dirichlet"
            yield arguments[-1], NONNEGATIVE if chances else POSITIVE, frozenset({"simplex"} if chances else ())
            yield from ((each, POSITIVE_INTEGERS, frozenset()) for each in arguments[:-1])
            continue
        for argument, domain in zip(arguments, families.ranges(factor.family, arguments), strict=True):
            scalar, matrices = factors_of(argument)
            if matrices and domain.bounds:
                inner = matrices[0].args[0] if isinstance(matrices[0], sp.Inverse | nodes.Diag) else matrices[0]
                is_diagonal = isinstance(matrices[0], nodes.Diag)
                yield (
                    inner,
                    POSITIVE if is_diagonal else Domain(),
                    frozenset(() if is_diagonal else {"definite", "symmetric"}),
                )
            if not matrices and argument.as_base_exp()[1] == 1 and not argument.is_Mul:
                yield argument, domain, frozenset()
            elif domain.low == 0 and not (matrices and not domain.bounds):
                for part in sp.Mul.make_args(scalar):
                    base, exponent = part.as_base_exp()
                    if not (exponent.is_even and isinstance(base, sp.Indexed) and len(sp.Mul.make_args(scalar)) > 1):
                        yield base, POSITIVE, frozenset()


def _variables(
    factors: Sequence[Factor],
    typed: TypedModel,
    named: Sequence[DeclaredName],
    facts: Sequence[sp.Basic],
    values: Mapping[sp.Basic, sp.Basic],
) -> tuple[dict[str, Variable], list[sp.Expr]]:
    """Each symbol's record, narrowed to what the laws require; and the symbols for which that adds an assumption."""
    parts = [part for f in factors for case in f.cases for part in (f.point, case.density, *case.arguments)]
    whole = sp.Tuple(*parts, *facts, *filter(None, [factor.selector for factor in factors]))
    sought = {each.letter: each for each in named}
    variables, assumed = {}, []
    for each in declared_variables(whole, typed.quantities, typed.bridge, values):
        name, expr = each.letter.name, _typical(each.expr, whole, typed)
        typed_name = sought[name].typed if name in sought else identifier(name)
        declared = replace(each, name=typed_name, expr=expr, over=indices_of(expr, typed))
        needed = _as_argument(declared, factors)
        if needed.domain.bounds and not each.domain.bounds or needed.traits - each.traits - {"simplex", "symmetric"}:
            assumed.append(declared.letter)
        variable = _as_point(needed, factors)
        if name in sought and not is_matrix(expr) and (sought[name].squared or expr**2 in [f.point for f in factors]):
            if expr in [factor.point for factor in factors]:
                raise sought[name].clause.refused("the prior is on its root, whose square has another density")
            squared = typed_name.removesuffix("^2") + "^2"
            variable = replace(variable, name=squared, expr=expr**2, domain=POSITIVE).with_letter_in(variable.domain)
        variables[name] = variable
    return variables, assumed


def _typical(expr: sp.Expr, whole: sp.Basic, typed: TypedModel) -> sp.Expr:
    """For the x_j of a sum such as the sample mean, the x_i that runs over the observations. Else the expression."""
    members = [each for each in sp.ordered(whole.atoms(sp.Indexed, nodes.Member)) if letter_of(each) == letter_of(expr)]
    return next((each for each in (expr, *members) if indices_of(each, typed)), expr)


def _as_argument(variable: Variable, factors: Sequence[Factor]) -> Variable:
    """Narrow a variable's range to what the laws allow, wherever it is one of their arguments."""
    centred = [factor for factor in factors if factor.family and factor.family.is_unbounded]
    is_in_a_mean = any(case.arguments[0].has(variable.letter) for factor in centred for case in factor.cases)
    domain, traits = variable.domain, variable.traits
    for subject, needed, more in (need for factor in factors for need in _argument_requirements(factor)):
        is_member = (
            isinstance(subject, sp.Indexed | nodes.Member | nodes.Entry) and letter_of(subject) == variable.letter
        )
        may_be_negative = domain.signed and is_in_a_mean or needed == POSITIVE and domain.high.is_nonpositive
        if (subject == variable.expr or is_member) and not may_be_negative:
            domain, traits = domain.within(needed), traits | more
    return replace(variable, domain=domain, traits=traits)


def _as_point(variable: Variable, factors: Sequence[Factor]) -> Variable:
    """Narrow a variable to the support of its own law, and to the classes if it selects one."""
    domain, traits = variable.domain, variable.traits
    for factor in factors:
        if factor.letter == variable.letter:
            _require_in_support(variable, factor.support)
            domain = domain.within(POSITIVE if factor.point.is_Pow else factor.support)
            traits |= {"simplex"} if factor.family and factor.family.name == "dirichlet" else set()
        if factor.selector is not None and letter_of(factor.selector) == variable.letter:
            domain = domain.within(_selector_domain(factor))
    return replace(variable, domain=domain, traits=traits)


def _require_in_support(variable: Variable, support: Domain) -> None:
    for value in variable.domain.choices:
        if any(fact.doit() is sp.false for fact in support.relations(value)):
            allowed = prose(support.written(variable.entry))
            raise ValueError(f"{variable.name} is declared to take the value {value}, but its law needs {allowed}")


def _selector_domain(factor: Factor) -> Domain:
    if factor.components:
        return Domain.of((">=", 1), ("<=", factor.components[2]), integer=True)
    return Domain.among(sp.S(case.value) for case in factor.cases)


def _by_role(
    factors: Sequence[Factor],
    variables: Mapping[str, Variable],
    named: Sequence[DeclaredName],
    hidden: Sequence[DeclaredName],
) -> Model:
    """The model, with its variables divided into parameters, observations, known values and the latent one."""
    for each in (*named, *hidden):
        if each.letter not in variables:
            others = ", ".join(map(readable, variables))
            raise each.clause.refused(f"the model has no {readable(each.letter)}; its symbols are {others}")
        if traits := variables[each.letter].traits - _OF_PARAMETERS - {"random", "independent", "identical"}:
            raise each.clause.refused(f"a parameter cannot be held to be {min(traits).replace('_', ' ')}")
    sought = [each.letter for each in (*named, *hidden)]
    drawn = [factor.letter.name for factor in factors]
    return Model(
        tuple(factors),
        tuple(variables[each.letter] for each in named),
        tuple(variables[name] for name in drawn if name not in sought),
        tuple(each for name, each in variables.items() if name not in (*sought, *drawn)),
        variables[hidden[0].letter] if hidden else None,
    )


def _with_conditions(model: Model, conditions: Sequence[tuple[sp.Basic, Clause]]) -> Model:
    """Add an inequality on a parameter to its domain, and keep every other condition as a fact."""
    parameters, facts, bounded = list(model.parameters), [], []
    for fact, clause in conditions:
        if not model.has_parameter(fact) or isinstance(fact, sp.Eq):
            facts.append(fact)
            continue
        turned = fact.reversed if model.has_parameter(fact.rhs) and not model.has_parameter(fact.lhs) else fact
        own = [each for each in parameters if each.expr == turned.lhs and not is_matrix(each.expr)]
        if not own or not is_inequality(fact) or varies_with(turned.rhs, own[0].expr):
            raise clause.refused("only equations, and bounds on a single number, can be imposed on parameters")
        parameters[parameters.index(own[0])] = own[0].within(Domain.of((turned.rel_op, turned.rhs)))
        bounded.append(own[0].letter)
    assumed = tuple(letter for letter in model.assumed if letter not in bounded)
    return replace(model, parameters=tuple(parameters), facts=tuple(facts), assumed=assumed)


def _apart_from_pi(model: Model) -> Model:
    """Rename a parameter called pi, if a density also holds the number pi."""
    if not sp.Tuple(*[case.density for factor in model.factors for case in factor.cases]).has(sp.pi):
        return model
    names = {
        each.expr: renamed(each.expr, r"\pi_{1}")
        for each in model.parameters
        if each.expr.is_Symbol and each.letter.name == r"\pi"
    }
    return model.replaced(names)


def _by_entries(model: Model) -> Model:
    """Turn each vector that the densities use only entry by entry into a family of numbers."""
    candidates = [*model.parameters, *[each for each in model.observed if each.over]]
    for own in (each for each in candidates if is_matrix(each.expr) and each.expr.shape[1] == 1):
        places = [limits[0] for limits in own.over]
        densities = sp.Tuple(*[case.density for factor in model.factors for case in factor.cases], *model.facts)
        family = sp.IndexedBase(own.letter.name, real=True)
        entries = {
            entry: family[(*places, *entry.indices)]
            for entry in sp.ordered(densities.atoms(nodes.Entry))
            if entry.body == own.expr
        }
        if entries and not densities.xreplace(entries).has(own.expr):
            typical = next(iter(entries.values()))
            member = replace(own, expr=typical, over=(*own.over, (typical.indices[-1], 1, own.expr.shape[0])))
            factors = tuple(factor.replaced(entries) for factor in model.factors)
            parameters, observed = (
                tuple(member if each == own else each for each in group) for group in (model.parameters, model.observed)
            )
            assumed = tuple(family if each == own.letter else each for each in model.assumed)
            model = replace(model, factors=factors, parameters=parameters, observed=observed, assumed=assumed)
    return model

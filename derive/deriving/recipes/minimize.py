"""`derive.minimize` and `derive.maximize`: the optimum of a user's objective, with the argument for it."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import factors_of, fresh_index, plain, transpose
from derive.algebra.dependence import is_affine, must_be_positive
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import everywhere, letter_of, varies_with
from derive.algebra.rules.signs import Sign, sign_of
from derive.deriving.recipes.solution import Solution, request
from derive.deriving.requests.letters import refuse_unheeded
from derive.deriving.requests.objective import StatedRelation, TypedObjective, Variables, read_objective
from derive.deriving.solving.forms import with_distinct_indices
from derive.deriving.solving.plan import Plan, points_of
from derive.deriving.solving.problem import MAXIMISE, MINIMISE, NeededCondition, NotSolved, Optimisation, put_all
from derive.deriving.solving.solver import solve
from derive.deriving.solving.writing import stated_assumptions
from derive.deriving.variables import NONNEGATIVE, POSITIVE, Domain, Variable, is_inequality
from derive.deriving.wording import as_unicode, listed_maths, paragraph

_SUPPORTED_TRAITS = frozenset({"real", "simplex", "unit", "definite", "square", "parameter", "nonzero", "described"})


def minimize(
    objective: str | sp.Expr, wrt: Variables, assume: str = "", *, subject_to: str | Sequence[str] = ""
) -> Solution:
    """Derive the minimiser. The results are named after the variables, and there are none without a closed form.

    A point is given only with the argument that it is the global minimum. Otherwise this raises `ValueError`.
    """
    return _optimise(objective, wrt, assume, subject_to, MINIMISE)


def maximize(
    objective: str | sp.Expr, wrt: Variables, assume: str = "", *, subject_to: str | Sequence[str] = ""
) -> Solution:
    """As `minimize`."""
    return _optimise(objective, wrt, assume, subject_to, MAXIMISE)


def _optimise(
    expression: str | sp.Expr, wrt: Variables, assume: str, subject_to: str | Sequence[str], sense: int
) -> Solution:
    with request("this objective"):
        objective = read_objective(
            expression, wrt, assume, subject_to if isinstance(subject_to, str) else "; ".join(subject_to)
        )
        _refuse_unsuitable(objective)
        objective = _by_entries(
            _with_implied_constraints(
                replace(objective, written=objective.value if objective.parts else objective.written, parts=())
            )
        )
        objective, natural = with_natural_domain(objective)
        problem, inequalities = _problem(objective, sense)
        plan = solve(problem)
        _require_feasible(plan, inequalities)
        plan = replace(
            plan, assumed=(*[each for each in natural if not problem.has_unknown(each.subject)], *plan.assumed)
        )
        page = _opening(objective, plan, [each for each in natural if problem.has_unknown(each.subject)])
        page.follow(plan)
        if inequalities:
            page.say("It meets the inequalities too, so they do not move it.")
        page.verify()
    return page


def _refuse_unsuitable(objective: TypedObjective) -> None:
    if is_matrix(objective.written):
        raise ValueError("the objective must be a number, but it reads as a vector or a matrix: declare the shapes")
    sought = [_record_of(objective, variable) for variable in objective.variables]
    refuse_unheeded(objective.clauses, sought, objective.letters, {each.letter.name for each in objective.letters})
    for variable, own in zip(objective.variables, sought, strict=True):
        name = as_unicode(variable)
        if isinstance(variable, sp.Indexed | nodes.Entry | nodes.Member):
            raise ValueError(f"optimise over the whole vector, not over the one entry {name}")
        if any(
            entry.body == variable and entry.indices[0].is_Integer for entry in objective.written.atoms(nodes.Entry)
        ):
            raise ValueError(f"leave {name} undeclared and name its entries, as in --wrt x_1,x_2")
        traits = own.traits - _SUPPORTED_TRAITS - ({"symmetric"} if "definite" in own.traits else set())
        if variable.is_integer and "integer" not in own.traits and not own.domain.choices:
            raise ValueError(
                f"{name} counts something here, and only a variable that ranges over an interval can be optimised"
            )
        if traits or own.domain.choices:
            raise objective.clause_about(own.letter, frozenset(traits)).refused(
                "the variable must be free to range over an interval or a space"
            )


def _record_of(objective: TypedObjective, variable: sp.Expr) -> Variable:
    return next((each for each in objective.letters if each.letter == letter_of(variable)), Variable("", variable))


def _with_implied_constraints(objective: TypedObjective) -> TypedObjective:
    """Turn the traits "unit" and "simplex" of a variable into equality constraints."""
    relations, letters = list(objective.relations), list(objective.letters)
    for own in (_record_of(objective, variable) for variable in objective.variables):
        for trait in sorted(own.traits & {"unit", "simplex"}):
            total = (
                nodes.Norm(own.expr)
                if trait == "unit"
                else nodes.Scalar(transpose(nodes.Ones(own.expr.shape[0])) * own.expr)
            )
            clause = objective.clause_about(own.letter, frozenset({trait}))
            relations.append(StatedRelation(sp.Eq(total, 1, evaluate=False), clause))
            is_probability = trait == "simplex" and "=" not in clause.spelt and "to one" not in clause.spelt
            domain = own.domain.within(NONNEGATIVE) if is_probability else own.domain
            letters[letters.index(own)] = replace(own, domain=domain, traits=own.traits - {trait})
    return replace(objective, relations=tuple(relations), letters=tuple(letters))


def _by_entries(objective: TypedObjective) -> TypedObjective:
    """Turn each vector variable that can be written entry by entry into a family of numbers."""
    for variable in (each for each in objective.variables if is_matrix(each) and each.shape[1] == 1):
        whole, own = (
            sp.Tuple(objective.written, *[each.fact for each in objective.relations]),
            _record_of(objective, variable),
        )
        picked = [entry for entry in sp.ordered(whole.atoms(nodes.Entry)) if entry.body == variable]
        if not (picked or own.domain.bounds or any(part.has(variable) for part in whole.atoms(nodes.Entrywise))):
            continue
        place = (
            picked[0].indices[0] if picked and picked[0].indices[0].is_Symbol else fresh_index(whole, sp.Symbol("i"))
        )
        whole = _as_sums(
            plain(whole) if any(part.has(variable) for part in whole.atoms(nodes.Scalar, nodes.Norm)) else whole,
            variable,
            place,
        )
        logs = [
            part
            for part in must_be_positive(plain(whole[0]))
            if isinstance(part, nodes.Entry) and part.body == variable
        ]
        family = sp.IndexedBase(
            variable.name, **{"positive" if logs or (">", 0) in own.domain.bounds else "real": True}
        )
        whole = whole.xreplace(
            {entry: family[entry.indices] for entry in whole.atoms(nodes.Entry) if entry.body == variable}
        )
        if not whole.has(variable):
            domain = own.domain.within(POSITIVE) if logs else own.domain
            member = replace(own, expr=family[place], domain=domain, over=((place, 1, variable.shape[0]),))
            objective = replace(
                objective,
                written=whole[0],
                variables=tuple(member.expr if each == variable else each for each in objective.variables),
                letters=tuple(member if each == own else each for each in objective.letters),
                relations=tuple(
                    each._replace(fact=fact) for each, fact in zip(objective.relations, whole[1:], strict=True)
                ),
            )
    return objective


def _as_sums(whole: sp.Basic, variable: sp.Expr, place: sp.Symbol) -> sp.Basic:
    """Write each inner product or squared norm that holds the variable as a sum over its entries."""

    def written_out(node: sp.Expr) -> sp.Expr:
        run = factors_of(node.body)[1]
        if not node.has(variable) or len(run) != 2:
            return node
        return sp.Sum(entry_of(transpose(run[0]), place) * entry_of(run[1], place), (place, 1, run[1].shape[0]))

    squares = everywhere(whole, sp.Pow, lambda power: rules.norm_as_product(power) if power.has(variable) else power)
    return everywhere(squares, nodes.Scalar, written_out)


def with_natural_domain(objective: TypedObjective) -> tuple[TypedObjective, list[NeededCondition]]:
    """Add the bounds on single symbols under which the logarithms and roots exist. Also returns those conditions."""
    letters, added = list(objective.letters), []
    for argument in must_be_positive(objective.value):
        context = replace(objective, letters=tuple(letters)).context
        inside = sp.Mul(*[part for part in sp.Mul.make_args(argument) if sign_of(part, context) != Sign(1, True)])
        own = [each for each in letters if inside.has(each.letter)]
        if len(own) != 1 or own[0].expr.is_Pow or sign_of(inside, context):
            continue
        typical = next(iter(inside.atoms(sp.Indexed, nodes.Entry)), own[0].expr)
        rate, number = inside.coeff(typical), inside.xreplace({typical: sp.S.Zero}) if not is_matrix(typical) else None
        if (
            letter_of(typical) == own[0].letter
            and number is not None
            and is_affine(inside, typical)
            and rate.is_number
            and rate != 0
            and number.is_number
        ):
            bound = Domain.of((">" if rate > 0 else "<", -number / rate))
            letters[letters.index(own[0])] = own[0].within(bound)
            added.append(NeededCondition(inside, "positive"))
    return replace(objective, letters=tuple(letters)), added


def _problem(objective: TypedObjective, sense: int) -> tuple[Optimisation, list[StatedRelation]]:
    """The problem, and the inequalities that the solver cannot impose, which its solution is checked against."""
    variables = objective.variables
    constraints, facts, inequalities = [], [], []
    for fact, clause in objective.relations:
        if not varies_with(fact, *variables):
            facts.append(plain(fact))
        elif isinstance(fact, sp.Eq):
            constraints.append(_sides(fact))
        elif is_inequality(fact) and any(each.is_Pow and each in fact.args for each in variables):
            raise clause.refused("bound the variable itself, and not its square")
        else:
            inequalities.append(StatedRelation(fact, clause))
    letters = []
    for own in objective.letters:
        is_array = is_matrix(own.expr) and own.expr in variables
        coupled = [bound for bound in own.domain.bounds if is_array or varies_with(bound.end, *variables)]
        coupled += own.bounds_by_families if varies_with(own.expr, *variables) else []
        if coupled and any(own.letter.name in clause.facts for clause in objective.clauses):
            clause = objective.clause_about(own.letter)
            inequalities += [StatedRelation(bound.on(own.entry), clause) for bound in coupled]
        letters.append(replace(own, domain=own.domain.without(coupled)))
    objective = replace(objective, letters=tuple(letters))
    unknowns = tuple(_unknown(objective, variable) for variable in variables)
    assumable = tuple(each.letter for each in letters if each.letter not in map(letter_of, variables))
    value, context = with_distinct_indices(objective.value), objective.context.assuming(*facts)
    problem = Optimisation(objective.function, value, sense, unknowns, context, tuple(constraints), assumable=assumable)
    return problem, inequalities


def _unknown(objective: TypedObjective, variable: sp.Expr) -> Variable:
    own = _record_of(objective, variable)
    return replace(own, expr=variable, domain=Domain()).with_letter_in(own.domain)


def _sides(equation: sp.Eq) -> tuple[sp.Expr, sp.Expr]:
    """The sides of a constraint. One on a norm is squared, since the square has no corner."""
    left, right = map(plain, equation.args)
    if isinstance(left, nodes.Norm) and left.order == 2:
        return left**2, right**2
    return left, right


def _require_feasible(plan: Plan, inequalities: Sequence[StatedRelation]) -> None:
    """Raise unless the optimum is shown to meet the inequalities that the solver left out."""
    problem = plan.problem
    points = points_of(plan.stages) if plan.closed_form else {}
    eliminated = [each for stage in plan.stages if stage.grounds == "constraint" for each in stage.points]
    for unknown in eliminated:  # the solver did not hold these to their domains
        for bound in unknown.domain.bounds:
            if not points or problem.require(bound.margin(points[unknown]), strict=not bound.is_closed) != ():
                name = as_unicode(unknown.expr)
                raise NotSolved(f"cannot show that the {problem.words.optimum} keeps {name} in its domain")
    for fact, clause in inequalities:
        is_testable = is_inequality(fact) and points and not is_matrix(fact.lhs)
        margin = put_all(plain(fact.gts - fact.lts), points) if is_testable else None
        if margin is None or problem.require(margin, strict="=" not in fact.rel_op) != ():
            raise clause.refused(
                f"the {problem.words.optimum} without it may break it. Only equations, and bounds on a single number, "
                "can be imposed"
            )


def _opening(objective: TypedObjective, plan: Plan, natural: Sequence[NeededCondition]) -> Solution:
    problem = plan.problem
    facts = [each.fact for each in objective.relations if not problem.has_unknown(each.fact)]
    assumed = [each.subject for each in plan.assumed]
    sentences = [objective.opening(facts, leaving=assumed), stated_assumptions(plan)]
    sentences += ["The ranges above are where the objective is defined."] * bool(natural)
    page = Solution(problem.words.title, paragraph(*sentences, f"We {problem.words.optimise}"))
    page.givens = [each for each in objective.letters if not problem.has_unknown(each.expr)]
    page.facts = facts
    page.define(problem.function, objective.written)
    if problem.constraints:
        equations = [
            each.fact for each in objective.relations if isinstance(each.fact, sp.Eq) and problem.has_unknown(each.fact)
        ]
        page.say(f"subject to {listed_maths(equations)}.")
    return page

"""`derive.minimize` and `derive.maximize`: the optimum of an objective that the user gives, with why it is one."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import factors_of, fresh_index, plain, transpose
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import everywhere, letter_of, varies_with
from derive.deriving import solving
from derive.deriving.recipes.solution import Solution, request
from derive.deriving.requests.objective import StatedRelation, TypedObjective, Variables, read_objective
from derive.deriving.solving.forms import is_affine, must_be_positive, with_distinct_indices
from derive.deriving.solving.problem import Optimisation, SideCondition, points_of, put
from derive.deriving.variables import POSITIVE, Domain, Variable, listed
from derive.output.writeups.text import formula

_HONOURED = frozenset({"real", "simplex", "unit", "definite", "square", "parameter", "nonzero", "described"})


def minimize(
    objective: str | sp.Expr, wrt: Variables, assume: str = "", *, subject_to: str | Sequence[str] = ""
) -> Solution:
    """Derive the minimiser. The results are named after the variables, and there are none without a closed form.

    A point is given only with the argument that it is the global minimum. Otherwise this raises `ValueError`.
    """
    return _optimise(objective, wrt, assume, subject_to, solving.MINIMISE)


def maximize(
    objective: str | sp.Expr, wrt: Variables, assume: str = "", *, subject_to: str | Sequence[str] = ""
) -> Solution:
    """As `minimize`."""
    return _optimise(objective, wrt, assume, subject_to, solving.MAXIMISE)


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
        plan = _within(solving.solve(problem), inequalities)
        plan = replace(plan, assumed=(*[each for each in natural if not problem.moves(each.subject)], *plan.assumed))
        page = _opening(objective, plan, [each for each in natural if problem.moves(each.subject)], inequalities)
        page.follow(plan)
        if inequalities:
            page.say("It meets the inequalities too, so they do not move it.")
        page.steps  # noqa: B018 (checks every line within the limit)
    return page


def _refuse_unsuitable(objective: TypedObjective) -> None:
    if is_matrix(objective.written):
        raise ValueError("the objective must be a number, but it reads as a vector or a matrix: declare the shapes")
    for variable in objective.variables:
        name = formula(latex(variable))
        if isinstance(variable, sp.Indexed | nodes.Entry | nodes.Member):
            raise ValueError(f"optimise over the whole vector, not over the one entry {name}")
        if any(
            entry.body == variable and entry.indices[0].is_Integer for entry in objective.written.atoms(nodes.Entry)
        ):
            raise ValueError(f"leave {name} undeclared and name its entries, as in --wrt x_1,x_2")
        own = _letter(objective, variable)
        traits = own.traits - _HONOURED - ({"symmetric"} if "definite" in own.traits else set())
        if variable.is_integer and "integer" not in own.traits and not own.domain.choices:
            raise ValueError(
                f"{name} counts something here, and only a variable that ranges over an interval can be optimised"
            )
        if traits or own.domain.choices:
            raise objective.clause_about(own.letter, frozenset(traits)).refused(
                "the variable must be free to range over an interval or a space"
            )


def _letter(objective: TypedObjective, variable: sp.Expr) -> Variable:
    return next((each for each in objective.letters if each.letter == letter_of(variable)), Variable("", variable))


def _with_implied_constraints(objective: TypedObjective) -> TypedObjective:
    """A unit vector, and a vector that sums to one, by their equations."""
    relations, letters = list(objective.relations), list(objective.letters)
    for own in (_letter(objective, variable) for variable in objective.variables):
        for trait in sorted(own.traits & {"unit", "simplex"}):
            total = (
                nodes.Norm(own.expr)
                if trait == "unit"
                else nodes.Scalar(transpose(nodes.Ones(own.expr.shape[0])) * own.expr)
            )
            clause = objective.clause_about(own.letter, frozenset({trait}))
            relations.append(StatedRelation(sp.Eq(total, 1, evaluate=False), clause))
            is_probability = trait == "simplex" and "=" not in clause.spelt and "to one" not in clause.spelt
            domain = own.domain.within(Domain(((">=", sp.S.Zero),))) if is_probability else own.domain
            letters[letters.index(own)] = replace(own, domain=domain, traits=own.traits - {trait})
    return replace(objective, relations=tuple(relations), letters=tuple(letters))


def _by_entries(objective: TypedObjective) -> TypedObjective:
    """A vector that occurs only entry by entry, as a family of numbers, each of which can be chosen by itself."""
    for variable in (each for each in objective.variables if is_matrix(each) and each.shape[1] == 1):
        whole, own = (
            sp.Tuple(objective.written, *[each.fact for each in objective.relations]),
            _letter(objective, variable),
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
    def written_out(node: sp.Expr) -> sp.Expr:
        run = factors_of(node.body)[1]
        if not node.has(variable) or len(run) != 2:
            return node
        return sp.Sum(entry_of(transpose(run[0]), place) * entry_of(run[1], place), (place, 1, run[1].shape[0]))

    squares = everywhere(whole, sp.Pow, lambda power: rules.norm_as_product(power) if power.has(variable) else power)
    return everywhere(squares, nodes.Scalar, written_out)


def with_natural_domain(objective: TypedObjective) -> tuple[TypedObjective, list[SideCondition]]:
    """With the bounds under which its logarithms and roots exist, where those are on one letter; and those bounds."""
    letters, added = list(objective.letters), []
    for inside in must_be_positive(objective.value):
        own = [each for each in letters if inside.has(each.letter)]
        if (
            len(own) != 1
            or own[0].expr.is_Pow
            or rules.signs.sign_of(inside, replace(objective, letters=tuple(letters)).context)
        ):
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
            bound = Domain(((">" if rate > 0 else "<", -number / rate),))
            letters[letters.index(own[0])] = replace(own[0], domain=own[0].domain.within(bound))
            added.append(SideCondition(inside, "positive"))
    return replace(objective, letters=tuple(letters)), added


def _problem(objective: TypedObjective, sense: int) -> tuple[Optimisation, list[StatedRelation]]:
    """The problem, and the inequalities that it leaves out: its solution is then held to them."""
    variables, letters = objective.variables, list(objective.letters)
    constraints, facts, others = [], [], []
    for fact, clause in objective.relations:
        squared = next((each for each in variables if each.is_Pow and hasattr(fact, "gts") and each in fact.args), None)
        if not varies_with(fact, *variables):
            facts.append(plain(fact))
        elif isinstance(fact, sp.Eq):
            constraints.append(_sides(fact))
        elif squared is None:
            others.append(StatedRelation(fact, clause))
        else:
            raise clause.refused("bound the variable itself, and not its square")
    unknowns = []
    for variable in variables:
        own = _letter(objective, variable)
        apart = [bound for bound in own.domain.bounds if varies_with(bound[1], *variables) or is_matrix(variable)]
        others += [
            StatedRelation(fact, objective.clause_about(own.letter))
            for fact in Domain(tuple(apart)).relations(own.entry)
            if objective.clauses and own.letter.name in {n for c in objective.clauses for n in c.facts}
        ]
        kept = replace(own, domain=replace(own.domain, bounds=tuple(b for b in own.domain.bounds if b not in apart)))
        letters = [kept if each == own else each for each in letters]
        squares = Domain(tuple((mark, end**2) for mark, end in kept.domain.bounds if end.is_nonnegative))
        unknowns.append(replace(kept, expr=variable, domain=squares if variable.is_Pow else kept.domain))
    for own in [each for each in letters if each.letter not in map(letter_of, variables)]:
        if tied := [bound for bound in own.domain.bounds if varies_with(bound[1], *variables)]:
            others += [
                StatedRelation(fact, objective.clause_about(own.letter))
                for fact in Domain(tuple(tied)).relations(own.entry)
            ]
            letters[letters.index(own)] = replace(
                own, domain=replace(own.domain, bounds=tuple(b for b in own.domain.bounds if b not in tied))
            )
    context = replace(objective, letters=tuple(letters)).context.assuming(*facts)
    assumable = tuple(each.letter for each in letters if each.letter not in map(letter_of, variables))
    value = with_distinct_indices(objective.value)
    problem = Optimisation(
        objective.function, value, sense, tuple(unknowns), context, tuple(constraints), assumable=assumable
    )
    return problem, others


def _sides(equation: sp.Eq) -> tuple[sp.Expr, sp.Expr]:
    """A norm is fixed through its square, which has no corner."""
    left, right = map(plain, equation.args)
    if isinstance(left, nodes.Norm) and left.order == 2:
        return left**2, right**2
    return left, right


def _within(plan: solving.Plan, inequalities: Sequence[StatedRelation]) -> solving.Plan:
    """The best point without some inequalities is the best with them too, if it is shown to meet them."""
    problem = plan.problem
    points = {} if not plan.closed_form else points_of(plan.stages)
    for unknown in problem.unknowns:  # an unknown that a constraint fixed may have been carried out of its domain
        for mark, end in (
            unknown.domain.bounds if any(s.grounds == "constraint" and unknown in s.points for s in plan.stages) else ()
        ):
            margin = (points[unknown] - end) * (1 if mark[0] == ">" else -1) if points else None
            if margin is None or problem.require(margin, strict="=" not in mark) != ():
                raise solving.NotSolved(
                    f"cannot show that the {problem.words.optimum} keeps {formula(latex(unknown.expr))} in its domain"
                )
    for fact, clause in inequalities:
        margin = plain(fact.gts - fact.lts) if hasattr(fact, "gts") and points and not is_matrix(fact.lhs) else None
        for unknown, point in points.items() if margin is not None else ():
            margin = put(margin, unknown.expr, point)
        if margin is None or problem.require(plain(margin), strict="=" not in fact.rel_op) != ():
            raise clause.refused(
                f"the {problem.words.optimum} without it may break it. Only equations, and bounds on a single number, "
                "can be imposed"
            )
    return plan


def _opening(
    objective: TypedObjective, plan: solving.Plan, natural: Sequence[SideCondition], others: Sequence[StatedRelation]
) -> Solution:
    problem = plan.problem
    facts = [each.fact for each in objective.relations if not problem.moves(each.fact)]
    ours = [each.subject for each in plan.assumed]
    sentences = [objective.opening(facts, leaving=ours), solving.assumptions(plan)]
    sentences += ["The ranges above are where the objective is defined."] * bool(natural)
    page = Solution(
        f"{problem.words.optimise[:-1].title()}ation",
        " ".join(filter(None, [*sentences, f"We {problem.words.optimise}"])),
    )
    page.givens = [each for each in objective.letters if not problem.moves(each.expr)]
    page.facts = facts
    page.define(problem.function, objective.written)
    if problem.constraints:
        equations = [
            each.fact for each in objective.relations if isinstance(each.fact, sp.Eq) and problem.moves(each.fact)
        ]
        page.say(f"subject to {listed([f'${latex(each)}$' for each in equations])}.")
    return page

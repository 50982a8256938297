"""The argument on the page: from the log-likelihood to the estimates, or to the score equations."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from derive.algebra import rules
from derive.algebra.build import substitute
from derive.algebra.nodes import Largest, Smallest
from derive.algebra.printer import latex
from derive.algebra.rules import solving
from derive.algebra.rules.parts import depends, letter_of
from derive.algebra.rules.signs import NEGATIVE, sign_of
from derive.algebra.shorten import length
from derive.deriving.declarations import listed
from derive.deriving.derivation import Derivation
from derive.deriving.lines import Equation, Line
from derive.deriving.naming import hat
from derive.deriving.recipes.mle.likelihood import call
from derive.deriving.recipes.mle.model import Model, Parameter
from derive.deriving.recipes.mle.plan import Stage, opening, profile
from derive.deriving.recipes.mle.probes import Probes
from derive.output.writeups.page import Row
from derive.reading.names import identifier


def field_of(parameter: Parameter) -> str:
    """Its name among a derivation's results: `theta`, `sigma2`."""
    name = parameter.name if parameter.name.isascii() else identifier(parameter.symbol.name)
    return identifier(name.replace("^", "").replace("**", ""))


class Argument:
    """Writes a plan out, stage by stage."""

    def __init__(self, page: Derivation, model: Model, log_likelihood: Line, probes: Probes) -> None:
        self.page, self.model, self.objective, self.probes = page, model, log_likelihood, probes
        self.left = list(model.parameters)
        self.profiles = [name for name in "ghuvwqrt" if model.unused(name) == name]

    def write(self, stages: Sequence[Stage]) -> None:
        for place, stage in enumerate(stages):
            self.left.remove(stage.parameter)
            name = f"${latex(stage.parameter.variable)}$"
            self.page.section(f"The estimate of {name}" if len(self.model.parameters) > 1 else "The estimate")
            if place:
                self._profile(stages[place - 1], [stage.parameter, *self.left])
            self._stage(stage)
        if self.left:
            self.page.section("The score equations" if len(self.left) > 1 else "The score equation")
            if stages:
                self._profile(stages[-1], self.left)
            self._score_equations()
            return
        hats = {symbol: hat(symbol) for symbol in self.model.symbols}
        for stage in reversed([stage for stage in stages if stage.provisional]):
            self.page.say(f"Going back to ${latex(stage.parameter.variable)}$, its estimate is")
            line = self.page.define(hat(stage.parameter.variable), substitute(stage.value, hats), "substitute")
            line.conclude(field_of(stage.parameter))
        if len(stages) > 1:
            self.page.say(
                "Each parameter was given its best value for all values of those after it, "
                "so together the estimates are the global maximum."
            )

    def _profile(self, stage: Stage, left: Sequence[Parameter]) -> None:
        before = self.objective
        self.page.say(f"With ${latex(stage.parameter.variable)}$ at its best value, what is left to maximise is")
        best = stage.value if stage.provisional else hat(stage.parameter.variable)
        arguments = [best if each == stage.parameter.variable else each for each in before.left.arguments]
        line = self.page.define(
            call(self.profiles.pop(0), *[each.variable for each in left]), before(*arguments), "definition"
        )
        self.objective = line.rewrite(profile(before.value, stage, self.page.context), "substitute")

    def _stage(self, stage: Stage) -> None:
        variable = stage.parameter.variable
        doubtful = stage.kind == "stationary" and stage.outside > 0.5  # a hat would claim that it lies in the domain
        final = not (stage.provisional or stage.clips or doubtful)
        name = hat(variable)
        if not final:
            letter = letter_of(name)
            name = name.xreplace({letter: sp.Symbol(letter.name.replace("hat", "tilde", 1), **letter.assumptions0)})
        write = {"stationary": self._stationary, "median": self._median, "balance": self._balance}.get(
            stage.kind, self._edge
        )
        write(stage, name, field_of(stage.parameter) if final else "")
        if stage.clips:
            self.page.say(
                f"For some samples ${latex(name)}$ lies outside the domain. The likelihood falls as "
                f"${latex(variable)}$ moves away from it, so the nearest point of the domain is the best."
                + " We take"
                * (not stage.provisional)
            )
            if not stage.provisional:
                self.page.define(hat(variable), stage.clipped(name), "the nearest point allowed").conclude(
                    field_of(stage.parameter)
                )
        elif doubtful and not stage.provisional:
            self.page.say("We take")
            self._conclude(hat(variable), name, field_of(stage.parameter))
        if stage.outside:
            self.page.say(
                "This holds for a sample that puts the estimate inside the domain. For any other, the likelihood keeps "
                "rising towards an end of the domain, and has a maximum only if that end is allowed."
            )

    def _score(self, parameter: Parameter) -> Line:
        score = self.objective.differentiate(parameter.variable).attempt(opening(parameter.symbol))
        collected = rules.distribute(score.value)
        return score.rewrite(collected, "collect terms") if length(collected) < 0.8 * length(score.value) else score

    def _set_to_zero(self, score: Line, names: dict[sp.Expr, sp.Expr], words: str) -> Equation:
        self.page.say(words)
        left = substitute(score.value, names)
        row = score.draft.write(Row(latex(left), "=", "0", "the score equation", given=True), equation=True)
        return Equation(score.draft, left, sp.S.Zero, row)

    def _stationary(self, stage: Stage, name: sp.Expr, field: str) -> None:
        parameter, context = stage.parameter, self.page.context
        variable, renamed = parameter.variable, {parameter.symbol: letter_of(name)}
        context.assumptions += [substitute(fact, renamed) for fact in context.assumptions if fact.has(parameter.symbol)]
        score = self._score(parameter)
        words = "Setting the score to zero,"
        if name != hat(variable) and parameter.symbol.is_positive and _has_root(stage.point):
            words = f"Let ${latex(name)} > 0$. {words}"  # only a hat inherits the domain
        elif stage.rejected:
            words = f"Setting the score to zero at {parameter.domain.ends_open().written(name)},"
        equation = self._set_to_zero(score, renamed, words)
        estimate = self._solve(equation, stage, name)
        context.definitions[name] = estimate.value
        if field:
            estimate.conclude(field)
        for root, sign in stage.rejected:
            why = "is never positive, so it " * bool(sign == -1 and parameter.symbol.is_positive)
            self.page.say(f"The other root, ${latex(root)}$, {why}lies outside the domain of ${latex(variable)}$.")
        self.page.say("The second derivative is")
        curvature = score.differentiate(variable)
        fixed = f", whatever the value of {listed([f'${latex(each.variable)}$' for each in self.left])}" * bool(
            self.left
        )
        if stage.concave:
            self._compare(curvature, -1)
            self.page.say(f"So the function is concave, and its stationary point is its global maximum{fixed}.")
            return
        self.page.say(f"At ${latex(name)}$ this is")
        there = self.page.consider(substitute(curvature.value, renamed))
        simpler = _with_score_zero(there.value, equation.left, context)
        self._compare(there if simpler == there.value else there.rewrite(simpler, "by the score equation"), -1, True)
        self.page.say(
            f"So it is a local maximum. It is the only stationary point in the domain, so it is the global one{fixed}."
        )

    def _solve(self, equation: Equation, stage: Stage, name: sp.Expr) -> Line:
        """By the usual steps where they arrive, and otherwise with the root that the plan chose."""
        if not stage.rejected:
            with suppress(solving.NoClosedForm):
                return equation.solve_for(name, keep=False)
        equation = equation.rearrange(name)
        quadratic = equation.left.is_polynomial(letter_of(name)) and len(stage.rejected) == 1
        method = "quadratic formula" if quadratic else f"solve for ${latex(name)}$"
        end = equation.rewrite(name, stage.point, method + "; the root in the domain" * bool(stage.rejected))
        return Line(end.draft, end.left, end.value, end.row)

    def _compare(self, line: Line, direction: int, strict: bool = False) -> None:
        """The checker judges a sign that only the trials suggest."""
        if not line.value.is_number and not sign_of(line.value, self.page.context):
            factored = rules.factor(line.value, self.page.context)
            line = line.rewrite(factored, "factor") if sign_of(factored, self.page.context) else line
        sign = sign_of(line.value, self.page.context)
        strict = strict or bool(sign and sign.strict)
        parts = "term" if line.value.is_Add else "factor"
        because = f"by the sign of each {parts}" if sign else "throughout the domain"
        line.rewrite(sp.S.Zero, because, NEGATIVE._replace(direction=direction, strict=strict).latex)

    def _median(self, stage: Stage, name: sp.Expr, field: str) -> None:
        variable = latex(stage.parameter.variable)
        self.page.say(
            f"The log-likelihood has a corner at each observation. Between them, its slope in ${variable}$ is"
        )
        self.objective.differentiate(stage.parameter.variable)
        self.page.say(
            f"This has the sign of the number of observations above ${variable}$ less the number below it. "
            "So the likelihood rises while "
            f"more lie above and falls once more lie below, and peaks at the sample median. For even "
            f"${latex(self.model.size)}$, every value between the two middle observations does as well. We take"
        )
        self._conclude(name, stage.point, field)

    def _balance(self, stage: Stage, name: sp.Expr, field: str) -> None:
        self.page.say(
            f"This is largest where ${latex(stage.corner)}$ is smallest. One of its terms rises with "
            f"${latex(stage.parameter.variable)}$ and the other falls, so that is where they are equal. We take"
        )
        self._conclude(name, stage.point, field)

    def _edge(self, stage: Stage, name: sp.Expr, field: str) -> None:
        variable = latex(stage.parameter.variable)
        sides = zip(("at least", "at most"), stage.room, strict=True)
        room = " and ".join(f"{words} ${latex(limit)}$" for words, limit in sides if not limit.is_infinite)
        self.page.say(f"Every observation must lie in the support, so ${variable}$ is {room}.")
        if stage.kind == "flat":
            self.page.say(
                "The likelihood is constant over that range, so the maximum is not unique: every value in the range "
                "attains it. We take the midpoint,"
            )
            self._conclude(name, stage.point, field)
            return
        as_real = " the formula extends between the integers, and" * stage.parameter.domain.discrete
        self.page.say(f"Over that range{as_real} the score is")
        self._compare(self._score(stage.parameter), 1 if stage.rising else -1)
        trend, end = ("increases", "largest") if stage.rising else ("decreases", "smallest")
        self.page.say(
            f"The likelihood {trend} with ${variable}$, so its maximum is no stationary point, but the {end} "
            "value that the sample allows. We take"
        )
        self._conclude(name, stage.point, field)
        if any(len(sign) == 1 and end.has(stage.parameter.symbol) for sign, end in self.model.support.bounds):
            self.page.say("Here the support includes its end, which changes no probability and lets the maximum exist.")

    def _conclude(self, name: sp.Expr, value: sp.Expr, field: str) -> None:
        line = self.page.define(name, value, "by the argument above")
        if field:
            line.conclude(field)

    def _score_equations(self) -> None:
        hats = {each.symbol: hat(each.symbol) for each in self.left}
        scores = []
        for each in self.left:
            scores.append(score := self._score(each))
            equation = self._set_to_zero(score, hats, "Setting the score to zero,")
            if self.left[1:] and not any(depends(part, each.symbol) for part in score.value.atoms(sp.Sum, sp.Function)):
                with suppress(solving.NoClosedForm):
                    equation.solve_for(each.variable, keep=False)
        if any(score.value.has(sp.polygamma) for score in scores):
            self.page.say(r"Here $\psi$ is the digamma function, the derivative of the log of the gamma function.")
        edge = ", or else at an edge of what the sample allows" * any(
            each.symbol in self.model.support.symbols for each in self.left
        )
        subject = "these equations" if len(scores) > 1 else "this equation"
        self.page.say(
            f"No closed form was found for the maximum. It must be sought numerically among the roots of {subject}"
            f"{edge}, and a root is a maximum only if the {'Hessian' if scores[1:] else 'second derivative'} there is "
            f"negative{' definite' * bool(scores[1:])}."
        )
        if len(self.model.parameters) == 1 and not self.model.has_moving_support:
            self._concavity(scores[0], self.left[0])

    def _concavity(self, score: Line, parameter: Parameter) -> None:
        if score.value.has(sp.sign):
            return
        self.page.say("The second derivative is")
        curvature = score.differentiate(parameter.variable)
        if self.probes.sign(curvature.value) == -1:
            self._compare(curvature, -1)
            self.page.say("So the log-likelihood is concave, and any root in the domain is its global maximum.")


def _has_root(expr: sp.Expr) -> bool:
    return any(not power.exp.is_integer for power in expr.atoms(sp.Pow))


def _with_score_zero(curvature: sp.Expr, score: sp.Expr, context: rules.Context) -> sp.Expr:
    """The plainest form that comes of using the score equation to remove one of the sums."""
    forms = [curvature]
    for total in sp.ordered(score.atoms(sp.Sum, Largest, Smallest)):
        unknown = sp.Dummy()
        line = score.xreplace({total: unknown})
        if not (slope := line.diff(unknown)).has(unknown) and slope != 0:
            forms.append(rules.factor(curvature.xreplace({total: -line.xreplace({unknown: 0}) / slope}), context))
    return min(forms, key=lambda form: (sign_of(form, context) != NEGATIVE, length(form)))

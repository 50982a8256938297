"""The start of the page: the model in words, the likelihood and its logarithm."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra import rules
from derive.algebra.build import times
from derive.algebra.nodes import Call, Group, Indicator
from derive.algebra.order import is_negative
from derive.algebra.printer import latex
from derive.algebra.rules.parts import everywhere
from derive.algebra.rules.signs import sign_of
from derive.deriving.declarations import listed
from derive.deriving.derivation import Derivation
from derive.deriving.lines import Line
from derive.deriving.naming import hat
from derive.deriving.recipes.mle.model import Model, Parameter
from derive.deriving.recipes.mle.probes import Probes


def call(name: str, *arguments: sp.Expr) -> sp.Expr:
    return Call(sp.Symbol(name, real=True), *arguments)


def setting(model: Model) -> str:
    """The opening words, which are all that the checker knows of the symbols."""
    first, last = (latex(model.sample[place]) for place in (1, model.size))
    support = model.support.ends_open(where_fixed=model.symbols).written(model.observation)
    several = len(model.parameters) > 1
    sample = rf"${latex(model.size)} \ge {1 + several}$ values ${first}, \dots, {last}$" + ", not all equal," * several
    names = listed([f"${latex(each.variable)}$" for each in model.parameters])
    sentences = [f"We observe {sample} with {support}.", f"We estimate {names}, where {_declared(model.parameters)}."]
    if model.constants:
        sentences.append(
            f"The model also has the known constant{'s' * bool(model.constants[1:])} {_declared(model.constants)}."
        )
    return " ".join(sentences)


def _declared(group: Sequence[Parameter]) -> str:
    return listed([each.domain.written(each.variable) for each in group])


def write_likelihood(page: Derivation, model: Model, probes: Probes) -> Line:
    """The likelihood and its logarithm, which is returned."""
    variables = [each.variable for each in model.parameters]
    factor = model.at_observation(model.written)
    page.context.assumptions += model.support.ends_open().relations(model.observation)
    for each in (*model.parameters, *model.constants):
        for variable in (each.variable, hat(each.variable)):
            page.context.assumptions += each.domain.ends_open().relations(variable)
    for part in sp.Mul.make_args(model.at_observation(model.density)):
        base = part.as_base_exp()[0]
        if not sign_of(base, page.context) and probes.sign(base) == 1:
            page.context.assumptions.append(sp.Gt(base, 0, evaluate=False))

    kind = f"{model.name} {'probabilities' if model.support.discrete else 'densities'}".strip()
    inside = ". It is zero unless every observation lies in the support, and there it is"
    ending = inside if model.has_moving_support else ":"
    page.say(f"The observations are independent, so the likelihood is the product of their {kind}{ending}")
    likelihood = page.define(
        call(model.unused("LK"), *variables), sp.Product(Group(factor), model.limits), "independence"
    )
    page.say("The logarithm is increasing, so the log-likelihood peaks at the same place:")
    line = page.define(call(model.unused([r"\ell", r"\Lambda"]), *variables), sp.log(likelihood.left), "definition")
    line = line.apply(likelihood.substitution.then(rules.log_of_product).because(rules.log_of_product.reason))
    return line.attempt(laws_of_logarithms, rules.split_sum.then(_minus_in_front))


def name_counts(page: Derivation, model: Model, log_likelihood: Line) -> tuple[Line, dict[sp.Expr, sp.Expr]]:
    """For a table of cases, the log-likelihood in terms of how often each occurs; and those counts."""
    totals = {
        total.function.body.rhs: total
        for total in log_likelihood.value.atoms(sp.Sum)
        if isinstance(total.function, Indicator)
    }
    if not totals:
        return log_likelihood, {}
    page.say("Define the count of each value,")
    letter = model.unused("ck")
    lines = [
        page.define(sp.Symbol(f"{letter}_{{{place}}}", integer=True, nonnegative=True), totals[value], "definition")
        for place, value in enumerate(sorted(totals), int(min(totals) != 0))
    ]
    page.say("In terms of these,")
    return log_likelihood.recognising(*lines, because="the counts"), {line.left: line.value for line in lines}


@rules.rule("take out the sign", written=True)
def _minus_in_front(expr: sp.Expr, context: rules.Context) -> sp.Expr:
    """A person writes -(a + 1) log x, and not (-a - 1) log x."""

    def change(term: sp.Mul) -> sp.Expr:
        turned = [factor for factor in term.args if factor.is_Add and all(map(is_negative, factor.args))]
        return times((-1) ** len(turned), *[-f if f in turned else f for f in term.args]) if turned else term

    return everywhere(expr, sp.Mul, change)


@rules.rule("take out the number", written=True)
def _numbers_apart(expr: sp.Expr, context: rules.Context) -> sp.Expr:
    """SymPy holds (1 + a x)/2 as 1/2 + a x/2, which hides a factor from the logarithm."""

    def change(log: sp.log) -> sp.Expr:
        number, rest = log.args[0].primitive() if log.args[0].is_Add else (1, log.args[0])
        return sp.log(rest) + rules.split_log(sp.log(number))

    return everywhere(expr, sp.log, change)


@rules.rule("the sign is known", written=True)
def _without_bars(expr: sp.Expr, context: rules.Context) -> sp.Expr:
    """SymPy holds ((1 - p)^2)^x as |p - 1|^(2x)."""

    def change(size: sp.Abs) -> sp.Expr:
        sign = sign_of(size.args[0], context)
        return sign.direction * size.args[0] if sign else size

    return everywhere(expr, sp.Abs, change)


laws_of_logarithms = rules.split_log.then(_without_bars).then(_numbers_apart).then(_minus_in_front)

"""The lines of a derivation. Each method that changes one writes a row on the page and returns the new line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import sympy as sp

from derive.algebra import rules
from derive.algebra.build import dot, substitute, times, zero
from derive.algebra.nodes import Call, Partial, is_matrix, shape_of
from derive.algebra.printer import latex
from derive.algebra.rules import Rule, solving, substitution
from derive.algebra.rules.moments import gaussian_law
from derive.algebra.rules.parts import SUMS, letter_of, varies_with
from derive.algebra.rules.signs import sign_of
from derive.deriving.draft import Draft
from derive.deriving.naming import field_name, hat, shown
from derive.deriving.wording import as_unicode
from derive.output.writeups.page import DisplayRow, Paragraph
from derive.output.writeups.text import prose


@dataclass(frozen=True, eq=False)
class _Statement:
    draft: Draft
    left: sp.Expr
    value: sp.Expr  # the right side
    row: DisplayRow | None = None

    def apply(self, *steps: Rule) -> Self:
        """One row for each rule. A rule that changes nothing is an error, so that no step is empty."""
        for step in steps:
            if (moved := self._after(step)) is self:
                raise ValueError(f"the step '{step.reason}' changes nothing in {as_unicode(self.value)}")
            self = moved
        return self

    def attempt(self, *steps: Rule) -> Self:
        """As `apply`, but a rule that changes nothing is skipped."""
        for step in steps:
            self = self._after(step)
        return self

    def using(self, *lines: _Statement, because: str = "") -> Self:
        """Replace the left side of each earlier line by its right side."""
        return self.apply(unfolding(*lines).because(because or _citing("substitute", lines)))

    def recognising(self, *lines: _Statement, because: str = "") -> Self:
        """Replace the right side of each earlier line by its left side."""
        return self.apply(folding(*lines).because(because or _citing("recognise", lines)))

    @property
    def substitution(self) -> Rule:
        """The rule that `using` applies, for combining with others in one row."""
        return unfolding(self)

    def _after(self, step: Rule) -> Self:
        raise NotImplementedError


def unfolding(*lines: _Statement) -> Rule:
    return _in_sequence([substitution.unfold(line.left, line.value) for line in lines])


def folding(*lines: _Statement) -> Rule:
    return _in_sequence([substitution.fold(line.left, line.value) for line in lines])


def _in_sequence(steps: Sequence[Rule]) -> Rule:
    return steps[0].then(_in_sequence(steps[1:])) if steps[1:] else steps[0]


def _citing(verb: str, lines: Sequence[_Statement]) -> str:
    names = [latex(line.left.body if isinstance(line.left, Call) else line.left) for line in lines]
    short = sum(map(len, names)) < 45 and not any(isinstance(line.left, Partial) for line in lines)
    return f"{verb} " + " and ".join(f"${name}$" for name in names) if short else "from above"


@dataclass(frozen=True, eq=False)
class DerivedLine(_Statement):
    """A chain `left = ... = value`, which can be continued."""

    sign: str = "="  # how `left` relates to `value`
    result: str = ""  # the name under which the end of the chain is kept
    solved: bool = False  # later lines may take `left` to stand for `value`

    def _after(self, step: Rule) -> Self:
        return self.rewrite_if_changed(step(self.value, self.draft.context), step.reason, step.sign)

    def rewrite_if_changed(self, value: sp.Expr, because: str, sign: str = "=") -> Self:
        """As `rewrite`, but nothing is written if the value prints as the present one does."""
        return self if latex(value) == latex(self.value) else self.rewrite(value, because, sign)

    def rewrite(self, value: sp.Expr, because: str, sign: str = "=") -> Self:
        """Continue the chain with a given value, which is checked like any other. `sign` is in LaTeX."""
        value, joined = sp.sympify(value, strict=True), self.draft.ends_with(self.row)
        start = self.left if self.sign == "=" else self.value
        row = self.draft.write(DisplayRow("" if joined else shown(start), sign, shown(value), because))
        moved = replace(self, value=value, row=row, sign=self.sign if sign == "=" else sign, result="", solved=False)
        if not (joined and self.row and self.row.boxed and sign == "="):
            return moved
        self.draft.box(self.row, False)  # the box moves to the new end of the chain
        return replace(moved, solved=self.solved).conclude(self.result)

    def conclude(self, name: str = "") -> Self:
        """Box this line and, given a name, keep its value as one of the results."""
        if self.row is None:
            raise ValueError("there is no line to conclude with yet")
        definitions = self.draft.context.definitions
        if self.solved:
            definitions[self.left] = self.value
        if name:
            self.draft.results[name] = self.value, dict(definitions)
        return replace(self, row=self.draft.box(self.row), result=name)

    def __call__(self, *arguments: sp.Expr) -> sp.Expr:
        """The defined function at other arguments."""
        if not isinstance(self.left, Call) or len(arguments) != len(self.left.arguments):
            raise ValueError(f"{as_unicode(self.left)} is not a function of {len(arguments)} arguments")
        return Call(self.left.body, *arguments)

    def derivative(self, *variables: sp.Expr) -> sp.Expr:
        """The unevaluated derivative of the left side."""
        inner = self.left.variables if isinstance(self.left, Partial) else ()
        return Partial(self.left.body if inner else self.left, *inner, *variables)

    def differentiate(self, variable: sp.Expr) -> DerivedLine:
        """A new chain for the derivative, or for the gradient as a column."""
        left = self.derivative(variable)
        first = len(left.variables) == 1
        if first:
            self.draft.lead_in(f"Differentiating with respect to ${latex(variable)}$,")
        elif self.draft.solving:
            self.draft.lead_in("The second derivative is")
        line = DerivedLine(self.draft, left, Partial(self.value, variable))
        moving = [part for part in self.value.atoms(*SUMS, sp.Pow, sp.Function) if varies_with(part, variable)]
        if first and (any(isinstance(part, SUMS) for part in moving) or is_matrix(variable) and self.value.is_Add):
            line = line.attempt(rules.term_by_term)
        nested = any(not part.args[0].is_symbol for part in moving if not isinstance(part, SUMS))
        step = rules.differentiate.then(rules.constants_out)
        return line.apply(step.because("chain rule") if nested else step)

    def set_to_zero(self, say: str = "") -> DerivedEquation:
        """The equation that makes this derivative vanish, with hats on the function's variables."""
        variables = list(self.left.variables) if isinstance(self.left, Partial) else []
        if variables and isinstance(self.left.body, Call):
            variables += self.left.body.arguments
        hats = {letter_of(variable): hat(letter_of(variable)) for variable in variables}
        context = self.draft.context
        facts = context.assumptions
        facts += [hatted for fact in facts if (hatted := substitute(fact, hats)) not in facts]
        for letter in filter(context.traits_of, hats):
            context.declare(hats[letter], *context.traits_of(letter))
        subject = "this" if self.draft.ends_with(self.row) else f"${shown(self.left)}$"
        self.draft.add(Paragraph(say or f"Setting {subject} to zero,"))
        return DerivedEquation.impose(self.draft, substitute(self.value, hats), zero(shape_of(self.value)))

    def at(self, *estimates: DerivedLine) -> DerivedLine:
        """A new chain that starts from this value with hats on the estimated variables."""
        letters = [letter_of(estimate.left) for estimate in estimates]
        found = self.value.atoms(sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)
        value = substitute(self.value, {symbol: hat(symbol) for symbol in found if hat(symbol) in letters})
        return DerivedLine(self.draft, value, value)

    def along(self, direction: sp.Expr) -> DerivedLine:
        """A new chain for the quadratic form of this matrix."""
        form = [dot(direction, times(matrix, direction)) for matrix in (self.left, self.value)]
        value = rules.into_sum.then(rules.commute_inner_products)(form[1], self.draft.context)
        return DerivedLine(self.draft, form[0], form[0]).rewrite(value, "substitute")

    def compare_with_zero(self, because: str = "", *, strict: bool = False) -> Self:
        """End the chain with its sign. `strict` also claims that it is not zero, which the checker judges."""
        sign = sign_of(self.value, self.draft.context)
        if sign is None:
            raise ValueError(f"cannot tell the sign of {as_unicode(self.value)}")
        return self.rewrite(sp.S.Zero, because, sign._replace(strict=strict or sign.strict).latex)

    def gaussian_law(self, because: str = "an affine function of Gaussians") -> DerivedLine:
        """A new row with the law of this quantity."""
        law = gaussian_law(self.value, self.draft.context)
        return DerivedLine(self.draft, self.left, self.value).rewrite(law, because, r"\sim")

    def evaluate(self, **data: Any) -> Any:
        """This line's value on numbers and arrays. Arguments that it does not need are ignored."""
        return self._function(**{name: data[name] for name in self._function.arguments if name in data}).value

    @cached_property
    def _function(self) -> Any:
        return self.draft.vectorise({"value": (self.value, {})})


@dataclass(frozen=True, eq=False)
class DerivedEquation(_Statement):
    """An equation to solve. A rule is applied to both its sides."""

    @classmethod
    def impose(cls, draft: Draft, left: sp.Expr, right: sp.Expr, because: str = "") -> DerivedEquation:
        row = draft.write(DisplayRow(latex(left), "=", latex(right), because, given=True), equation=True)
        return cls(draft, left, right, row)

    def _after(self, step: Rule) -> Self:
        left, right = (step(side, self.draft.context) for side in (self.left, self.value))
        if step.sign != "=":
            raise ValueError(f"the step '{step.reason}' gives a bound, which does not carry an equation on")
        return self.rewrite(left, right, step.reason)

    def rewrite(self, left: sp.Expr, right: sp.Expr, because: str) -> Self:
        """Continue with a given equation, which must follow from this one."""
        left, right = sp.sympify((left, right), strict=True)
        if (latex(left), latex(right)) == (latex(self.left), latex(self.value)):
            return self
        if not self.draft.ends_with(self.row):  # an equation is judged against the one just above it
            self.draft.write(DisplayRow(latex(self.left), "=", latex(self.value), "from above"), equation=True)
        row = self.draft.write(DisplayRow(latex(left), "=", latex(right), because), equation=True)
        return replace(self, left=left, value=right, row=row)

    def rearrange(self, *unknowns: sp.Expr) -> Self:
        """Bring the unknowns' terms to the left and the rest to the right."""
        return self.follow(
            solving.rearrange(self.left, self.value, [*map(self._as_it_occurs, unknowns)], self.draft.context)
        )

    def solve_for(self, unknown: sp.Expr, *, keep: bool = True) -> DerivedLine:
        """Isolate the unknown, or its estimate. With `keep`, it is boxed and becomes a result under its own name."""
        unknown = self._as_it_occurs(unknown)
        try:
            end = self.follow(solving.solve(self.left, self.value, unknown, self.draft.context))
        except solving.NoClosedForm as error:
            raise solving.NoClosedForm(prose(str(error))) from None
        line = DerivedLine(self.draft, end.left, end.value, end.row, solved=keep)
        return line.conclude(field_name(unknown)) if keep else line

    def _as_it_occurs(self, unknown: sp.Expr) -> sp.Expr:
        """The unknown's estimate if the equation holds that, and otherwise the unknown."""
        return hat(unknown) if sp.Tuple(self.left, self.value).has(letter_of(hat(unknown))) else unknown

    def follow(self, moves: Sequence[solving.Move]) -> Self:
        """Write a row for each move."""
        for move in moves:
            self = self.rewrite(*move)
        return self

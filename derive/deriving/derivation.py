"""`Derivation`: a script names the model and the moves, and this keeps the page that they write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra.nodes import Law
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments
from derive.deriving.declarations import declarations
from derive.deriving.draft import Draft
from derive.deriving.lines import DerivedEquation, DerivedLine
from derive.deriving.naming import hat, named, shown
from derive.deriving.verification import VerifiedStep, verify
from derive.output.writeups import markdown, tex, text
from derive.output.writeups.page import Block, DisplayRow, Figure, Heading, Page, Paragraph, Series, TableBlock
from derive.reading.names import identifier

if TYPE_CHECKING:
    from derive.deriving.examples import Data, Draw
    from derive.deriving.solving.problem import SideCondition
    from derive.deriving.variables import Variable


class Derivation:
    """A write-up whose every line is computed, printed, read back and checked.

    `setup` is the prose that introduces the symbols, with LaTeX between dollar signs; the checker knows only what it
    says. Without it, sentences are made from the symbols and the other arguments, which tell the rules what they may
    rely on: inequalities, the laws of independent random variables, the symmetric positive definite matrices, and
    those of full column rank.
    """

    # What `lambdify` holds its arguments to.
    givens: Sequence[Variable] = ()
    facts: Sequence[sp.Basic] = ()
    conditions: Sequence[SideCondition] = ()

    def __init__(
        self,
        title: str,
        setup: str = "",
        *,
        assume: Iterable[sp.Basic] = (),
        random: Mapping[sp.Basic, Law | Moments] | None = None,
        definite: Iterable[sp.Expr] = (),
        full_rank: Iterable[sp.Expr] = (),
    ) -> None:
        self.title, self._setup = title, setup
        self.closed_form = True  # whether every result has a formula
        self.warnings: list[str] = []  # about the input; the page shows them too
        facts = [fact for fact in assume if fact is not sp.true]
        if any(not isinstance(fact, sp.core.relational.Relational) for fact in facts):
            raise ValueError("each assumption must be a relation that can hold, such as theta < 1")
        self.draft = Draft(Context(facts, dict(random or {})))
        for matrix in definite:
            self.context.declare(_matrix_symbol(matrix), "definite")
        for matrix in full_rank:
            self.context.declare(_matrix_symbol(matrix), "full_rank")
        self._checked: tuple[int, Page, list[VerifiedStep]] | None = None

    # Writing

    def section(self, heading: str, prose: str = "") -> None:
        self.draft.add(Heading(heading))
        if prose:
            self.say(prose)

    def say(self, prose: str) -> None:
        self.draft.add(Paragraph(prose))

    def add(self, block: Block) -> None:
        """A table, a listing or a figure of the script's own."""
        self.draft.add(block)

    def add_numbers(self, prose: str, table: TableBlock, notes: Sequence[str] = ()) -> None:
        """Add a last section with results on data, and a warning for each note. A verified page stays verified."""
        checked = self._checked if self._checked and self._checked[0] == self.draft.edits else None
        blocks: list[Block] = [Heading("Numbers"), Paragraph(prose), table]
        blocks += [Paragraph(f"Note: {note}.") for note in notes]
        self.warnings += notes
        for block in blocks:
            self.draft.add(block)
        if checked:
            self._checked = self.draft.edits, Page(self.title, (*checked[1].blocks, *blocks)), checked[2]

    def define(self, name: str | sp.Expr, value: sp.Expr, because: str = "") -> DerivedLine:
        """Start a chain by naming a value. A name such as `\\ell(\\theta)` makes a function."""
        left = named(name, value) if isinstance(name, str) else name
        self.context.definitions[left] = value
        return self._state(left, "=", value, because)

    def cite(self, left: sp.Expr, sign: str, right: sp.Expr, because: str = "") -> DerivedLine:
        """Display an assumption or a theorem, which the prose before it must introduce as one."""
        return self._state(left, sign, right, because)

    def consider(self, expr: sp.Expr) -> DerivedLine:
        """Start a chain from an expression. Nothing is written until the first move."""
        self.draft.introduced.append(expr)
        return DerivedLine(self.draft, expr, expr)

    def impose(self, left: sp.Expr, right: sp.Expr | int) -> DerivedEquation:
        """Start from an equation to solve, which the prose before it must introduce as a condition."""
        sides = sp.sympify((left, right), strict=True)
        self.draft.introduced += sides
        self.draft.lead_in("Suppose that")
        return DerivedEquation.impose(self.draft, *sides)

    def maximise(
        self, function: DerivedLine, *variables: sp.Expr, subject_to: Sequence[sp.Eq] = ()
    ) -> list[DerivedLine]:
        """Find and box the best value of each variable, with the argument that it is the best."""
        from derive.deriving.solving import MAXIMISE, scripts

        return scripts.optimise(self, function, MAXIMISE, variables, subject_to)

    def minimise(
        self, function: DerivedLine, *variables: sp.Expr, subject_to: Sequence[sp.Eq] = ()
    ) -> list[DerivedLine]:
        """As `maximise`."""
        from derive.deriving.solving import MINIMISE, scripts

        return scripts.optimise(self, function, MINIMISE, variables, subject_to)

    def certify(self, function: DerivedLine, *slopes: DerivedLine) -> list[DerivedLine]:
        """Show that a function is convex or concave in the variables of its slopes, and say what follows.

        Returns the second derivatives that it wrote. Raises `ValueError` where its form shows neither.
        """
        from derive.deriving.solving import scripts

        return scripts.certify_stationary_points(self, function, slopes)

    @staticmethod
    def estimate(variable: sp.Expr) -> sp.Expr:
        """A variable with a hat, as `set_to_zero` writes it."""
        return hat(variable)

    def _state(self, left: sp.Expr, sign: str, right: sp.Expr, because: str) -> DerivedLine:
        self.draft.introduced.append(right)
        row = self.draft.write(DisplayRow(shown(left), sign, shown(right), because, given=True))
        return DerivedLine(self.draft, left, right, row, sign)

    # Numbers. These run only when the page is wanted, and a disagreement stops it as a wrong line does.

    def compute(
        self, prose: str, data: Data, references: Mapping[DerivedLine, Callable[..., Any]], *, code: bool = False
    ) -> None:
        """Run lines on data, each against an independent NumPy function, whose `code` may be shown."""

        def blocks() -> Iterator[Block]:
            from derive.deriving.examples import comparison

            yield from comparison(data, references, show_code=code)

        self.say(prose)
        self.draft.add(blocks)

    def claim(self, left: sp.Expr, value: sp.Expr | int) -> DerivedLine:
        """A value that theory predicts, to hold to `compute` or `simulate`. It is shown only in their tables."""
        return DerivedLine(self.draft, left, sp.sympify(value, strict=True))

    def simulate(
        self,
        prose: str,
        draw: Draw,
        data: Data,
        mean: DerivedLine | None = None,
        variance: DerivedLine | None = None,
        plot: str = "",
    ) -> None:
        """Hold derived moments, at the values in `data`, to seeded trials of `draw`. `plot` captions a histogram."""

        def blocks() -> Iterator[Block]:
            from derive.deriving.examples import simulation

            yield from simulation(draw, data, mean, variance, plot)

        self.say(prose)
        self.draft.add(blocks)

    def plot(
        self,
        caption: str,
        line: DerivedLine,
        over: tuple[sp.Symbol, float, float],
        data: Data,
        *,
        mark: DerivedLine | None = None,
        points: tuple[Sequence[float], Sequence[float]] | None = None,
    ) -> None:
        """A line's value over a range of one variable, with an estimate marked or with data as points."""

        def blocks() -> Iterator[Block]:
            from derive.deriving.examples import curve, evaluate

            variable, low, high = over
            name = identifier(latex(variable))
            series = [curve(line, name + "_" * (name == "lambda"), (low, high), data)]
            if mark:
                series.append(Series("mark", f"${latex(mark.left)}$", [float(evaluate(mark, data))]))
            if points:
                series.append(Series("points", "data", *points))
            yield Figure(caption, f"${latex(variable)}$", "", tuple(series))

        self.draft.add(blocks)

    # Reading. Whatever shows a line has verified it first.

    @property
    def context(self) -> Context:
        """What the rules rely on. A script may add to it as it goes."""
        return self.draft.context

    @property
    def page(self) -> Page:
        return replace(self._verified()[0], title=self.title)

    @property
    def steps(self) -> list[VerifiedStep]:
        return self._verified()[1]

    @property
    def result(self) -> dict[str, sp.Expr]:
        """Each result in terms of the data and parameters alone."""
        return {name: self.draft.written_out(*kept) for name, kept in self._results().items()}

    def lambdify(self, *names: str) -> Any:
        """A NumPy function for the results, or for those named, which come back as the fields of a named tuple."""
        from derive.deriving.guards import guards

        results = self._results()
        if not results:
            raise ValueError(f"'{self.title}' has no result to compute")
        if unknown := [name for name in names if name not in results]:
            raise ValueError(f"there is no result {unknown[0]}; the results are {', '.join(results)}")
        return self.draft.vectorise(
            {name: results[name] for name in names or results},
            name="compute",
            doc=text.prose(self.title) + ".",
            requires=guards(self.givens, self.facts, self.conditions),
        )

    def latex(self, *, document: bool = False) -> str:
        """A fragment to paste into a homework, or a document that compiles alone."""
        return tex.document(self.page) if document else tex.fragment(self.page)

    def markdown(self) -> str:
        return markdown.document(self.page)

    def text(self) -> str:
        return text.document(self.page)

    def render(self, format: str) -> str:
        """The write-up as `text`, `tex` or `md`."""
        return {"text": self.text, "tex": self.latex, "md": self.markdown}[format]()

    def _repr_markdown_(self) -> str:
        return markdown.document(self.page, jupyter=True)

    def __repr__(self) -> str:
        return f"<Derivation: {self.title}>"

    def _results(self) -> dict[str, Any]:
        """Those that lean on other estimates come last."""
        kept = self.draft.results
        return dict(sorted(kept.items(), key=lambda item: r"\hat" in latex(item[1][0])))

    def draft_page(self) -> Page:
        """The page as it stands, unverified."""
        blocks: list[Block] = [Paragraph(self._setup or declarations(self.draft.introduced, self.context))]
        for block in self.draft.blocks:
            blocks += block() if callable(block) else [block]
        return Page(self.title, tuple(block for block in blocks if block != Paragraph("")))

    def _verified(self) -> tuple[Page, list[VerifiedStep]]:
        if self._checked is None or self._checked[0] != self.draft.edits:
            page = self.draft_page()
            self._checked = self.draft.edits, page, verify(page)
        return self._checked[1:]


def _matrix_symbol(matrix: sp.Expr) -> sp.MatrixSymbol:
    if not isinstance(matrix, sp.MatrixSymbol):
        raise ValueError(f"only a MatrixSymbol can be declared definite or of full rank, and not {matrix}")
    return matrix

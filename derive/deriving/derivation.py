"""`Derivation`: the page that a script or a command writes, its verification, and its results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra.nodes import Law
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments
from derive.deriving.declarations import declarations
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import has_estimate, hat
from derive.deriving.solving import scripts
from derive.deriving.solving.problem import MAXIMISE, MINIMISE, NeededCondition
from derive.deriving.solving.solver import solve
from derive.deriving.solving.writing import write_plan
from derive.deriving.variables import Variable
from derive.deriving.verification import VerifiedStep, verify
from derive.deriving.writer import PageWriter
from derive.output.writeups import markdown, tex, text
from derive.output.writeups.page import Block, Figure, Heading, Page, Paragraph, Series, TableBlock
from derive.reading.names import identifier

if TYPE_CHECKING:
    from derive.deriving.examples import Data, Draw


class Derivation(PageWriter):
    """A write-up whose every line is computed, printed, read back and checked.

    `setup` is the prose that introduces the symbols, with LaTeX between dollar signs; the checker knows only what it
    says. Without it, sentences are made from the symbols and the other arguments, which tell the rules what they may
    rely on: inequalities, the laws of independent random variables, the symmetric positive definite matrices, and
    those of full column rank.
    """

    # What a function from `lambdify` checks of its arguments.
    givens: Sequence[Variable] = ()
    facts: Sequence[sp.Basic] = ()
    conditions: Sequence[NeededCondition] = ()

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
        super().__init__(Context(facts, dict(random or {})))
        for matrix in definite:
            self.context.declare(_matrix_symbol(matrix), "definite")
        for matrix in full_rank:
            self.context.declare(_matrix_symbol(matrix), "full_rank")
        self._checked: tuple[int, Page, list[VerifiedStep]] | None = None

    # Writing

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

    def maximise(
        self, function: DerivedLine, *variables: sp.Expr, subject_to: Sequence[sp.Eq] = ()
    ) -> list[DerivedLine]:
        """Find and box the best value of each variable, with the argument that it is the best."""
        return self._optimise(function, MAXIMISE, variables, subject_to)

    def minimise(
        self, function: DerivedLine, *variables: sp.Expr, subject_to: Sequence[sp.Eq] = ()
    ) -> list[DerivedLine]:
        """As `maximise`."""
        return self._optimise(function, MINIMISE, variables, subject_to)

    def _optimise(
        self, function: DerivedLine, sense: int, variables: Sequence[sp.Expr], subject_to: Sequence[sp.Eq]
    ) -> list[DerivedLine]:
        problem = scripts.problem_on(self, function, sense, variables)
        plan = solve(replace(problem, constraints=tuple((each.lhs, each.rhs) for each in subject_to)))
        self.closed_form &= plan.closed_form
        return list(write_plan(plan, self).values())

    def certify(self, function: DerivedLine, *slopes: DerivedLine) -> list[DerivedLine]:
        """Show that a function is convex or concave in the variables of its slopes, and say what follows.

        Returns the second derivatives that it wrote. Raises `ValueError` where its form shows neither.
        """
        return scripts.certify_stationary_points(self, function, slopes)

    @staticmethod
    def estimate(variable: sp.Expr) -> sp.Expr:
        """A variable with a hat, as `set_to_zero` writes it."""
        return hat(variable)

    # Numbers. These are computed when the page is shown, and a disagreement raises `Unverified`.

    def compute(
        self, prose: str, data: Data, references: Mapping[DerivedLine, Callable[..., Any]], *, code: bool = False
    ) -> None:
        """Evaluate lines on data and compare each with an independent NumPy function. `code` lists those."""

        def blocks() -> Iterator[Block]:
            from derive.deriving.examples import comparison

            yield from comparison(data, references, show_code=code)

        self.say(prose)
        self.draft.add(blocks)

    def claim(self, left: sp.Expr, value: sp.Expr | int) -> DerivedLine:
        """A line that is not written, for `compute` or `simulate` to compare with numbers in their tables."""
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
        """Compare derived moments, at the values in `data`, with seeded trials of `draw`.

        With a caption in `plot`, a histogram is drawn too.
        """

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

    # Output. The page is verified before any of it is shown.

    def verify(self) -> None:
        """Check every line now. Raises `Unverified` if one does not pass."""
        self._verified()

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
        return self.draft.vectorise(
            {name: results[name] for name in self._chosen(names, list(results))},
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

    def _chosen(self, names: Sequence[str], results: Sequence[str]) -> Sequence[str]:
        """The names asked for, or all results if there are none. Raises `ValueError` for one that is no result."""
        if not results:
            raise ValueError(f"'{self.title}' has no result to compute")
        if unknown := [name for name in names if name not in results]:
            raise ValueError(f"there is no result {unknown[0]}; the results are {', '.join(results)}")
        return names or results

    def _results(self) -> dict[str, Any]:
        """The kept results, with those that use other estimates last."""
        return dict(sorted(self.draft.results.items(), key=lambda item: has_estimate(item[1][0])))

    def draft_page(self) -> Page:
        """The page so far, without verifying it."""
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

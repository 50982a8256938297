"""The mutable state of a derivation: its blocks so far, the context of the rules, and its results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from derive.algebra.build import plain, substitute
from derive.algebra.rules import Context
from derive.algebra.rules.substitution import unfold
from derive.output.writeups.page import Block, Display, DisplayRow, Paragraph

Deferred = Callable[[], Iterable[Block]]  # numbers and figures, which are computed only when the page is shown
Definitions = Mapping[sp.Expr, sp.Expr]


@dataclass
class Draft:
    context: Context
    blocks: list[Block | Deferred] = field(default_factory=list)
    results: dict[str, tuple[sp.Expr, Definitions]] = field(default_factory=dict)  # with the definitions of that time
    introduced: list[sp.Basic] = field(default_factory=list)  # each expression that the script itself wrote
    solving: bool = False  # whether the last display holds equations being solved, as opposed to a chain
    joining: bool = False  # whether consecutive sentences are joined into one paragraph
    edits: int = 0  # counts changes, so that a stale verification shows

    def add(self, block: Block | Deferred) -> None:
        if isinstance(block, Paragraph) and self.joining and self.blocks and isinstance(self.blocks[-1], Paragraph):
            block = Paragraph(f"{self.blocks.pop().text} {block.text}")  # type: ignore[union-attr]
        self.blocks.append(block)
        self.edits += 1

    def lead_in(self, prose: str) -> None:
        """Add a sentence before the next display, unless the page already ends in prose."""
        if not (self.blocks and isinstance(self.blocks[-1], Paragraph)):
            self.add(Paragraph(prose))

    def ends_with(self, row: DisplayRow | None) -> bool:
        return bool(self.blocks) and isinstance(last := self.blocks[-1], Display) and last.rows[-1] is row

    def write(self, row: DisplayRow, *, equation: bool = False) -> DisplayRow:
        """Add a row to the last display, or start a new one. Equations being solved share no display with chains."""
        fits = not row.left or equation == self.solving and not (equation and row.given)
        self.solving = equation if row.left else self.solving
        if fits and self.blocks and isinstance(last := self.blocks[-1], Display):
            self.blocks.pop()
            self.add(Display((*last.rows, row)))
        else:
            self.add(Display((row,)))
        return row

    def box(self, row: DisplayRow, boxed: bool = True) -> DisplayRow:
        changed = replace(row, boxed=boxed)
        for place, block in enumerate(self.blocks):
            if isinstance(block, Display) and row in block.rows:
                self.blocks[place] = Display(tuple(changed if other is row else other for other in block.rows))
        self.edits += 1
        return changed

    def written_out(self, expr: sp.Expr, known: Definitions, keep: Any = ()) -> sp.Expr:
        """The expression with all definitions substituted, except for names whose type is in `keep`."""
        definitions = {**self.context.definitions, **known}
        for _ in range(len(definitions) + 1):
            before = expr = plain(expr)
            for name, value in definitions.items():
                if not isinstance(name, keep):
                    expr = unfold(name, value)(expr, self.context)
            if expr == before:
                return expr
        raise ValueError("a name is defined in terms of itself")

    def vectorise(
        self, results: Mapping[str, tuple[sp.Expr, Definitions]], spellings: Definitions | None = None, **options: Any
    ) -> Any:
        """One NumPy function for several results, in which each defined symbol is computed once.

        `spellings` renames some symbols in the function's arguments.
        """
        from derive.numeric.functions import vectorise

        symbols = (sp.Symbol, sp.MatrixSymbol)
        exprs = {name: self.written_out(expr, known, symbols) for name, (expr, known) in results.items()}
        definitions = dict(self.context.definitions)
        for _, known in results.values():
            definitions |= known
        where: dict[sp.Expr, sp.Expr] = {}

        def gather(expr: sp.Expr) -> None:
            for name, value in definitions.items():
                if isinstance(name, symbols) and name not in where and name in expr.free_symbols:
                    gather(value := self.written_out(value, definitions, symbols))
                    where[name] = value

        for expr in exprs.values():
            gather(expr)
        if spellings:
            exprs, where = (
                {key: substitute(value, spellings) for key, value in each.items()} for each in (exprs, where)
            )
        return vectorise(exprs, where=where, **options)

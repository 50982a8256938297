"""Findings as the protocol's diagnostics, hovers and edits."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from lsprotocol import types

from derive.checking.verdicts import Step
from derive.editor.buffers import Buffer
from derive.editor.rechecking import Finding
from derive.editor.showing import shown
from derive.output.reports import wording
from derive.output.terminal import printable
from derive.reading.blocks import Source, Span

_SEVERITIES = {"wrong": types.DiagnosticSeverity.Error, "undecided": types.DiagnosticSeverity.Hint}
_MEANINGS = {"tested": "both sides agree in every world that was tried"}
_MOST_SHOWN = 600  # characters of one side


class EditorView:
    """A buffer's findings in the editor's coordinates. `units` gives a string's length as the editor counts it."""

    def __init__(self, uri: str, text: str, buffer: Buffer, units: Callable[[str], int]) -> None:
        self.uri, self.buffer, self.units = uri, buffer, units
        self.lines = re.split(r"\r\n|\r|\n", text)
        self.has_mark = text.startswith("\ufeff")  # which the reader drops

    def range(self, span: Span) -> types.Range:
        return types.Range(self._position(span.source, span.start), self._position(span.source, span.end))

    def diagnostics(self) -> list[types.Diagnostic]:
        steps = (finding.step for finding in self.buffer.findings)
        return [*(self.diagnostic(step) for step in steps if step.verdict in _SEVERITIES), *self._notes()]

    def diagnostic(self, step: Step) -> types.Diagnostic:
        lines = filter(None, (wording.message(step), step.hint, wording.counterexample(step)))
        uses = [(self._location(span), text) for span, text in step.uses]
        related = [types.DiagnosticRelatedInformation(place, text) for place, text in uses if place]
        return types.Diagnostic(
            self.range(self._marked(step)),
            "\n".join(map(printable, lines)),
            _SEVERITIES[step.verdict],
            step.code or None,
            source="derive",
            related_information=related or None,
        )

    def hover(self, position: types.Position) -> types.Hover | None:
        """The explanation of the step whose sign, or else whose faulty term, is at the position."""
        for spans in ((lambda step: step.sign), self._marked):
            for finding in self.buffer.findings:
                if (found := self.range(spans(finding.step))).start <= position < found.end:
                    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, _explained(finding)), found)
        return None

    def wrong_within(self, selection: types.Range) -> Iterator[Finding]:
        """The wrong steps on the selected lines."""
        for finding in (each for each in self.buffer.findings if each.step.verdict == "wrong"):
            places = (self.range(span) for span in (self._marked(finding.step), finding.step.sign))
            if any(each.start.line <= selection.end.line and selection.start.line <= each.end.line for each in places):
                yield finding

    def action(self, finding: Finding) -> types.CodeAction | None:
        if (fix := self.buffer.fix(finding)) is None:
            return None
        return types.CodeAction(
            printable(f"Mend the step: {finding.step.hint}"),
            types.CodeActionKind.QuickFix,
            [self.diagnostic(finding.step)],
            edit=types.WorkspaceEdit({self.uri: [types.TextEdit(self.range(fix.span), fix.text)]}),
        )

    def _marked(self, step: Step) -> Span:
        return step.fault if step.fault and step.fault.source is step.sign.source else step.sign

    def _notes(self) -> Iterator[types.Diagnostic]:
        """A warning for each part that was not read. One about another file is placed on the first line."""
        top = types.Range(types.Position(0, 0), types.Position(0, self.units(self.lines[0])))
        for text, span, _ in self.buffer.notes:
            is_here = span is not None and span.source.path == self.buffer.name
            message = printable(f"{wording.place(span)}: {text}" if span and not is_here else text)
            place = self.range(span) if span and is_here else top
            yield types.Diagnostic(place, message, types.DiagnosticSeverity.Warning, "not-read", source="derive")

    def _location(self, span: Span) -> types.Location | None:
        path = Path(span.source.path)
        if span.source.path == self.buffer.name:
            return types.Location(self.uri, self.range(span))
        return types.Location(path.as_uri(), self.range(span)) if path.is_absolute() else None

    def _position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        if source.path != self.buffer.name:
            return types.Position(line - 1, self.units(source.line(line)[: column - 1]))
        return types.Position(line - 1, self.units(self.lines[line - 1][: column - 1 + (self.has_mark and line == 1)]))


def _explained(finding: Finding) -> str:
    step = finding.step
    what = wording.message(step) or _MEANINGS.get(step.verdict, "")
    read = [
        f"{name} {shown(side)[:_MOST_SHOWN] if side else '⟨not understood⟩'}"
        for name, side in zip(("left: ", "right:"), finding.sides, strict=True)
    ]
    details = [*wording.details(step), *(f"assumes {each}" for each in step.assumes)]
    parts = [
        f"**{step.verdict}**" + (f": {_markdown_escaped(what)}" if what else ""),
        "\n".join(["```text", *(printable(line).replace("`", "'") for line in read), "```"]),
        "\n".join(f"- {_markdown_escaped(detail)}" for detail in details),
    ]
    return "\n\n".join(filter(None, parts))


def _markdown_escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>$&~!])", r"\\\1", printable(text))

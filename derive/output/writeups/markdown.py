"""A page as Markdown, for GitHub or for Jupyter."""

import re
from dataclasses import dataclass

from derive.output.writeups import tex
from derive.output.writeups.page import (
    Block,
    Display,
    DisplayRow,
    Figure,
    Heading,
    Listing,
    Page,
    Paragraph,
    TableBlock,
    convert,
    wrap,
)

# GitHub applies Markdown's escapes and emphasis between bare dollar signs, but not in its code-quoted forms.
_FRAGILE = re.compile(r"\\[^a-zA-Z]|[*<>]|\W_|_\W|\]\(")


def document(page: Page, name: str = "", *, jupyter: bool = False) -> str:
    """With a `name`, the text links to the figures that lie beside it."""
    writer = _MarkdownWriter(jupyter)
    parts = [f"# {writer.prose(page.title)}"]
    for block in page.blocks:
        if not isinstance(block, Figure):
            parts.append(writer.block(block))
        elif name:
            parts.append(f"![Figure]({page.file_of(block, name)})\n\n{writer.prose(block.caption)}")
    return "\n\n".join(parts) + "\n"


@dataclass(frozen=True)
class _MarkdownWriter:
    jupyter: bool

    def prose(self, text: str) -> str:
        return convert(text, lambda words: re.sub(r"[\\`*_\[\]<>|#&$]", r"\\\g<0>", words), self.inline)

    def inline(self, maths: str) -> str:
        maths = _for_github(maths).replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()  # a bar ends a table cell
        return f"$`{maths}`$" if _FRAGILE.search(maths) and not self.jupyter else f"${maths}$"

    def block(self, block: Block) -> str:
        match block:
            case Heading(text):
                return f"## {self.prose(text)}"
            case Paragraph(text):
                return wrap(self.prose(text), 110)
            case Listing(code):
                return f"```python\n{code.rstrip()}\n```"
            case TableBlock(header, rows):
                cells = [map(self.prose, header), ["---"] * len(header), *[map(self.prose, row) for row in rows]]
                return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        assert isinstance(block, Display)
        opening, closing = ("$$", "$$") if self.jupyter else ("```math", "```")
        body = _for_github(" \\\\\n".join(map(_row, block.rows)))
        return f"{opening}\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n{closing}"


def _row(row: DisplayRow) -> str:
    reason = rf"\text{{{tex.reason(row)}}}"
    return f"{row.left or ' '} &{row.sign} {row.shown}" + (f" && {reason}" if row.reason else "")


def _for_github(latex: str) -> str:
    r"""Replace `\operatorname`, which GitHub refuses."""
    return re.sub(r"\\operatorname\*\{([^{}]*)\}", r"\\mathop{\\mathrm{\1}}", latex).replace(
        r"\operatorname", r"\mathrm"
    )

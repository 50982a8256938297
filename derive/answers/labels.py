"""Turn labels that open a paragraph, such as "Answer 2a:" or "For part (b),", into headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.reading.blocks import Block, Break, Prose

_NUMBER = r"(?P<number>\d{1,2})(?:\.? ?\(?(?P<part>[a-h])\b\)?)?"
NAMED_PROBLEM = re.compile(rf"\s*(?:(?i:answer|solution|number|no\.) |#){_NUMBER}(?:[.:)](?!\d)|\s*$)")
BARE_PROBLEM = re.compile(rf"\s*{_NUMBER}(?::(?!\d)|\s*$)")
PART = re.compile(r"\s*(?:(?:For|(?:Solution|Answer) (?:to|of|for)) (?:part \(?|\()|\[)(?P<part>[a-h])\b[)\]]?[.,:]?")


def with_headings(blocks: Sequence[Block], label: re.Pattern[str], level: int) -> Sequence[Block]:
    """The blocks with a heading for each paragraph that `label` matches, if at least two do."""
    found = {
        at: match
        for at, block in enumerate(blocks)
        if isinstance(block, Prose) and (not at or isinstance(blocks[at - 1], Break))
        if (match := label.match(block.text))
    }
    is_a_column = label is BARE_PROBLEM and all(match[0].strip().isdigit() for match in found.values())  # of data
    if len(found) < 2 or is_a_column:
        return blocks
    return [piece for at, block in enumerate(blocks) for piece in _pieces(block, found.get(at), level)]


def _pieces(block: Block, label: re.Match[str] | None, level: int) -> Iterator[Block]:
    if label and isinstance(block, Prose):
        number, part = label.groupdict().get("number"), label["part"] or ""
        yield Break("section", level, f"Problem {number}{part}" if number else part)
        block = replace(block, text=block.text[label.end() :])
    yield block

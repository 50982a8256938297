"""A position in a list of tokens whose brackets have been paired."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from derive.reading.blocks import ReadError, Token, joined
from derive.reading.tree import Node, Op

MAX_TOKENS = 5000
MAX_DEPTH = 50

# Round and square brackets may close each other, as in (0, 1].
CLOSERS = {
    "(": (")", "]"),
    "[": ("]", ")"),
    "{": ("}",),
    r"\{": (r"\}",),
    r"\langle": (r"\rangle",),
    r"\lfloor": (r"\rfloor",),
    r"\lceil": (r"\rceil",),
    r"\lvert": (r"\rvert", "|"),
    r"\lVert": (r"\rVert", r"\|"),
    r"\begin{matrix}": (r"\end{matrix}",),
    r"\begin{cases}": (r"\end{cases}",),
}
CLOSING = frozenset(closers[0] for closers in CLOSERS.values())


class UnpairedBracket(ReadError):
    pass


def depths(tokens: Sequence[Token]) -> Iterator[int]:
    """How many brackets enclose each token; a bracket counts as inside itself."""
    depth = 0
    for token in tokens:
        depth += token.text in CLOSERS
        yield depth
        depth = max(0, depth - (token.text in CLOSING))


def _pair(texts: list[str]) -> dict[int, int]:
    partner: dict[int, int] = {}
    opened: list[int] = []
    for at, text in enumerate(texts):
        if text in CLOSERS:
            opened.append(at)
            if len(opened) > MAX_DEPTH:
                raise ReadError(f"brackets nest more than {MAX_DEPTH} deep")
        elif (
            opened
            and text in CLOSERS[texts[opened[-1]]]
            and (text in CLOSING or _is_never_closed(texts, at, opened[-1]))
        ):
            partner[opened.pop()] = at
        elif text in CLOSING:
            raise UnpairedBracket(f"the bracket {text} closes nothing")
    if opened:
        raise UnpairedBracket(f"the bracket {texts[opened[-1]]} is never closed")
    return partner


def balanced(tokens: Sequence[Token], drop_openers: bool) -> list[Token]:
    """The tokens with their brackets paired: a stray closer is dropped, and a stray opener is closed or dropped."""
    kept: list[Token] = []
    opened: list[int] = []

    def settle() -> None:
        at = opened.pop()
        if drop_openers:
            del kept[at]
        else:
            kept.append(kept[-1]._replace(text=CLOSERS[kept[at].text][0], word=False))

    for token in tokens:
        while (
            token.text == "}"
            and opened
            and kept[opened[-1]].text in ("(", "[")
            and "{" in (kept[at].text for at in opened)
        ):
            settle()
        if token.text in CLOSERS:
            opened.append(len(kept))
        elif opened and token.text in CLOSERS[kept[opened[-1]].text]:
            opened.pop()
        elif token.text in CLOSING:
            continue
        kept.append(token)
    while opened:
        settle()
    return kept


def _is_never_closed(texts: list[str], at: int, opener: int) -> bool:
    return CLOSERS[texts[opener]][0] not in texts[at:]


class Cursor:
    """The parser's position `at` among the tokens. It reads up to `end`, and `partner` maps openers to closers."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        if len(tokens) > MAX_TOKENS:
            raise ReadError(f"the formula has more than {MAX_TOKENS} symbols")
        self.tokens = tokens
        self.texts = [token.text for token in tokens]
        self.partner = _pair(self.texts)
        self.at, self.end = 0, len(tokens)
        self.bars: list[str] = []  # the plain bars that are open inside the current bracket

    def peek(self, ahead: int = 0) -> str:
        return self.texts[self.at + ahead] if self.at + ahead < self.end else ""

    def take(self, *texts: str) -> bool:
        found = self.at < self.end and self.texts[self.at] in texts
        self.at += found
        return found

    def level(self) -> Iterator[int]:
        """The positions from here to the end at this depth of brackets. An inner bracket counts as its opener."""
        at = self.at
        while at < self.end:
            yield at
            at = self.partner.get(at, at) + 1

    def node(self, op: Op, start: int, *args: Node, name: str = "") -> Node:
        """A node that spans the tokens from `start` to here."""
        span = self.tokens[start].span
        return Node(op, args, name, joined(span, self.tokens[self.at - 1].span) if self.at > start + 1 else span)

    def combined(self, op: Op, start: int, parts: Sequence[Node]) -> Node:
        """A node of several parts, or the part itself if there is only one."""
        return parts[0] if len(parts) == 1 else self.node(op, start, *parts)

    def fail(self) -> ReadError:
        return ReadError(f"{self.peek()} is not understood here" if self.peek() else "something is missing at the end")

    @contextmanager
    def within(self, start: int, end: int, then: int) -> Iterator[None]:
        """Read exactly the tokens from `start` to `end`, and then continue at `then`."""
        outer = self.end, self.bars
        self.at, self.end, self.bars = start, end, []
        try:
            yield
            if self.at != end:
                raise self.fail()
        finally:
            self.end, self.bars = outer
            self.at = then

    def argument(self) -> tuple[int, int, int]:
        """Where the next TeX argument starts and ends, and where what follows it starts."""
        if self.at >= self.end:
            raise self.fail()
        if self.peek() == "{":
            return self.at + 1, self.partner[self.at], self.partner[self.at] + 1
        start, end = self.at, self.at
        while self.texts[end] in TAKES_ARGUMENT and end + 1 < self.end:
            end += 1
        end = self.partner.get(end, end) + 1
        return start, end, end


ACCENT_COMMANDS = (r"\hat", r"\bar", r"\tilde", r"\dot", r"\ddot", r"\check")
FONT_COMMANDS = (r"\mathbf", r"\mathbb", r"\mathcal", r"\mathscr", r"\mathfrak", r"\underline", r"\vec")
TAKES_ARGUMENT = frozenset(ACCENT_COMMANDS + FONT_COMMANDS)

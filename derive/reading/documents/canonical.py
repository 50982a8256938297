"""The raw tokens of one formula, with macros expanded, to canonical tokens."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from derive.reading.blocks import ReadError, Span, Token
from derive.reading.documents import limits, spellings
from derive.reading.documents.bars import pair_bars
from derive.reading.documents.lexer import BLANK, characters, is_run, joined, made
from derive.reading.documents.spellings import CANONICAL, RELATIONS
from derive.reading.documents.symbols import ACCENT_OF, script_of, spelled_out

_TOO_DEEP = f"the formula is nested more than {limits.NESTING} deep"
_SIDED = {("l", "|"): r"\lvert", ("r", "|"): r"\rvert", ("l", r"\|"): r"\lVert", ("r", r"\|"): r"\rVert"}
_SIDED |= {("l", "<"): r"\langle", ("r", ">"): r"\rangle", ("m", "|"): r"\mid"}
_LENGTH = re.compile(r"\s*(-?[\d.]*)\s*(pt|em|ex|mm|cm|in|mu|\\[a-z]+)\s*")
_POINTS = {"pt": 1, "em": 10, "ex": 4.3, "mm": 2.8, "cm": 28, "in": 72, "mu": 0.55}


class Group(NamedTuple):
    """Braces or an environment, with what they hold."""

    opener: Token
    items: list["Item"]
    closer: Token


Item = Token | Group


class Canonical(NamedTuple):
    tokens: tuple[Token, ...]
    labels: tuple[tuple[str, int], ...]
    problem: str


def canonical(raw: Sequence[Token]) -> Canonical:
    try:
        if len(raw) > limits.FORMULA_TOKENS:
            raise ReadError(f"the formula is longer than {limits.FORMULA_TOKENS:,} tokens")
        writer = _Writer()
        writer.formula(_nest(raw))
    except ReadError as error:
        return Canonical(signs(raw), (), str(error))
    return Canonical(*pair_bars(writer.out, writer.labels), "")


def signs(raw: Iterable[Token]) -> tuple[Token, ...]:
    """What is kept of a formula that cannot be read: its relation signs, so that each can be reported."""
    found = {token.span: CANONICAL.get(token.text, token.text) for token in raw}
    return tuple(Token(text, span) for span, text in found.items() if text in RELATIONS)


def plain(items: Iterable[Item]) -> str:
    """The words in `items`, without markup."""
    return " ".join("".join(map(_plain, _flat(items))).split())


def _plain(token: Token) -> str:
    text = token.text
    if text in spellings.SPACES or text in (r"\quad", r"\qquad", "\\\\"):
        return " "
    if text[0] != "\\":
        return "" if text in "{}$" else text
    markup = text in _HANDLERS and text not in spellings.OPERATOR_NAMES or text in spellings.FONT_SWITCHES
    return "" if markup else text[1:]


def _flat(items: Iterable[Item]) -> Iterator[Token]:
    for item in items:
        if isinstance(item, Group):
            yield from _flat(item.items)
        else:
            yield item


def _nest(raw: Sequence[Token]) -> list[Item]:
    opened: list[tuple[Token, list[Item]]] = []
    items: list[Item] = []
    for token in raw:
        if token.text == "{" or token.text.startswith(r"\begin{"):
            if len(opened) == limits.NESTING:
                raise ReadError(_TOO_DEEP)
            opened.append((token, items))
            items = []
        elif token.text == "}" or token.text.startswith(r"\end{"):
            if not opened:
                raise ReadError(f"{token.text} closes nothing")
            opener, outer = opened.pop()
            if (opener.text == "{") != (token.text == "}"):
                raise ReadError(f"{opener.text} is closed by {token.text}")
            outer.append(Group(opener, items, token))
            items = outer
        else:
            items.append(token)
    if opened:
        raise ReadError(f"{opened[-1][0].text} is never closed")
    return items


def _text(item: Item) -> str:
    return item.opener.text if isinstance(item, Group) else item.text


def _solid(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if _text(item) not in BLANK and _text(item) not in spellings.SPACES]


class _Writer:
    """Takes items from the front of `queue` and writes canonical tokens to `out`."""

    def __init__(self) -> None:
        self.out: list[Token] = []
        self.labels: list[tuple[str, int]] = []
        self.queue: deque[Item] = deque()
        self.spaced = False
        self.depth = 0
        self.lefts: list[tuple[str, int]] = []  # each open `\left`: its delimiter, and where in `out`
        self.whole_display: Group | None = None

    def formula(self, items: list[Item]) -> None:
        inner = items
        while len(groups := [item for item in _solid(inner) if _text(item) not in (".", ",")]) == 1:
            if not isinstance(groups[0], Group) or _text(groups[0]) == "{":
                break
            self.whole_display, inner = groups[0], groups[0].items
        self.write(items)

    def write(self, items: Sequence[Item]) -> None:
        outer, self.queue = self.queue, deque(_prefixed(items))
        while self.queue:
            self.step()
        self.queue = outer

    def step(self) -> None:
        self.depth += 1
        if self.depth > 2 * limits.NESTING:
            raise ReadError(_TOO_DEEP)
        item = self.queue.popleft()
        if isinstance(item, Group):
            self.braces(item) if item.opener.text == "{" else self.environment(item)
        elif item.word:
            self.word(item.text, item.span)
        elif is_run(item):
            self.queue.extendleft(reversed(characters(item)))
        else:
            text = CANONICAL.get(item.text, item.text)
            if handler := _HANDLERS.get(text):
                handler(self, Token(text, item.span))
            elif text.isascii():
                self.emit(text, item.span)
            else:
                self.unicode(item)
        self.depth -= 1

    def emit(self, text: str, span: Span, note: str = "") -> None:
        spaced, self.spaced = self.spaced, False
        if self.out and not self.out[-1].word:
            last = self.out[-1]
            pair = last.text, text
            if sign := spellings.PAIRS.get(pair) or (not spaced and spellings.LIGATURES.get(pair)):
                self.out[-1] = last._replace(text=sign, span=joined(last.span, span))
                return
            if pair == (".", ".") and not spaced:
                self.out[-1] = last._replace(text=r"\dots", span=joined(last.span, span))
                return
        self.out.append(Token(text, span, False, spaced, note))

    def word(self, text: str, span: Span) -> None:
        spaced, self.spaced = self.spaced, False
        if text in ("max", "min") and self.out and self.out[-1].word and self.out[-1].text == "arg":
            arg = self.out.pop()
            text, span, spaced = "arg" + text, joined(arg.span, span), arg.spaced
        self.out.append(Token(re.sub(r"^[Aa]rg ?(?=max$|min$)", "arg", text), span, True, spaced))

    def peek(self) -> str:
        """The next item after white space, which is taken."""
        while self.queue and _text(self.queue[0]) in BLANK:
            self.queue.popleft()
            self.spaced = True
        return _text(self.queue[0]) if self.queue else ""

    def take(self) -> list[Item]:
        """The content of the next argument."""
        spaced, following = self.spaced, self.peek()
        self.spaced = spaced
        if not following:
            return []
        item = self.queue.popleft()
        if isinstance(item, Group):
            return item.items if following == "{" else [item]
        if is_run(item):
            item, *rest = characters(item)
            self.queue.extendleft(reversed(rest))
        return [item]

    def option(self, opener: str = "[", closer: str = "]") -> list[Item]:
        """The content of an option that follows at once."""
        if not self.queue or _text(self.queue[0]) != opener:
            return []
        length = next((at for at in range(min(len(self.queue), 40)) if _text(self.queue[at]) == closer), -1)
        return [self.queue.popleft() for _ in range(length + 1)][1:-1]

    def skip_modifiers(self) -> None:
        if self.queue and _text(self.queue[0]) == "*":
            self.queue.popleft()
        self.option("<", ">")
        self.option()

    def braced(self, items: Sequence[Item], opener: Span, closer: Span | None = None) -> None:
        self.emit("{", opener)
        self.write(items)
        self.emit("}", closer or self.out[-1].span)

    def enclose(self, start: int, closer: Span) -> None:
        """Put braces round what has been written since `start`."""
        first = self.out[start] if start < len(self.out) else Token("", closer)
        self.out.insert(start, Token("{", first.span, spaced=first.spaced))
        self.out.append(Token("}", closer))

    def argument(self) -> None:
        """Write the next argument: one token, or else in braces."""
        start = len(self.out)
        while self.peek() and len(self.out) == start:
            if isinstance(group := self.queue[0], Group) and group.opener.text == "{":
                self.queue.popleft()
                return self.braced(group.items, group.opener.span, group.closer.span)
            self.step()
        if len(self.out) > start + 1:
            self.enclose(start, self.out[-1].span)
        return None

    def braces(self, group: Group) -> None:
        """Braces that are no argument vanish where they only limit a style, or hold a lone sign or word."""
        solid = _solid(group.items)
        if not solid or _text(solid[0]) in (r"\color", r"\displaystyle", r"\textstyle", *spellings.FONT_SWITCHES):
            if not any(_text(item) in spellings.INFIX for item in solid):
                return self.write(group.items)
        start = len(self.out)
        self.braced(group.items, group.opener.span, group.closer.span)
        if len(self.out) == start + 3:
            opener, only, _ = self.out[start:]
            if only.word or only.text in RELATIONS or only.text in ("+", "-", r"\times", r"\cdot", "|"):
                self.out[start:] = [only._replace(spaced=opener.spaced or only.spaced)]
        return None

    def environment(self, group: Group) -> None:
        name, outer, self.queue = group.opener.text, self.queue, deque(group.items)
        if re.match(r"\[[tbclr]\]", "".join(map(_text, group.items[:3]))):
            self.option()
        if name in spellings.WITH_COLUMNS:
            self.option()
            self.take()
        items, self.queue = list(self.queue), outer
        has_relations = any(CANONICAL.get(_text(item), _text(item)) in RELATIONS for item in items)
        after_brace = self.lefts and self.lefts[-1] == (r"\{", len(self.out) - 1)
        ahead = _solid(self.queue[at] for at in range(min(len(self.queue), 6)))
        if after_brace and list(map(_text, ahead[:2])) == [r"\right", "."]:
            self.spaced = self.out.pop().spaced
            name = r"\begin{cases}"
        if name in spellings.LAYOUTS or (name == r"\begin{array}" and group is self.whole_display and has_relations):
            return self.write(items)
        kind = "cases" if name in spellings.CASES else "matrix" if name in spellings.MATRICES else name[7:-1]
        bar = {r"\begin{vmatrix": "vert", r"\begin{Vmatrix": "Vert"}.get(name.rstrip("*}"))
        if bar:
            self.emit(rf"\l{bar}", group.opener.span)
        self.emit(rf"\begin{{{kind}}}", group.opener.span)
        self.write(items)
        if self.out[-1].text == "\\\\":
            self.out.pop()
        self.emit(rf"\end{{{kind}}}", group.closer.span)
        if bar:
            self.emit(rf"\r{bar}", group.closer.span)
        return None

    def unicode(self, token: Token) -> None:
        if token.text in ACCENT_OF and self.out:
            letter = self.out.pop()
            self.out += [Token(ACCENT_OF[token.text], token.span, spaced=letter.spaced), letter._replace(spaced=False)]
        elif script := script_of(token.text):
            run = [token]
            while self.queue and isinstance(item := self.queue[0], Token) and script_of(item.text[0]) == script:
                self.queue.popleft()
                run += self.first_character(item)
            self.emit(script, token.span)
            self.braced([new for old in run for new in made(spelled_out(old.text), old.span)], token.span)
        elif (latex := spelled_out(token.text)) != token.text:
            self.write(_nest(made(latex, token.span)))
        else:
            self.emit(token.text, token.span)

    def first_character(self, token: Token) -> list[Token]:
        first, *rest = characters(token)
        self.queue.extendleft(reversed(rest))
        return [first]

    # What each command does. `_HANDLERS` below says which has which.

    def space(self, _: Token) -> None:
        self.spaced = True

    def nothing(self, _: Token) -> None:
        pass

    def wide_space(self, token: Token) -> None:
        self.skip_modifiers()
        if token.text in (r"\hspace", r"\mspace"):
            length = "".join(item.text for item in _flat(self.take()))
        else:
            length = ""
            while self.queue and len(length) < 12 and not _LENGTH.fullmatch(length):
                length += _text(self.queue.popleft())
        found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", length)
        self.spaced = True
        if found and float(found[1]) * _POINTS.get(found[2], 0) >= 10:
            self.emit(r"\quad", token.span)

    def row(self, token: Token) -> None:
        self.emit(token.text, token.span)
        if self.queue and _text(self.queue[0]) == "*":
            self.queue.popleft()
        if re.match(r"\[\s*-?[\d.]*\s*(pt|em|ex|mm|cm|in|\\[a-z]+(skip|amount)|\\jot)\s*\]", self.ahead(12)):
            self.option()

    def ahead(self, count: int) -> str:
        return "".join(_text(self.queue[at]) for at in range(min(count, len(self.queue))))

    def dropped(self, token: Token) -> None:
        self.skip_modifiers()
        for _ in range(spellings.DROPPED[token.text]):
            self.take()

    def wrapper(self, token: Token) -> None:
        self.skip_modifiers()
        for _ in range(spellings.WRAPPERS[token.text]):
            self.take()
        if self.peek() == "{":
            self.write(self.take())

    def label(self, _: Token) -> None:
        self.labels.append(("".join(token.text for token in _flat(self.take())).strip(), len(self.out)))

    def reference(self, token: Token) -> None:
        self.word(f"({plain(self.take())})", token.span)

    def with_arguments(self, token: Token) -> None:
        self.emit(token.text, token.span)
        if token.text == r"\sqrt" and self.peek() in ("[", "("):
            return
        for _ in range(spellings.ARITY[token.text]):
            self.argument()

    def delimiter(self, token: Token) -> None:
        name = token.text
        side = "l" if name.endswith(("left", "l")) else "r" if name.endswith(("right", "r")) else ""
        side = "m" if name.endswith(("middle", "m")) else side
        if not self.peek() or not isinstance(following := self.queue[0], Token):
            return
        text, span = CANONICAL.get(following.text, following.text), joined(token.span, following.span)
        if name.endswith("left"):
            self.lefts.append((text, len(self.out)))
        elif name.endswith("right") and self.lefts:
            opener, start = self.lefts.pop()
            if opener == "." and text in ("|", r"\rvert") and start < len(self.out):
                self.enclose(start, span)
                side, text = "", "|"
        if not text[0].isalnum() and text not in _HANDLERS:
            self.queue.popleft()
            if text != ".":
                self.emit(_SIDED.get((side, text), text), span)

    def operator_name(self, token: Token) -> None:
        self.word(token.text[1:].replace("bmod", "mod"), token.span)

    def upright(self, token: Token) -> None:
        if self.queue and _text(self.queue[0]) == "*":
            self.queue.popleft()
        items = self.take()
        solid = _solid(items)
        if all(isinstance(item, Token) and not item.text.startswith("\\") for item in solid) and re.fullmatch(
            r"[^\W\d_][^\W_]*(?:[-. ]+[^\W\d_]+)*\.?", text := plain(items)
        ):
            self.word(text, self.through(token, items))
        else:
            self.write(items)

    def text(self, token: Token) -> None:
        items = self.take()
        solid = _solid(items)
        if token.text == r"\textbf" and re.fullmatch(r"[A-Z]{0,2}[a-z]?|\d|\\[A-Za-z]+", "".join(map(_text, solid))):
            solid = [Token(r"\bf", token.span), *solid]
        if solid and spellings.FONT_SWITCHES.get(_text(solid[0])) == r"\mathbf" and " " not in plain(solid):
            return self.write(solid)
        pieces: list[list[Item]] = [[]]
        for item in items:
            pieces.append([]) if _text(item) in ("$", r"\(", r"\)") else pieces[-1].append(item)
        for number, piece in enumerate(pieces):
            words = plain(piece)
            lone_command = len(solid) <= 2 and any(
                _text(item)[1:].isalpha() and _text(item)[0] == "\\" for item in piece
            )
            if number % 2 or lone_command or not re.search(r"[^\W\d_]|\(", words):
                self.write(piece)
            else:
                self.spaced |= not _solid(piece[:1])
                self.word(words, self.through(token, piece))
                self.spaced = not _solid(piece[-1:])
        return None

    def through(self, command: Token, items: Sequence[Item]) -> Span:
        """From a command to the brace that closes its argument."""
        span = command.span
        for token in _flat(items):
            span = joined(span, token.span)
        closed = span != command.span and span.source.text.startswith("}", span.end)
        return span._replace(end=span.end + closed)

    def font_switch(self, token: Token) -> None:
        rest = [item for item in self.queue if _text(item) != "$"]
        self.queue.clear()
        while rest and _text(rest[0]) in BLANK:
            del rest[0]
        closer = Token("}", self.through(token, rest) if not rest else _last(rest).span)
        self.queue += [
            Token(spellings.FONT_SWITCHES[token.text], token.span),
            Group(Token("{", token.span), rest, closer),
        ]

    def brace_with_remark(self, token: Token) -> None:
        if token.text == r"\cancelto":
            self.take()
        self.option()
        self.braced(self.take(), token.span)
        if token.text != r"\cancelto" and self.peek() == ("_" if "under" in token.text else "^"):
            self.queue.popleft()
            remark = self.take()
            if remark and _text(remark[0]) in _HANDLERS and len(remark) == 1 and self.ahead(1) == "{":
                self.take()

    def stacked(self, token: Token) -> None:
        above, base = self.take(), self.take()
        start = len(self.out)
        self.write(base)
        written = self.out[start:]
        if len(written) == 1 and written[0].text in RELATIONS:
            note = " ".join(filter(None, (written[0].note, plain(above))))
            defines = written[0].text == "=" and note in spellings.DEFINING_NOTES
            self.out[start] = written[0]._replace(text=":=" if defines else written[0].text, note=note)
        elif token.text == r"\underset" or (written and written[0].text in (r"\sum", r"\prod", r"\int")):
            self.emit("_" if token.text == r"\underset" else "^", token.span)
            self.braced(above, token.span)
        elif accent := {"wedge": r"\hat", "sim": r"\tilde", "-": r"\bar"}.get(plain(above)):
            self.enclose(start, token.span)
            self.out.insert(start, Token(accent, token.span))

    def labelled_arrow(self, token: Token) -> None:
        below = self.option()
        self.emit(spellings.LABELLED_ARROWS[token.text], token.span, plain(self.take()) or plain(below))

    def substack(self, token: Token) -> None:
        rows = [Token(",", token.span) if _text(item) == "\\\\" else item for item in self.take()]
        self.braced(rows, token.span)


def _last(items: Sequence[Item]) -> Token:
    return items[-1].closer if isinstance(items[-1], Group) else items[-1]


def _prefixed(items: Sequence[Item]) -> Sequence[Item]:
    """`a \\over b` as `\\frac{a}{b}`."""
    for at, item in enumerate(items):
        if isinstance(item, Token) and item.text in spellings.INFIX:
            opener, closer = Token("{", item.span), Token("}", item.span)
            halves = (Group(opener, list(half), closer) for half in (items[:at], items[at + 1 :]))
            return [Token(spellings.INFIX[item.text], item.span), *halves]
    return items


_HANDLERS: dict[str, Callable[[_Writer, Token], None]] = {
    name: handler
    for names, handler in (
        (BLANK | spellings.SPACES, _Writer.space),
        (spellings.STYLES | {"$", r"\(", r"\)"}, _Writer.nothing),
        (spellings.commands("hspace mspace hskip mskip kern mkern"), _Writer.wide_space),
        (["\\\\"], _Writer.row),
        (spellings.DROPPED, _Writer.dropped),
        (spellings.WRAPPERS, _Writer.wrapper),
        ([r"\label"], _Writer.label),
        (spellings.commands("eqref ref cref Cref autoref"), _Writer.reference),
        (spellings.ARITY, _Writer.with_arguments),
        (spellings.SIZES, _Writer.delimiter),
        (spellings.OPERATOR_NAMES, _Writer.operator_name),
        (spellings.UPRIGHT, _Writer.upright),
        (spellings.TEXT, _Writer.text),
        (spellings.FONT_SWITCHES, _Writer.font_switch),
        (spellings.commands("underbrace overbrace underbracket overbracket cancelto"), _Writer.brace_with_remark),
        (spellings.commands("overset underset stackrel"), _Writer.stacked),
        (spellings.LABELLED_ARROWS, _Writer.labelled_arrow),
        ([r"\substack"], _Writer.substack),
    )
    for name in names
}

"""Writes a nested formula out as canonical tokens. What each command does is in `canonical`."""

import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from string import ascii_letters, digits

from derive.reading.blocks import ReadError, Remark, Span, Token, joined
from derive.reading.documents import limits, spellings
from derive.reading.documents.groups import TOO_DEEP, Item, TokenGroup, nest, prefixed, solid, text_of
from derive.reading.documents.lexer import BLANK, characters, is_run, made, raw
from derive.reading.documents.spellings import CANONICAL, RELATIONS, VARIANTS
from derive.reading.documents.symbols import ACCENT_OF, script_of, spelled_out
from derive.reading.names import GREEK

_STYLES = frozenset((r"\color", *spellings.FONT_SWITCHES))
_BARE_TABLES = (r"\begin{array}", r"\begin{matrix}")
_ROWS = spellings.LAYOUTS | {r"\begin{array}"}
_JOINING = frozenset(second for _, second in (*spellings.LIGATURES, *spellings.PAIRS))
_ARG = re.compile(r"[Aa]rg ?(?:max|min)")
# Most tokens are written just as they are.
_AS_WRITTEN = frozenset((*ascii_letters, *digits, *"+-*/()[],;!|&'", *("\\" + name for name in GREEK))) - {*CANONICAL}


class Writer:
    """Takes items from the front of `queue` and writes canonical tokens to `out`."""

    def __init__(self, handlers: Mapping[str, "Handler"], has_infix: bool) -> None:
        self.handlers = handlers
        self.has_infix = has_infix  # such as `\over`
        self.out: list[Token] = []
        self.labels: list[tuple[str, int]] = []
        self.remarks: list[Remark] = []
        self.queue: deque[Item] = deque()
        self.spaced = False
        self.depth = 0
        self.lefts: list[tuple[str, int]] = []  # each open `\left`: its delimiter, and where in `out`
        self.whole_display: TokenGroup | None = None

    def find_whole_display(self, items: list[Item]) -> None:
        inner = items
        while len(groups := [item for item in solid(inner) if text_of(item) not in (".", ",")]) == 1:
            if not isinstance(groups[0], TokenGroup) or text_of(groups[0]) == "{":
                break
            self.whole_display, inner = groups[0], groups[0].items

    def write(self, items: Sequence[Item]) -> None:
        outer, out = self.queue, self.out
        queue = self.queue = deque(prefixed(items) if self.has_infix else items)
        while queue:
            item = queue[0]
            if isinstance(item, TokenGroup) or item.word:
                self.step()
            elif item.text in _AS_WRITTEN:
                queue.popleft()
                out.append(raw(item.text, item.span, True) if self.spaced else item)
                self.spaced = False
            elif item.text in BLANK:
                queue.popleft()
                self.spaced = True
            else:
                self.step()
        self.queue = outer

    def step(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING + 1:
            raise ReadError(TOO_DEEP)
        item = self.queue.popleft()
        if isinstance(item, TokenGroup):
            self.braces(item) if item.opener.text == "{" else self.environment(item)
        elif item.word:
            self.word(item.text, item.span)
        elif item.text[0] not in "\\^_" and is_run(item):
            self.queue.extendleft(reversed(characters(item)))
        else:
            text = CANONICAL.get(item.text, item.text)
            start = len(self.out)
            if handler := self.handlers.get(text):
                handler(self, item if text == item.text else raw(text, item.span))
            elif text.isascii():
                self.emit(text, item.span)
            else:
                self.unicode(item)
            if item.text in VARIANTS:
                self.out[start] = self.out[start]._replace(variant=VARIANTS[item.text])
        self.depth -= 1

    def emit(self, text: str, span: Span) -> None:
        spaced, self.spaced = self.spaced, False
        if text in _JOINING and self.out and not self.out[-1].word:
            last = self.out[-1]
            pair = last.text, text
            if sign := spellings.PAIRS.get(pair) or (not spaced and spellings.LIGATURES.get(pair)):
                self.out[-1] = last._replace(text=sign, span=joined(last.span, span))
                return
        self.out.append(raw(text, span, spaced))

    def word(self, text: str, span: Span) -> None:
        spaced, self.spaced = self.spaced, False
        if text in ("max", "min") and self.out and self.out[-1].word and self.out[-1].text == "arg":
            arg = self.out.pop()
            text, span, spaced = "arg" + text, joined(arg.span, span), arg.spaced
        self.out.append(Token("arg" + text[-3:] if _ARG.fullmatch(text) else text, span, True, spaced))

    def peek(self) -> str:
        """Skip white space, and return the text of the next item."""
        while self.queue:
            if (text := text_of(self.queue[0])) not in BLANK:
                return text
            self.queue.popleft()
            self.spaced = True
        return ""

    def take(self) -> list[Item]:
        """Take the content of the next argument."""
        spaced, following = self.spaced, self.peek()
        self.spaced = spaced
        if not following:
            return []
        item = self.queue.popleft()
        if isinstance(item, TokenGroup):
            return item.items if following == "{" else [item]
        if is_run(item):
            item, *rest = characters(item)
            self.queue.extendleft(reversed(rest))
        return [item]

    def option(self, opener: str = "[", closer: str = "]") -> list[Item]:
        """Take the content of an option, if one follows at once."""
        if not self.queue or text_of(self.queue[0]) != opener:
            return []
        length = next((at for at in range(min(len(self.queue), 40)) if text_of(self.queue[at]) == closer), -1)
        return [self.queue.popleft() for _ in range(length + 1)][1:-1]

    def ahead(self, count: int) -> str:
        return "".join(text_of(self.queue[at]) for at in range(min(count, len(self.queue))))

    def skip_modifiers(self) -> None:
        if self.queue and text_of(self.queue[0]) == "*":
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
        while len(self.out) == start and (text := self.peek()):
            item = self.queue[0]
            if isinstance(item, TokenGroup) and text == "{":
                self.queue.popleft()
                return self.braced(item.items, item.opener.span, item.closer.span)
            if isinstance(item, Token) and text in _AS_WRITTEN and not item.word and not self.spaced:
                self.queue.popleft()
                return self.out.append(item)
            self.step()
        if len(self.out) > start + 1:
            self.enclose(start, self.out[-1].span)
        return None

    def braces(self, group: TokenGroup) -> None:
        """Write a group that is no argument. Its braces go if they hold a style, sign, word, cell or bracket."""
        content = solid(group.items)
        styled = not content or text_of(content[0]) in _STYLES or text_of(content[-1]) in _ROWS
        is_cell = (not self.out or self.out[-1].text in ("&", "\\\\", r"\quad")) and _is_stretch(content)
        if (styled or is_cell) and not any(text_of(item) in spellings.INFIX for item in content):
            return self.write(group.items)
        start = len(self.out)
        self.braced(group.items, group.opener.span, group.closer.span)
        if len(self.out) == start + 3:
            opener, only, _ = self.out[start:]
            if only.word or only.text in RELATIONS or only.text in ("+", "-", r"\times", r"\cdot", "|"):
                self.out[start:] = [only._replace(spaced=opener.spaced or only.spaced)]
        elif _is_one_bracket(inside := self.out[start + 1 : -1]):  # as in p{(x | y)}
            self.out[start:] = inside
        return None

    def environment(self, group: TokenGroup) -> None:
        name, outer, self.queue = group.opener.text, self.queue, deque(group.items)
        if re.match(r"\[[tbclr]\]", "".join(map(text_of, group.items[:3]))):
            self.option()
        if name in spellings.WITH_COLUMNS:
            self.option()
            self.take()
        items, self.queue = list(self.queue), outer
        cells = (item.items for item in items if isinstance(item, TokenGroup) and text_of(item) == "{")
        has_relations = _has_relation(items) or any(map(_has_relation, cells))
        after_brace = self.lefts and self.lefts[-1] == (r"\{", len(self.out) - 1)
        ahead = solid(self.queue[at] for at in range(min(len(self.queue), 6)))
        if after_brace and list(map(text_of, ahead[:2])) == [r"\right", "."]:
            self.spaced = self.out.pop().spaced
            name = r"\begin{cases}"
        is_whole = name == r"\begin{array}" and group is self.whole_display and has_relations
        if name in spellings.LAYOUTS or is_whole or name in _BARE_TABLES and _breaks_a_formula(items):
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
                first, *rest = characters(item)
                self.queue.extendleft(reversed(rest))
                run.append(first)
            self.emit(script, token.span)
            self.braced([new for old in run for new in made(spelled_out(old.text), old.span)], token.span)
        elif (latex := spelled_out(token.text)) != token.text:
            self.write(nest(made(latex, token.span)))
        else:
            self.emit(token.text, token.span)


def _has_relation(items: Sequence[Item]) -> bool:
    return any(CANONICAL.get(text_of(item), text_of(item)) in RELATIONS for item in items)


def _is_one_bracket(tokens: Sequence[Token]) -> bool:
    if len(tokens) < 3 or tokens[0].text + tokens[-1].text not in ("()", "[]"):
        return False
    steps = ((token.text in ("(", "[")) - (token.text in (")", "]")) for token in tokens)
    *within, last = accumulate(steps)
    return all(within) and not last


def _is_stretch(content: Sequence[Item]) -> bool:
    """Whether braces hold an equation or a row's continuation, as each cell does that an equation editor writes."""
    texts = [text_of(item) for item in content]
    if "=" not in texts:
        return len(texts) > 1 and _has_relation(content[:1])
    before = texts[: texts.index("=")]
    return sum(map(before.count, ("(", "[", r"\{"))) == sum(map(before.count, (")", "]", r"\}")))


def _breaks_a_formula(items: Sequence[Item]) -> bool:
    """Whether a table is one formula broken into rows: a cell starts with `=`, or a row with `+` in a single column."""
    texts = [CANONICAL.get(text_of(item), text_of(item)) for item in solid(items)]
    texts = [text for text in texts if text not in spellings.STYLES]
    marks = [text for text in texts if text not in ("&", r"\quad")]
    starts = {after for text, after in pairwise(marks) if text == "\\\\"}
    return "=" in starts or ("&", "=") in pairwise(texts) or "+" in starts and "&" not in texts and len(marks) > 8


Handler = Callable[[Writer, Token], None]

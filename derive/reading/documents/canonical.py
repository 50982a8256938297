"""The raw tokens of one formula, with macros expanded, to canonical tokens."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from string import ascii_letters
from typing import NamedTuple

from derive.reading.blocks import ReadError, Remark, Span, Token, joined
from derive.reading.documents import limits, spellings
from derive.reading.documents.bars import pair_bars
from derive.reading.documents.groups import Item, TokenGroup, flat, nest, plain, solid, text_of
from derive.reading.documents.lexer import BLANK, made
from derive.reading.documents.spellings import CANONICAL, RELATIONS
from derive.reading.documents.writer import Handler, Writer
from derive.reading.functions import function_named
from derive.reading.names import GREEK

_SIDED = {("l", "|"): r"\lvert", ("r", "|"): r"\rvert", ("l", r"\|"): r"\lVert", ("r", r"\|"): r"\rVert"}
_SIDED |= {("l", "<"): r"\langle", ("r", ">"): r"\rangle", ("m", "|"): r"\mid"}
_ARRAYS = spellings.environments("array")
_BARS = spellings.commands("vert lvert mid") | spellings.environments("vmatrix") | {"|", "∣"}
_ACCENTS_ABOVE = {"wedge": r"\hat", "sim": r"\tilde", "-": r"\bar", "rightarrow": r"\mathbf", "to": r"\mathbf"}
_LETTERS = frozenset((*ascii_letters, *GREEK))
_LENGTH = re.compile(r"\s*(-?[\d.]*)\s*(pt|em|ex|mm|cm|in|mu|\\[a-z]+)\s*")
_CALL = re.compile(r"[A-Za-z]+[(\[][\w,|]{1,5}[)\]]")
_OVERSTRUCK = {"IE": "E", "IP": "P", "IR": "R", "IN": "N", "11": "1", "1I": "1", "1l": "1"}
_BOLD_SYMBOLS = re.compile(r"[A-Z]{0,2}[a-z]?'*|[u-z]{2}|(?:[A-Za-z]{1,2}')+[A-Za-rt-z]{1,2}|\d|\\[A-Za-z]+")
_POINTS = {"pt": 1, "em": 10, "ex": 4.3, "mm": 2.8, "cm": 28, "in": 72, "mu": 0.55}


class Canonical(NamedTuple):
    tokens: tuple[Token, ...]
    labels: tuple[tuple[str, int], ...]
    problem: str
    remarks: tuple[Remark, ...] = ()


def canonical(raw: Sequence[Token]) -> Canonical:
    texts = {token.text for token in raw}
    writer = Writer(_HANDLERS, has_infix=not texts.isdisjoint(spellings.INFIX))
    try:
        if len(raw) <= limits.FORMULA_TOKENS:
            items = nest(raw)
            if not texts.isdisjoint(_ARRAYS):
                writer.find_whole_display(items)
            writer.write(items)
        if max(len(raw), len(writer.out)) > limits.FORMULA_TOKENS:
            raise ReadError(f"the formula is longer than {limits.FORMULA_TOKENS:,} tokens")
    except ReadError as error:
        return Canonical(signs(raw), (), str(error))
    if texts.isdisjoint(_BARS):
        return Canonical(tuple(writer.out), tuple(writer.labels), "", tuple(writer.remarks))
    return Canonical(*pair_bars(writer.out, writer.labels), "", tuple(writer.remarks))


def signs(raw: Iterable[Token]) -> tuple[Token, ...]:
    """The relation signs among raw tokens. They are kept from an unreadable formula, so that each can be reported."""
    found = {token.span: CANONICAL.get(token.text, token.text) for token in raw}
    return tuple(Token(text, span) for span, text in found.items() if text in RELATIONS)


def _space(writer: Writer, _: Token) -> None:
    writer.spaced = True


def _explicit_space(writer: Writer, token: Token) -> None:
    """Write a spacing command. A run of them that is as wide as a quad becomes `\\quad`."""
    run = takewhile(lambda text: text in BLANK or text in spellings.WIDTHS, map(text_of, islice(writer.queue, 8)))
    width = sum(spellings.WIDTHS.get(text, 0) for text in (token.text, *run))
    writer.spaced = True
    if width >= 4 and writer.out and writer.out[-1].text != r"\quad":
        writer.emit(r"\quad", token.span)
        writer.spaced = True


def _backspace(writer: Writer, token: Token) -> None:
    """Write two characters that are set on top of each other, as in `I\\!E` and `1\\!\\!1`, in blackboard bold."""
    writer.spaced = True
    last = writer.out[-1].text if writer.out else ""
    if last in ("I", "1") and (letter := _OVERSTRUCK.get(last + writer.peek())):
        first, second = writer.out.pop(), writer.take()
        writer.spaced = first.spaced
        writer.write(nest(made(rf"\mathbb{{{letter}}}", joined(first.span, _last(second).span))))


def _character(writer: Writer, token: Token) -> None:
    """Write the character that MathJax's `\\unicode` gives by its number."""
    code = re.fullmatch(r"0?x([\dA-Fa-f]{2,5})|(\d{2,6})", plain(writer.take()))
    character = chr(int(code[1], 16) if code[1] else int(code[2])) if code else ""
    writer.write([Token(character if character.isprintable() and not character.isascii() else "?", token.span)])


def _nothing(writer: Writer, _: Token) -> None:
    pass


def _wide_space(writer: Writer, token: Token) -> None:
    writer.skip_modifiers()
    if token.text in (r"\hspace", r"\mspace"):
        length = "".join(item.text for item in flat(writer.take()))
    else:
        length = ""
        while writer.queue and len(length) < 12 and not _LENGTH.fullmatch(length):
            length += text_of(writer.queue.popleft())
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", length)
    writer.spaced = True
    if length.lstrip().startswith("-"):
        _backspace(writer, token)
    elif found and float(found[1]) * _POINTS.get(found[2], 0) >= 10:
        writer.emit(r"\quad", token.span)


def _row(writer: Writer, token: Token) -> None:
    writer.emit(token.text, token.span)
    if writer.queue and text_of(writer.queue[0]) == "*":
        writer.queue.popleft()
    if re.match(r"\[\s*-?[\d.]*\s*(pt|em|ex|mm|cm|in|\\[a-z]+(skip|amount)|\\jot)\s*\]", writer.ahead(12)):
        writer.option()


def _dropped(writer: Writer, token: Token) -> None:
    writer.skip_modifiers()
    for _ in range(spellings.DROPPED[token.text]):
        writer.take()


def _wrapper(writer: Writer, token: Token) -> None:
    writer.skip_modifiers()
    for _ in range(spellings.WRAPPERS[token.text]):
        writer.take()
    if writer.peek() == "{":
        writer.write(writer.take())


def _overlay(writer: Writer, token: Token) -> None:
    """Write what a slide shows last of two `\\only` in a row, and the first of the two texts of an `\\alt`."""
    is_open = "-" in map(text_of, writer.option("<", ">")[-1:])
    content = writer.take()
    if token.text == r"\alt":
        writer.take()
    is_replaced = token.text == r"\only" == writer.peek() and not is_open
    writer.write([] if is_replaced else content)


def _underline(writer: Writer, token: Token) -> None:
    start = len(writer.out)
    writer.write(writer.take())
    if len(writer.out) == start + 1 and not (letter := writer.out[start]).word and letter.text.lstrip("\\").isalpha():
        writer.out[start] = letter._replace(variant=token.text)


def _label(writer: Writer, _: Token) -> None:
    writer.labels.append(("".join(token.text for token in flat(writer.take())).strip(), len(writer.out)))


def _reference(writer: Writer, token: Token) -> None:
    writer.word(f"({plain(writer.take())})", token.span)


def _with_arguments(writer: Writer, token: Token) -> None:
    writer.emit(token.text, token.span)
    if token.text == r"\sqrt" and writer.peek() in ("[", "("):
        return
    for _ in range(spellings.ARITY[token.text]):
        writer.argument()


def _delimiter(writer: Writer, token: Token) -> None:
    name = token.text
    side = "l" if name.endswith(("left", "l")) else "r" if name.endswith(("right", "r")) else ""
    side = "m" if name.endswith(("middle", "m")) else side
    if not writer.peek() or not isinstance(following := writer.queue[0], Token):
        return
    text, span = CANONICAL.get(following.text, following.text), joined(token.span, following.span)
    if name.endswith("left"):
        writer.lefts.append((text, len(writer.out)))
    elif name.endswith("right") and writer.lefts:
        opener, start = writer.lefts.pop()
        if opener == "." and text in ("|", r"\rvert") and start < len(writer.out):
            writer.enclose(start, span)
            side, text = "", "|"
    if not text[0].isalnum() and text not in _HANDLERS:
        writer.queue.popleft()
        if text != ".":
            writer.emit(_SIDED.get((side, text), text), span)


def _transpose(writer: Writer, token: Token) -> None:
    """Write `\\top`, adding a `^` where it came from an undefined `\\T` that stands for `^\\top`."""
    if writer.out and writer.out[-1].text not in ("^", "{", "-", "(") and token.span.text != r"\top":
        writer.emit("^", token.span)
    writer.emit(token.text, token.span)


def _operator_name(writer: Writer, token: Token) -> None:
    writer.word(token.text[1:].replace("bmod", "mod"), token.span)


def _upright(writer: Writer, token: Token) -> None:
    if writer.queue and text_of(writer.queue[0]) == "*":
        writer.queue.popleft()
    items = writer.take()
    content = solid(items)
    if len(content) == 1 and isinstance(content[0], TokenGroup) and text_of(content[0]) == "{":
        items = content[0].items  # as in {\rm{Var}}
        content = solid(items)
    if all(isinstance(item, Token) and not item.text.startswith("\\") for item in content) and re.fullmatch(
        r"(?!I [EPR]$)[^\W\d_][^\W_]*(?:[-. ]+[^\W\d_]+)*\.?", text := plain(items)
    ):
        if re.fullmatch("d[t-z]", text):  # a differential
            writer.word("d", token.span)
            writer.emit(text[1], _through(token, items))
        else:
            writer.word(text, _through(token, items))
    else:
        writer.write(items)


def _in_text(writer: Writer, token: Token) -> None:
    items = writer.take()
    content = solid(items)
    if token.text == r"\textbf" and _BOLD_SYMBOLS.fullmatch("".join(map(text_of, content))):
        content = [Token(r"\bf", token.span), *content]
    if content and spellings.FONT_SWITCHES.get(text_of(content[0])) == r"\mathbf" and " " not in plain(content):
        return writer.write(content)
    pieces: list[list[Item]] = [[]]
    for item in items:
        pieces.append([]) if text_of(item) in ("$", r"\(", r"\)") else pieces[-1].append(item)
    for number, piece in enumerate(pieces):
        words = plain(piece)
        lone_command = len(content) <= 2 and any(
            text_of(item)[1:].isalpha() and text_of(item)[0] == "\\" for item in piece
        )
        if number % 2 or lone_command or not re.search(r"[^\W\d_]|\(", words) or _is_formula(words):
            writer.write(piece)
        else:
            writer.spaced |= not solid(piece[:1])
            writer.word(words, _through(token, piece))
            writer.spaced = not solid(piece[-1:])
    return None


def _is_formula(text: str) -> bool:
    """Whether upright text is mathematics, such as `Var(X + 1)`: it has a sum or a call in it, and no word."""
    if _CALL.fullmatch(text) or re.fullmatch("d[t-z]", text):
        return True
    has_operation = re.fullmatch(r"(?=.*(?:\w ?\+ ?\w|[A-Za-z][(\[]))[-+\w ()\[\],|']+", text, re.ASCII)
    runs = re.findall("[A-Za-z]{2,}", text) if has_operation else []
    return bool(has_operation) and all(function_named(run) or len(run) == 2 and run.isupper() for run in runs)


def _through(command: Token, items: Sequence[Item]) -> Span:
    """The span from a command to the brace that closes its argument."""
    span = command.span
    for token in flat(items):
        span = joined(span, token.span)
    closed = span != command.span and span.source.text.startswith("}", span.end)
    return span._replace(end=span.end + closed)


def _font_switch(writer: Writer, token: Token) -> None:
    rest = [item for item in writer.queue if text_of(item) != "$"]
    writer.queue.clear()
    while rest and text_of(rest[0]) in BLANK:
        del rest[0]
    closer = Token("}", _through(token, rest) if not rest else _last(rest).span)
    writer.queue += [
        Token(spellings.FONT_SWITCHES[token.text], token.span),
        TokenGroup(Token("{", token.span), rest, closer),
    ]


def _brace_with_remark(writer: Writer, token: Token) -> None:
    if token.text == r"\cancelto":
        writer.take()
    writer.option()
    start = len(writer.out)
    writer.braced(writer.take(), token.span)
    if len(writer.out) == start + 3 and writer.out[start + 1].text in RELATIONS:
        writer.out[start:] = writer.out[start + 1 : -1]
    if token.text != r"\cancelto" and writer.peek() == ("_" if "under" in token.text else "^"):
        writer.queue.popleft()
        remark = writer.take()
        if remark and text_of(remark[0]) in _HANDLERS and len(remark) == 1 and writer.ahead(1) == "{":
            writer.take()
        else:
            end = len(writer.out)
            writer.write(remark)
            writer.remarks.append((tuple(writer.out[start:end]), tuple(writer.out[end:])))
            del writer.out[end:]


def _stacked(writer: Writer, token: Token) -> None:
    above, base = writer.take(), writer.take()
    start = len(writer.out)
    writer.write(base)
    written = writer.out[start:]
    if len(written) == 1 and written[0].text in RELATIONS:
        note = " ".join(filter(None, (written[0].note, plain(above))))
        defines = written[0].text == "=" and note in spellings.DEFINING_NOTES
        writer.out[start] = written[0]._replace(text=":=" if defines else written[0].text, note=note)
    elif token.text == r"\underset" or (written and written[0].text in (r"\sum", r"\prod", r"\int", r"\Sigma", r"\Pi")):
        writer.emit("_" if token.text == r"\underset" else "^", token.span)
        writer.braced(above, token.span)
    elif accent := _ACCENTS_ABOVE.get(plain(above)):
        writer.enclose(start, token.span)
        writer.out.insert(start, Token(accent, token.span))
    elif len(written) == 1 and written[0].text.lstrip("\\") in _LETTERS and len(solid(above)) == 1:
        writer.out.insert(start, Token(token.text, token.span))  # an accent that is not known, and no remark


def _labelled_arrow(writer: Writer, token: Token) -> None:
    below = writer.option()
    writer.emit(spellings.LABELLED_ARROWS[token.text], token.span)
    writer.out[-1] = writer.out[-1]._replace(note=plain(writer.take()) or plain(below))


def _substack(writer: Writer, token: Token) -> None:
    rows = [Token(",", token.span) if text_of(item) == "\\\\" else item for item in writer.take()]
    fills_braces = not writer.peek() and writer.out and writer.out[-1].text == "{"
    writer.write(rows) if fills_braces else writer.braced(rows, token.span)


def _last(items: Sequence[Item]) -> Token:
    return items[-1].closer if isinstance(items[-1], TokenGroup) else items[-1]


_HANDLERS: dict[str, Handler] = {
    name: handler
    for names, handler in (
        (BLANK | spellings.SPACES, _space),
        (spellings.WIDTHS, _explicit_space),
        (spellings.BACKSPACES, _backspace),
        ([r"\unicode"], _character),
        (spellings.STYLES | {"$"}, _nothing),
        ([r"\top"], _transpose),
        (spellings.commands("hspace mspace hskip mskip kern mkern"), _wide_space),
        (["\\\\"], _row),
        (spellings.DROPPED, _dropped),
        (spellings.WRAPPERS, _wrapper),
        (spellings.commands("only alt"), _overlay),
        ([r"\underline"], _underline),
        ([r"\label"], _label),
        (spellings.REFERENCES, _reference),
        (spellings.ARITY, _with_arguments),
        (spellings.SIZES, _delimiter),
        (spellings.OPERATOR_NAMES, _operator_name),
        (spellings.UPRIGHT, _upright),
        (spellings.TEXT, _in_text),
        (spellings.FONT_SWITCHES, _font_switch),
        (spellings.commands("underbrace overbrace underbracket overbracket cancelto"), _brace_with_remark),
        (spellings.commands("overset underset stackrel"), _stacked),
        (spellings.LABELLED_ARROWS, _labelled_arrow),
        ([r"\substack"], _substack),
    )
    for name in names
}

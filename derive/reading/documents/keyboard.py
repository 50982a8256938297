"""Keyboard maths, with any LaTeX mixed in, to the raw tokens that the same formula has in LaTeX."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from derive.reading.blocks import Span, Token
from derive.reading.documents import spellings
from derive.reading.documents.lexer import characters, lex, made
from derive.reading.documents.words import CONNECTIVES, accented, factors, is_word
from derive.reading.names import ACCENTS, GREEK
from derive.reading.patterns import Lazy

_SIGNS = {
    "<=>": r"\iff",
    "<==>": r"\iff",
    "<->": r"\iff",
    "==>": r"\implies",
    "=>": r"\implies",
    "->": r"\to",
    "-->": r"\to",
    "!=": r"\ne",
    "=/=": r"\ne",
    "~=": r"\approx",
    "~~": r"\approx",
    "~": r"\sim",
    "+-": r"\pm",
    "+/-": r"\pm",
    "-+": r"\mp",
    "% of ": r"\% \cdot",
    "-by-": r"\times",
    "%": r"\%",
    "@": r"\cdot",
    "$": " ",
}
_COMMANDS = {
    **{name: "\\" + name for name in (*GREEK, "sum", "prod", "int", "sqrt", "nabla", "partial", "infty", "propto")},
    **dict.fromkeys(("inf", "infinity", "Inf", "oo"), r"\infty"),
    "Sum": r"\sum",
    "Prod": r"\prod",
    "integral": r"\int",
    "grad": r"\nabla",
    "lam": r"\lambda",
    "eps": r"\epsilon",
    "approx": r"\approx",
    "iff": r"\iff",
    "implies": r"\implies",
    "forall": r"\forall",
    "times": r"\times",
    "plus": "+",
    "minus": "-",
}
_LITERAL = "|".join(name[1:] for name in spellings.TEXT | spellings.UPRIGHT) + "|begin|end|label|eqref|tag|hspace|color"
_ACCENT = "|".join(ACCENTS)
_TOKEN = Lazy(
    rf"""(?P<latex>\\(?:begin\{{array\}}|textcolor|(?:{_LITERAL})\*?)\s*\{{[^{{}}]*\}}|\\[A-Za-z]+|\\.)
    |(?P<scientific>(?<![\d.])(?P<digits>\d+(?:\.\d+)?)[eE](?P<exponent>[-+]?\d+)(?![\w.]\w))
    |(?P<transpose>(?<=[^\s\d.])\.T\b)
    |(?P<limit>(?:(?<=sum)|(?<=prod)|(?<=[Σ∑Π∏]))_(?P<start>[a-z]=\w+)(?=\^))
    |(?P<power>(?:\^|\*\*(?!\*))(?:[ ]*(?P<raised>[-+]?\d+(?:\.\d+)?|-(?:[A-Za-z]+|[^\W\d_])))?)
    |(?P<index>_(?P<lowered>\d+|[A-Za-z]+(?![A-Za-z]*_)|[A-Za-z]{{2,}}(?=[A-Za-z]_)))
    |(?P<numbered>(?<![_^])(?<!frac[ ])(?<!binom[ ])
        (?P<stem>{"|".join(GREEK)}|log|[A-Za-zα-ω])(?P<number>\d+)(?!\.\d)(?:_(?P<mark>{_ACCENT}))?)
    |(?P<big>[ΣΠ](?=_|\())
    |(?P<sign>{"|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True)))})
    |(?P<letters>(?P<run>[A-Za-z]+|[^\W\d_])(?:_(?P<accent>{_ACCENT}|star)(?![A-Za-z]))?)
    |(?P<other>\s+|.)""",
    re.VERBOSE | re.DOTALL,
)
SET = Lazy(r"\s*(?:[\[({ℝℕℤℚ]|\\(?:math|[RNZQ{]|left)|[RNZQ](?![A-Za-z])|RR\b|\d+ ?\.\.|[A-Z]\b)")
_SIZE_BEFORE = Lazy(r"(?:^|[\s({\[^])(?:\d+|[a-np-rA-Z](?:_\w)?|\([a-z] ?[-+] ?\d\)) $")
_SIZE_AFTER = Lazy(r" (?:\d+|[a-np-rA-Z](?:_\w)?|\([a-z] ?[-+] ?\d\))(?:$|[)}\],.;]| x )")
_SHAPE = Lazy(r"(\d+|[a-z])x(\d+|[a-z])")


def lex_keyboard(span: Span) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(span.source.text, span.start, span.end):
        tokens += _RULES[match.lastgroup](_Lexeme(match, span))
    return list(_with_set_braces(tokens))


class _Lexeme(NamedTuple):
    """One match of `_TOKEN` in a formula. Each rule below gives the raw tokens for one of its groups."""

    match: re.Match[str]
    formula: Span

    def part(self, group: str | int = 0) -> Span:
        return Span(self.formula.source, *self.match.span(group))

    def script(self, sign: str, content: list[Token]) -> list[Token]:
        mark = Token(sign, self.part()._replace(end=self.match.start() + 1))
        if len(content) < 2:
            return [mark, *content]
        return [mark, Token("{", content[0].span), *content, Token("}", content[-1].span)]


def _scientific(found: _Lexeme) -> list[Token]:
    span = found.part()
    power = [*made(r"\times 10^{", span), *lex(found.part("exponent")), *made("}}", span)]
    return [Token("{", span), *lex(found.part("digits")), *power]


def _index(found: _Lexeme) -> list[Token]:
    span = found.part("lowered")
    name = span.text
    if name.isalpha() and name not in GREEK and (is_word(name) or name in ("ML", "LS")):
        return found.script("_", [Token(name, span, word=True)])
    return found.script("_", lex(span) if name.isdigit() else _letters(span))


def _numbered(found: _Lexeme) -> list[Token]:
    """Translate a letter with a number: x1 is x_1, but the x of 3x2 is a times sign."""
    (match, formula), span, number = found, found.part(), lex(found.part("number"))
    before = formula.source.text[max(formula.start, span.start - 9) : span.start]
    if match["stem"] == "x" and re.search(r"\^[({]\w+$" if span.end < formula.end else r"^\d+$", before):
        return [Token(r"\times", found.part("stem")), *number]
    accent = [Token("\\" + match["mark"], span)] if match["mark"] else []
    return [*accent, *_letters(found.part("stem")), *found.script("_", number)]


def _accented_run(found: _Lexeme) -> list[Token]:
    letters = _in_context(found.part("run"), found.formula) or _letters(found.part("run"))
    accent = found.match["accent"]
    if accent == "star":
        return [*letters, *made("^*", found.part())]
    return [*letters[:-1], Token("\\" + accent, found.part()), letters[-1]] if accent else letters


_RULES: dict[str | None, Callable[[_Lexeme], list[Token]]] = {
    "latex": lambda found: lex(found.part()),
    "scientific": _scientific,
    "transpose": lambda found: made(r"^\top", found.part()),
    "limit": lambda found: found.script("_", lex_keyboard(found.part("start"))),
    "power": lambda found: found.script("^", lex_keyboard(found.part("raised")) if found.match["raised"] else []),
    "index": _index,
    "numbered": _numbered,
    "big": lambda found: [Token(r"\sum" if found.match[0] == "Σ" else r"\prod", found.part())],
    "sign": lambda found: made(_SIGNS[found.match[0]], found.part()),
    "letters": _accented_run,
    "other": lambda found: [Token(" " if found.match[0].isspace() else found.match[0], found.part())],
}


def _in_context(run: Span, formula: Span) -> list[Token]:
    """The tokens for a run whose meaning depends on its neighbours, such as `in` before a set; otherwise none."""
    text, name = run.source.text, run.text
    if name not in ("in", "x", "inf") and name not in CONNECTIVES and not _SHAPE.fullmatch(name):
        return []
    before, after = text[max(run.start - 12, formula.start) : run.start], text[run.end : min(run.end + 12, formula.end)]
    if name == "in" and SET.match(after):
        return [Token(r"\in", run)]
    if name == "inf":
        return [Token(name, run, word=True)] if after.startswith("_") else []
    if name == "x":
        in_shape = re.search(r"[Rℝ}]\^[({][^)}]*$", before)
        between_sizes = _SIZE_BEFORE.search(before) and _SIZE_AFTER.match(after)
        between_numbers = (
            re.search(r"\d ?$", before) and re.match(r" ?\d", after) and before[-1].isspace() == after[0].isspace()
        )
        alone = between_sizes and not re.search(r"[=+*/<>-]", _clause(before, after))
        return [Token(r"\times", run)] if (in_shape and before[-1] not in "({") or between_numbers or alone else []
    if _SHAPE.fullmatch(name) and (before.endswith(("^(", "^{")) or run == formula):
        rows, times, columns = characters(Token(name, run))
        return [rows, times._replace(text=r"\times"), columns]
    if name in ("if", "or", "of", "to", "is", "in") and before.endswith(" ") and after.startswith(" "):
        return [Token(name, run, word=True)]
    return []


def _clause(before: str, after: str) -> str:
    """The text around a letter, as far as a comma or semicolon on each side, without what stands in brackets."""
    outside = re.sub(r"\(.*?\)", "", f"{before}\0{after}")
    return next((clause for clause in re.split("[,;]", outside) if "\0" in clause), outside)


def _letters(span: Span) -> list[Token]:
    run = span.text
    if run in _COMMANDS:
        return [Token(_COMMANDS[run], span)]
    if found := accented(run):
        return [Token("\\" + found[1], span), Token(_COMMANDS.get(found[0], found[0]), span)]
    if parts := factors(run):
        tokens, start = [], span.start
        for part in parts:
            tokens += _letters(Span(span.source, start, start + len(part)))
            start += len(part)
        return tokens
    return [Token(run, span, word=True)] if is_word(run) else characters(Token(run, span))


def _with_set_braces(tokens: list[Token]) -> Iterator[Token]:
    """Turn the braces of `x in {0, 1}` into set braces."""
    visible: list[bool] = []
    previous = ""
    for token in tokens:
        if token.text == "{":
            visible.append(previous in (r"\in", "∈"))
        shown = token.text in ("{", "}") and visible and (visible[-1] if token.text == "{" else visible.pop())
        yield token._replace(text="\\" + token.text) if shown else token
        previous = previous if token.text == " " else token.text

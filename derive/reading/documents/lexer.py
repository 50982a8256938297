"""LaTeX source to raw tokens, and the stream from which commands take their arguments.

A raw token is a command, a run of letters or of words, one other character, `#1`, SPACE, NEWLINE, PARAGRAPH, or a
marker that starts with `%`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, compress, repeat

from derive.reading.blocks import Source, Span, Token

SPACE, NEWLINE, PARAGRAPH = " ", "\n", "\n\n"
BLANK = frozenset((SPACE, NEWLINE, PARAGRAPH))
DIRECTIVE = "%derive"  # a comment that starts with `derive:`
END = "%end"  # stands after all that `\end{name}` expands to; its `note` is the name
UNCLOSED = "%unclosed"  # code that runs to the end of the file

_VERBATIM = r"[vVB]?[eE]rbatim\*?|lstlisting|minted|comment|alltt|filecontents\*?|Sinput|Soutput|pycode|python"
_TOKEN = re.compile(
    rf"""[^\W\d_]{{3,}}+(?:,?[ ][^\W\d_]{{2,}}+)*+|[^\W\d_]+|[^\s\\%<\#]|\s+
    |%++[ \t]*+derive:[^\n]*
    |%[^\n]*(?:\n[ \t]*+(?!\n))?
    |\\begin\{{(?P<name>{_VERBATIM})\}}.*?(?:\\end\{{(?P=name)\}}|\Z)
    |(?<![^\n])<<[^\n]{{0,500}}>>=.*?(?:\n@|\Z)
    |\\(?:url|href|Sexpr|lstinline|mintinline\{{\w+\}})\{{[^{{}}\n]*\}}
    |\\(?:verb\*?|lstinline)(?P<mark>[^\w\s{{\[])[^\n]{{0,500}}?(?P=mark)
    |\\(?:[A-Za-z@]+|.)|\#[1-9\#]|.""",
    re.VERBOSE | re.DOTALL,
)
_COMMAND = re.compile(r"\\(?:[A-Za-z@]*|.)", re.DOTALL)
_IS_DIRECTIVE = re.compile(r"%++[ \t]*+derive:")
# Several times as fast as the classes' own constructors, and a document has a token for every few characters.
_span, _token = partial(tuple.__new__, Span), partial(tuple.__new__, Token)


def raw(text: str, span: Span, spaced: bool = False) -> Token:
    return _token((text, span, False, spaced, "", ""))


def tokens_from(*fields: Iterable[object]) -> Iterator[Token]:
    return map(_token, zip(*fields, strict=True))


def lex(span: Span) -> list[Token]:
    source, start, end = span
    written = list(map(re.Match.group, _TOKEN.finditer(source.text, start, end)))
    bounds = list(accumulate(map(len, written), initial=start))
    spans = map(_span, zip(repeat(source), bounds, bounds[1:]))
    texts = list(map(_text, written))
    no, nothing = repeat(False), repeat("")
    return list(map(_token, compress(zip(texts, spans, no, no, nothing, nothing, strict=False), texts)))


@lru_cache(4096)
def _text(written: str) -> str:
    """The text of the token for a piece of source; empty for a comment or for code."""
    if written.isspace():
        return (SPACE, NEWLINE, PARAGRAPH)[min(written.count("\n"), 2)]
    if written[0] == "%":
        return DIRECTIVE if _IS_DIRECTIVE.match(written) else ""
    if written[0] == "\\":
        if _COMMAND.fullmatch(written):
            return "\\ " if written[-1].isspace() else written
        is_open = written.startswith(r"\begin") and not written.endswith(r"\end" + written[6 : written.index("}") + 1])
        return UNCLOSED if is_open else ""
    if written.startswith("<<"):
        return "" if written.endswith("\n@") else UNCLOSED
    return written


def whole(source: Source) -> Span:
    return Span(source, 0, len(source.text))


def made(latex: str, span: Span) -> list[Token]:
    """The raw tokens of `latex`, each with `span` as its place in the source."""
    return [raw(text, span) for text in _texts(latex)]


@lru_cache(1024)
def _texts(latex: str) -> list[str]:
    return [token.text for token in lex(whole(Source("", latex)))]


def spelling(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


def is_run(token: Token) -> bool:
    return len(token.text) > 1 and token.text[0].isalnum() and not token.word


def characters(run: Token) -> list[Token]:
    source, start, _ = run.span
    if not source.text.startswith(run.text, start):  # made by a macro
        return [raw(character, run.span) for character in run.text]
    return [raw(character, _span((source, at, at + 1))) for at, character in enumerate(run.text, start)]


class Stream:
    """Raw tokens, read from the front; macros put their expansions back on it."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.stack = list(reversed(tokens))
        self.last: Token | None = None
        self._unclosed: dict[int, Token] = {}  # braces known to have no partner, by identity

    def pop(self) -> Token | None:
        self.last = self.stack.pop() if self.stack else None
        return self.last

    def push(self, tokens: Sequence[Token]) -> None:
        self.stack.extend(reversed(tokens))

    def peek(self) -> str:
        """The text of the next token that is not white space within the paragraph."""
        at = self._next()
        return self.stack[at].text if at >= 0 else ""

    def accept(self, text: str) -> bool:
        if self.peek() != text:
            return False
        del self.stack[self._next() + 1 :]
        self.pop()
        return True

    def argument(self) -> list[Token]:
        """Take the content of the next group, or else one token. A group that never closes is left where it is."""
        at = self._next()
        if at < 0 or self.stack[at].text in ("}", PARAGRAPH):
            return []
        if self.stack[at].text == "{":
            return self._take(at, self._partner(at)) or []
        del self.stack[at + 1 :]
        if is_run(self.stack[at]):
            self.push(characters(self.stack.pop()))
        self.last = self.stack.pop()
        return [self.last]

    def optional(self, opener: str = "[", closer: str = "]") -> list[Token] | None:
        if self.peek() != opener:
            return None
        at = self._next()
        return self._take(at, self._find(closer, at - 1))

    def bracketed(self, closer: str) -> list[Token] | None:
        """Take what stands between the next token and the first `closer` outside inner brackets."""
        start, depth = self._next(), 0
        for at in range(start - 1, max(start - 2000, -1), -1):
            text = self.stack[at].text
            if text == closer and not depth:
                return self._take(start, at)
            depth += (text in ("{", "(", "[")) - (text in ("}", ")", "]"))
            if depth < 0 or text == PARAGRAPH:
                break
        return None

    def until(self, closer: str) -> list[Token] | None:
        return self._take(len(self.stack), self._find(closer, len(self.stack) - 1))

    def _next(self) -> int:
        at = len(self.stack) - 1
        while at >= 0 and self.stack[at].text in (SPACE, NEWLINE):
            at -= 1
        return at

    def _take(self, opener: int, closer: int | None) -> list[Token] | None:
        if closer is None:
            return None
        content, self.last = self.stack[closer + 1 : opener], self.stack[closer]
        del self.stack[closer:]
        return content[::-1]

    def _partner(self, opener: int) -> int | None:
        if id(self.stack[opener]) in self._unclosed:
            return None
        opened = []
        for at in range(opener, -1, -1):
            token = self.stack[at]
            if token.text == "{":
                opened.append(token)
            elif token.text == "}":
                opened.pop()
                if not opened:
                    return at
        self._unclosed.update((id(token), token) for token in opened)
        return None

    def _find(self, closer: str, start: int) -> int | None:
        """The position of the next `closer` outside braces. The search is short, as options and such arguments are."""
        depth = 0
        for at in range(start, max(start - 400, -1), -1):
            text = self.stack[at].text
            if text == closer and not depth:
                return at
            depth += (text == "{") - (text == "}")
            if depth < 0 or text == PARAGRAPH:
                break
        return None

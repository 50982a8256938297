"""Takes one formula from a stream: finds where it ends, expands its macros and makes it canonical."""

import re
from collections.abc import Callable, Sequence

from derive.reading.blocks import Maths, Span, Token, joined
from derive.reading.documents import spellings
from derive.reading.documents.canonical import canonical, signs
from derive.reading.documents.lexer import BLANK, DIRECTIVE, END, PARAGRAPH, UNCLOSED, Stream, spelling
from derive.reading.documents.macros import PROBLEM, Expander
from derive.reading.documents.memory import Memory

INTERTEXT = spellings.commands("intertext shortintertext")
_MARKS = spellings.BOXES | spellings.STRIKES
_MOST_MARKS = 100  # in one formula
_NEVER_IN_MATHS = {*spellings.HEADINGS, r"\item", r"\end{document}", r"\["}
_NOTICED = frozenset(("}", "$", PARAGRAPH, DIRECTIVE, PROBLEM, UNCLOSED, END))  # beside commands
_PLAIN_COMMANDS = frozenset(
    name
    for name in (*spellings.CANONICAL, *spellings.CANONICAL.values(), *spellings.SIZES, *spellings.SPACES, r"\log")
    if spellings.CANONICAL.get(name, name) not in spellings.ARITY and name not in spellings.DEFAULT_MACROS
)
_HOLDS_TEXT = spellings.TEXT | spellings.commands("tag footnote colorbox parbox")
# How a paragraph of words starts. A blank line in a display is a slip that can be survived, but not one before this.
SENTENCE = r"(?:\\(?:noindent|textbf|emph)\b|[*_]*(?:[A-Z][a-z]+[,:.*]*\s|(?:[^\W\d_]+,? )(?:[^\W\d_]{2,},? ){2}))"


class Collector:
    """Reads a formula up to `closer`, or to the end of the stream if that is None."""

    def __init__(
        self, stream: Expander, opener: Token, closer: str | None, display: bool, memory: Memory | None = None
    ) -> None:
        self.canonical = memory.canonical if memory else canonical
        self.stream, self.opener, self.closer, self.display = stream, opener, closer, display
        self.directives: list[Span] = []
        self.boxes: list[Span] = []
        self.struck: list[Span] = []
        self._open: list[tuple[Token, bool]] = []  # braces and environments, and whether each holds text
        self._owed: dict[int, int] = {}  # by depth, how many arguments the latest command has yet to get
        self._previous = ""  # the text of the last token that is not blank
        self._past_blank_line = False

    def read(self, on_maths: Callable[[Maths], None], on_text: Callable[[Sequence[Token]], None]) -> None:
        """Pass the formula to `on_maths`. `\\intertext` splits it into several, and its text goes to `on_text`."""
        raw = [self.opener] if self.opener.text.startswith(r"\begin{") else []
        start = self.opener.span
        self._open = [(token, False) for token in raw]
        while True:
            self.stream.formula_start = self.stream.macros.made
            problem, interrupted = self._collect(raw)
            self.stream.formula_start = None
            if interrupted:
                raw += [Token(_closer_of(token), token.span) for token, _ in reversed(self._open)]
            span = joined(start, self.stream.last.span) if self.stream.last else start
            tokens, labels, fault, remarks = (signs(raw), (), problem, ()) if problem else self.canonical(raw)
            self._note_marks(raw, span)
            on_maths(Maths(tokens, span, self.display, labels, fault, remarks))
            if not interrupted:
                return
            on_text(self.stream.argument())
            start = self.stream.last.span if self.stream.last else start
            start = start._replace(start=start.end)
            raw = [Token(token.text.replace("alignat", "align"), start) for token, _ in self._open]

    def _note_marks(self, raw: Sequence[Token], whole: Span) -> None:
        """Record the spans that are boxed or crossed out."""
        if raw and raw[0].text == r"\begin{empheq}" and "box" in spelling(raw[:10]):
            self.boxes.append(whole)
        for at in [at for at, token in enumerate(raw) if token.text in _MARKS][:_MOST_MARKS]:
            name = raw[at].text
            is_struck = name in spellings.STRIKES or name == r"\enclose" and "strike" in spelling(raw[at : at + 4])
            if content := marked(raw[at], Stream(raw[at + 1 :])):
                (self.struck if is_struck else self.boxes).append(hull(content))

    def _collect(self, raw: list[Token]) -> tuple[str, bool]:
        """Add tokens to `raw`. Return any problem, and whether text interrupts the formula."""
        problem = ""
        self._previous, self._owed = "", {}
        while token := self._next(raw):
            text = token.text
            if text in (self.closer, "$") and self._closes(text, raw, token):
                return problem, False
            if text in INTERTEXT and len(self._open) < 5:
                return problem, True
            if text in (END, UNCLOSED) or self.closer and self._is_past_end(token):
                self.stream.push([token])
                break
            if text == DIRECTIVE:
                self.directives.append(token.span)
            elif text == PROBLEM:
                problem = token.note
            else:
                raw.append(token)
                self._track(token)
        return problem or (f"{self.opener.text} is never closed" if self.closer else ""), False

    def _next(self, raw: list[Token]) -> Token | None:
        """The next token that needs attention, with macros expanded. Those before it are moved to `raw`."""
        if self._owed.get(len(self._open)):
            self._brace_macro()
        else:
            self._take_plain(raw)
        return self.stream.next()

    def _take_plain(self, raw: list[Token]) -> None:
        """Move the tokens that need nothing done, as most do."""
        previous, owed = self._previous, self._owed
        stack, defined, opened, token = self.stream.stack, self.stream.macros.defined, self._open, None
        while stack:
            text = stack[-1].text
            if text == "{":
                opened.append((stack[-1], previous in _HOLDS_TEXT or self._in_text()))
            elif text == "}" and opened and not owed.get(len(opened) - 1):
                opened.pop()
            elif text in _NOTICED or (text[0] == "\\" and (text in defined or text not in _PLAIN_COMMANDS)):
                break
            raw.append(token := stack.pop())
            if text not in BLANK:
                previous = text
        self.stream.last = token or self.stream.last
        self._previous = previous

    def _track(self, token: Token) -> None:
        """Keep count of the open groups, and of the arguments that commands have yet to get."""
        text, opened, owed = token.text, self._open, self._owed
        if text in BLANK:
            return
        previous, self._previous = self._previous, text
        if text[0] == "\\" and (arity := spellings.ARITY.get(spellings.CANONICAL.get(text, text))):
            owed[len(opened)] = arity
        elif owed.get(len(opened)):
            owed[len(opened)] = max(owed[len(opened)] - (len(text) if text[0].isalpha() else 1), 0)
        if text == "{" or text.startswith(r"\begin{"):
            opened.append((token, previous in _HOLDS_TEXT or self._in_text()))
        elif opened and (text == "}" or text.startswith(r"\end{")):
            opened.pop()

    def _in_text(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _brace_macro(self) -> None:
        """Put braces round a macro that stands as an argument, so that its whole expansion is the argument."""
        macro = self.stream.macros.get(self.stream.peek())
        if macro and not macro.parameters and len(macro.body) > 1 and spelling(macro.body[-1:]) not in spellings.ARITY:
            (name,) = self.stream.argument()
            self.stream.push([Token("{", name.span), name, Token("}", name.span)])

    def _closes(self, text: str, raw: list[Token], token: Token) -> bool:
        if self.closer in ("$", "$$"):
            return text == "$" and not self._in_text() and (self.closer == "$" or self.stream.accept("$"))
        if text != self.closer or (text == r"\)" and self._in_text()):
            return False
        if text.startswith(r"\end{"):
            raw.append(token)
        return True

    def _is_past_end(self, token: Token) -> bool:
        """Whether this token shows that the formula was left open."""
        text = token.text
        if text == PARAGRAPH:
            self._past_blank_line = True
            return not self.display or re.compile(SENTENCE).match(token.span.source.text, token.span.end) is not None
        if text.startswith(r"\end{"):
            return not any(opener.text != "{" for opener, _ in self._open[-20:]) or text == r"\end{document}"
        if text == "$":
            return self._past_blank_line and not self._in_text() and self.closer != "$$"
        return text in _NEVER_IN_MATHS or (text in spellings.DISPLAYS and bool(self._previous))


def marked(command: Token, stream: Stream) -> list[Token]:
    """Take the arguments of a command that boxes or crosses out its content, and return the content."""
    while stream.optional() is not None:
        pass
    for _ in range(_MARKS.get(command.text, 0)):
        stream.argument()
    return stream.argument()


def hull(tokens: Sequence[Token]) -> Span:
    """The smallest span that holds some tokens. Those from a macro have the span of its use, so order is no guide."""
    spans = [token.span for token in tokens if token.span.source is tokens[0].span.source]
    return Span(spans[0].source, min(span.start for span in spans), max(span.end for span in spans))


def _closer_of(opener: Token) -> str:
    return "}" if opener.text == "{" else opener.text.replace(r"\begin", r"\end", 1)

"""LaTeX's lists and theorem-like environments, as scopes."""

import re
from collections.abc import Sequence

from derive.reading.blocks import Span, Token, joined
from derive.reading.documents.builder import PROBLEM_WORDS, Builder
from derive.reading.documents.containers import Container, kind_of
from derive.reading.documents.lexer import END, Stream, spelling
from derive.reading.documents.spellings import FRAMES
from derive.reading.patterns import Lazy

_PROBLEM = Lazy(rf"(?i)\\(?:begin\{{(?:home)?(?:work|hw)?|new)?(?:{PROBLEM_WORDS}|prob|exer|exo)\*?\}}?")
# Each kind of list, and the first label at each depth.
_LISTS = {
    **dict.fromkeys("enumerate compactenum inparaenum asparaenum".split(), "1aiA"),
    **dict.fromkeys("itemize compactitem inparaitem description tabular tabularx longtable".split(), ""),
    **dict.fromkeys("parts tasks".split(), "a"),
    "subparts": "i",
}
_COUNTERS = {r"\arabic": "1", r"\alph": "a", r"\Alph": "A", r"\roman": "i", r"\Roman": "I"}


class Environments:
    """Opens and closes the builder's containers, and keeps LaTeX's counters."""

    def __init__(self, stream: Stream, builder: Builder) -> None:
        self.stream, self.builder = stream, builder
        self._opened: Span | None = None  # where the latest theorem-like block began
        self._frame: Span | None = None  # where the latest framed one did

    def notice(self, token: Token) -> None:
        """Open or close the problem or theorem-like block that a command marks, even if the document redefines it."""
        if _PROBLEM.fullmatch(token.text):
            self.builder.problem(
                token.text.removeprefix(r"\begin").strip("\\{}*").capitalize(), self._problem_number(token)
            )
        if token.text in FRAMES:
            self._frame = token.span
        elif self._frame and token.text.replace(r"\end", r"\begin", 1) in FRAMES:
            self.builder.boxes.append(joined(self._frame, token.span))
        command, _, name = token.text.removesuffix("}").partition("{")
        if not name or not (kind := self._kind(name)):
            return
        if command == r"\end":
            self.stream.push([Token(END, token.span, note=name)])
        elif self._opened and self._opened[:2] == token.span[:2]:  # one block that is defined by another
            self.builder.open(Container("", name))
        else:
            self._opened = token.span
            self.builder.open(Container(kind, name))

    def begin(self, key: str, option: str) -> None:
        """Open the list, if any, that `\\begin{name}` starts."""
        name = key[7:-1].rstrip("*")
        name = self.builder.macros.kinds.get(name, name)
        if name in ("trivlist", "list"):  # how a theorem's head is set
            self.builder.open(Container("", key))
        elif name in _LISTS:
            start = re.search(r"start *= *(\d{1,4})", option)
            self.builder.open(
                Container("list", key, self._style(_LISTS[name], option), int(start[1]) - 1 if start else 0)
            )

    def set_counter(self) -> None:
        name, value = spelling(self.stream.argument()), spelling(self.stream.argument())
        if (lists := self._numbered()) and name.startswith("enum") and re.fullmatch(r"\d{1,4}", value):
            lists[-1].count = int(value)
        elif re.fullmatch(r"\d{1,4}", value):
            is_problem = _PROBLEM.match(rf"\begin{{{name}")
            self.builder.counters["problem" if is_problem else "\\" + name] = int(value)

    def next_number(self, heading: str) -> str:
        """The number that LaTeX prints for a section or a subsection."""
        counters = self.builder.counters
        if heading not in (r"\section", r"\subsection"):
            return ""
        counters[heading] = counters.get(heading, 0) + 1
        if heading == r"\section":
            counters.pop(r"\subsection", None)
        return str(counters[heading])

    def _problem_number(self, opener: Token) -> str:
        """The number that a problem is given as its argument, or by setting its counter."""
        ahead = spelling(self.stream.stack[:-12:-1])
        given = re.match(r"\{(\d[\w.()]*)\}", ahead) or "homework" in opener.text and re.match(r"\[(\d+)\]", ahead)
        before = self.builder.counters.pop("problem", None)
        return given[1] if given else "" if before is None else str(before + 1)

    def declare(self, command: str) -> None:
        """Record the environment that `\\newtheorem`, `\\newlist` or a similar command declares."""
        stream = self.stream
        stream.accept("*")
        options = stream.optional() or []
        name = spelling(stream.argument())
        options = stream.optional() or options
        title = options if command == r"\declaretheorem" else stream.argument()
        stream.optional()
        if command != r"\newlist":
            self.builder.macros.kinds[name] = _kind_in(title) or kind_of(name) or "theorem"
        elif spelling(title) in _LISTS:
            self.builder.macros.kinds[name] = spelling(title)

    def _kind(self, environment: str) -> str:
        macros = self.builder.macros
        if kind := macros.kinds.get(environment):
            return "" if kind in _LISTS else kind
        if environment in ("questions", "problems", "exercises"):  # lists of them
            return ""
        macro = macros.defined.get(rf"\begin{{{environment}}}")
        return kind_of(environment) or (_kind_in(macro.body[:200]) if macro else "")

    def _numbered(self) -> list[Container]:
        return [container for container in self.builder.containers.stack if container.key and container.style]

    def _style(self, styles: str, option: str) -> str:
        """The first label of a list: from its option, from a redefined `\\labelenumi`, or else by its depth."""
        if not styles:
            return ""
        depth = len(self._numbered())
        restyled = [self.builder.macros.get(name + "i" * (depth + 1)) for name in (r"\labelenum", r"\theenum")]
        label = option + "".join(spelling(macro.body[:200]) for macro in restyled if macro and len(styles) > 1)
        if counter := re.search(r"\\(?:arabic|[aA]lph|[rR]oman)", label):
            return _COUNTERS[counter[0]]
        sample = re.search(r"(?:^|label=)(?:\\\w+|\W)*+([1aAiI])\b", option)
        return sample[1] if sample else styles[depth % len(styles)]


def _kind_in(tokens: Sequence[Token]) -> str:
    """The kind of block named by the first word among the tokens that names one."""
    words = (word for token in tokens for word in token.text.split() if len(word) > 3 or not word.isascii())
    return next(filter(None, map(kind_of, words)), "")

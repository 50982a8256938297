"""LaTeX documents: text and structure, the formulas in them, and the files that they input."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from derive.reading.blocks import Maths, ReadError, Source, Span, Token
from derive.reading.documents import limits, project, spellings
from derive.reading.documents.builder import PROBLEM_WORDS, Builder
from derive.reading.documents.formulas import Collector
from derive.reading.documents.groups import nest, plain
from derive.reading.documents.lexer import DIRECTIVE, PARAGRAPH, Stream, lex, made, spelling, whole
from derive.reading.documents.macros import PROBLEM, Expander
from derive.reading.documents.scopes import Scope, kind_of
from derive.reading.documents.sources import load, source_of
from derive.reading.documents.spellings import commands, environments
from derive.reading.documents.text import obey

_PROBLEM = re.compile(rf"(?i)\\(?:begin\{{(?:home)?(?:work|hw)?|new)?(?:{PROBLEM_WORDS}|prob|exer|exo)\*?\}}?")
_DEFINES_OR_INPUTS = re.compile(
    r"\\(?:(?:re)?new[ce]|provide|[gex]?def\b|let\b|Declare|New|input|include\b|sub(?:file|imp)|import)"
)
_CHARACTERS = {
    **dict.fromkeys(("{", "}"), ""),
    **dict.fromkeys(spellings.SPACES | commands("quad qquad hfill") | {"&"}, " "),
    **{"\\" + character: character for character in "%&$#_{}"},
    **dict.fromkeys(commands("dots ldots"), "..."),
    r"\ss": "ß",
}
# How many arguments of each command or environment are not running text.
_NOT_TEXT = {
    **dict.fromkeys(commands("label vspace hspace includegraphics color textcolor colorbox index pagestyle"), 1),
    **dict.fromkeys(commands("cite citep citet nocite bibliography bibliographystyle thispagestyle hypersetup"), 1),
    **dict.fromkeys(commands("title author date institute tikzset usetikzlibrary usetheme geometry lstset"), 1),
    **dict.fromkeys(commands("phantom parbox scalebox raisebox fontseries newcounter stepcounter refstepcounter"), 1),
    **dict.fromkeys(commands("lstinputlisting cline graphicspath linespread lhead rhead chead cfoot"), 1),
    **dict.fromkeys(commands("arabic alph Alph roman Roman"), 1),
    **dict.fromkeys(commands("setlength addtolength addtocounter rule resizebox multicolumn"), 2),
    **dict.fromkeys(commands("multirow fontsize fcolorbox inputminted"), 2),
    **dict.fromkeys(commands("definecolor addcontentsline"), 3),
    **dict.fromkeys(environments("tabular longtable minipage column multicols subfigure thebibliography"), 1),
    **dict.fromkeys(environments("tabularx wrapfigure"), 2),
}
_PICTURES_AND_CODE = environments("tikzpicture picture pspicture circuitikz forest algorithm algorithmic")
_WITHIN_A_PARAGRAPH = environments("center flushleft small footnotesize scriptsize subequations minipage")
_TABLES = environments("tabular tabularx longtable")
# Each kind of list, and the first label at each depth.
_LISTS = {
    **dict.fromkeys("enumerate compactenum inparaenum asparaenum".split(), "1aiA"),
    **dict.fromkeys("itemize compactitem inparaitem description tabular tabularx longtable".split(), ""),
    **dict.fromkeys("parts tasks".split(), "a"),
    "subparts": "i",
}
_COUNTERS = {r"\arabic": "1", r"\alph": "a", r"\Alph": "A", r"\roman": "i", r"\Roman": "I"}
_END = "%end"  # stands after all that `\end{name}` expands to; its `note` is the name
_INPUTS = commands("input include subfile SweaveInput import subimport")
_PACKAGES = commands("usepackage RequirePackage documentclass LoadClass")


class Inputs:
    """The files that one document has read."""

    def __init__(self, folder: Path | None, stop_at: Path | None = None) -> None:
        self.folder = folder  # where LaTeX would run; with none, no file is read
        self.stop_at = stop_at  # the chapter for whose sake a main file is being read
        self.stopped = False
        self.in_body = False
        self.seen: set[Path] = set()
        self.open: list[Path] = []
        self.size = 0


def read_tex(source: Source, builder: Builder, inputs: Inputs) -> None:
    path = project.real(Path(source.path))
    inputs.seen.add(path)
    builder.files.add(path)
    inputs.open.append(path)
    _Reader(lex(whole(source)), builder, inputs).read()
    inputs.open.pop()


def read_definitions(path: Path, builder: Builder, inputs: Inputs) -> None:
    """Take the macros and `derive: assume` comments of a file, and nothing else."""
    scratch = Builder()
    scratch.macros, scratch.notes, scratch.files = builder.macros, builder.notes, builder.files
    read_tex(source_of(load(path), str(path)), scratch, inputs)
    builder.flush()
    builder.blocks += scratch.assumptions
    builder.assumptions += scratch.assumptions


def read_formula(tokens: Sequence[Token], builder: Builder, display: bool, outer: Span) -> None:
    """A formula whose bounds another format has found. `outer` includes its delimiters."""
    reader = _Reader(tokens, builder, Inputs(None))
    reader.formula(Token("", outer), None, display)


class _Reader:
    def __init__(self, tokens: Sequence[Token], builder: Builder, inputs: Inputs, depth: int = 0) -> None:
        self.stream = Expander(tokens, builder.macros)
        self.stream.on_use = self.notice
        self.builder, self.inputs, self.depth = builder, inputs, depth
        self.preamble: tuple[int, int, int] | None = None  # how many blocks, sources and assumptions came before it
        self.outer_scopes = len(builder.scopes.stack)
        self.tables = 0
        self.opened: Span | None = None  # where the latest theorem-like block began

    def read(self) -> None:
        stream, prose = self.stream, self.builder.prose
        while not self.inputs.stopped and (token := stream.next()):
            text = token.text
            if handler := _HANDLERS.get(text):
                handler(self, token)
            elif text in _CHARACTERS:
                prose(_CHARACTERS[text])
            elif text[0] != "\\":
                prose(text)
            elif text.startswith((r"\begin{", r"\end{")):
                self.environment(token)
            else:
                self.skip_arguments(token)

    def notice(self, token: Token) -> None:
        """A problem or a theorem-like block starts or ends here, however the document has defined its markup."""
        if self.stream.formula_start is not None:
            return
        if _PROBLEM.fullmatch(token.text):
            self.builder.problem(token.text.removeprefix(r"\begin").strip("\\{}*").capitalize())
        command, _, name = token.text.removesuffix("}").partition("{")
        if not name or not (kind := self.kind(name)):
            return
        if command == r"\end":
            self.stream.push([Token(_END, token.span, note=name)])
        elif self.opened and self.opened[:2] == token.span[:2]:  # one block that is defined by another
            self.builder.open(Scope("", name))
        else:
            self.opened = token.span
            self.builder.open(Scope(kind, name))

    def kind(self, environment: str) -> str:
        macros = self.builder.macros
        if kind := macros.kinds.get(environment):
            return "" if kind in _LISTS else kind
        if environment in ("questions", "problems", "exercises"):  # lists of them
            return ""
        macro = macros.defined.get(rf"\begin{{{environment}}}")
        return kind_of(environment) or (_kind_in(macro.body) if macro else "")

    def formula(self, opener: Token, closer: str | None, display: bool) -> None:
        collector = Collector(self.stream, opener, closer, display)

        def add(maths: Maths) -> None:
            while collector.directives:
                obey(collector.directives.pop(0), self.builder)
            self.builder.maths(
                maths if closer or maths.span.start != opener.span.start else replace(maths, span=opener.span)
            )

        collector.read(add, self.aside)

    def aside(self, tokens: Sequence[Token]) -> None:
        if self.depth < 3:
            _Reader(tokens, self.builder, self.inputs, self.depth + 1).read()

    def skip_arguments(self, token: Token) -> None:
        stream = self.stream
        if stream.stack and stream.stack[-1].text == "<":
            stream.optional("<", ">")
        if count := _NOT_TEXT.get(token.text):
            stream.accept("*")
            while stream.optional() is not None:
                pass
            for _ in range(count):
                stream.argument()

    def environment(self, token: Token) -> None:
        name = token.text.replace(r"\end", r"\begin", 1)
        if name in _TABLES:
            self.tables += 1 if name == token.text else -1
        if name not in _WITHIN_A_PARAGRAPH:
            self.builder.boundary("paragraph")
        if name != token.text:
            return self.builder.close(name)
        self.skip_arguments(token)
        option = self.stream.optional() or [] if self.stream.stack and self.stream.stack[-1].text == "[" else []
        if any(part.text == "$" for part in option):
            self.stream.push(option)
        if "frame" in name and self.stream.peek() == "{":
            self.stream.argument()
        bare = name[7:-1].rstrip("*")
        if (bare := self.builder.macros.kinds.get(bare, bare)) in _LISTS:
            self.begin_list(name, _LISTS[bare], spelling(option))
        elif bare in ("trivlist", "list"):  # how a theorem's head is set
            self.builder.open(Scope("", name))
        return None

    def begin_list(self, key: str, styles: str, option: str) -> None:
        depth = sum(bool(scope.key and scope.style) for scope in self.builder.scopes.stack)
        level = "i" * (depth + 1)
        restyled = [self.builder.macros.get(name + level) for name in (r"\labelenum", r"\theenum")]
        label = option + "".join(spelling(macro.body) for macro in restyled if macro and len(styles) > 1)
        counter = re.search(r"\\(?:arabic|[aA]lph|[rR]oman)", label)
        sample = re.search(r"(?:^|label=)(?:\\\w+|\W)*\b([1aAiI])\b", option)
        style = styles and (_COUNTERS[counter[0]] if counter else sample[1] if sample else styles[depth % len(styles)])
        start = re.search(r"start *= *(\d{1,4})", option)
        self.builder.open(Scope("list", key, style, int(start[1]) - 1 if start else 0))
        if key in _TABLES:
            self.builder.item()

    # What each command does. `_HANDLERS` below says which has which.

    def dollar(self, token: Token) -> None:
        display = bool(self.stream.stack) and self.stream.stack[-1].text == "$" and self.stream.accept("$")
        sign = "$$" if display else "$"
        self.formula(Token(sign, token.span), sign, display)

    def bracket(self, token: Token) -> None:
        self.formula(token, r"\]" if token.text == r"\[" else r"\)", token.text == r"\[")

    def display(self, token: Token) -> None:
        self.formula(token, token.text.replace("begin", "end", 1), token.text != r"\begin{math}")

    def ensure_maths(self, token: Token) -> None:
        content = self.stream.argument()
        _Reader(content, self.builder, self.inputs).formula(token._replace(span=self.stream.since(token)), None, False)

    def paragraph(self, _: Token) -> None:
        self.builder.boundary("paragraph")

    def line(self, _: Token) -> None:
        self.stream.accept("*")
        if self.stream.stack and self.stream.stack[-1].text == "[":
            self.stream.optional()
        self.builder.item() if self.tables > 0 else self.builder.boundary("line")

    def item(self, token: Token) -> None:
        self.stream.optional("<", ">")
        label = self.stream.optional()
        if token.text != r"\item":  # its option is the points that it is worth
            label = None
            if not self.builder.scopes.stack and self.stream.peek() in ("{", "*"):
                return self.builder.heading(1, self.words(self.title_argument()))
        title = None if label is None else self.words(label)
        self.builder.item(title and title.strip("().:[] -•"))
        if label and (any(part.text == "$" for part in label) or len(plain(label)) > 5):
            self.stream.push([*label, Token(" ", token.span)])
        return None

    def set_counter(self, _: Token) -> None:
        name, value = spelling(self.stream.argument()), spelling(self.stream.argument())
        lists = [scope for scope in self.builder.scopes.stack if scope.key and scope.style]
        if lists and name.startswith("enum") and re.fullmatch(r"\d{1,4}", value):
            lists[-1].count = int(value)

    def new_theorem(self, token: Token) -> None:
        stream = self.stream
        stream.accept("*")
        options = stream.optional() or []
        name = spelling(stream.argument())
        options = stream.optional() or options
        title = options if token.text == r"\declaretheorem" else stream.argument()
        stream.optional()
        kind = spelling(title) if token.text == r"\newlist" else _kind_in(title) or kind_of(name) or "theorem"
        self.builder.macros.kinds[name] = kind

    def end(self, token: Token) -> None:
        self.builder.close(token.note)

    def title_argument(self) -> list[Token]:
        self.stream.accept("*")
        self.stream.optional()
        return self.stream.argument()

    def words(self, tokens: Sequence[Token]) -> str:
        try:
            return plain(nest(_expanded(tokens, self.stream)))
        except ReadError:
            return ""

    def heading(self, token: Token) -> None:
        title = self.title_argument()
        words = self.words(title)
        if token.text in spellings.HEADINGS:
            self.builder.heading(spellings.HEADINGS[token.text], words)
        else:
            self.builder.problem(words)
        if any(part.text == "$" for part in title):
            self.aside(title)
            self.builder.boundary("paragraph")

    def title(self, _: Token) -> None:
        self.stream.argument()
        self.builder.boundary("paragraph")

    def reference(self, _: Token) -> None:
        self.builder.prose(f"({spelling(self.stream.argument())})")

    def pass_over(self, token: Token) -> None:
        name = token.text[7:-1]
        while found := self.stream.pop():
            if found.text == r"\end" and spelling(self.stream.argument()) == name:
                return
        self.builder.note(f"{token.text} is never closed, so the rest was not read", token.span)

    def directive(self, token: Token) -> None:
        obey(token.span, self.builder)

    def problem(self, token: Token) -> None:
        self.builder.note(token.note, token.span)

    def begin_document(self, _: Token) -> None:
        builder = self.builder
        builder.flush()
        self.inputs.in_body = True
        if self.inputs.stop_at:
            builder.notes = {}  # what is amiss in the other chapters is no news for this one
        if self.preamble:
            blocks, sources, assumptions = self.preamble
            builder.scopes.close_from(self.outer_scopes)
            builder.blocks[blocks:] = builder.assumptions[assumptions:]
            del builder.sources[sources:]

    def stop(self, _: Token) -> None:
        self.stream.stack.clear()

    def package(self, token: Token) -> None:
        builder = self.builder
        is_class = "class" in token.text.lower()
        if token.text == r"\documentclass":
            builder.flush()
            self.preamble = len(builder.blocks), len(builder.sources), len(builder.assumptions)
        self.stream.optional()
        for name in spelling(self.stream.argument()).split(","):
            if path := self.find(name.strip() + (".cls" if is_class else ".sty"), token):
                self.enter(path, token, definitions_only=True)

    def input(self, token: Token) -> None:
        stream = self.stream
        if stream.peek() == "{":
            parts = [*stream.argument(), *made("/", token.span)] if "import" in token.text else []
            name = spelling(_expanded(parts + stream.argument(), stream)).strip('"')
        else:
            name = _bare_name(stream)
        if path := self.find(name + ".tex", token) or self.find(name, token):
            self.enter(path, token, definitions_only=path.suffix in (".sty", ".cls", ".def"))
        else:
            self.builder.note(f"{token.text}{{{name[:200]}}} was not read: there is no LaTeX file of that name")

    def if_file_exists(self, token: Token) -> None:
        name, yes, no = spelling(self.stream.argument()), self.stream.argument(), self.stream.argument()
        path = self.find(name + ".tex", token) or self.find(name, token)
        if path and token.text == r"\InputIfFileExists":
            self.enter(path, token, definitions_only=False)
        self.aside(yes if path else no)

    def find(self, name: str, token: Token) -> Path | None:
        if self.inputs.folder is None:
            return None
        return project.find(name, (self.inputs.folder, Path(token.span.source.path).parent))

    def enter(self, path: Path, token: Token, definitions_only: bool) -> None:
        builder, inputs, real = self.builder, self.inputs, project.real(path)
        if real == inputs.stop_at:
            inputs.stopped = True
        elif real in inputs.open and not definitions_only:
            builder.note(f"{path} inputs itself; it was read once")
        elif len(inputs.open) > limits.INPUT_DEPTH or inputs.size > limits.FILE_BYTES:
            builder.note(f"{path} was not read: the document's inputs are too many or too deeply nested")
        elif real not in inputs.seen:
            try:
                inputs.size += path.stat().st_size
                read_definitions(path, builder, inputs) if definitions_only else self.include(path)
            except (ReadError, OSError) as error:
                builder.note(str(error))

    def include(self, path: Path) -> None:
        builder, source = self.builder, source_of(load(path), str(path))
        if self.inputs.stop_at and self.inputs.in_body and not _DEFINES_OR_INPUTS.search(source.text):
            return
        builder.flush()
        blocks, place = len(builder.blocks), len(builder.sources)
        read_tex(source, builder, self.inputs)
        builder.flush()
        if any(isinstance(block, Maths) for block in builder.blocks[blocks:]):
            builder.sources.insert(place, source)


def _expanded(tokens: Sequence[Token], outer: Expander) -> list[Token]:
    return list(iter(Expander(tokens, outer.macros).next, None))


def _kind_in(tokens: Sequence[Token]) -> str:
    """The kind of block that the first such word among these names."""
    return next(filter(None, (kind_of(token.text) for token in tokens if len(token.text) > 3 or token.text > "~")), "")


def _bare_name(stream: Stream) -> str:
    name = stream.argument()
    while stream.stack and re.fullmatch(r"[\w./-]+", stream.stack[-1].text):
        name.append(stream.stack.pop())
    return spelling(name)


_HANDLERS: dict[str, Callable[[_Reader, Token], None]] = {
    name: handler
    for names, handler in (
        (["$"], _Reader.dollar),
        (commands("[ ("), _Reader.bracket),
        (spellings.DISPLAYS | {r"\begin{math}"}, _Reader.display),
        ([r"\ensuremath"], _Reader.ensure_maths),
        (commands("par framebreak newpage clearpage bigskip medskip") | {PARAGRAPH}, _Reader.paragraph),
        (commands("\\ newline tabularnewline"), _Reader.line),
        (commands("item part subpart"), _Reader.item),
        ([r"\setcounter"], _Reader.set_counter),
        (commands("newtheorem declaretheorem newtcbtheorem newmdtheoremenv spnewtheorem newlist"), _Reader.new_theorem),
        ([_END], _Reader.end),
        ([*spellings.HEADINGS, r"\ex"], _Reader.heading),
        (commands("frametitle framesubtitle"), _Reader.title),
        (spellings.REFERENCES, _Reader.reference),
        (_PICTURES_AND_CODE, _Reader.pass_over),
        ([DIRECTIVE], _Reader.directive),
        ([PROBLEM], _Reader.problem),
        ([r"\begin{document}"], _Reader.begin_document),
        ([r"\end{document}", r"\endinput"], _Reader.stop),
        (_PACKAGES, _Reader.package),
        (_INPUTS, _Reader.input),
        (commands("IfFileExists InputIfFileExists"), _Reader.if_file_exists),
    )
    for name in names
}

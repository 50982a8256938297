"""LaTeX documents: text and structure, the formulas in them, and the files that they input."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from derive.reading.blocks import Maths, ReadError, Source, Span, Token
from derive.reading.documents import project, spellings
from derive.reading.documents.builder import Builder
from derive.reading.documents.environments import Environments
from derive.reading.documents.formulas import Collector, hull, marked
from derive.reading.documents.groups import nest, plain
from derive.reading.documents.inputs import OUTSIDE, Inputs
from derive.reading.documents.lexer import DIRECTIVE, END, PARAGRAPH, UNCLOSED, Stream, lex, made, spelling, whole
from derive.reading.documents.macros import PROBLEM, Expander
from derive.reading.documents.sources import load, source_of
from derive.reading.documents.spellings import commands, environments
from derive.reading.documents.text import obey
from derive.reading.patterns import Lazy

_DEFINES_OR_INPUTS = Lazy(
    r"\\(?:(?:re)?new[ce]|provide|[gex]?def\b|let\b|Declare|New|input|include\b|sub(?:file|imp)|import)"
)
_CHARACTERS = {
    **dict.fromkeys(("{", "}"), ""),
    **dict.fromkeys(spellings.SPACES | commands("quad qquad hfill"), " "),
    **{"\\" + character: character for character in "%&$#_{}"},
    **dict.fromkeys(commands("dots ldots"), "..."),
    r"\ss": "ß",
}
# How many arguments of each command or environment are not running text.
_NOT_TEXT = {
    **dict.fromkeys(commands("label vspace hspace color textcolor index pagestyle"), 1),
    **dict.fromkeys(commands("cite citep citet nocite bibliography bibliographystyle thispagestyle hypersetup"), 1),
    **dict.fromkeys(commands("title author date institute tikzset usetikzlibrary usetheme geometry lstset"), 1),
    **dict.fromkeys(commands("phantom parbox scalebox raisebox fontseries newcounter stepcounter refstepcounter"), 1),
    **dict.fromkeys(commands("lstinputlisting cline graphicspath linespread lhead rhead chead cfoot"), 1),
    **dict.fromkeys(commands("arabic alph Alph roman Roman"), 1),
    **dict.fromkeys(commands("setlength addtolength addtocounter rule resizebox multicolumn"), 2),
    **dict.fromkeys(commands("multirow fontsize inputminted"), 2),
    **dict.fromkeys(commands("definecolor addcontentsline"), 3),
    **dict.fromkeys(environments("tabular longtable minipage column multicols subfigure thebibliography"), 1),
    **dict.fromkeys(environments("tabularx wrapfigure"), 2),
}
_PICTURES_AND_CODE = environments("tikzpicture picture pspicture circuitikz forest algorithm algorithmic")
_WITHIN_A_PARAGRAPH = environments("center flushleft small footnotesize scriptsize subequations minipage")
_TABLES = environments("tabular tabularx longtable")
_DECLARATIONS = commands("newtheorem declaretheorem newtcbtheorem newmdtheoremenv spnewtheorem newlist")
_CODE_TO_THE_END = "this code is never closed, so what follows it was not read"
_DRAWING = Lazy(r"\.(?:pdf_tex|pdf_t|pstex_t|eps_tex|pgf|tikz|bbl)$|^(?:xy|xypic|epsf|glyphtounicode)$")
_ONLY_IN_MATHS = commands("frac dfrac sum prod int sqrt partial left") | {"^"}
_INPUTS = commands("input include subfile SweaveInput import subimport")
_PACKAGES = commands("usepackage RequirePackage documentclass LoadClass")


def read_tex(source: Source, builder: Builder, inputs: Inputs) -> None:
    path = project.real(Path(source.path))
    inputs.seen.add(path)
    builder.files.add(path)
    inputs.open.append(path)
    _TexReader(lex(whole(source)), builder, inputs).read()
    inputs.open.pop()


def read_definitions(path: Path, builder: Builder, inputs: Inputs) -> bool:
    """Load the macros and `derive: assume` comments of a file, and return whether it has equations too."""
    scratch = Builder()
    scratch.macros, scratch.notes, scratch.files = builder.macros, builder.notes, builder.files
    read_tex(source_of(load(path), str(path)), scratch, inputs)
    builder.flush()
    builder.blocks += scratch.assumptions
    builder.assumptions += scratch.assumptions
    formulas = [block for block in scratch.blocks if isinstance(block, Maths) and block not in scratch.assumptions]
    return any(token.text == "=" for maths in formulas for token in maths.tokens)


def read_raw(span: Span, builder: Builder) -> None:
    """Read LaTeX that is embedded in another format. It may not input files."""
    _TexReader(lex(span), builder, None).read()


def read_formula(tokens: Sequence[Token], builder: Builder, display: bool, outer: Span) -> None:
    """Read a formula whose bounds another format has found. `outer` includes its delimiters."""
    _TexReader(tokens, builder, None).formula(Token("", outer), None, display)


class _TexReader:
    """Reads running LaTeX into a `Builder`. Without `inputs`, it may not input files."""

    def __init__(self, tokens: Sequence[Token], builder: Builder, inputs: Inputs | None, depth: int = 0) -> None:
        self.stream = Expander(tokens, builder.macros)
        self.environments = Environments(self.stream, builder)
        self.builder, self.inputs, self.depth = builder, inputs, depth
        self.preamble: list[int] = []  # how much of each of the builder's lists came before it
        self.outer_containers = len(builder.containers.stack)
        self.tables = 0

    def read(self) -> None:
        stream, stack, prose = self.stream, self.stream.stack, self.builder.prose
        stream.on_use, stream.on_left_out = self.environments.notice, self.left_out
        while stack:
            if (text := stack[-1].text)[0] != "\\" and text not in _NOT_AS_WRITTEN:
                stream.last = last = stack.pop()
                prose(text, last.span)
            elif token := stream.next():
                self.obey(token)
                if self.inputs and self.inputs.stopped:
                    return

    def obey(self, token: Token) -> None:
        text = token.text
        if handler := _HANDLERS.get(text):
            handler(self, token)
        elif text in _CHARACTERS:
            self.builder.prose(_CHARACTERS[text], token.span)
        elif text[0] != "\\":
            self.builder.prose(text, token.span)
        elif text.startswith((r"\begin{", r"\end{")):
            self.environment(token)
        else:
            self.skip_arguments(token)

    def left_out(self, span: Span) -> None:
        self.builder.note("the formulas in one branch of this conditional were not read", span)

    def formula(self, opener: Token, closer: str | None, display: bool) -> None:
        collector = Collector(self.stream, opener, closer, display, self.builder.memory)

        def add(maths: Maths) -> None:
            while collector.directives:
                obey(collector.directives.pop(0), self.builder)
            self.builder.maths(
                maths if closer or maths.span.start != opener.span.start else replace(maths, span=opener.span)
            )

        collector.read(add, self.aside)
        self.builder.boxes += collector.boxes
        self.builder.struck += collector.struck

    def aside(self, tokens: Sequence[Token]) -> None:
        if self.depth < 3:
            _TexReader(tokens, self.builder, self.inputs, self.depth + 1).read()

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
        self.environments.begin(name, spelling(option))
        if name in _TABLES:
            self.builder.item()
        return None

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
        _TexReader(content, self.builder, self.inputs).formula(
            token._replace(span=self.stream.since(token)), None, False
        )

    def box(self, token: Token) -> None:
        content = marked(token, self.stream)
        self.builder.boxes += [hull(content)] if content else []
        if token.text == r"\boxed" and all(part.text != "$" for part in content):
            content = [*made(r"\ensuremath{", token.span), *content, *made("}", self.stream.since(token))]
        self.stream.push(content)

    def strike(self, token: Token) -> None:
        content = marked(token, self.stream)
        self.builder.struck += [hull(content)] if content else []
        self.stream.push(content)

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
            if not self.builder.containers.stack and self.stream.peek() in ("{", "*"):
                return self.builder.heading(1, self.words(self.title_argument()))
        title = None if label is None else self.words(label)
        self.builder.item(title and title.strip("().:[] -•"))
        if label and (any(part.text == "$" for part in label) or len(plain(label)) > 5):
            self.stream.push([*label, Token(" ", token.span)])
        return None

    def stray(self, token: Token) -> None:
        """Note a mathematical sign in running text, which suggests a display opened by an undefined command."""
        source = token.span.source
        line = source.text[max(token.span.start - 200, 0) : token.span.end + 200]
        before, after = line[: min(token.span.start, 200)], line[min(token.span.start, 200) :]
        is_sign = token.text != "&" or self.stream.peek() == "=" and not self.tables
        if is_sign and "=" in before.rpartition("\n")[2] + after.partition("\n")[0]:
            self.builder.undelimited_lines.append(token.span)
        self.builder.prose({"^": "^", "&": " "}.get(token.text, ""))

    def picture(self, token: Token) -> None:
        self.stream.accept("*")
        self.stream.optional()
        name = spelling(_expanded(self.stream.argument(), self.stream))
        self.builder.picture(name)
        if token.text == r"\includepdf":
            self.builder.note(f"the pages of {name[:200]} were not read", token.span)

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
        number = "" if self.stream.peek() == "*" else self.environments.next_number(token.text)
        title = self.title_argument()
        words = self.words(title)
        if token.text in spellings.HEADINGS:
            self.builder.heading(spellings.HEADINGS[token.text], words, number)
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
            if found.text == "&" and self.stream.peek() == "=":
                self.builder.note(f"the aligned equations in this {name} were not read", token.span)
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
        if self.inputs:
            self.inputs.in_body = True
            if self.inputs.stop_at:
                builder.notes = {}  # drop those about the other chapters
        if self.preamble:
            blocks, sources, assumptions, undelimited = self.preamble
            del builder.undelimited_lines[undelimited:]
            builder.containers.close_from(self.outer_containers)
            builder.blocks[blocks:] = builder.assumptions[assumptions:]
            del builder.sources[sources:]

    def stop(self, _: Token) -> None:
        self.stream.stack.clear()

    def package(self, token: Token) -> None:
        builder = self.builder
        is_class = "class" in token.text.lower()
        if token.text == r"\documentclass":
            builder.flush()
            lists = builder.blocks, builder.sources, builder.assumptions, builder.undelimited_lines
            self.preamble = [len(found) for found in lists]
        self.stream.optional()
        for name in map(str.strip, spelling(self.stream.argument()).split(",")):
            builder.macros.physics |= name == "physics"
            suffix = ".cls" if is_class else ".sty"
            if path := self.find(name, token, (suffix,)):
                self.enter(path, token)
            elif self.inputs and not self.inputs.access(self.inputs.folder / (name + suffix)):
                builder.note(f"{token.text}{{{name[:200]}}} was not read: {OUTSIDE}", token.span)

    def input(self, token: Token) -> None:
        stream = self.stream
        if stream.peek() == "{":
            parts = [*stream.argument(), *made("/", token.span)] if "import" in token.text else []
            name = spelling(_expanded(parts + stream.argument(), stream)).strip('"')
        else:
            name = _bare_name(stream)
        if path := self.find(name, token):
            self.enter(path, token)
        elif not _DRAWING.search(name):
            why = self.inputs.why_not_found(name) if self.inputs else "only a LaTeX file can input another"
            file = self.inputs.folder / (name.removesuffix(".tex") + ".tex") if self.inputs else None
            self.builder.note(f"{token.text}{{{name[:200]}}} was not read: {why}", token.span, file)

    def if_file_exists(self, token: Token) -> None:
        name, yes, no = spelling(self.stream.argument()), self.stream.argument(), self.stream.argument()
        path = self.find(name, token)
        if path and token.text == r"\InputIfFileExists":
            self.enter(path, token)
        self.aside(yes if path else no)

    def find(self, name: str, token: Token, suffixes: tuple[str, ...] = (".tex", "")) -> Path | None:
        return self.inputs.find(name, Path(token.span.source.path), suffixes) if self.inputs else None

    def enter(self, path: Path, token: Token) -> None:
        builder, inputs, real = self.builder, self.inputs, project.real(path)
        assert inputs, "`find` gives no path without them"
        with_text = inputs.access(path) == "text"
        if real == inputs.stop_at:
            inputs.stopped = True
        elif real in inputs.open and with_text:
            builder.note(f"{path} inputs itself; it was read once", token.span)
        elif inputs.exhausted():
            builder.note(f"{path} was not read: the document's inputs are too many or too deeply nested", token.span)
        elif real not in inputs.seen:
            try:
                inputs.size += path.stat().st_size
                if with_text:
                    self.include(path, token, inputs)
                elif read_definitions(path, builder, inputs) and path.suffix not in project.PACKAGE_SUFFIXES:
                    builder.note(f"only the macros of {path} were read: {OUTSIDE}", token.span, path)
            except (ReadError, OSError) as error:
                builder.note(str(error), token.span)

    def include(self, path: Path, token: Token, inputs: Inputs) -> None:
        builder, source = self.builder, source_of(load(path), str(path))
        if project.is_whole(source.text) and not inputs.project.declared:
            why = "it is a document of its own (with --root, it is read as a part)"
            builder.note(f"{path} was not read: {why}", token.span, path)
        elif not (inputs.stop_at and inputs.in_body) or _DEFINES_OR_INPUTS.search(source.text):
            builder.flush()
            blocks, place = len(builder.blocks), len(builder.sources)
            read_tex(source, builder, inputs)
            builder.flush()
            if any(isinstance(block, Maths) for block in builder.blocks[blocks:]):
                builder.sources.insert(place, source)


def _expanded(tokens: Sequence[Token], outer: Expander) -> list[Token]:
    return list(iter(Expander(tokens, outer.macros).next, None))


def _bare_name(stream: Stream) -> str:
    name = stream.argument()
    while stream.stack and re.fullmatch(r"[\w./-]+", stream.stack[-1].text):
        name.append(stream.stack.pop())
    return spelling(name)


_HANDLERS: dict[str, Callable[[_TexReader, Token], None]] = {
    name: handler
    for names, handler in (
        (["$"], _TexReader.dollar),
        (commands("[ ("), _TexReader.bracket),
        (spellings.DISPLAYS | {r"\begin{math}"}, _TexReader.display),
        ([r"\ensuremath"], _TexReader.ensure_maths),
        (spellings.BOXES, _TexReader.box),
        ([*spellings.STRIKES, r"\st"], _TexReader.strike),
        (commands("par framebreak newpage clearpage bigskip medskip") | {PARAGRAPH}, _TexReader.paragraph),
        (commands("\\ newline tabularnewline"), _TexReader.line),
        (commands("item part subpart"), _TexReader.item),
        (_ONLY_IN_MATHS | {"&"}, _TexReader.stray),
        (commands("includegraphics includepdf"), _TexReader.picture),
        ([UNCLOSED], lambda reader, token: reader.builder.note(_CODE_TO_THE_END, token.span)),
        ([r"\setcounter"], lambda reader, _: reader.environments.set_counter()),
        (_DECLARATIONS, lambda reader, token: reader.environments.declare(token.text)),
        ([END], lambda reader, token: reader.builder.close(token.note)),
        ([*spellings.HEADINGS, r"\ex"], _TexReader.heading),
        (commands("frametitle framesubtitle"), _TexReader.title),
        (spellings.REFERENCES, _TexReader.reference),
        (_PICTURES_AND_CODE, _TexReader.pass_over),
        ([DIRECTIVE], _TexReader.directive),
        ([PROBLEM], _TexReader.problem),
        ([r"\begin{document}"], _TexReader.begin_document),
        ([r"\end{document}", r"\endinput"], _TexReader.stop),
        (_PACKAGES, _TexReader.package),
        (_INPUTS, _TexReader.input),
        (commands("IfFileExists InputIfFileExists"), _TexReader.if_file_exists),
    )
    for name in names
}
_NOT_AS_WRITTEN = frozenset((*_HANDLERS, *_CHARACTERS))

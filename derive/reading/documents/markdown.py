"""Markdown and its dialects: Jupyter, Quarto, R Markdown, MyST, Jekyll and GitHub."""

import html
import re

from derive.reading.blocks import Maths, Source, Span
from derive.reading.documents import spellings
from derive.reading.documents.builder import Builder
from derive.reading.documents.canonical import signs
from derive.reading.documents.formulas import SENTENCE
from derive.reading.documents.lexer import lex
from derive.reading.documents.scopes import Scope, kind_of
from derive.reading.documents.tex import read_formula
from derive.reading.documents.text import obey

_ENVIRONMENTS = "|".join(re.escape(name[7:-1]) for name in spellings.LAYOUTS | spellings.MATRICES | spellings.CASES)
_SAME_PARAGRAPH = r"\n(?![ \t>]*\n)"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w#\"'-]).*?\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.DOTALL)
_MARK = re.compile(
    rf"""^(?:(?P<fence>[ \t>]*+(?:[-*][ ])?(?P<ticks>`{{3,}}+(?![^\n]*`)|~{{3,}}|:{{3,}})[ \t]*(?P<info>[^\n]*))
        |(?P<blank>[ \t>]*+(?:(?:[-*_=][ ]*){{3,}}+)?$\n?)
        |(?P<heading>[ ]{{0,3}}(?P<hashes>\#{{1,6}})[ \t]+(?P<title>[^\n]*))
        |(?P<underlined>(?P<name>[A-Za-z][^\n$]*+)\n(?P<rule>={{3,}}|-{{3,}})[ \t]*$)
        |(?P<rule_of_table>[ ]*+[|:-][-:| ]{{4,}}+$)
        |(?P<item>[ \t>]*+(?:[-*+]|\d{{1,3}}[.)])[ \t]+|[ ]*\|(?=[^\n]*\|))
        |(?P<definition>\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b[^\n]*)
        |(?P<indented>(?:[ ]{{4}}|\t)(?=[ \t]*+[^\s$\\]))
        |(?P<quote>[ \t]*>[ >]*))
    |(?P<comment><!--(?:\s*derive:\s*(?P<directive>[^\n]{{0,2000}}?)\s*-->|.*?(?:-->|\Z)))
    |(?P<percent>^%[ ]*derive:[ ]*(?P<order>[^\n]*))
    |(?P<label>:eqlabel:`(?P<key>[^`\n]*)`|\{{\#(?P<id>eq[-:][\w:-]+)\}})
    |(?P<role>(?:\{{math\}}|:math:|\$)`(?P<quoted>[^`\n]+)`\$?)
    |(?P<reference>(?::eqref:|\{{eq\}})`(?P<target>[^`\n]*)`|\\(?:eq)?ref\{{(?P<ref>[^{{}}\n]*)\}})
    |(?P<code>(?::\w+:|\{{\w+\}})?(?<!`)(?P<quotes>`{{1,2}})(?!`)[^\n]{{1,1000}}?(?P=quotes)
        |<(?P<tag>pre|code|script|style)\b.*?(?:</(?P=tag)>|\Z)
        |\{{%-?\s*(?P<liquid>highlight|comment)\b.*?(?:end(?P=liquid)\s*-?%\}}|\Z)
        |(?<=\])\((?:[^\s()$]|\([^\s()$]*\))*+(?:[ ]"[^"\n]*")?\))
    |(?P<escape>\\[$`]|\\\\(?![\[(]))
    |(?P<opener>\$\$|\\?\\[\[(]|\{{%[ ]*(?:math|m)[ ]*%\}}|\\begin\{{(?P<environment>{_ENVIRONMENTS})\}})
    |(?P<inline>\$(?P<content>(?:\\text\w*\{{[^{{}}\n]*\}}|[^$\\\n]|\\.|{_SAME_PARAGRAPH})++)\$(?!\d))""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_CLOSERS = {"$$": r"\$\$", r"\[": r"\\\]", r"\(": r"\\\)", r"\\[": r"\\\\\]", r"\\(": r"\\\\\)"}
# A paragraph of words, or a heading: no formula runs on through one.
_PROSE_AHEAD = rf"\n[ \t]*\n(?:\#+ |```|{SENTENCE})"
_CODE_DIRECTIVES = re.compile(r"code|literal|raw|eval-rst|mermaid|toctree|tikz|bibliography|image|glue|include")
_TEXT_DIRECTIVES = re.compile(
    r"admonition|note|tip|hint|warning|important|caution|attention|danger|error|seealso|margin|sidebar|dropdown|toggle"
    r"|topic|card|tab-|grid|figure|table|list-table|epigraph|div|exercise|solution|proof|prf:"
)
_OPTIONS = re.compile(r"(?:\n[ \t]*:[\w-]+:[^\n]*)*(?:\n---\n(?:[\w-]+:[^\n]*\n)+---)?")
_MARKUP = re.compile(
    r"\{%[^%\n]{0,300}%\}|\{%-?\s*\w+[^'\"\n]{0,40}['\"]|['\"]? ?%\}|</?[A-Za-z][^<>\n]{0,300}>|\{[#.:][^{}\n]{0,100}\}"
    r"|\[\^\w+\]:?|!?\[|\]|\*+|~~|(?<!\w)_+|(?<!_)_++(?!\w)|\\(?=\W)|\|"
)


def read_markdown(source: Source, builder: Builder) -> None:
    front_matter = _FRONT_MATTER.match(source.text)
    if front_matter:  # macros may be defined there, for LaTeX or MathJax
        for found in re.finditer(r"\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b[^\n]*", front_matter[0]):
            span = Span(source, *found.span())
            read_formula(lex(span._replace(end=span.start + found[0].rfind("}") + 1)), builder, False, span)
    _Reader(source, builder).read(front_matter.end() if front_matter else 0, len(source.text))
    builder.boundary("paragraph")
    while any(scope.key for scope in builder.scopes.stack):
        builder.close(next(scope.key for scope in builder.scopes.stack if scope.key))


def _without_markup(text: str) -> str:
    return html.unescape(_MARKUP.sub(lambda found: " " if found[0].startswith(("|", "<br")) else "", text))


class _Reader:
    """Each method named after a group of `_MARK` handles it, and returns where to go on."""

    def __init__(self, source: Source, builder: Builder) -> None:
        self.source, self.text, self.builder = source, source.text, builder
        self.fences: list[str] = []  # of the open directives whose bodies are text
        self.in_list = False
        self.indents: list[int] = []  # of the open lists
        self.end = len(source.text)

    def read(self, at: int, end: int) -> None:
        outer, self.end = self.end, end
        while at < end and (found := _MARK.search(self.text, at, end)):
            self.builder.prose(_without_markup(self.text[at : found.start()]))
            after = getattr(self, str(found.lastgroup))(found)
            at = max(found.end() if after is None else after, found.start() + 1)
        self.builder.prose(_without_markup(self.text[at:end]))
        self.end = outer

    def span(self, found: re.Match[str], group: str | int = 0) -> Span:
        return Span(self.source, *found.span(group))

    def fence(self, found: re.Match[str]) -> int:
        ticks, info = found["ticks"], found["info"].strip()
        name = info.strip("{").partition("}")[0].strip()
        is_maths = name in ("math", "=latex", "=tex")
        options = _OPTIONS.match(self.text, found.end())
        body = options.end() if options and info.startswith("{") else found.end()
        if not info and (ticks[0] == ":" or (self.fences and self.fences[-1] == ticks)):
            del self.fences[-1:]
            self.builder.close(":::")
        elif not is_maths and (
            not _CODE_DIRECTIVES.match(name) if ticks[0] == ":" else info[:1] == "{" and _TEXT_DIRECTIVES.match(name)
        ):
            self.fences.append(ticks)
            if name.startswith("exercise") or "#exr-" in name:
                self.builder.problem("Exercise")
            kind = next(filter(None, map(kind_of, re.findall(r"(?:^|[.#:])([A-Za-z]+)", name.removeprefix("prf")))), "")
            self.builder.open(Scope(kind, ":::"))
        else:
            closer = re.compile(rf"^[ \t>]*+{ticks}{ticks[0]}*[ \t]*$", re.MULTILINE).search(self.text, body, self.end)
            stop, after = closer.span() if closer else (self.end, self.end)
            if is_maths:
                start = found.start("info") + info.find("}") + 1 if info.partition("}")[2] else body
                self.formula(Span(self.source, start, stop), Span(self.source, found.start("ticks"), after), True)
                if label := re.search(r":(?:label|name): *(\S+)", self.text[found.end() : body]):
                    self.builder.label(label[1])
                return after
            if not closer:
                line, _ = self.source.position(found.start())
                self.builder.note(f"{self.source.path}:{line}: the code fence is never closed, so the rest is code")
            body = after
        self.builder.boundary("paragraph")
        return body

    def blank(self, found: re.Match[str]) -> None:
        self.builder.boundary("paragraph")
        if re.match(r"\S", following := self.text[found.end() : found.end() + 3]):
            self.in_list = following in ("!!!", "???", "===") or following[0] in "<:"
            if not re.match(r"[-*+] |\d+[.)]", following):
                self.end_lists(-1)

    def end_lists(self, indent: int) -> None:
        while self.indents and self.indents[-1] > indent:
            self.indents.pop()
            self.builder.close("list")

    def heading(self, found: re.Match[str]) -> None:
        self.end_lists(-1)
        self.builder.heading(len(found["hashes"]), _without_markup(found["title"]).strip("# "))
        if "$" in found["title"]:
            self.read(*found.span("title"))
            self.builder.boundary("paragraph")

    def underlined(self, found: re.Match[str]) -> None:
        self.builder.heading(1 if found["rule"][0] == "=" else 2, _without_markup(found["name"]).strip())

    def item(self, found: re.Match[str]) -> None:
        self.in_list = True
        indent = len(found[0]) - len(found[0].lstrip())
        self.end_lists(indent)
        if indent not in self.indents:
            self.indents.append(indent)
            self.builder.open(Scope("list", "list"))
        self.builder.item(re.sub(r"\D", "", found[0]))

    def definition(self, found: re.Match[str]) -> None:
        self.formula(self.span(found), self.span(found), False)

    def indented(self, found: re.Match[str]) -> int | None:
        """Code, if it starts a paragraph outside any list; but people indent text with formulas too."""
        block = re.compile(r"(?:(?: {4}|\t)[^\n]*\n?)+")
        starts = self.text.endswith("\n\n", 0, found.start()) and not self.in_list and not self.fences
        code = block.match(self.text, found.start(), self.end) if starts else None
        return code.end() if code and not re.search(r"\$[^$\n]*[\\^_][^$\n]*\$", code[0][:500]) else None

    def quote(self, _: re.Match[str]) -> None:
        pass

    code = rule_of_table = quote

    def comment(self, found: re.Match[str]) -> None:
        if found["directive"]:
            obey(self.span(found, "directive"), self.builder)

    def percent(self, found: re.Match[str]) -> None:
        obey(self.span(found, "order"), self.builder)

    def label(self, found: re.Match[str]) -> None:
        self.builder.label(found["key"] or found["id"] or "")

    def role(self, found: re.Match[str]) -> None:
        self.formula(self.span(found, "quoted"), self.span(found), False)

    def reference(self, found: re.Match[str]) -> None:
        self.builder.prose(f"({found['target'] or found['ref']})")

    def escape(self, found: re.Match[str]) -> None:
        self.builder.prose(found[0][1].replace("\\", " "))

    def opener(self, found: re.Match[str]) -> int | None:
        opener, environment = found[0], found["environment"]
        closer = (
            re.escape(rf"\end{{{environment}}}") if environment else _CLOSERS.get(opener, r"\{% *e(?:ndmath|m) *%\}")
        )
        ending = re.compile(rf"(?P<closer>{closer})|{re.escape(opener)}(?!-?[\d.]+[a-z]{{2}}\])|{_PROSE_AHEAD}|\Z")
        end = ending.search(self.text, found.end(), self.end)
        if not end or not end["closer"]:
            return self.unclosed(found, end.start() if end else self.end)
        outer = Span(self.source, found.start(), end.end())
        inner = outer if environment else Span(self.source, found.end(), end.start())
        if opener.endswith("[") and re.fullmatch(r"[\w ,.-]*", inner.text):  # an escaped bracket: \[1\]
            return None
        before = self.text[max(outer.start - 80, 0) : outer.start].rpartition("\n")[2]
        after = self.text[outer.end : outer.end + 80].partition("\n")[0]
        among_words = re.search(r"[^\W\d]", before) or re.match(r"[^({:<]*[^\W\d]", after)
        has_rows = "\\\\" in inner.text or inner.text.startswith("\n")
        self.formula(inner, outer, not opener.endswith("(") and (opener.endswith("[") or has_rows or not among_words))
        if label := re.match(r" *\(([\w:-]+)\) *$", after):
            self.builder.label(label[1])
            return outer.end + label.end()
        return outer.end

    def unclosed(self, found: re.Match[str], limit: int) -> int:
        paragraph = self.text.find("\n\n", found.end(), limit)
        span = Span(self.source, found.start(), limit if paragraph < 0 else paragraph)
        if found[0].endswith(("[", "(")) and "=" not in span.text:
            return found.end()
        self.builder.maths(Maths(signs(lex(span)), span, True, problem=f"{found[0]} is never closed"))
        return span.end

    def inline(self, found: re.Match[str]) -> int | None:
        content = found["content"]
        if re.match(r"\d[\d,.]*[kM]?[,.;]?\s+[a-z]{2,}\b", content) and content[-1] in " \n(":  # a price
            self.builder.prose("$")
            return found.start() + 1
        self.formula(self.span(found, "content"), self.span(found), False)
        return None

    def formula(self, inner: Span, outer: Span, display: bool) -> None:
        tokens = [
            t._replace(text=t.text[1]) if t.text in (r"\_", r"\*") else t for t in lex(inner)
        ]  # Markdown's escapes
        if re.search(r"(?:^|\n) *>[^\n]*\Z", self.text[max(outer.start - 200, 0) : outer.start]):  # in a block quote
            margins = re.compile(r"\n[ >]*").finditer(self.text, inner.start, inner.end)
            marks = {at for margin in margins for at in range(*margin.span())}
            tokens = [token for token in tokens if token.text != ">" or token.span.start not in marks]
        read_formula(tokens, self.builder, display, outer)

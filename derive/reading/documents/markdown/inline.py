"""Where the formulas, code and comments stand within Markdown's text.

markdown-it gives inline content no positions, and its plug-ins for mathematics miss most of what Jupyter accepts.
"""

import html
import re
from typing import Literal, NamedTuple, cast

from derive.reading.documents import spellings
from derive.reading.documents.formulas import SENTENCE
from derive.reading.documents.words import CONNECTIVES, FUNCTIONS, is_word

Kind = Literal[
    "formula", "display", "unclosed", "definition", "directive", "label", "reference", "escape", "hidden",
    "include", "begin", "end",
]  # fmt: skip


class Piece(NamedTuple):
    """A stretch that is not running text. `inner` leaves out its delimiters."""

    kind: Kind
    start: int
    end: int
    inner: tuple[int, int]


_ENVIRONMENTS = "|".join(
    re.escape(name[7:-1]).replace(r"\*", r"\\?\*") for name in spellings.LAYOUTS | spellings.MATRICES | spellings.CASES
)
DEFINES = r"\\(?:(?:re)?newcommand|providecommand|def|let|DeclareMathOperator|DeclarePairedDelimiter)\b"
# A group is named after the kind of piece that it holds the inside of, or else after the method that finds its end.
_MARK = re.compile(
    rf"""(?=[$\\`<{{:%(])(?:
    \$`(?P<formula>[^`\n]+)`\$|(?:\{{math\}}|:math:)`(?P<formula_>[^`\n]+)`
    |(?P<opener>\$\$|\\?\\[\[(]|\{{%[ ]?(?:math|m|katex(?:[ ]display)?)[ ]?%\}}
        |\{{\{{<[ ]?katex(?:[ ]display)?[ ]?>\}}\}}
        |<d-math(?:[ ]block)?>|<script[ ]type="math/tex[^<>]{{0,30}}>
        |\\begin\{{(?:{_ENVIRONMENTS})\}})
    |(?P<dollar>\$)
    |(?P<definition>{DEFINES})
    |<!--\s*derive:\s*(?P<directive>[^\n]{{0,2000}}?)\s{{0,20}}-->|^%[ ]*derive:[ ]*(?P<directive_>[^\n]*)
    |(?P<verbatim><!--|<(?:pre|code|script|style)(?=[\s>])|\{{%-?[ ]?(?:highlight|comment)\b)
    |:eqlabel:`(?P<label>[^`\n]*)`|\{{\#(?P<label_>eq[-:][\w:-]+)\}}
    |(?::eqref:|\{{eq\}})`(?P<reference>[^`\n]*)`|\\(?:eq)?ref\{{(?P<reference_>[^{{}}\n]*)\}}
    |\\@ref\((?P<reference__>eq:[\w-]+)\)
    |\{{\{{<[ ]include[ ](?P<include>[^>\n]{{1,200}})>\}}\}}|\\input\{{(?P<include_>[^{{}}\n]{{1,200}})\}}
    |\\begin\{{(?P<begin>\w+)\*?\}}|\\end\{{(?P<end>\w+)\*?\}}|(?P<begin_><div\b[^<>]{{0,300}}>)|(?P<end_></div>)
    |(?P<hidden>(?::\w{{1,20}}:|\{{\w{{1,20}}\}})?(?<!`)(?P<ticks>`{{1,3}})(?!`)[^\n]{{1,1000}}?(?<!`)(?P=ticks)(?!`)
        |(?<=\])\((?:[^\s()$]|\([^\s()$]*\))*+(?:[ ]"[^"\n]{{0,300}}")?\))
    |\\(?P<escape>[$`\\]))""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSERS = {"$$": r"\$\$", r"\[": r"\\\]", r"\(": r"\\\)", r"\\[": r"\\\\\]", r"\\(": r"\\\\\)"}
# A paragraph of words, a heading or a fence: no formula runs on through one.
_PROSE_AHEAD = rf"\n[ \t>]*+\n[ >]{{0,3}}(?:\#+ |```|{SENTENCE})"
_TO_DOLLAR = re.compile(r"(?:\\text\w*\{[^{}\n]*\}|[^$\\\n]++|\\.|\n(?![ \t>]*+\n))++(?=\$)", re.DOTALL)
_NOT_WORDS = re.compile(r"\\(?:text\w*|mathrm|mbox|operatorname) ?\{[^{}]*\}|\\[A-Za-z]+|[_^]\{[^{}]*\}")
_LOOSE_END = re.compile(r"""\s[(\[*_"“]{0,3}\Z""")
_MARKUP = re.compile(
    r"(?=[{'\"% <\[\]!*~_\\|])(?:"
    r"\{%[^%\n]{0,300}%\}|\{%-?\s*\w+[^'\"\n]{0,40}['\"]|['\"]? ?%\}|</?[A-Za-z][^<>\n]{0,300}>|\{[#.:][^{}\n]{0,100}\}"
    r"|\[\^\w+\]:?|!?\[|\]|\*+|~~|(?<!\w)_+|(?<!_)_++(?!\w)|\\(?=\W)|\|)"
)
_HAS_MARKUP = re.compile(r"[{%<\[\]*~_\\|&]")


def without_markup(text: str) -> str:
    if not _HAS_MARKUP.search(text):
        return text
    return html.unescape(_MARKUP.sub(lambda found: " " if found[0].startswith(("|", "<br")) else "", text))


class Scanner:
    """Finds the pieces of a text that are not running text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._absent: set[str] = set()  # closers that were looked for in vain

    def next(self, at: int, stop: int, limit: int) -> Piece | None:
        """The first piece that starts between `at` and `stop`, the end of the paragraph. It may run on to `limit`."""
        while found := _MARK.search(self.text, at, stop):
            group = str(found.lastgroup)
            if find_end := _ENDS.get(group):
                piece = find_end(self, found, stop, limit)
            else:
                piece = Piece(cast(Kind, group.rstrip("_")), *found.span(), found.span(group))
            if piece:
                return piece
            at = found.end()
        return None

    def within(self, start: int, end: int) -> list[Piece]:
        pieces = []
        while piece := self.next(start, end, end):
            pieces.append(piece)
            start = piece.end
        return pieces

    def _dollar(self, found: re.Match[str], stop: int, limit: int) -> Piece | None:
        text, start = self.text, found.start()
        content = _TO_DOLLAR.match(text, found.end(), limit)
        if not content or (content.end() > stop and "\\" not in content[0]):
            return None
        end = content.end() + 1
        if not _is_formula(text[max(start - 1, 0) : start], content[0], text[end : end + 1]):
            return None
        return Piece("formula", start, end, content.span())

    def _opener(self, found: re.Match[str], _: int, limit: int) -> Piece | None:
        text, opener, start = self.text, found[0], found.start()
        is_environment = opener.startswith(r"\begin")
        closer = re.escape(opener.replace("begin", "end", 1)) if is_environment else _CLOSERS.get(opener)
        closer = closer or r"\{% *e(?:ndmath|m|ndkatex) *%\}|\{\{< */katex *>\}\}|</(?:d-math|script)>"
        ending = re.compile(rf"(?P<closer>{closer})|{re.escape(opener)}(?!-?[\d.]+[a-z]{{2}}\])|{_PROSE_AHEAD}")
        end = ending.search(text, found.end(), limit)
        if not end or not end["closer"]:
            last = end.start() if end else limit
            last = blank if (blank := text.find("\n\n", start, last)) >= 0 else last
            if opener.endswith(("[", "(")) and "=" not in text[start:last]:
                return None
            return Piece("unclosed", start, last, found.span())
        inner = (start, end.end()) if is_environment else (found.end(), end.start())
        content = text[inner[0] : inner[1]]
        if opener.endswith("[") and re.fullmatch(r"[\w ,.-]*", content):  # an escaped bracket: \[1\]
            return None
        before = text[max(start - 80, 0) : start].rpartition("\n")[2]
        after = text[end.end() : end.end() + 80].partition("\n")[0]
        among_words = re.search(r"[^\W\d]", before) or re.match(r"[^({:<]*[^\W\d]", after)
        has_rows = "\\\\" in content or content.startswith("\n")
        is_display = not opener.endswith("(") and (opener.endswith("[") or has_rows or not among_words)
        return Piece("display" if is_display else "formula", start, end.end(), inner)

    def _definition(self, found: re.Match[str], stop: int, _: int) -> Piece:
        """A macro definition. It ends with the line on which its braces close, or at a formula later on that line."""
        depth = 0
        for mark in re.compile(r"\\.|[{}\n$]").finditer(self.text, found.end(), stop):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth <= 0 and mark[0] in "\n$":
                stop = mark.start()
                break
        return Piece("definition", found.start(), stop, (found.start(), stop))

    def _verbatim(self, found: re.Match[str], stop: int, limit: int) -> Piece | None:
        """A comment, or code between tags. One that is never closed hides nothing."""
        name = found[0].lstrip("<{%- ")
        closer = "-->" if name == "!--" else f"</{name}>" if found[0][0] == "<" else f"end{name}"
        limit = stop if name == "code" else limit
        if (key := f"{closer} {limit}") not in self._absent:
            if (end := self.text.find(closer, found.end(), limit)) >= 0:
                return Piece("hidden", found.start(), end + len(closer), (found.end(), end))
            self._absent.add(key)
        return None


_ENDS = {
    "dollar": Scanner._dollar,
    "opener": Scanner._opener,
    "definition": Scanner._definition,
    "verbatim": Scanner._verbatim,
}


def _is_formula(before: str, content: str, after: str) -> bool:
    """Whether two dollar signs delimit a formula, given what is between them and the characters on either side.

    If not, the first belongs to a price or to a name such as `df$x` or `$HOME`, and the second may open a formula.
    """
    joined_before, joined_after = (side.isascii() and side.isalnum() for side in (before, after))
    amount, loose = content[0].isdigit(), bool(_LOOSE_END.search(content[-4:]))
    if not (amount or loose or joined_before or joined_after or content[0] in " .,;)"):
        return True
    words = re.findall(r"[^\W\d_]{2,}", _NOT_WORDS.sub(" ", content))
    wordy = any(
        word.lower() in CONNECTIVES or (is_word(word) and word not in FUNCTIONS) or word > "\u3000" for word in words
    )
    bare = not re.search(r"[\\=^_<>]", content)
    opens_next = loose and bool(after.strip(" \n\t.,;:!?)"))
    if after.isdigit() and (amount or (loose and "\\" not in content)):
        return False
    if wordy and (opens_next or (amount and loose) or (bare and (amount or loose or joined_before))):
        return False
    if bare and opens_next and (amount or joined_before or content.rstrip()[-1:] in ".,;:)"):
        return False
    return not (joined_before and joined_after and " " in content and "\\" not in content)

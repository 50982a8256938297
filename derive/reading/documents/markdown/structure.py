"""Markdown's blocks, from markdown-it, with rules for what mathematical writing adds to CommonMark."""

import re
from bisect import bisect_left
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from derive.reading.documents.containers import kind_of
from derive.reading.documents.markdown.inline import Scanner

_DEEPEST = 60  # lists and quotes inside each other; below that, lines are plain text
_FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+|:{3,}+)[ \t]*(.*)")
_DIRECTIVE_NAME = re.compile(r"\{?\s*([^\s,}]*)")
_NOT_TEXT = re.compile(r"math$|code|literal|raw|eval-rst|mermaid|toctree|tikz|bibliography|image|glue|include")
_TEXT = re.compile(
    r"admonition|note|tip|hint|warning|important|caution|attention|danger|error|seealso|margin|sidebar|dropdown|toggle"
    r"|topic|card|tab|grid|figure|list-table|epigraph|div|block|aside|container|only|glossary|prf:"
)
_OPTIONS = re.compile(r"(?:\n[ \t>]*:[\w-]+:[^\n]*)*(?:\n---\n(?:[\w-]+:[^\n]*\n)+---)?")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})[ \t]*")
_YAML_LINE = re.compile(r"""\s*$|\s+(?!\s*\$\$)|[#\]}]|- |["']?(?:[a-z_][\w .-]*["']?:|[\w .-]+["']?:[^$]*$)""")
HOLDS_MATHS = re.compile(r"\$\$|\\\[|\\\(|\\begin\{|\$[^$\n\\^_]*+[\\^_][^$\n]*\$|(?<!\w)\$[^$\n]+\$(?![\w({])|derive:")


def front_matter_end(text: str) -> int:
    """The offset at which a file's front matter ends; 0 if it has none, or only text between two rules."""
    body = text.lstrip()
    if not body.startswith("---"):
        return 0
    first = _parse(_parser(for_front_matter=True), body[:50_000], {})[0]
    lines = first.content.split("\n")
    if first.type != "front_matter" or not first.map or not all(map(_YAML_LINE.match, lines)):
        return 0
    if not re.search(r"(?m)^[^\s#-].*:", first.content):
        return 0
    return len(text) - len(body) + len("\n".join(body.split("\n", first.map[1])[: first.map[1]]))


def blocks(scanner: Scanner) -> list[Token]:
    """markdown-it's block tokens, with three kinds of our own that have their place in `meta`.

    `text` is a paragraph with its `pieces`. `div_open` and `div_close` are the fences round text in MyST and pandoc.
    """
    return _parse(_parser(), scanner.text, {"scanner": scanner, "divs": []})


def directive_name(info: str) -> str:
    found = _DIRECTIVE_NAME.match(info.strip())
    return found[1] if found else ""


def options_end(text: str, at: int) -> int:
    """The end of the options that follow a directive's first line, which ends at `at`."""
    found = _OPTIONS.match(text, at)
    return found.end() if found else at


def _parse(parser: MarkdownIt, text: str, env: dict[str, object]) -> list[Token]:
    return parser.block.parse(text, parser, env, []) or []


@cache
def _parser(for_front_matter: bool = False) -> MarkdownIt:
    if for_front_matter:
        parser = MarkdownIt("zero").use(front_matter_plugin)
    else:
        parser = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST}).enable("table")
        parser.use(colon_fence_plugin).use(admon_plugin)
        # These would hide formulas: in indented text, in a footnote, and in a paragraph that starts with a tag.
        parser.disable(["code", "reference", "html_block"])
        ruler = parser.block.ruler
        ruler.before("table", "too_deep", _too_deep)
        ruler.before("table", "indented_code", _indented_code)
        ruler.before("table", "div", _div)
        ruler.before("lheading", "text", _text)
    parser.block.ruler.getRules("")  # compiled now, before two threads can do it at once
    return parser


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _push(state: StateBlock, kind: str, start: int, end: int, **meta: object) -> bool:
    token = state.push(kind, "", 0)
    token.map, token.meta, state.line = [start, end], meta, end
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and _text(state, start, end, silent)


def _indented_code(state: StateBlock, start: int, end: int, _: bool) -> bool:
    """Match indented lines as code only if they hold no formula, since authors indent text too."""
    if (
        state.sCount[start] - state.blkIndent < 4
        or state.level
        or state.env["divs"]
        or start < state.env.get("text", 0)
    ):
        return False
    line = start
    while line < end and not state.isEmpty(line) and state.sCount[line] >= 4:
        line += 1
    code = state.src[_start(state, start) : state.eMarks[line - 1]]
    if HOLDS_MATHS.search(code) or re.search(r"(?m)^\s*(?:```|~~~|:::|<!--)", code):
        state.env["text"] = line
        return False
    return _push(state, "code_block", start, line)


def _div(state: StateBlock, start: int, end: int, _: bool) -> bool:
    """One fence of a block whose body is text. Pandoc nests such blocks with fences of the same length."""
    found = _FENCE.match(state.src, _start(state, start), state.eMarks[start])
    if not found:
        return False
    marks, info, divs = found[1], found[2].rstrip(": \t"), state.env["divs"]
    name = directive_name(info)
    if not info and divs and marks.startswith(divs[-1] if marks[0] != ":" else divs[-1][:3]):
        divs.pop()
        return _push(state, "div_close", start, start + 1)
    if not info and marks[0] == ":":
        return _push(state, "hr", start, start + 1)
    if _NOT_TEXT.match(name) or not (marks[0] == ":" or (info[:1] == "{" and (_TEXT.match(name) or kind_of(name)))):
        return False
    divs.append(marks)
    last = bisect_left(state.eMarks, options_end(state.src, found.end()), start, end - 1)
    return _push(state, "div_open", start, last + 1, info=(found.start(2), found.start(2) + len(info)))


def _text(state: StateBlock, start: int, end: int, _: bool) -> bool:
    """A paragraph. It runs on through a display or a comment, whatever the lines of these look like."""
    at, second = _start(state, start), start + 1
    is_title = second < end and _UNDERLINE.fullmatch(state.src, _start(state, second), state.eMarks[second])
    if (
        is_title
        and state.sCount[second] >= state.blkIndent
        and not re.search(r"[$<]|\\[\w\[(]", state.src[at : state.eMarks[start]])
    ):
        return False
    scanner, limit = state.env["scanner"], state.eMarks[end - 1]
    first, pieces, line = at, [], _paragraph_end(state, start, end)
    while piece := scanner.next(at, state.eMarks[line - 1], limit):
        pieces.append(piece)
        at = piece.end
        if at > state.eMarks[line - 1]:
            line = _paragraph_end(state, bisect_left(state.eMarks, at, line, end - 1), end)
    return _push(state, "text", start, line, span=(first, state.eMarks[line - 1]), pieces=pieces)


def _paragraph_end(state: StateBlock, line: int, end: int) -> int:
    """The line after the paragraph that `line` belongs to."""
    interrupters, outer, state.parentType = state.md.block.ruler.getRules("paragraph"), state.parentType, "paragraph"
    line += 1
    while line < end and not state.isEmpty(line):
        if state.sCount[line] >= 0 and any(rule(state, line, end, True) for rule in interrupters):
            break
        line += 1
    state.parentType = outer
    return line

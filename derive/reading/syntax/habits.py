"""Rewrite the tokens where an author has typed one sign for another, before the formula is cut into sides."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, takewhile

from derive.reading.blocks import Token
from derive.reading.documents.spellings import DEFINING_NOTES
from derive.reading.names import GREEK
from derive.reading.patterns import Lazy
from derive.reading.syntax.cursor import CLOSERS, CLOSING, TAKES_ARGUMENT, depths
from derive.reading.syntax.runs import whole_runs

Changes = Iterator[tuple[int, str]]  # a position and its new text, which is empty to drop the token

_BIG_LETTERS = {r"\Sigma": r"\sum", r"\Pi": r"\prod"}
_BEFORE_A_FACTOR = frozenset(r"+ - = ( [ { \cdot \times \le \ge".split())
_AFTER_A_FACTOR = frozenset(["", *r"^ + - = ) ] } & \\".split()])
_COMPARISONS = frozenset(r"= < > \le \ge \ne \in".split())
_NOT_IN_A_ROW = frozenset((*_COMPARISONS, ",", ";", "|", "&", "\\\\", r"\mid", r"\int", r"\sum", r"\prod"))
_NO_ENTRY = frozenset((*_AFTER_A_FACTOR, r"\cdot", r"\times", r"\quad"))
_SCRIPTED_FUNCTIONS = frozenset("sin cos tan sec sinh cosh tanh log ln exp max min argmax argmin lim Var".split())
_TRIANGLES = (r"\triangle", r"\vartriangle", r"\bigtriangleup")
_SIDED_BARS = {"|": (r"\lvert", r"\rvert"), r"\|": (r"\lVert", r"\rVert")}
_SEPARATORS = {bar: plain for plain, pair in _SIDED_BARS.items() for bar in (plain, *pair)}
_SUCH_THAT = ("s.t.", "s.t", "such that")
_EVENT = r"(?:[A-H]|\\bar\{[A-H]\})(?:_\{\w\})?(?:'|\^\{c\})?"
_TWO_EVENTS = Lazy(rf"{_EVENT}(?:(?:\\cap|\\cup)?{_EVENT})*/{_EVENT}(?:(?:\\cap|\\cup)?{_EVENT})*")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,_^])(\d+)(,|\{,\})(\d+)(?![\d]|, ?[\dx]|\.\d|\{,\})")


def respelled(tokens: Sequence[Token]) -> list[Token]:
    """The tokens after each rule in `_RULES` has made its changes."""
    texts = [token.text for token in tokens]
    present = set(texts)
    changes = {at: new for marks, rule in _RULES if not present.isdisjoint(marks) for at, new in rule(tokens, texts)}
    return [
        token._replace(text=changes[at], word=token.word and changes[at] not in (r"\infty", ":"))
        if at in changes
        else token
        for at, token in enumerate(tokens)
        if changes.get(at) != ""
    ]


def _argument(tokens: Sequence[Token], at: int) -> int:
    """Where the TeX argument that starts here ends."""
    if at >= len(tokens) or tokens[at].text != "{":
        return at + 1
    levels = enumerate(depths(tokens[at:]), at)
    return next((end for end, depth in levels if depth == 1 and tokens[end].text == "}"), at) + 1


def _big_letters(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a sum or product sign of a capital sigma or pi that has limits."""
    for at, text in enumerate(texts):
        scripts, end = dict[str, list[str]](), at + 1
        while text in _BIG_LETTERS and texts[end : end + 1] in (["_"], ["^"]):
            start, end = end, _argument(tokens, end + 1)
            scripts[texts[start]] = [part for part in texts[start + 1 : end] if part not in ("{", "}")]
        low, high = scripts.get("_", []), scripts.get("^", [])
        if {"=", r"\in"} & set(low) or low in (["i"], ["j"]) and high in (["n"], ["N"], ["m"]):
            yield at, _BIG_LETTERS[text]


def _sum_as_sigma(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a capital sigma of a sum sign that is inverted, or that has nothing to add up."""
    for at in (at for at, text in enumerate(texts) if text == r"\sum"):
        end = at + 1
        while texts[end : end + 1] in (["_"], ["^"]):
            end = _argument(tokens, end + 1)
        scripts, before = "".join(texts[at + 1 : end]), texts[at - 1] if at else ""
        after, then = [*texts[end : end + 2], "", ""][:2]
        is_determinant = before in ("|", r"\lvert") and after in ("|", r"\rvert") and then in _AFTER_A_FACTOR
        is_last = (before, after) in ((",", ")"), (r"\partial", "}"))
        is_inverted = re.fullmatch(r"(?:_\{\w\})?\^\{-1\}(?:_\{\w\})?", scripts)
        if is_inverted or (is_determinant or is_last) and "=" not in scripts:
            yield at, r"\Sigma"


def _epsilon_as_in(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a membership sign of an epsilon between the index of a sum and a capital."""
    for at in (at for at in range(len(texts) - 6) if texts[at] in (r"\sum", r"\prod") and texts[at + 1] == "_"):
        sign = at + 4 + (texts[at + 4] == "'")
        if texts[sign] == r"\epsilon" and (texts[sign + 1][0].isupper() or texts[sign + 1] in (r"\mathcal", r"\{")):
            yield sign, r"\in"


def _braces_across_brackets(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop the braces that hold half of a pair of brackets, as in (a + b{)}^2. TeX does not print them."""
    opened: list[tuple[int, int]] = []  # a brace, and the depth of brackets before it
    depth, second = 0, -1  # where the lower half of a fraction starts
    for at, text in enumerate(texts):
        if text in ("(", "[", ")", "]"):
            depth += 1 if text in "([" else -1
        elif text == "{":
            opened.append((-1 if at == second else at, depth))
        elif text == "}" and opened:
            start, outer = opened.pop()
            before = texts[start - 1] if start > 0 else ""
            if before in (r"\frac", r"\binom"):
                second = at + 1
            elif depth != outer and start >= 0 and before not in ("^", "_", r"\sqrt", *TAKES_ARGUMENT):
                yield from ((start, ""), (at, ""))


def _deltas(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make partial-derivative signs of the deltas that open both halves of a fraction."""
    for at in range(len(texts)):
        if texts[at : at + 3] == [r"\frac", "{", r"\delta"] and texts[at + 3 : at + 4] != ["_"]:
            below = _argument(tokens, at + 1)
            end = _argument(tokens, below)
            bottom = texts[below + 1 : end - 1]
            if bottom[:1] == [r"\delta"] and bottom[1:] and bottom[1] not in "_^" and not {"+", "-"} & set(bottom[:3]):
                yield at + 2, r"\partial"
                marks = [place for place in range(below, end) if texts[place] == r"\delta"]
                yield from ((place, r"\partial") for place in marks[: 1 + (texts[at + 3] == "^")])


def _angles(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make angle brackets of `<x, y>`, where the `<` has no left operand."""
    levels = list(depths(tokens))
    for at, text in enumerate(texts):
        before = (
            next((each for each in reversed(texts[:at]) if each not in ("&", r"\quad")), "=") if text == "<" else ""
        )
        if before in _BEFORE_A_FACTOR or before.isdigit():
            ends = (end for end in range(at + 1, len(texts)) if texts[end] in ("<", ">", "=", "\\\\", r"\quad"))
            end = next(ends, at)
            commas = [place for place in range(at, end) if texts[place] == "," and levels[place] == levels[at]]
            closes = texts[end] == ">" and levels[end] == levels[at]
            is_bound = before.isdigit() and texts[end + 1 : end + 2] not in ([], ["+"], ["-"], ["\\\\"], ["="])
            if closes and len(commas) == 1 and not is_bound:
                yield from ((at, r"\langle"), (end, r"\rangle"))


def _raised_angles(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make round brackets of the angles that mark a time step, as in h^{<t>}."""
    for at in (at for at in range(len(texts) - 5) if texts[at] == "^" and texts[at + 2] in ("<", r"\langle")):
        end = _argument(tokens, at + 1)
        inside = texts[at + 3 : end - 2]
        if (
            texts[end - 2] in (">", r"\rangle")
            and texts[at - 1] != "e"
            and re.fullmatch(r"\w'?(?:[-+]\d)?", "".join(inside))
        ):
            yield from ((at + 2, "("), (end - 2, ")"))


def _decimal_commas(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a decimal point of the comma in 0,25 or 1{,}5, but not in a list, a script, or values as in y = 0,1."""
    text = "".join(" " * token.spaced + (token.text if len(token.text) == 1 else "x") for token in tokens)
    places = [at for at, token in enumerate(tokens) for _ in range(1 + token.spaced)]
    for found in _DECIMAL_COMMA.finditer(text):
        whole, mark, rest = found.groups()
        start, comma = places[found.start()], places[found.start(2)]
        if mark != ",":
            if len(rest) != 3 or whole == "0":
                yield from ((comma, ""), (comma + 1, "."), (comma + 2, ""))
            continue
        levels = [0, *depths(tokens[: start + 1])]
        openers = [at for at in range(start) if levels[at + 1] <= min(levels[at + 1 :]) and texts[at] in "([{\\{"]
        is_listed = levels[-1] and any(texts[at] != "{" or texts[at - 1] in "_^" for at in openers)
        is_named = texts[start - 1] == "=" and texts[start - 2][-1].isalpha() and len(rest) == 1
        if not (is_listed or is_named) and (whole == "0" or len(rest) != 3 and {r"\cdot", r"\times"} & set(texts)):
            yield comma, "."


def _redundant_brackets(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop doubled braces, which equation editors write, and brackets that part an operator from its operand."""
    closers: dict[int, int] = {}
    opened: list[int] = []
    for at, text in enumerate(texts):
        if text in ("{", "("):
            opened.append(at)
        elif text in ("}", ")") and opened:
            closers[opened.pop()] = at
    for at, end in closers.items():
        is_argument = at and texts[at - 1] in ("^", "_", "}", *TAKES_ARGUMENT, r"\frac", r"\sqrt", r"\binom")
        is_doubled = texts[at] == "{" and texts[at - 1 : at] == ["{"] and closers.get(at - 1) == end + 1
        is_cut_off = end - at < 24 and not is_argument and _is_operator(texts, closers, at + 1, end)
        is_differential = (
            texts[at] == "{" and r"\int" in texts[:at] and not is_argument and "d" in texts[at - 1 : at + 2 : 2]
        )
        is_differential &= end - at == 2 + (texts[at + 1] == "d")
        is_squared = (
            texts[at - 1 : at + 2] == ["{", "(", r"\partial"] and texts[end + 1 : end + 2] == ["^"] and end == at + 3
        )
        if is_doubled or is_cut_off or is_differential or is_squared or texts[at - 1 : at + 2] == [r"\nabla", "{", "_"]:
            yield from ((at, ""), (end, ""))


def _is_operator(texts: list[str], closers: dict[int, int], at: int, end: int) -> bool:
    """Whether a stretch holds just a sum sign, a nabla, a d/dx or the name of a function, with any scripts."""
    if texts[at] == r"\frac":
        top = [text for text in texts[at + 1 : closers.get(at + 1, at + 1) + 1] if text not in "{}^2"]
        return top in (["d"], [r"\partial"]) and closers.get(closers.get(at + 1, at + 1) + 1) == end - 1
    is_function = texts[at - 1] == "{" and texts[at] in _SCRIPTED_FUNCTIONS
    if texts[at] not in (r"\sum", r"\prod", r"\int", r"\nabla", r"\partial") and not is_function:
        return False
    at += 1
    while at < end and texts[at] in ("_", "^"):
        at = closers.get(at + 1, at + 1) + 1
    return at == end


def _full_stops(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a product sign of a full stop between two factors, but not in "i.e.", in X.T, or before a new sentence."""
    for at in (at for at in range(1, len(texts) - 1) if texts[at] == "."):
        before, after = texts[at - 1], texts[at + 1]
        ends = before in (")", "]", "}", "!") or _is_letter(before) or before.isdigit()
        starts = after in ("(", "[", r"\frac", r"\sum", r"\sqrt", r"\mathbf", "exp", "log", "ln") or _is_letter(after)
        has_two = "." in (*texts[at - 2 : at - 1], *texts[at + 2 : at + 3]) and (before + after).isalpha()
        is_word = has_two or after == "T" or before + after in ("st", "ie", "eg") or tokens[at - 1].word
        if ends and starts and not is_word and tokens[at].spaced >= tokens[at + 1].spaced:
            yield at, r"\cdot"


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isalpha() or text[1:] in GREEK and text[0] == "\\"


def _bold_numbers(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop the bold type from a number or a sign. A bold 0 or 1 keeps it, since it is a vector."""
    for at in (at for at in range(len(texts) - 2) if texts[at : at + 2] == [r"\mathbf", "{"]):
        end = _argument(tokens, at + 1)
        content = "".join(texts[at + 2 : end - 1])
        if re.fullmatch(r"[-(]?[\d.]+\)?|[-+=()]", content) and content not in ("0", "1"):
            yield from ((at, ""), (at + 1, ""), (end - 1, ""))


def _noted_signs(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop a reference or remark that is set as a script on an equals sign. A "def" makes it a definition."""
    for at in (at for at in range(len(texts) - 3) if texts[at] == "=" and texts[at + 1] in ("^", "_")):
        end = _argument(tokens, at + 2)
        note = "".join(texts[at + 2 : end]).strip("{}")
        if note in DEFINING_NOTES:
            yield at, ":="
        if len(note) > 1 or not note.isalpha():  # a letter may change the relation, as in equality in distribution
            yield from ((place, "") for place in range(at + 1, end))


def _spelled_dots(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make one `\\dots` of three or more dots."""
    at = 0
    for text, run in groupby(texts):
        length = len(list(run))
        if text in (".", r"\cdot") and length > 2:
            yield from ((place, "" if place > at else r"\dots") for place in range(at, at + length))
        at += length


def _differentials(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Under an integral, drop a product sign before the differential, and the dimension in `d^n x`."""
    for at in range(texts.index(r"\int"), len(texts) - 2):
        if texts[at : at + 2] == [r"\cdot", "d"] and _is_letter(texts[at + 2]):
            yield at, ""
        elif texts[at : at + 2] == ["d", "^"] and texts[at - 2] != r"\frac":
            end = _argument(tokens, at + 2)
            after = texts[end : end + 1]
            if after and (_is_letter(after[0]) or after[0] == r"\mathbf") and "d" not in texts[end:]:
                yield from ((place, "") for place in range(at + 1, end))


def _lone_bars(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a plain bar of an unopened closing bracket that has limits, and of a pair of `\\mid` round a modulus."""
    for at, text in enumerate(texts):
        if text in ("]", r"\rvert") and texts[at + 1 : at + 2] in (["_"], ["^"]):
            side = list(takewhile(lambda each: each != "\\\\", texts[at::-1]))
            is_open = side.count("(") > side.count(")") or side.count("{") > side.count("}")
            is_closing = texts[:at].count("[") > texts[:at].count("]") or text != "]" and {r"\lvert", "|"} & set(side)
            if not is_open and not is_closing and "_" in texts[at + 1 : at + 7]:
                yield at, "|"
        elif text == r"\mid" and (not at or texts[at - 1] in _BEFORE_A_FACTOR) and r"\mid" in texts[at + 2 :]:
            yield from ((at, "|"), (texts.index(r"\mid", at + 2), "|"))


def _bars_as_separators(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a separator of a left or right bar that is the only one in its bracket, as in `p(x \\lvert y)`."""
    bars: list[list[int]] = [[]]  # for each open bracket
    for at, text in enumerate(texts):
        if text in ("(", "[", "{", r"\{"):
            bars.append([])
        elif text in _SEPARATORS:
            bars[-1].append(at)
        elif text in (")", "]", "}", r"\}") and bars[1:] and len(own := bars.pop()) == 1:
            is_inside = texts[own[0] - 1] not in _BEFORE_A_FACTOR and own[0] + 1 < at and texts[own[0] + 1] not in "_^"
            if is_inside and texts[own[0]] not in _SIDED_BARS:
                yield own[0], _SEPARATORS[texts[own[0]]]


def _unmatched_sides(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make plain bars of the left and right ones in a side that has only one kind, as in `\\lVert x \\lVert`."""
    for plain, pair in _SIDED_BARS.items():
        if texts.count(pair[0]) == texts.count(pair[1]):
            continue
        for _, side in groupby(range(len(texts)), lambda at: texts[at] in ("=", "\\\\")):
            bars = [at for at in side if texts[at] in pair]
            if len(bars) % 2 == 0 and len({texts[at] for at in bars}) == 1:
                yield from ((at, plain) for at in bars)


def _case_columns(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """In cases with no `&`, make one of the comma or wide space between each value and its condition."""
    levels = list(depths(tokens))
    for start in (at for at, text in enumerate(texts) if text == r"\begin{cases}"):
        inside = list(takewhile(lambda at: texts[at] != r"\end{cases}", range(start + 1, len(texts))))
        own = [at for at in inside if levels[at] == levels[start]]
        for is_break, row in groupby(own, lambda at: texts[at] == "\\\\"):
            marks = [at for at in row if texts[at] in ("&", ",", r"\quad", *_COMPARISONS) and not is_break]
            if marks and all(texts[at] != "&" for at in marks) and texts[marks[0]] not in _COMPARISONS:
                yield marks[0], "&"


def _spaced_entries(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make commas of the wide spaces between the entries of a row, as in `[a \\quad b]`."""
    opened: list[list[int]] = []  # for each open bracket, the places directly inside it
    for at, text in enumerate(texts):
        if text in CLOSERS:
            opened.append([])
        elif opened and text not in CLOSING:
            opened[-1].append(at)
        elif opened and (own := opened.pop()) and text in (")", "]"):
            gaps = [place for place in own if texts[place] == r"\quad"]
            is_plain = not any(tokens[place].word or texts[place] in _NOT_IN_A_ROW for place in own)
            if is_plain and all(
                texts[gap - 1] not in _BEFORE_A_FACTOR and texts[gap + 1] not in _NO_ENTRY for gap in gaps
            ):
                yield from ((gap, ",") for gap in gaps)


def _big_joins(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a binary cap or cup of a big one that has no range."""
    joins = (at for at in range(1, len(texts) - 1) if texts[at] in (r"\bigcap", r"\bigcup"))
    return ((at, texts[at].replace("big", "")) for at in joins if texts[at + 1] not in "_^")


def _doubled_subscripts(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop the outer level of a subscript that is lowered twice, as in x_{_i}."""
    for at in (at for at in range(len(texts) - 3) if texts[at : at + 3] == ["_", "{", "_"]):
        end = _argument(tokens, at + 1)
        if _argument(tokens, at + 3) == end - 1:
            yield from ((at, ""), (at + 1, ""), (end - 1, ""))


def _letter_as_times(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a product sign of an x that stands between two numbers, with a space on either side."""
    for at in (at for at in range(1, len(texts) - 1) if texts[at] == "x" and texts[at + 1].isdigit()):
        if tokens[at].spaced and tokens[at + 1].spaced and texts[at - 1].isdigit() and texts[at - 2] not in "_^":
            yield at, r"\times"


def _triangles(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a capital delta of a triangle that has no left operand."""
    places = (at for at, text in enumerate(texts) if text in _TRIANGLES)
    return ((at, r"\Delta") for at in places if not at or texts[at - 1] in (*_BEFORE_A_FACTOR, "&", "\\\\"))


def _stars_from_code(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a power of two stars between a factor and a digit, and an entry-wise product of MATLAB's `.*`."""
    for at in range(1, len(texts) - 2):
        if texts[at] == "." and texts[at + 1] == "*" and not texts[at - 1].isdigit():
            yield from ((at, r"\odot"), (at + 1, ""))
        if texts[at] == texts[at + 1] == "*" and texts[at + 2].isdigit() and texts[at - 1] not in ("^", "{"):
            yield from ((at, "^"), (at + 1, ""))


def _curly_thetas(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Like `_deltas`, for the ϑ that is typed for a ∂."""
    if texts.count(r"\theta") < 2 or r"\frac" not in texts:
        return iter(())
    return _deltas(
        tokens, [r"\delta" if token.text == r"\theta" and "var" in token.span.text else token.text for token in tokens]
    )


def _inf_as_a_limit(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make infinity of an `\\inf` that ends a limit of a sum, an integral or an evaluation."""
    for at in (at for at, text in enumerate(texts) if text in (r"\sum", r"\prod", r"\int", "lim", "|", "]")):
        end = at + 1
        while texts[end : end + 1] in (["_"], ["^"]):
            end = _argument(tokens, end + 1)
            if texts[end - 2 : end] == ["inf", "}"]:
                yield end - 2, r"\infty"


def _slash_as_given(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a bar of the slash in P(A/B), where the bracket holds only events."""
    for at in (at for at in range(len(texts) - 1) if texts[at] in ("P", "Pr") and texts[at + 1] == "("):
        inside = list(takewhile(lambda text: text != ")", texts[at + 2 :]))
        if _TWO_EVENTS.fullmatch("".join(inside)):
            yield at + 2 + inside.index("/"), r"\mid"


def _such_that(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Make a colon of "such that" in a subscript or in a set's braces."""
    levels = depths(tokens)
    return (
        (at, ":")
        for at, depth in enumerate(levels)
        if depth and texts[at] in _SUCH_THAT and r"\begin{cases}" not in texts
    )


def _currency(tokens: Sequence[Token], texts: list[str]) -> Changes:
    """Drop the dollar sign before an amount."""
    return ((at, "") for at, text in enumerate(texts[:-1]) if text == r"\$" and texts[at + 1].isdigit())


_RULES: tuple[tuple[tuple[str, ...], Callable[[Sequence[Token], list[str]], Changes]], ...] = (
    (tuple(_BIG_LETTERS), _big_letters),
    ((r"\sum",), _sum_as_sigma),
    ((r"\epsilon",), _epsilon_as_in),
    ((")",), _braces_across_brackets),
    ((r"\delta",), _deltas),
    ((">",), _angles),
    ((">", r"\rangle"), _raised_angles),
    ((",",), _decimal_commas),
    ((r"\$",), _currency),
    (_SUCH_THAT, _such_that),
    (("/",), _slash_as_given),
    (("inf",), _inf_as_a_limit),
    (("{",), _redundant_brackets),
    (("{",), _doubled_subscripts),
    ((r"\quad",), _spaced_entries),
    (("x",), _letter_as_times),
    (_TRIANGLES, _triangles),
    (("*",), _stars_from_code),
    ((r"\theta",), _curly_thetas),
    ((".",), _full_stops),
    ((r"\mathbf",), _bold_numbers),
    (("=",), _noted_signs),
    ((r"\bigcap", r"\bigcup"), _big_joins),
    ((r"\dots",), whole_runs),
    ((".", r"\cdot"), _spelled_dots),
    ((r"\int",), _differentials),
    ((r"\lvert", r"\rvert", r"\lVert", r"\rVert"), _unmatched_sides),
    ((r"\lvert", r"\rvert", r"\lVert", r"\rVert"), _bars_as_separators),
    (("]", r"\rvert", r"\mid"), _lone_bars),
    ((r"\begin{cases}",), _case_columns),
)

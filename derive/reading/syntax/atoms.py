"""The parser's smallest pieces: numbers, names, brackets, matrices, and the scripts that follow them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from string import ascii_letters, digits

from derive.reading.blocks import ReadError
from derive.reading.choices import Choices
from derive.reading.functions import function_named
from derive.reading.names import GREEK, bold, light, stem
from derive.reading.syntax.cursor import ACCENT_COMMANDS, FONT_COMMANDS, TAKES_ARGUMENT, Cursor
from derive.reading.syntax.macros import is_unknown_command
from derive.reading.syntax.words import CONSTANT, is_prose
from derive.reading.tree import INFINITY, TRUE, TWO, Node, Op, num
from derive.reading.usage import is_transpose_mark, key_of

MAX_DIGITS = 400
UNKNOWN_COMMAND = "a command that is not defined is a name"

LEAVES: dict[str, Op] = {  # the tokens that are a whole tree by themselves
    **dict.fromkeys((*ascii_letters, *("\\" + name for name in GREEK)), "sym"),
    **dict.fromkeys(digits, "num"),
}
_NUMBER = re.compile(r"(\d+(?:(?:\{,\}|[ ]|,(?=0))\d{3}(?!\d))*(?:\.\d+)?|\.\d+)")
_EXPONENT = re.compile(r"[eE](?:[+-]?(\d{1,3})(?![\d.])|\{[+-](\d{1,3})\})")
_IN_NUMBERS = frozenset(".,{}eE+-")
_WRAPPERS = {r"\lvert": "abs", r"\lVert": "norm", "|": "abs", r"\|": "norm", r"\lfloor": "floor", r"\lceil": "ceil"}
_AFTER_A_NAME = frozenset(["", *r"( [ + - , ; / = < > \le \ge \mid \cdot \times".split()])
_INDICATOR_LETTERS = ("1", "I", r"\mathbb{1}", r"\mathbb{I}", r"\mathrm{I}", r"\chi")
_TWO_MARKS = re.compile(
    r"(?:[*']|[A-Za-z]{3,}|[(\[](?:[a-z]+|\\ell|\\tau)(?:[-+]\d)?[)\]]|[(\[]\d[)\]])\^?(?:T|\\top|(?<!')')"
    r"|(?P<counter>[ijkt])\^?(?:T|\\top)"
    r"|(?:[*']|[A-Za-z]{3,}|[(\[][ijklt][)\]])\^?(?:2|(?P<inverse>-1))"
)
_RULES_IN_MATRICES = frozenset(r"- | \mid \lvert \rvert \horzbar \vertbar \vrule \gets \to \uparrow \downarrow".split())
_OTHERWISE = re.compile(r"(?i)otherwise|else|^\W*o\.?/?w\W*$|其他|其它")


class AtomParser(Cursor, Choices, ABC):
    """The lowest layer of the recursive-descent parser. The abstract methods belong to the layers above."""

    @abstractmethod
    def listing(self) -> list[Node]: ...

    @abstractmethod
    def logic(self, level: int = 0) -> Node: ...

    @abstractmethod
    def expression(self, until: frozenset[str] = frozenset()) -> Node: ...

    @abstractmethod
    def factor(self) -> Node: ...

    def starts_name(self, at: int) -> bool:
        text = self.texts[at] if at < self.end else ""
        named = bool(text) and self.tokens[at].word and not is_prose(self.tokens[at]) and not function_named(text)
        letter = (len(text) == 1 and text.isalpha()) or (text[:1] == "\\" and text[1:] in GREEK)
        return named or letter or text in TAKES_ARGUMENT or text == r"\emptyset"

    def bracketed(self) -> list[Node]:
        close = self.partner[self.at]
        with self.within(self.at + 1, close, close + 1):
            return self.listing()

    def group(self) -> Node:
        start, end, after = self.argument()
        if end == start + 1 and (op := LEAVES.get(self.texts[start])) and not self.tokens[start].word:
            self.at = after  # most scripts are one letter or digit, and need none of the levels above
            return Node(op, (), self.texts[start], self.tokens[start].span)
        with self.within(start, end, after):
            return self.combined("tuple", start, self.listing())

    def atom(self) -> Node:
        start, text = self.at, self.peek()
        if not text or is_prose(self.tokens[start]):
            raise self.fail()
        if self.tokens[start].word and not text.isdigit():
            self.at += 1
            if CONSTANT.fullmatch(text):
                return self.node("constant", start)
            return self.node("sym", start, name=rf"\mathrm{{{text}}}")
        if text.isdigit() or (text == "." and self.peek(1).isdigit()):
            return self.number()
        if enclosed := _BY_OPENER.get(text):
            return enclosed(self)
        is_name = self.starts_name(start)
        self.at += 1
        if found := self.name(start) if is_name else self.command(start):
            return found
        self.at = start
        raise self.fail()

    def name(self, start: int) -> Node:
        """The name whose first token, at `start`, has been taken."""
        text = self.texts[start]
        if text == r"\Delta" and self.is_change():
            return self.node("sym", start, name=rf"\Delta {self.atom().name}")
        if text in ACCENT_COMMANDS and (word := self.accented_word(text)):
            return self.node("sym", start, name=word)
        if text in TAKES_ARGUMENT:
            inner = _decorate(text, self.group())
            return self.node(inner.op, start, *inner.args, name=inner.name)
        return self.node("sym", start, name=text)

    def command(self, start: int) -> Node | None:
        """The atom whose command, at `start`, has been taken; None if that command starts no atom."""
        text = self.texts[start]
        if text == r"\frac":
            return self.node("div", start, self.group(), self.group())
        if text == r"\binom":
            return self.node("call-fn", start, self.group(), self.group(), name="binom")
        if text == r"\sqrt":
            degree = self.bracketed() if self.peek() == "[" else []
            return self.node("root", start, self.group(), *degree)
        if text == r"\cdot" and self.peek() in ("", ",", ";", "|", r"\mid") and self.texts[start - 1] in ("(", ","):
            return self.node("sym", start, name=text)  # an argument that is left open
        if text == r"\#" and self.peek() == r"\{":
            return self.node("call-fn", start, self.atom(), name="abs")
        if text == r"\#" and self.starts_name(self.at) and self.tokens[self.at].word:
            return self.node("sym", start, name=self.atom().name.replace("{", "{number-of-", 1))
        if text in (r"\infty", r"\dots"):
            return INFINITY if text == r"\infty" else self.node("dots", start)
        return self.unknown_command(start) if is_unknown_command(text) else None

    def braces(self) -> Node:
        start, inner = self.at, self.group()
        return (
            inner
            if inner.op in ("sym", "sub", "sup", "num") or inner.name == "norm"
            else self.node("paren", start, inner, name="{")
        )

    def is_change(self) -> bool:
        """Whether the Δ just taken forms one name with the next letter, as in Δx."""
        is_letter = self.starts_name(self.at) and self.peek() not in (*TAKES_ARGUMENT, "d", r"\Delta")
        is_letter |= self.peek() == r"\mathbf" and self.peek(3) == "}"
        is_word = self.peek(2).isalpha() and self.peek(1).isalpha() and not self.tokens[self.at + 1].spaced
        return is_letter and not is_word and self.choose(True, "", "Δ is a number")

    def accented_word(self, accent: str) -> str:
        """Take the word under an accent, such as Var or ATE, and return the name; empty if it is no word."""
        start, end, after = self.argument()
        letters = "".join(text for text in self.texts[start:end] if text not in ("{", "}"))
        is_word = end == start + 1 and self.tokens[start].word and len(letters) > 1
        if not re.fullmatch("[A-Za-z]{2,}", letters) or not is_word and accent != r"\hat":
            return ""
        self.at = after
        return rf"{accent}{{\mathrm{{{letters}}}}}"

    def unknown_command(self, start: int) -> Node | None:
        """Read an undefined command as a name or a call; None before any other factor, where it may be an operator."""
        head = self.node("sym", start, name=rf"\mathrm{{{self.texts[start][1:]}}}")
        groups = []
        while self.peek() == "{":
            groups.append(self.group())
        after = self.at
        while self.take("_", "^"):
            self.at = self.argument()[2]
        follows, self.at = self.peek(), after
        if not groups and follows not in _AFTER_A_NAME:
            return None
        self.open.add(UNKNOWN_COMMAND)
        if len(groups) == 1 and groups[0].op == "num":
            return self.node("sym", start, name=f"{head.name}_{{{groups[0].name}}}")
        return self.node("apply", start, head, *groups, name="(") if groups else head

    def number(self) -> Node:
        start, stop = self.at, min(self.end, self.at + MAX_DIGITS)
        pieces = []
        for at in range(start, stop):
            if self.texts[at] not in _IN_NUMBERS and not self.texts[at].isdigit():
                break
            pieces.append(f" {self.texts[at]}" if at > start and self.tokens[at].spaced else self.texts[at])
        text = "".join(pieces)
        found = _NUMBER.match(text)
        if not found or not found[0].isascii() or len(found[0]) >= MAX_DIGITS:
            raise ReadError("this number is not understood")
        written = found[0]
        exponent = _EXPONENT.match(text, found.end())
        if exponent and (written == "1" or "." in written or int(exponent[1] or exponent[2]) > 2):
            written += exponent[0]
        while len("".join(self.texts[start : self.at])) < len(written.replace(" ", "")):
            self.at += 1
        if self.peek() == r"\bar" and "." in written or self.texts[self.at : self.at + 2] == [".", r"\bar"]:
            return self.recurring(start, written)
        return self.node("num", start, name=re.sub(r"[{}, ]", "", written).lower())

    def recurring(self, start: int, written: str) -> Node:
        """Read the rest of a recurring decimal, whose period is under a bar, as a fraction."""
        self.take(".")
        self.at += 1
        first, end, self.at = self.argument()
        period, (whole, _, places) = "".join(self.texts[first:end]), written.partition(".")
        if not (whole + places + period).isdigit():
            raise ReadError("this number is not understood")
        top = int(whole + places + period) - int(whole + places or "0")
        return self.node("div", start, num(top), num((10 ** len(period) - 1) * 10 ** len(places)))

    def brackets(self) -> Node:
        start, opener = self.at, self.peek()
        closer, items = self.texts[self.partner[start]], self.bracketed()
        if opener == r"\langle":
            return self.node("angle", start, *items)
        if len(items) == 1:
            return self.node("paren", start, items[0], name=opener)
        if opener == r"\{":
            return self.node("set", start, *items)
        return self.node("tuple", start, *items, name=opener + closer)

    def opens_bars(self, bar: str) -> bool:
        """Whether the bar here opens a modulus or norm, as opposed to closing one or meaning "given"."""
        if self.bars:
            return bar not in self.bars
        return sum(self.texts[at] == bar for at in self.level()) % 2 == 0

    def wrapped(self) -> Node:
        start, bar = self.at, self.peek()
        if start in self.partner:
            with self.within(start + 1, self.partner[start], self.partner[start] + 1):
                inner = self.expression()
        else:
            self.at += 1
            self.bars.append(bar)
            inner = self.expression()
            self.bars.pop()
            if not self.take(bar):
                raise self.fail()
        return self.node("call-fn", start, inner, name=_WRAPPERS[bar])

    def table(self) -> Node:
        start, close = self.at, self.partner[self.at]
        rows: list[list[tuple[int, int]]] = [[]]
        with self.within(start + 1, close, start):
            cell = self.at
            for at in [*(at for at in self.level() if self.texts[at] in ("&", "\\\\")), close]:
                if at > cell:
                    rows[-1].append((cell, at))
                if self.texts[at] == "\\\\":
                    rows.append([])
                cell = at + 1
            self.at = close
        op: Op = "matrix" if self.texts[start] == r"\begin{matrix}" else "cases"
        rows = [row for row in (map(self.without_rules, rows) if op == "matrix" else rows) if row]
        if not rows:
            raise ReadError("the matrix is empty")
        if op == "matrix":
            parts = [Node("row", tuple(self.cell(*cell) for cell in row)) for row in rows]
        else:
            parts = [part for row in rows for part in self.case(row)]
        self.at = close + 1
        return self.node(op, start, *parts)

    def without_rules(self, row: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """The cells of a row, without the strokes that show a vector to fill a whole row or column."""
        (start, _), (_, end) = (row[0], row[-1]) if row else ((0, 0), (0, 0))
        if end - start > 2 and self.texts[start] == self.texts[end - 1] in ("-", r"\horzbar"):
            kept = [at for at in range(start, end) if self.texts[at] not in ("&", self.texts[start])]
            return [(kept[0], kept[-1] + 1)] if kept else []
        has_entry = any(self.texts[at] not in (*_RULES_IN_MATRICES, "&", r"\dots") for at in range(start, end))
        return row if has_entry or _RULES_IN_MATRICES.isdisjoint(self.texts[start:end]) else []

    def cell(self, start: int, end: int) -> Node:
        while end > start and (self.texts[end - 1] in (",", ".", ";") or is_prose(self.tokens[end - 1])):
            end -= 1
        while start < end and (self.texts[start] in (",", ":", "&") or is_prose(self.tokens[start])):
            start += 1
        with self.within(start, end, end):
            return self.combined("and", start, self.listing())

    def case(self, row: list[tuple[int, int]]) -> tuple[Node, Node]:
        (start, end), last = row[0], row[-1][1]
        end = next((at for at in range(start, end) if is_prose(self.tokens[at])), end)
        rest = next((at for at in range(end, last) if self.texts[at] != "&"), last)
        otherwise = _OTHERWISE.search("".join(self.texts[rest:last]))
        return self.cell(start, end), TRUE if otherwise else self.cell(rest, last)

    def script(self, mark: str) -> Node:
        """A subscript or superscript. One that is no expression, such as `*` or `\\top`, is a `label`."""
        if mark == "^" and self.peek() in (r"\frac", r"\sqrt"):
            return self.atom()
        if mark == "^" and function_named(self.peek()) and self.peek(1) == "(" and self.tokens[self.at].word:
            return self.factor()
        if mark == "^" and "|" in (self.peek(), self.peek(1)) and (power := self.bars_as_power()):
            return power
        if mark == "^" and self.peek() == "-" and self.peek(1).isdigit() and not self.tokens[self.at + 1].spaced:
            self.at += 1
            return self.node("neg", self.at - 1, self.number())
        are_digits = (self.peek() + self.peek(1)).isdigit() and self.peek(1) and not self.tokens[self.at + 1].spaced
        if (
            mark == "^"
            and are_digits
            and self.choose(self.peek(1) == "0" and self.peek(2) != ".", "a power takes every digit")
        ):
            return self.number()
        start, end, after = self.argument()
        if self.texts[start] in (r"\odot", r"\circ") and end > start + 1:
            with self.within(start + 1, end, after):
                return self.node("entrywise", start, self.expression())
        words = [at for at in range(start, end) if self.tokens[at].word]
        try:
            if len(words) == end - start or self.texts[end - 1] == r"\cdot" or self.texts[start] == r"\neg":
                raise self.fail()
            return self.group()
        except ReadError:
            self.at = after
            return self.node("label", start, name=self.spelling(start, end))

    def bars_as_power(self) -> Node | None:
        """Read the exponent in a keyboard's a^|x| or e^-|x|; None for a bar such as that in P(T^-|D)."""
        start, negative = self.at, self.take("-")
        if self.peek() != "|" or self.tokens[self.at].spaced or not self.opens_bars("|"):
            self.at = start
            return None
        power = self.wrapped()
        return self.node("neg", start, power) if negative else power

    def spelling(self, start: int, end: int) -> str:
        text = "".join(text for text in self.texts[start:end] if text not in ("{", "}", r"\mathbf"))
        return rf"\mathrm{{{text}}}" if re.fullmatch(r"[A-Za-z .-]{3,}|[A-Z]{2}", text) else text

    def postfix(self, base: Node, start: int, calls: bool = True) -> Node:
        while True:
            text = self.peek()
            if text in ("_", "^", "'"):
                base = self.scripts(base, start)
            elif self.take("!"):
                base = self.node("call-fn", start, base, name="factorial2" if self.take("!") else "factorial")
            elif self.take(r"\%"):
                base = self.node("percent", start, base)
            elif text in ("|", r"\mid") and self.peek(1) in ("_", "^") and not self.bars and self.take(text):
                base = self.scripts(self.node("bar", start, base), start)
            elif text == "(" and _is_indicator_of_set(base):
                inside = self.node(
                    "rel", start, self.combined("tuple", start, self.bracketed()), base.args[1], name="in"
                )
                base = self.node("indicator", start, inside)
            elif calls and text in ("(", "[", r"\{") and (_can_be_called(base) or self.lists_arguments(base)):
                base = self.node("apply", start, base, *self.bracketed(), name=text)
            else:
                return base

    def lists_arguments(self, head: Node) -> bool:
        """Whether the bracket after a name with a superscript has a comma, a bar or one name, as a call has."""
        if head.op != "sup" or self.peek() != "(" or is_transpose_mark(head.args[1]) or head.args[1].op == "num":
            return False
        with self.within(self.at + 1, self.partner[self.at], self.at):
            inside = [self.texts[at] for at in self.level()]
            self.at = self.end
        marks = [text for text in inside if text in (",", ";", "|", r"\mid")]
        is_lone = (
            bool(inside) and LEAVES.get(inside[0]) == "sym" and (inside[1:] in ([], ["'"]) or inside[1:-1] == ["_"])
        )
        return (is_lone or marks not in ([], ["|", "|"])) and _can_be_called(head.args[0]) and head.args[0].name != "e"

    def subscripted(self, base: Node, start: int) -> Node:
        """Read a subscript. On a square that is one name by its accent or braces, it belongs to the letter."""
        first, end, _ = self.argument()
        script, label = self.script("_"), self.spelling(first, end)
        if base.op == "sup" and self.texts[start] in (*ACCENT_COMMANDS, "{") and base.args[1] == TWO:
            return self.node("sup", start, self.node("sub", start, base.args[0], script, name=label), TWO)
        return self.node("sub", start, base, script, name=label)

    def scripts(self, base: Node, start: int) -> Node:
        """Read a subscript, a superscript and primes in any order. The subscript binds first."""
        primes, raised = "", None
        while True:
            if self.take("'"):
                primes += "'"
            elif self.take("_"):
                base = self.subscripted(base, start)
            elif raised is None and self.take("^"):
                base, raised = self.superscript(base, start)
                if raised.op == "label" and set(raised.name) == {"'"}:
                    primes, raised = primes + raised.name, None
            else:
                break
        base = self.node("prime", start, base, name=primes) if primes else base
        return self.node("sup", start, base, raised) if raised else base

    def names_policy(self, base: Node) -> bool:
        """Whether a superscript is a lone π, with any scripts of its own, on a name such as V. That is no power."""
        if r"\pi" not in (self.peek(), self.peek(1)) or stem(key_of(base) or "e") == "e":
            return False
        first, end, after = self.argument()
        may_be_function = stem(key_of(base) or "") not in tuple("abcnstxyz") or self.texts[after : after + 1] == ["("]
        return (
            may_be_function
            and self.texts[first] == r"\pi"
            and (end == first + 1 or self.texts[first + 1] in ("_", "^", "'"))
        )

    def superscript(self, base: Node, start: int) -> tuple[Node, Node]:
        """Read a superscript. Of two marks in one, as in x^{(i)T} and x^{*2}, the first goes on the base."""
        if self.names_policy(base):
            first, end, self.at = self.argument()
            return base, self.node("label", first, name=self.spelling(first, end))
        if self.peek() != "{" or self.peek(1) not in (*"([*'ijkt",) and not self.tokens[self.at + 1].word:
            return base, self.script("^")
        first, end, after = self.argument()
        middle = self.partner.get(first, first) + 1
        spelled = "".join(text for text in self.texts[first:end] if text not in ("{", "}"))
        found = _TWO_MARKS.fullmatch(spelled) if middle < end and key_of(base) and base.name != "e" else None
        if not found or found["inverse"] and not stem(key_of(base) or "")[0].isupper():
            return base, self.script("^")
        if found["counter"] and not self.choose(
            stem(key_of(base) or "") in tuple("dguvwxyz"), "^{kT} transposes", "^{kT} is a power"
        ):
            return base, self.script("^")
        with self.within(first, middle, middle):
            base = (
                self.node("prime", start, base, name="'")
                if self.take("'")
                else self.node("sup", start, base, self.script("^"))
            )
        with self.within(middle + (self.texts[middle] == "^"), end, after):
            return base, self.expression() if self.peek() == "-" else self.script("^")


_BY_OPENER: dict[str, Callable[[AtomParser], Node]] = {
    **dict.fromkeys(("(", "[", r"\{", r"\langle"), AtomParser.brackets),
    **dict.fromkeys(_WRAPPERS, AtomParser.wrapped),
    "{": AtomParser.braces,
    **dict.fromkeys((r"\begin{matrix}", r"\begin{cases}"), AtomParser.table),
}


def _is_indicator_of_set(node: Node) -> bool:
    """Whether a node is a 1 or I with an interval or a listed set as its subscript, and not a shape such as (n, d)."""
    if node.op != "sub" or light(node.args[0].name) not in _INDICATOR_LETTERS:
        return False
    members = node.args[1]
    if members.op == "tuple":
        return len(members.args) == 2 and bool(members.name) and members.args[0].name not in tuple("nNmdpk")
    return (members.op == "set" or members.name == r"\{") and not members.has("rel")


def _can_be_called(node: Node) -> bool:
    if node.op == "sup":
        power = node.args[1]
        is_label = power.op == "label" and not is_transpose_mark(power) and r"\top" not in power.name
        return (is_label or power.op in ("paren", "neg") or power.name in ("2", "3", "4")) and _can_be_called(
            node.args[0]
        )
    return node.op == "sym" or (node.op in ("sub", "prime") and _can_be_called(node.args[0]))


def _decorate(command: str, node: Node) -> Node:
    """Apply an accent or font to a tree. On a name with scripts, it goes on the letter."""
    if node.op == "paren" and node.name == "{":
        return _decorate(command, node.args[0])
    if node.op == "sym" or (node.op == "num" and command in FONT_COMMANDS):
        if command == r"\mathbf" and node.op == "sym":
            return Node("sym", name=bold(node.name))
        return Node("sym", name=f"{command}{{{node.name}}}")
    if node.op in ("sub", "prime", "apply") or (node.op == "sup" and command != r"\bar"):
        return node.with_args(_decorate(command, node.args[0]), *node.args[1:])
    if command == r"\bar":
        return Node("overline", (node,))
    if command in ACCENT_COMMANDS:
        raise ReadError(f"{command} over an expression is not understood")
    return node.map(lambda arg: arg if arg.op == "num" else _decorate(command, arg)) if command == r"\mathbf" else node

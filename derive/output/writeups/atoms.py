"""Parse the LaTeX that we print into its visual structure, to measure it and to show it as text.

The document reader is of no use here, since it drops the sizes, fonts and spacing that this has to keep.
"""

import re
from dataclasses import dataclass

_TOKEN = re.compile(r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\[a-zA-Z]+\*?|\\.|\S")
_DELIMITED = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)$")
_OPENERS, _CLOSERS = ("(", "[", r"\lvert", r"\lVert"), (")", "]", r"\rvert", r"\rVert")
WORDS = frozenset({r"\text", r"\mathrm", r"\operatorname", r"\operatorname*"})
FRACTIONS = frozenset({r"\frac", r"\tfrac", r"\dfrac"})
FONTS = frozenset({r"\mathbf", r"\boldsymbol", r"\mathbb", r"\mathcal", r"\mathsf", r"\mathop", r"\boxed"})
ACCENTS = {r"\hat": "hat", r"\widehat": "hat", r"\bar": "bar", r"\overline": "bar", r"\tilde": "tilde"}
ACCENTS |= {r"\widetilde": "tilde", r"\dot": "dot", r"\check": "check"}
_ARITY = dict.fromkeys([*WORDS, *FONTS, *ACCENTS, r"\sqrt", "^", "_"], 1)
_ARITY |= dict.fromkeys([*FRACTIONS, r"\binom", r"\overset", r"\underset"], 2)


@dataclass(frozen=True)
class Atom:
    """A token with its arguments. A braced group has the head `{`; `\\left` has its two delimiters around its body."""

    head: str
    parts: tuple[tuple["Atom", ...], ...]
    source: str


Atoms = tuple[Atom, ...]


def parse(latex: str) -> Atoms:
    return _AtomParser(latex).until("")


def terms(atoms: Atoms, depth: int = 0) -> list[Atoms]:
    """Split before each binary `+` or `-` that is inside exactly `depth` plain brackets."""
    found: list[list[Atom]] = [[]]
    for atom in atoms:
        depth -= (atom.head in _OPENERS) - (atom.head in _CLOSERS)
        if atom.head in "+-" and found[-1] and found[-1][-1].head not in _OPENERS and not depth:
            found.append([])
        found[-1].append(atom)
    return [tuple(term) for term in found]


class _AtomParser:
    def __init__(self, latex: str) -> None:
        self.latex = latex
        self.tokens = list(_TOKEN.finditer(latex))[::-1]

    def until(self, closer: str) -> Atoms:
        atoms = []
        while self.tokens and not (closer and re.fullmatch(closer, self.tokens[-1][0])):
            atoms.append(self.atom())
        del self.tokens[-1:]
        return tuple(atoms)

    def argument(self) -> Atoms:
        if not self.tokens:
            return ()
        atom = self.atom()
        return atom.parts[0] if atom.head == "{" else (atom,)

    def atom(self) -> Atom:
        token = self.tokens.pop()
        head = token[0]
        parts: tuple[Atoms, ...]
        if head == "{":
            parts = (self.until(r"\}"),)
        elif head == r"\left":
            parts = (self.argument(), self.until(r"\\right"), self.argument())
        elif head.startswith(r"\begin"):
            parts = (self.until(r"\\end\{.*"),)
        elif head == r"\sqrt" and self.tokens and self.tokens[-1][0] == "[":
            self.tokens.pop()
            degree = self.until(r"\]")
            parts = (self.argument(), degree)
        elif _DELIMITED.match(head):
            return Atom(*self._sized(head))
        else:
            parts = tuple(self.argument() for _ in range(_ARITY.get(head, 0)))
        end = self.tokens[-1].start() if self.tokens else len(self.latex)
        return Atom(head, parts, self.latex[token.start() : end])

    def _sized(self, size: str) -> tuple[str, tuple[Atoms, ...], str]:
        delimiter = self.atom()
        return delimiter.head, (), size + delimiter.source

"""Read the options `--param`, `--support` and `--assume` of a model, and screen the text of its formulas."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import sympy as sp

from derive.algebra.printer import latex
from derive.reading.clauses import Clause, read_clauses
from derive.reading.functions import function_named
from derive.reading.names import light

Declarations: TypeAlias = str | sp.Basic | Sequence[str | sp.Basic]

_SQUARE = r"(?:\^|\*\*)(?:2|\{2\})|²"
_DIVISOR_THEN_BRACKET = re.compile(r"/ *\\?([^\W\d_]+)(?:_\w+)?(?:\^\w+)? +\(")
_TOWER = re.compile(r"\^-?(?!T\b|1\b)\w+\^(?!T\b|-1\b)")


class DeclaredName(NamedTuple):
    """A name that a clause declares."""

    letter: str  # the reader's name for it
    typed: str  # its name in Python and JSON
    squared: bool
    indexed: bool
    clause: Clause


def texts_of(given: Declarations) -> list[str]:
    """An option as a list of texts. A SymPy symbol or inequality becomes its LaTeX, with its assumptions."""
    texts = []
    for each in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        if isinstance(each, str):
            texts += [each] if each.strip() else []
        elif isinstance(each, sp.Symbol | sp.Pow):
            sign = " > 0" if each.is_positive else r" \ge 0" if each.is_nonnegative else " real"
            texts.append(latex(each) + sign + f", {latex(each)} integer" * bool(each.is_integer))
        elif isinstance(each, sp.And | sp.Rel):
            parts = [latex(part.canonical) for part in sp.ordered(sp.And.make_args(each))]
            texts.append(", ".join(parts + [texts_of(s)[0] for s in each.free_symbols if len(each.free_symbols) == 1]))
        else:
            raise ValueError(f"{each!r} declares nothing: write it as in 'theta > 0'")
    return texts


def refuse_ambiguous(*formulas: str) -> None:
    """Raise `ValueError` for keyboard maths that people read in two ways: 1/n (x + y), and e^x^2."""
    for text in formulas:
        for found in _DIVISOR_THEN_BRACKET.finditer(text):
            if not function_named(found[1]):
                raise ValueError(f"'{found[0]}' may divide by the bracket or multiply by it: add a * or more brackets")
        if tower := _TOWER.search(text):
            raise ValueError(f"'{tower[0]}' is a power of a power: add brackets, as in e^(x^2)")


def clauses_of(given: Declarations) -> list[Clause]:
    return [clause for text in texts_of(given) for clause in read_clauses(text)]


def parameters_in(given: Declarations) -> tuple[list[DeclaredName], list[Clause]]:
    """The names to estimate, in the order given, and the clauses about them."""
    found: dict[str, DeclaredName] = {}
    clauses = []
    for text in texts_of(given):
        # `mu, sigma^2 > 0` bounds the variance alone, and `sigma^2 in R^K` is a vector of variances.
        text = (
            re.sub(rf"^([^,<>=]+?)(?<!2)(?<!2\}})(?<!²), *(?=[^,<>=]+(?:{_SQUARE})\S* *>)", r"\1 real, ", text)
            if not re.match(r"[^,]* ", text)
            else text
        )
        squares = re.findall(rf"([\w\\]+)(?:{_SQUARE}) *(?:in|∈|\\in) *\S*[Rℝ]\}}?\^", text)
        text = re.sub(rf"(?:{_SQUARE})(?= *(?:in|∈|\\in) *\S*[Rℝ]\}}?\^)", "", text)
        for clause in read_clauses(text, bare=True):
            clauses.append(clause)
            for subject in clause.subjects:
                typed = _typed(subject.name, clause.text)
                squared = subject.squared or typed in [each.lstrip("\\") for each in squares]
                found.setdefault(
                    subject.name,
                    DeclaredName(subject.name, typed + "^2" * squared, squared, bool(subject.indices), clause),
                )
    return list(found.values()), clauses


def _typed(letter: str, text: str) -> str:
    """The user's spelling of a name in a text, without backslashes, braces or an index."""
    for match in re.finditer(r"\\?[^\W\d_]+\d*(?:_(?:\w+|\{(?:[^{}]|\{[^{}]*\})*\}))?", text):
        try:
            subjects = read_clauses(match[0], bare=True)[0].subjects
        except ValueError:
            continue
        if subjects and subjects[0].name == letter:
            typed = re.sub(r"\\(?:mathrm)?|[{}]", "", match[0])
            return typed.partition("_")[0] if subjects[0].indices else typed
    return re.sub(r"\\(?:mathrm)?|[{}]", "", light(letter))

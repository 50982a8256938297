"""NumPy code as LaTeX, through latexify-py. The LaTeX is read back and must compute what the code does."""

import ast
import inspect
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from derive.numeric.code.interpreter import Interpreter, source_of
from derive.numeric.code.notation import ONE, SQUARED, Index, symbol
from derive.numeric.code.shapes import Shape, guesses, range_limits, splits
from derive.numeric.code.values import CannotShow, Sizes, Traced, constant, from_whole
from derive.numeric.comparison import agree
from derive.numeric.formulas import lambdify
from derive.numeric.inputs import python_name, respelled
from derive.numeric.typesetting import Latex
from derive.reading import tree
from derive.reading.formulas import read_declarations

__all__ = ["CannotShow", "code_to_latex", "show"]

_TRIAL_SIZES = (23, 5, 11, 17, 29, 35)
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
_SHAPE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def code_to_latex(function: Callable[..., Any], assume: str = "") -> str:
    """The mathematics that a NumPy function computes, as LaTeX. A notebook shows it typeset.

    `assume` declares shapes, as in "X in R^(n x d), w in R^d"; the others are guessed from names and use. An array
    with no matrix notation is given by its entry i, or i, j. Raises `CannotShow`, a ValueError, with the reason.
    """
    shapes = {
        python_name(name): tuple(repr(size) for size in facts.shape if size != tree.ONE)
        for name, facts in (read_declarations(assume) if assume else {}).items()
        if facts.shape is not None
    }
    return Latex(show(function, shapes))


def show(function: Callable[..., Any], shapes: Mapping[str, Shape]) -> str:
    """`code_to_latex`, given the names of some arguments' sizes."""
    if find_spec("latexify") is None:
        raise CannotShow("code_to_latex needs latexify-py, which is not installed; it supports Python 3.13 and older")
    try:
        return _show(inspect.unwrap(function), shapes)
    except CannotShow as reason:
        raise CannotShow(f"cannot show {getattr(function, '__name__', 'this')} as mathematics: {reason}") from None


def _show(function: Callable[..., Any], shapes: Mapping[str, Shape]) -> str:
    read = cache(source_of)
    counts = range_limits(read(function))
    parameters = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is parameter.empty or isinstance(parameter.default, float) or name in shapes
    }
    known = {name: shapes[key] for name in parameters if (key := respelled(name, list(shapes))) in shapes}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for guess in guesses(parameters, known):
            trial = _Trial(function, guess, counts, renames=not known)
            try:
                result = trial.trace(read)
            except CannotShow:
                raise
            except _SHAPE_ERRORS:
                continue  # these shapes do not fit the code
            return _with_sizes_apart(trial, trial.checked_latex(result), known, read)
    raise CannotShow("it runs on none of the shapes that were tried; declare them with assume=")


def _with_sizes_apart(trial: "_Trial", latex: str, known: Collection[str], read: Any) -> str:
    """The formula, with a separate letter for each size that the code does not force to equal another."""
    named = trial.sizes_in(latex)
    for size in (size for size in dict.fromkeys(named) if named.count(size) > 1):
        for shapes in splits(trial.shapes, size, known):
            with suppress(*_SHAPE_ERRORS):
                other = _Trial(trial.function, shapes, trial.counts, trial.renames)
                wider = other.checked_latex(other.trace(read))
                if len(set(other.sizes_in(wider))) > len(set(named)):
                    return _with_sizes_apart(other, wider, known, read)
    return latex


class _Trial:
    """A function with one choice of shapes. The arguments named in `counts` are whole numbers."""

    def __init__(
        self, function: Callable[..., Any], shapes: Mapping[str, Shape], counts: Collection[str], renames: bool
    ) -> None:
        self.function, self.shapes, self.counts = function, shapes, counts
        self.symbols = {name: symbol(name) for name in shapes}
        sizes = sorted({size for shape in shapes.values() for size in shape}, key=lambda size: (size != "n", size))
        letters = {text.removesuffix(SQUARED) for text in self.symbols.values()}
        if len(sizes) > len(_TRIAL_SIZES) or len(letters) < len(shapes):
            raise CannotShow("its arguments have too many sizes, or names that print alike")
        # A guessed size must not take the name of an argument, which need not equal it.
        spare = (letter for letter in "mNDKLMR" if letter not in shapes)
        self.letters = {size: next(spare) if renames and size in shapes else size for size in sizes}
        self.lengths = {
            size: int(size) if size.isdigit() else length for size, length in zip(sizes, _TRIAL_SIZES, strict=False)
        }
        self.renames = renames

    def inputs(self, seed: int, low: float, longer: int = 0) -> dict[str, Any]:
        generator = np.random.default_rng(seed)
        lengths = {size: length + longer * (not size.isdigit()) for size, length in self.lengths.items()}
        drawn: dict[str, Any] = {
            name: generator.uniform(low, 0.9, [lengths[size] for size in shape])[()]
            for name, shape in self.shapes.items()
        }
        numbers = [name for name, shape in self.shapes.items() if name in self.counts and not shape]
        drawn |= {name: 2 + place + longer for place, name in enumerate(numbers)}
        return drawn | {size: length for size, length in lengths.items() if size in drawn and not self.renames}

    def sizes_in(self, latex: str) -> list[str]:
        """The size of each letter that a formula shows."""
        sizes = {letter: size for size, letter in self.letters.items()}
        return [sizes[word] for word in re.findall(r"\\?[A-Za-z]+", latex) if word in sizes]

    def trace(self, read: Callable[[Callable[..., Any]], list[ast.stmt]]) -> Any:
        sizes = Sizes({length: self.letters[size] for size, length in self.lengths.items() if not size.isdigit()})
        given = {name: from_whole(data, ast.Name(self.symbols[name])) for name, data in self.inputs(0, 0.1).items()}
        return Interpreter(sizes, read).run(self.function, **given)

    def checked_latex(self, result: Any) -> str:
        parts = result if isinstance(result, tuple) else (result,)
        shown = [self._checked(constant(part), place if parts is result else None) for place, part in enumerate(parts)]
        return rf"\left( {', '.join(shown)} \right)" if parts is result else shown[0]

    def _checked(self, value: Traced, place: int | None) -> str:
        from derive.numeric.code.codegen import Codegen

        indices = [Index() for _ in value.shape]
        running = [index for index, size in zip(indices, value.shape, strict=True) if size != 1]
        entry = value.entry(*[index if index in running else ONE for index in indices])
        codegen = Codegen({*self.symbols.values(), *self.letters.values()})
        forms = [codegen.latex(value.whole)] if value.whole is not None else []
        for latex in [*forms, codegen.latex(entry, running)]:
            if self._reads_back(latex, place):
                return latex
        raise CannotShow(f"the nearest formula, {latex}, does not read back as what the code computes")

    def _reads_back(self, latex: str, place: int | None) -> bool:
        compared = False
        try:
            formula = lambdify(self._worded(latex), self._worded(", ".join(map(self._declaration, self.shapes))))
            for seed, (low, longer) in enumerate([(0.1, 0), (-0.9, 0), (0.1, 1), (-0.9, 2)], 1):
                given = self.inputs(seed, low, longer)
                known = {self.letters[size]: length + longer for size, length in self.lengths.items()}
                for name, text in self.symbols.items():
                    known[python_name(self._worded(text.removesuffix(SQUARED)))] = given[name]
                    given[name] = given[name] ** 2 if text.endswith(SQUARED) else given[name]
                try:
                    with np.errstate(invalid="raise"):  # before a NaN reaches LAPACK, which would print a complaint
                        computed = self.function(**{name: np.copy(data)[()] for name, data in given.items()})
                except Exception:
                    continue  # outside the function's domain
                computed = np.squeeze(np.asarray(computed if place is None else computed[place], dtype=float))
                if np.isfinite(computed).all():
                    if not agree(computed, formula(*[known[name] for name in formula.arguments]), 1e-7):
                        return False
                    compared = True
        except (ValueError, KeyError):
            return False
        return compared

    def _worded(self, latex: str) -> str:
        """Spell the number in a name such as b_1 as a word, or the reader would take b_1 for a row of b."""
        for text in self.symbols.values():
            if (name := re.fullmatch(r"(.+)_\{(\d+)\}", text)) and name[1] not in self.symbols.values():
                latex = latex.replace(text, rf"{name[1]}_{{\mathrm{{no{name[2].translate(_AS_LETTERS)}}}}}")
        return latex

    def _declaration(self, name: str) -> str:
        sizes = r" \times ".join(self.letters[size] for size in self.shapes[name])
        return rf"${self.symbols[name].removesuffix(SQUARED)} \in \mathbb{{R}}" + (f"^{{{sizes}}}$" if sizes else "$")

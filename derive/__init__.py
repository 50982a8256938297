"""Derive, verify and spot-check the mathematics of machine learning."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import check
    from derive.deriving.catalogue import load
    from derive.deriving.derivation import Derivation
    from derive.deriving.recipes.grad import grad
    from derive.deriving.recipes.minimize import minimize
    from derive.deriving.recipes.mle import mle
    from derive.numeric.code import code_to_latex
    from derive.numeric.formulas import lambdify
    from derive.output.reports import Report

# Each public name and its module, which is imported on first use: checking a document needs neither SymPy nor NumPy.
_PUBLIC = {
    "check": "derive.api",
    "Report": "derive.output.reports",
    "Derivation": "derive.deriving.derivation",
    "lambdify": "derive.numeric.formulas",
    "code_to_latex": "derive.numeric.code",
    "load": "derive.deriving.catalogue",
    "grad": "derive.deriving.recipes.grad",
    "minimize": "derive.deriving.recipes.minimize",
    "mle": "derive.deriving.recipes.mle",
}
__all__ = ["Derivation", "Report", "check", "code_to_latex", "grad", "lambdify", "load", "minimize", "mle"]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'derive' has no attribute {name!r}")
        return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})

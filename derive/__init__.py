"""Derive, verify and spot-check the mathematics of machine learning."""

from importlib import import_module
from typing import Any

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
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})

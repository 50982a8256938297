"""A generated function as a module that stands alone, with the parts of the runtime that it needs."""

import ast
import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

from derive.numeric.runtime import arguments, arrays, domains, optima, solver

_IMPORTS = {
    "math": "import math",
    "namedtuple": "from collections import namedtuple",
    "Callable": "from collections.abc import Callable",
    "Iterable": "from collections.abc import Iterable",
    "Iterator": "from collections.abc import Iterator",
    "Sequence": "from collections.abc import Sequence",
    "suppress": "from contextlib import suppress",
    "ascii_letters": "from string import ascii_letters",
    "Any": "from typing import Any",
    "np": "import numpy as np",
    "special": "from scipy import special",
}
_MODULES = (arrays, arguments, domains, optima, solver)
RUNTIME: dict[str, Any] = {name: value for module in _MODULES for name, value in vars(module).items()}
RESERVED = {*RUNTIME, *_IMPORTS, "Result", "max", "float"}


def _identifiers(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


@cache
def _definitions() -> dict[str, str]:
    found = {}
    for text in map(inspect.getsource, _MODULES):
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
                found[name] = "\n".join(text.splitlines()[first - 1 : node.end_lineno])
    return found


def module_source(function: str, doc: str, fields: Sequence[str]) -> str:
    """The text of the module: imports, the function, then the parts of the runtime that it calls."""
    parts = [f"Result = namedtuple('Result', {list(fields)})"] * bool(fields) + [function.rstrip()]
    needed: set[str] = set()
    pending = _identifiers("\n".join(parts))
    while pending:
        needed |= pending
        pending = _identifiers("\n".join(_definitions().get(name, "") for name in pending)) - needed
    parts += [text for name, text in _definitions().items() if name in needed]
    imports = [line for name, line in _IMPORTS.items() if name in needed]
    standard = [line for line in imports if "numpy" not in line and "scipy" not in line]
    header = [ast.unparse(ast.Module([ast.Expr(ast.Constant(doc))], [])) if doc else ""]
    header += ["\n".join(standard), "\n".join(line for line in imports if line not in standard)]
    return "\n\n\n".join(["\n\n".join(filter(None, header)), *parts]) + "\n"

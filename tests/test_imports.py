"""Imports run one way, so that the checker shares no algebra with what it checks."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "derive"
MAY_IMPORT = {
    "reading": set(),
    "checking": {"reading"},
    "algebra": {"reading"},
    "numeric": {"reading", "checking", "algebra"},
    "answers": {"reading", "checking"},
    "output": {"reading", "checking", "answers"},
    "editor": {"reading", "checking", "output"},
    "deriving": {"reading", "checking", "algebra", "numeric", "output"},
}


def imports(path):
    """Every name that a module imports, at its top or inside a function."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*MAY_IMPORT, "cli"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    allowed = tuple(f"derive.{name}." for name in (layer, *MAY_IMPORT[layer]))
    against = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in (PACKAGE / layer).rglob("*.py")
        for name in imports(path)
        if name.partition(".")[0] == "derive" and not f"{name}.".startswith(allowed)
    ]
    assert against == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["check", "-"], {"sympy", "numpy", "markdown_it", "pygls", "IPython"}),
        (["check", "--help"], {"sympy", "numpy", "flint", "derive.reading"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "derive", *arguments]
    run = subprocess.run(command, input="x + x = 2x", capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "derive.cli" in loaded
    assert not loaded & unwanted

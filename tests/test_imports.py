"""Imports run one way, so that the checker shares no algebra with what it checks."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

from derive import script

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


def test_a_shipped_script_imports_one_documented_module():
    for path in (PACKAGE.parent / "derivations").glob("*.py"):
        ours = {name.rpartition(".")[0] or name for name in imports(path) if name.partition(".")[0] == "derive"}
        assert ours in ({"derive"}, {"derive.script"}), path.name


def test_the_manual_names_all_that_a_script_can_import():
    manual = (PACKAGE.parent / "docs/deriving.md").read_text(encoding="utf-8")
    assert [name for name in script.__all__ if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("derive", "Derivation"),
        ("derive.algebra", "rules"),
        ("derive.algebra.build", "vector dot index"),
        ("derive.algebra.nodes", "Norm Entry Row Ones Expectation Variance Probability ArgMax Law"),
    ],
)
def test_the_imports_of_the_first_release_keep_working(module, names):
    for name in names.split():
        assert getattr(import_module(module), name) is getattr(script, name)


def test_no_modules_import_each_other():
    """Directly or through others, and also where the import is inside a function or only for type checking."""
    paths = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports(path)} & modules.keys()
        for module, path in modules.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(modules)  # or `CycleError` names the circle

"""Finding and running scripts: those that ship, and a user's own."""

import difflib
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the scripts inside the package; a checkout has them beside it.
_FOLDER = next((folder for root in (_PACKAGE, _PACKAGE.parent) if (folder := root / "derivations").is_dir()), _PACKAGE)


def shipped() -> dict[str, Path]:
    """Each shipped script by name, in the order of the course. A file is called `NN_name.py`."""
    return {path.stem.partition("_")[2].replace("_", "-"): path for path in sorted(_FOLDER.glob("[0-9]*_*.py"))}


def find(script: str | Path) -> tuple[str, Path]:
    """The name and the file of a shipped derivation, or of the script at a path."""
    catalogue, path = shipped(), Path(script)
    if isinstance(script, str) and (name := script.lower().replace("_", "-")) in catalogue:
        return name, catalogue[name]
    if path.is_file():
        if path.suffix.lower() != ".py":
            raise ValueError(f"{path} is not a Python script")
        return {file: name for name, file in catalogue.items()}.get(path.resolve(), path.stem), path
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name the scripts in it")
    if path.suffix or len(path.parts) > 1:
        raise ValueError(f"{path}: no such file")
    guesses = difflib.get_close_matches(str(script), catalogue, 1)
    advice = f"did you mean {guesses[0]}?" if guesses else "`derive list` names them all"
    raise ValueError(f"there is no derivation called {str(script)!r}; {advice}")


def load(script: str | Path) -> "Derivation":
    """Run a shipped derivation, by name, or the script at a path, and return the `Derivation` that it made."""
    from derive.deriving.derivation import Derivation

    _, path = find(script)
    neighbours = str(path.resolve().parent)
    sys.path.append(neighbours)
    try:
        with blamed_on(path):
            variables = runpy.run_path(str(path), run_name="__derivation__")
    finally:
        sys.path.remove(neighbours)
    made = list({id(value): value for value in variables.values() if isinstance(value, Derivation)}.values())
    if len(made) != 1:
        raise ValueError(f"{path} must make one Derivation at its top level, but makes {len(made)}")
    return made[0]


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Turn any error into a `ValueError` that names the innermost line of the script in its traceback."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(_explain(error, path)) from error


def _explain(error: BaseException, path: Path) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    message = str(error)
    if isinstance(error, SyntaxError):
        lines, message = lines or [error.lineno], error.msg
    kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
    return f"{path}{f':{lines[-1]}' if lines and lines[-1] else ''}: {kind}{message}"

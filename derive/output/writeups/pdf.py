"""Compiling a write-up with whichever TeX engine is installed, never with shell escape."""

import shutil
import subprocess
from pathlib import Path

_ENGINES = {
    "latexmk": ("-norc", "-pdf", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "tectonic": ("--untrusted",),
}
_SECONDS = 120


def engine() -> list[str]:
    """The command that compiles a file."""
    for name, options in _ENGINES.items():
        if program := shutil.which(name):
            return [program, *options]
    raise ValueError(
        "PDFs need latexmk or tectonic, and neither is on the PATH. On Debian or Ubuntu, run "
        "`apt install latexmk texlive-latex-base`; on macOS, `brew install tectonic`."
    )


def compile_pdf(source: Path) -> Path:
    """Compile a file where it lies, which should be a scratch folder, and return the PDF."""
    command = [*engine(), f"./{source.name}"]
    try:
        run = subprocess.run(
            command, cwd=source.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"{source.name} did not compile within {_SECONDS} seconds") from None
    if run.returncode:
        log = (run.stdout + run.stderr).decode(errors="replace").splitlines()
        errors = [line for line in log if line.startswith(("!", "l.", "error"))] or log[-3:]
        raise ValueError(f"{source.name} did not compile: " + " ".join(errors[:3]))
    return source.with_suffix(".pdf")

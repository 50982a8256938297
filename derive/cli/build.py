"""`derive build`, `derive list` and `derive show`."""

import argparse
import ast
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation


def configure_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scripts",
        nargs="*",
        metavar="SCRIPT",
        help="a shipped name, or a Python file, which is run (default: all shipped)",
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("outputs"), metavar="DIR", help="default: outputs")
    parser.add_argument("--pdf", action="store_true", help="compile PDFs too, with latexmk or tectonic")
    parser.epilog = "examples:\n  derive build --pdf\n  derive build gaussian my_script.py -o out"


def run_build(args: argparse.Namespace) -> int:
    from derive.deriving.building import build
    from derive.deriving.folder import KEPT

    totals: Counter[str] = Counter()

    def progress(name: str, derivation: "Derivation") -> None:
        verdicts = Counter[str](step.verdict for step in derivation.steps)
        totals.update(verdicts)
        print(f"{name:<26} {_summary(verdicts)}", flush=True)

    if build(args.scripts, args.output, pdfs=args.pdf, progress=progress):
        print(f"\nThe files of an earlier release were replaced; copies are in {args.output / KEPT}.")
    print(f"\n{_summary(totals)}\nWritten to {args.output}; open {args.output / 'index.html'} for the list.")
    return 0


def _summary(verdicts: Counter[str]) -> str:
    proved, tested = verdicts["proved"], verdicts["tested"]
    return f"{proved + tested:>3} steps: {proved} proved, {tested} tested (and {verdicts['given']} given)"


def configure_list(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  derive list"


def run_list(args: argparse.Namespace) -> int:
    from derive.deriving.catalogue import shipped

    for name, path in shipped().items():
        print(f"{name:<26} {ast.get_docstring(ast.parse(path.read_bytes()))}")
    return 0


def configure_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name from `derive list`, or a Python file, which is run")
    parser.add_argument(
        "--format", choices=("text", "tex", "md"), default="text", help="tex is a fragment to paste (default: text)"
    )
    parser.epilog = "examples:\n  derive show gaussian\n  derive show least-squares --format tex > part2.tex"


def run_show(args: argparse.Namespace) -> int:
    from derive.deriving.catalogue import blamed_on, find, load

    _, path = find(args.name)
    derivation = load(path)
    with blamed_on(path):
        written = derivation.render(args.format)
    print(written, end="")
    return 0

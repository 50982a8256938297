"""`python -m benchmarks`. The peers come with `pip install ".[bench]"`."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import ROOT, Row

# Each section, and the module that has a function of its name. Processes come first, while this one is still small.
SECTIONS = {
    "check": "checking",
    "scaling": "checking",
    "documents": "checking",
    "editor": "editing",
    "deriving": "deriving",
    "requests": "deriving",
    "nist": "accuracy",
    "solver": "computing",
    "formulas": "computing",
    "fit": "computing",
}


def line(row: Row) -> str:
    verdict = {None: "", True: "met", False: "MISSED"}[row.met]
    return f"{row.what:52} {row.ours:>12}  {row.peer:28} {row.ratio:>7}  {row.target:12} {verdict}".rstrip()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure derive beside its peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--nist", type=Path, metavar="DIR", help="NIST's reference data: NAME.csv, certified*.json")
    parser.add_argument("--documents", type=Path, metavar="DIR", help="real documents, or those in its documents.tsv")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    compileall.compile_dir(ROOT / "derive", quiet=1)  # as pip does on installing, and has done for the peers
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores. A ratio is ours / peer.\n"
    )
    print(line(Row("", "derive", "peer", "ratio", "target")))
    failed = False
    for name in options.sections or SECTIONS:
        print(f"\n[{name}]", flush=True)
        if name in vars(options) and vars(options)[name] is None:
            print(f"skipped: give its folder with --{name}")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            section = getattr(import_module(f"benchmarks.{SECTIONS[name]}"), name)
            try:
                for row in section(vars(options).get(name) or Path(scratch)):
                    print(line(row), flush=True)
            except (RuntimeError, ImportError, OSError) as error:
                print(f"failed: {error}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""The `derive` command. Each subcommand's module is loaded only when it is the one asked for."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import TextIO, cast

from derive.output.terminal import Outlet, printable

# Each command: the module that has its `configure_NAME` and `run_NAME`, and a line for `derive --help`.
COMMANDS = {
    "check": ("check", "check each step of the mathematics in LaTeX, Markdown, notebooks or plain text"),
    "lsp": ("lsp", "check as you type: a language server for LaTeX and Markdown"),
    "build": ("build", "write the shipped derivations, or your own scripts, as LaTeX, Markdown and NumPy"),
    "list": ("build", "list the shipped derivations"),
    "show": ("build", "print one derivation"),
    "mle": ("models", "derive the maximum-likelihood estimate for a model or a density"),
    "map": ("models", "derive the posterior mode for a model with a prior"),
    "posterior": ("models", "derive a conjugate posterior"),
    "em": ("models", "derive the E step and the M step for a mixture"),
    "moments": ("models", "derive the mean, variance, bias and mean squared error of an estimator"),
    "minimize": ("calculus", "derive the minimiser of an objective, under any equality constraints"),
    "maximize": ("calculus", "derive the maximiser of an objective, under any equality constraints"),
    "grad": ("calculus", "derive a gradient or Hessian, or backpropagation"),
    "fit": ("fit", "fit a derived model to a data file"),
}
_EXAMPLES = """examples:
  derive check hw1.tex
  derive show gaussian
  derive mle "y_i ~ N(w^T x_i, sigma^2)" --param "w in R^d, sigma^2 > 0"
  derive grad "||y - X w||^2" --wrt w --assume "X in R^(n x d), y in R^n, w in R^d"

`derive COMMAND --help` describes a command."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a bad call or input that cannot be used."""
    out, errors = Outlet(sys.stdout), Outlet(sys.stderr)
    with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, errors)):
        status = _run(list(sys.argv[1:] if argv is None else argv))
    return 141 if out.closed and not status else status


def _run(arguments: list[str]) -> int:
    try:
        parser = _parser(arguments[0] if arguments else "")
        args = parser.parse_args(arguments)
        if args.version:
            from importlib.metadata import version

            print("derive", version("derive-math"))
            return 0
        if args.command is None:
            parser.print_help(sys.stderr)
            return 2
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(*map(printable, f"derive: error: {named or error}".split("\n")), sep="\n", file=sys.stderr)
        return 2
    return status


def _parser(wanted: str) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="derive",
        description="Derive, verify and spot-check the mathematics of machine learning.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (module_name, summary) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, formatter_class=layout)
        if name == wanted:
            module = import_module(f"{__name__}.{module_name}")
            getattr(module, f"configure_{name}")(command)
            command.set_defaults(run=getattr(module, f"run_{name}"))
    return parser

"""The `%%check` magic of IPython."""

import argparse
import shlex
from pathlib import Path
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from derive import api
from derive.cli.check import add_reading_options
from derive.output.reports.report import Report


class _MagicParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"%%check: {message}")


@no_var_expand  # or the $x$ and {n} of a declaration would be taken for Python
def check(line: str, cell: str) -> Report:
    """Judge and typeset the cell, which holds Markdown, LaTeX or keyboard maths.

    %%check [--assume TEXT] [--preamble FILE] [--root DIR] [--answers FILE] [--prove] [--hints]
    """
    parser = _MagicParser(add_help=False)
    add_reading_options(parser)
    parser.add_argument("--answers", type=Path)
    parser.add_argument("--prove", action="store_true")
    parser.add_argument("--hints", action="store_true")
    try:
        args = parser.parse_args(_words(line))
        report = api.check(
            "\n" + cell,  # so that lines have the numbers that the notebook shows
            assume=", ".join(args.assume),
            prove=args.prove,
            preamble=args.preamble,
            root=args.root,
            answers=args.answers,
        )
    except ValueError as error:
        parser.error(str(error))
    return report.hints_only() if args.hints else report


def _words(line: str) -> list[str]:
    """As a shell would split it, but a backslash or a # is only text."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    return list(words)


def load_ipython_extension(shell: Any) -> None:
    shell.register_magic_function(check, "cell")

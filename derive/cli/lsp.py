"""`derive lsp`."""

import argparse

from derive.cli.check import add_reading_options, options_from

_EXAMPLES = """Your editor starts it, and speaks the Language Server Protocol on standard input and output.

examples, as the command to give the editor:
  derive lsp
  derive lsp --preamble macros.tex --assume 'X in R^(n x d)'"""


def configure_lsp(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_reading_options(parser)
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # some editors always pass it


def run_lsp(args: argparse.Namespace) -> int:
    from derive.editor.buffers import Settings
    from derive.editor.server import serve

    options = options_from(args)
    serve(Settings(options.assume, options.preamble, options.root))
    return 0

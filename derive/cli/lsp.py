"""`derive lsp`."""

import argparse

from derive.cli.check import add_reading_options, options_from


def configure_lsp(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Your editor starts it, and speaks the Language Server Protocol on standard input and output."
    add_reading_options(parser)
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # some editors always pass it


def run_lsp(args: argparse.Namespace) -> int:
    from derive.editor.buffers import Settings
    from derive.editor.server import serve

    options = options_from(args)
    serve(Settings(options.assume, options.preamble, options.root))
    return 0

"""`derive mle`."""

import argparse

from derive.cli import recipes


def configure_mle(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("density", metavar="DENSITY", help="a formula in x, or a family's name: poisson, 'gamma(3, theta)'")
    add("--param", action="append", default=[], metavar="TEXT", help="what to estimate, and its range: '0 < p < 1'")
    add(
        "--support",
        action="append",
        default=[],
        metavar="TEXT",
        help="where x lies: 'x integer >= 0', '0 <= x <= theta'",
    )
    add("--assume", action="append", default=[], metavar="TEXT", help="known constants: 'k > 0', 'm = 10'")
    add("--data", metavar="FILE", help="observations in CSV, TSV or .npy, to compute the estimates from")
    add("--column", metavar="NAME", help="the column to read, where the file has several")
    recipes.configure(parser)
    parser.epilog = """examples:
  derive mle "p (1-p)^x" --param "0 < p < 1" --support "x integer >= 0"
  derive mle "1/theta" --param "theta > 0" --support "0 <= x <= theta" --format tex
  derive mle gamma --data waits.csv"""


def run_mle(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.mle import mle

    found = mle(args.density, args.param, args.support, args.data, assume=args.assume, column=args.column)
    extras = {"estimate": found.estimates, "standard_error": found.standard_errors, "warnings": found.warnings}
    return recipes.show(found, args.format, found.formulas, found.closed_form, **extras)

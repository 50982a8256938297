"""`derive grad` and `derive minimize`."""

import argparse

from derive.cli import recipes


def _configure(parser: argparse.ArgumentParser, subject: str) -> None:
    parser.add_argument("formula", metavar=subject, help="LaTeX or keyboard maths")
    parser.add_argument(
        "--wrt", action="append", required=True, metavar="NAME", help="the variable, or several: w, sigma^2, 'w, b'"
    )
    parser.add_argument(
        "--assume", action="append", default=[], metavar="TEXT", help="declarations: 'X in R^(n x d), lambda > 0'"
    )
    recipes.configure(parser)


def configure_grad(parser: argparse.ArgumentParser) -> None:
    _configure(parser, "EXPRESSION")
    parser.add_argument("--hessian", action="store_true", help="derive the second derivative too")
    parser.epilog = """examples:
  derive grad "||y - X w||^2" --wrt w --assume "X in R^(n x d), y in R^n, w in R^d" --hessian
  derive grad "log det(A) - tr(S A)" --wrt A --assume "A is positive definite, S is symmetric\""""


def configure_minimize(parser: argparse.ArgumentParser) -> None:
    _configure(parser, "OBJECTIVE")
    parser.epilog = """examples:
  derive minimize "||y - X w||^2 + lambda ||w||^2" --wrt w --assume "X in R^(n x d), lambda > 0"
  derive minimize "sum_i (y_i - m x_i - b)^2" --wrt m,b --format tex"""


def run_grad(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.grad import grad

    found = grad(args.formula, ",".join(args.wrt), ", ".join(args.assume), hessian=args.hessian)
    return recipes.show(found, args.format, found.result, closed_form=True)


def run_minimize(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.minimize import minimize

    found = minimize(args.formula, ",".join(args.wrt), ", ".join(args.assume))
    return recipes.show(found, args.format, found.result, closed_form=bool(found.result))

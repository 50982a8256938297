"""`derive grad` and `derive minimize`."""

import argparse
import json
import re
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation


def _configure(parser: argparse.ArgumentParser, subject: str) -> None:
    parser._negative_number_matcher = re.compile("-[^-]")  # or argparse takes a formula such as -x^2 for an option
    parser.add_argument("formula", metavar=subject, help="LaTeX or keyboard maths")
    parser.add_argument(
        "--wrt", action="append", required=True, metavar="NAME", help="the variable, or several: w, sigma^2, 'w, b'"
    )
    parser.add_argument(
        "--assume", action="append", default=[], metavar="TEXT", help="declarations: 'X in R^(n x d), lambda > 0'"
    )
    parser.add_argument(
        "--format", choices=("text", "tex", "md", "json"), default="text", help="tex is a fragment to paste"
    )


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

    return _show(grad(args.formula, ",".join(args.wrt), ", ".join(args.assume), hessian=args.hessian), args.format)


def run_minimize(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.minimize import minimize

    return _show(minimize(args.formula, ",".join(args.wrt), ", ".join(args.assume)), args.format)


def _show(derivation: "Derivation", format: str) -> int:
    from derive.algebra.printer import latex

    if format != "json":
        print(derivation.render(format), end="")
        return 0
    result = {name: latex(value) for name, value in derivation.result.items()}
    steps = [asdict(step) for step in derivation.steps]
    print(json.dumps({"closed_form": bool(result), "result": result, "steps": steps}, indent=2))
    return 0

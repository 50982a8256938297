"""`derive grad`, `derive minimize` and `derive maximize`."""

import argparse

from derive.cli import recipes
from derive.cli.recipes import repeatable


def _configure(parser: argparse.ArgumentParser, subject: str) -> None:
    parser.add_argument("formula", metavar=subject, help="LaTeX, keyboard maths or Python")
    repeatable(parser, "--wrt", "the variable, or several: w, sigma^2, 'w, b'", required=True, metavar="NAME")
    repeatable(parser, "--assume", "declarations: 'X in R^(n x d), lambda > 0'")
    recipes.configure(parser)


def configure_grad(parser: argparse.ArgumentParser) -> None:
    _configure(parser, "EXPRESSION")
    parser.add_argument("--hessian", action="store_true", help="derive the second derivative too")
    parser.epilog = """examples:
  derive grad "||y - X w||^2" --wrt w --assume "X in R^(n x d), y in R^n, w in R^d" --hessian
  derive grad "log det(A) - tr(S A)" --wrt A --assume "A is positive definite, S is symmetric"
  derive grad "h = relu(W x); 1/2 (v^T h - y)^2" --wrt W,v --assume "W in R^(m x d), x in R^d, v in R^m\""""


def _configure_optimum(parser: argparse.ArgumentParser, examples: str) -> None:
    _configure(parser, "OBJECTIVE")
    repeatable(parser, "--subject-to", "equality constraints: '1^T w = 1'")
    parser.epilog = f"examples:{examples}"


def configure_minimize(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive minimize "||y - X w||^2 + lambda ||w||^2" --wrt w --assume "X in R^(n x d), lambda > 0"
  derive minimize "sum_i (y_i - m x_i - b)^2" --wrt m,b --format tex
  derive minimize "w^T S w" --wrt w --subject-to "1^T w = 1" --assume "S is positive definite\""""
    _configure_optimum(parser, examples)


def configure_maximize(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive maximize "-sum_j p_j log(p_j)" --wrt p --subject-to "sum_j p_j = 1" --assume "p in R^K"
  derive maximize "w^T A w" --wrt w --subject-to "||w|| = 1" --assume "A is symmetric\""""
    _configure_optimum(parser, examples)


def run_grad(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.grad import grad

    found = grad(args.formula, ",".join(args.wrt), ", ".join(args.assume), hessian=args.hessian)
    return recipes.show(found, args, found.result)


def run_minimize(args: argparse.Namespace) -> int:
    from derive.deriving.recipes import minimize

    optimise = getattr(minimize, args.command)
    found = optimise(args.formula, ",".join(args.wrt), ", ".join(args.assume), subject_to=args.subject_to)
    return recipes.show(found, args, found.result)


run_maximize = run_minimize

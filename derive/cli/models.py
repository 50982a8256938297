"""The commands that take a model: `mle`, `map`, `posterior`, `em` and `moments`."""

import argparse
from typing import TYPE_CHECKING

from derive.cli import recipes
from derive.cli.recipes import repeatable

if TYPE_CHECKING:
    from derive.deriving.recipes.estimation import Estimation

_MODEL = "statements such as 'x_i ~ Poisson(lambda)', parted by ;, or a file of them"
_KNOWN = "what is known: 'x_i in R^d', 'k > 0', 'm = 10'"


def _configure(parser: argparse.ArgumentParser, examples: str, *, model: str = _MODEL, data: bool = True) -> None:
    parser.add_argument("model", metavar="MODEL", help=model)
    repeatable(parser, "--param", "what to estimate, and its range: '0 < p < 1', 'w in R^d'")
    repeatable(parser, "--assume", _KNOWN)
    if data:
        parser.add_argument("--data", metavar="FILE", help="CSV, TSV or .npy, with a column for each name in the model")
        parser.add_argument("--column", metavar="NAME", help="the column to read, for a model of one sample")
    recipes.configure(parser)
    parser.epilog = f"examples:{examples}"


def configure_mle(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive mle "y_i ~ N(w^T x_i + b, sigma^2)" --param "w in R^d, b real, sigma^2 > 0" --data houses.csv
  derive mle "p (1-p)^x" --param "0 < p < 1" --support "x integer >= 0"
  derive mle "1/theta" --param "theta > 0" --support "0 <= x <= theta" --format tex
  derive mle gamma --data waits.csv"""
    _configure(parser, examples, model=f"{_MODEL}; or a density in x; or a family: poisson, 'gamma(3, theta)'")
    repeatable(parser, "--support", "where x lies, for a density: 'x integer >= 0', '0 <= x <= theta'")


def configure_map(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive map "x_i ~ Bernoulli(theta); theta ~ Beta(a, b)" --param theta --assume "a > 1, b > 1"
  derive map "y_i ~ N(w^T x_i, sigma^2); w ~ N(0, tau^2 I)" --param "w in R^d" -o ridge.pdf"""
    _configure(parser, examples)


def configure_posterior(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive posterior "x_i ~ Poisson(lambda); lambda ~ Gamma(3, 2)" --param lambda --data counts.csv
  derive posterior "x_i ~ N(mu, sigma^2); mu ~ N(m, tau^2)" --param mu"""
    _configure(parser, examples)


def configure_em(parser: argparse.ArgumentParser) -> None:
    examples = """
  derive em "z_i ~ Categorical(pi); x_i ~ N(mu_{z_i}, sigma^2)" --param "pi, mu in R^K, sigma^2 > 0" --latent z"""
    _configure(parser, examples, data=False)
    parser.add_argument("--latent", required=True, metavar="NAME", help="the quantity that picks the component")


def configure_moments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", metavar="EXPRESSION", help="an estimator, in the model's observations")
    repeatable(parser, "--model", _MODEL, required=True, metavar="MODEL")
    parser.add_argument("--estimates", default="", metavar="EXPRESSION", help="its target, for the bias and the MSE")
    repeatable(parser, "--assume", _KNOWN)
    recipes.configure(parser)
    parser.epilog = """example:
  derive moments "1/(n+1) sum_i x_i" --model "x_i ~ N(mu, sigma^2)" --estimates mu"""


def run_mle(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.estimation import mle

    return _show(mle(args.model, args.param, args.support, args.data, assume=args.assume, column=args.column), args)


def run_map(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.estimation import map

    return _show(map(args.model, args.param, args.data, assume=args.assume, column=args.column), args)


def _show(found: "Estimation", args: argparse.Namespace) -> int:
    return recipes.show(found, args, found.formulas, estimate=found.estimates, standard_error=found.standard_errors)


def run_posterior(args: argparse.Namespace) -> int:
    from derive.algebra.printer import latex
    from derive.deriving.recipes.posterior import posterior

    found = posterior(args.model, args.param, args.data, assume=args.assume, column=args.column)
    parameters = {role: latex(value) for role, value in found.parameters.items()}
    return recipes.show(found, args, found.result, family=found.family, parameters=parameters, estimate=found.estimates)


def run_em(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.em import em

    found = em(args.model, args.param, args.latent, assume=args.assume)
    return recipes.show(found, args, found.formulas)


def run_moments(args: argparse.Namespace) -> int:
    from derive.deriving.recipes.moments import moments

    found = moments(args.formula, "; ".join(args.model), args.estimates, assume=args.assume)
    return recipes.show(found, args, found.result)

"""The named functions: one row each, with its spellings, its value on balls and its name in SymPy."""

from collections.abc import Callable
from typing import NamedTuple

from flint import arb


class Function(NamedTuple):
    """A function of numbers. On a vector or matrix it acts entry by entry."""

    spellings: str
    ball: Callable[..., arb]
    sympy: str = ""  # empty where SymPy has no such function
    arity: int = 1


def _binomial(n: arb, k: arb) -> arb:
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _double_factorial(n: arb) -> arb:
    if not n.is_integer():
        return arb.nan()
    return 2 ** (n / 2) * (n / 2 + 1).gamma() * (1 if (n / 2).is_integer() else (2 / arb.pi()).sqrt())


FUNCTIONS = {
    "log": Function("log", arb.log, "log"),
    "ln": Function("ln", arb.log, "log"),
    "exp": Function("exp", arb.exp, "exp"),
    "sqrt": Function("sqrt", lambda x: (x.nonnegative_part() if x.contains(0) else x).sqrt(), "sqrt"),
    "abs": Function("abs", abs, "Abs"),
    "sign": Function("sign sgn", arb.sgn, "sign"),
    "floor": Function("floor", arb.floor, "floor"),
    "ceil": Function("ceil", arb.ceil, "ceiling"),
    "sin": Function("sin", arb.sin, "sin"),
    "cos": Function("cos", arb.cos, "cos"),
    "tan": Function("tan", arb.tan, "tan"),
    "cot": Function("cot", arb.cot, "cot"),
    "sec": Function("sec", arb.sec, "sec"),
    "csc": Function("csc", arb.csc, "csc"),
    "arcsin": Function("arcsin asin", arb.asin, "asin"),
    "arccos": Function("arccos acos", arb.acos, "acos"),
    "arctan": Function("arctan atan", arb.atan, "atan"),
    "sinh": Function("sinh", arb.sinh, "sinh"),
    "cosh": Function("cosh", arb.cosh, "cosh"),
    "tanh": Function("tanh", arb.tanh, "tanh"),
    "sech": Function("sech", arb.sech, "sech"),
    "artanh": Function("artanh arctanh atanh", arb.atanh, "atanh"),
    "arsinh": Function("arsinh arcsinh asinh", arb.asinh, "asinh"),
    "arcosh": Function("arcosh arccosh acosh", arb.acosh, "acosh"),
    "erf": Function("erf", arb.erf, "erf"),
    "erfinv": Function("erfinv", arb.erfinv, "erfinv"),
    "gamma": Function("", arb.gamma, "gamma"),
    "digamma": Function("digamma", arb.digamma, "digamma"),
    "trigamma": Function("trigamma", lambda x: arb(2).zeta(x), "trigamma"),
    "beta": Function("", lambda a, b: a.gamma() * b.gamma() / (a + b).gamma(), "beta", 2),
    "factorial": Function("factorial", lambda x: (x + 1).gamma(), "factorial"),
    "factorial2": Function("", _double_factorial, "factorial2"),
    "binom": Function("binom choose comb", _binomial, "binomial", 2),
    "mod": Function("", lambda a, b: a - b * (a / b).floor(), "Mod", 2),
    "sigmoid": Function("sigmoid sigm expit logistic", lambda x: 1 / (1 + (-x).exp())),
    "logit": Function("logit", lambda p: (p / (1 - p)).log()),
    "softplus": Function("softplus", lambda x: x.exp().log1p()),
    "relu": Function("relu", lambda x: x.max(arb(0))),
    "Phi": Function("", lambda x: (-x / arb(2).sqrt()).erfc() / 2),
    "probit": Function("", lambda p: arb(2).sqrt() * (2 * p - 1).erfinv()),
    "delta": Function("", lambda i, j: arb(int(i == j)), "KroneckerDelta", 2),
}

# The functions and operators that have a corner or a jump, so that one formula gives them in only part of their domain.
PIECEWISE = frozenset("abs relu max min sign floor ceil mod argmax argmin rank".split())

# What a power of -1 on the function's name means.
INVERSES = {
    **{name: "arc" + name for name in ("sin", "cos", "tan")},
    **{name: "ar" + name for name in ("sinh", "cosh", "tanh")},
    "erf": "erfinv",
    "sigmoid": "logit",
    "logit": "sigmoid",
}

# Words for everything else that is applied to an argument. Shapes and values have a rule for each.
OPERATORS = {
    "tr": "tr trace",
    "det": "det",
    "logdet": "logdet",
    "coth": "coth",
    "erfc": "erfc",
    "diag": "diag",
    "rank": "rank rk",
    "norm": "norm",
    "softmax": "softmax",
    "vec": "vec",
    "max": "max sup",
    "min": "min inf",
    "argmax": "argmax",
    "argmin": "argmin",
    "lim": "lim",
    "inverse": "inv",
    "transpose": "transpose",
    "mean": "mean avg",
    "Var": "var",
    "Cov": "cov",
    "Corr": "corr cor",
    "SD": "sd std",
    "P": "pr prob",
}

_SPELLINGS = {
    **{spelling: name for name, function in FUNCTIONS.items() for spelling in function.spellings.split()},
    **{spelling: name for name, spellings in OPERATORS.items() for spelling in spellings.split()},
}


def function_named(word: str) -> str | None:
    """The function or operator that a word spells, in any letter case."""
    return _SPELLINGS.get(word.lower())

"""Inputs made to exhaust time, memory or the stack. Each is LaTeX, to be put between two ordinary displays."""

import itertools
import string

NAMES = ["".join(pair) for pair in itertools.product(string.ascii_lowercase, repeat=2)]


def display(formula, prose=""):
    return rf"{prose} \[ {formula} \]"


def nested(form, core, depth):
    """`#` is the level inside, and `@` the number of the level."""
    for level in range(depth):
        core = form.replace("@", str(level)).replace("#", core)
    return core


def doubling(form, last, count):
    rows = [display(f"a_{{{k + 1}}} := " + form.replace("#", f"a_{{{k}}}")) for k in range(count)]
    return " ".join([display("a_{0} := x"), *rows, display(f"a_{{{count}}} = {last}")])


def doubling_macros(count):
    macros = [rf"\def\q{name}{{\q{inner}+\q{inner}}}" for inner, name in itertools.pairwise(NAMES[:count])]
    return display(rf"\q{NAMES[count - 1]} = x", rf"\def\q{NAMES[0]}{{x}}" + "".join(macros))


HOSTILE = {
    "macro that expands itself": display(r"\again = 1", r"\def\again{\again}"),
    "macro that doubles itself": display(r"\twice{x} = 1", r"\newcommand{\twice}[1]{\twice{#1#1}}"),
    "macros that double": doubling_macros(60),
    "brackets": display("(" * 50_000 + "x" + ")" * 50_000 + " = x"),
    "brackets under the size limit": display("(" * 2000 + "x" + ")" * 2000 + " = x"),
    "unclosed brackets": display("(" * 50_000 + "x = x"),
    "braces": display("{" * 50_000 + "x" + "}" * 50_000 + " = x"),
    "bars": display("|" * 41 + "x" + "|x" * 41 + " = x"),
    "minus signs": display("-" * 4000 + "x = x"),
    "factorial signs": display("9" + "!" * 4000 + " = 1"),
    "primes": display("f" + "'" * 4000 + "(x) = x", r"Let $f(x) = e^{x^2}$."),
    "transposes": display("A" + "^T" * 2000 + " = A"),
    "tower of powers": display("9^{9^{9^9}} = 1"),
    "tower of exponentials": display(nested("e^{#}", "x^2 + 3", 12) + " = 1"),
    "sine of a huge number": display(r"\sin(9^{9^9}) = 0"),
    "floor of a huge number": display(r"\lfloor 9^{9^{12}} \rfloor = 1"),
    "huge number in a counterexample": display("x + 10^{10^{11}} = x"),
    "tiny number in a counterexample": display("10^{-10^{11}} x = x"),
    "huge decimal exponent": display("1e999999999999 = 1"),
    "many digits": display("9" * 100_000 + " = 1"),
    "huge sum": display(r"\sum_{i=1}^{10^{12}} i = 1"),
    "huge product": display(r"\prod_{i=1}^{10^{12}} i = 1"),
    "huge limit of a sum": display(r"\sum_{i=1}^{9^{9^{12}}} i = 1"),
    "huge sum with dots": display(r"1 + 2 + \dots + 1000000000000 = 1"),
    "huge declared size": display(r"\sum_{i=1}^n x_i = n x_1", "Let $n = 10^{12}$."),
    "huge factorial": display("(10^{12})! = 1"),
    "factorial of factorials": display("((99!)!)! = 1"),
    "huge binomial": display(r"\binom{10^{12}}{10^{11}} = 1"),
    "huge matrix": display("AB = BA", r"Let $A, B \in \mathbb{R}^{1000000 \times 1000000}$."),
    "large matrix": display(r"\det(A^{-1}) A = A", r"Let $A \in \mathbb{R}^{140 \times 140}$ be orthogonal."),
    "huge outer product": display("xx^T = 2xx^T", r"Let $x \in \mathbb{R}^{15000}$."),
    "huge Hessian": display(r"\nabla^2_x (x^Tx) = I", r"Let $x \in \mathbb{R}^{15000}$."),
    "huge identity": display(r"\operatorname{tr}(I_{1000000}) = 1"),
    "huge matrix power": display("A^{10^{30}} = A", r"Let $A \in \mathbb{R}^{n \times n}$."),
    "huge binomial law": display("E[X^2] = 1", r"Let $X \sim \text{Binomial}(10^{12}, 0.5)$."),
    "huge Poisson tail": display(r"P(X \le 10^{12}) = 0.3", r"Let $X \sim \text{Poisson}(10^{12})$."),
    "huge moment": display("E[X^{1000000}] = 1", r"Let $X \sim \mathcal{N}(0, 1)$."),
    "huge order of derivative": display(r"\frac{d^{1000000}}{dx^{1000000}} e^x = x"),
    "many variables": display(r"E[" + " ".join(f"X_{{{k}}}" for k in range(1, 60)) + "] = 0"),
    "nested fractions": display(nested(r"\frac{1}{1 + #}", "x", 2000) + " = x"),
    "nested sums": display(nested(r"\sum_{i_{@}=1}^{n} #", "x", 20) + " = x"),
    "sums of sums": display("".join(rf"\sum_{{{k}=1}}^{{99}}" for k in "ijklmpqr") + " ijklmpqr = 1"),
    "nested series": display("".join(rf"\sum_{{{k}=1}}^\infty" for k in "ijklm") + " 2^{-i-j-k-l-m} = 2"),
    "nested integrals": display(r"\int_0^1" * 6 + r" e^{xyzuvw} \,dx\,dy\,dz\,du\,dv\,dw = 1"),
    "oscillating integral": display(r"\int_0^\infty \sin(e^{x}) \,dx = 1"),
    "nested derivatives": display(r"\frac{d}{dx}" * 22 + " e^{x^2} = x"),
    "nested limits": display("".join(rf"\lim_{{{k} \to 0}}" for k in "xyzuvw") + " (x+y+z+u+v+w) = 1"),
    "nested maxima": display("".join(rf"\max_{{{k}}}" for k in "xyzuvw") + " (-x^2-y^2-z^2-u^2-v^2-w^2) = 1"),
    "nested expectations": display(nested("E[X + #]", "X", 20) + " = X", "Let $X$ be a random variable."),
    "nested variances": display(nested(r"\operatorname{Var}(X #)", "X", 15) + " = 1"),
    "nested blocks": display(nested(r"\begin{pmatrix} # & A \\ A & A \end{pmatrix}", "A", 15) + " = A"),
    "definitions that double": doubling("# + #", "x", 60),
    "definitions that square": doubling(r"# \cdot # + 2", "x", 60),
    "functions that double": " ".join(
        [display("f_{0}(x) := x + 1")]
        + [display(f"f_{{{k + 1}}}(x) := f_{{{k}}}(f_{{{k}}}(x))") for k in range(40)]
        + [display("f_{40}(x) = x")]
    ),
    "definitions in a circle": display("p := q + 1") + display("q := p + 1") + display("p q = 3 p"),
    "equation of huge degree": display(r"x^{1000000} - x = 1 \implies x = 2", "Solve for $x$."),
    "long row": display(" + ".join(["x"] * 60_000) + " = x"),
    "long row under the size limit": display(" + ".join(f"{k} x" for k in range(700)) + " = x"),
    "long product under the size limit": display("xy" * 2000 + " = x"),
    "many symbols": display(" + ".join(rf"\alpha_{{{k}}}" for k in range(400)) + " = x"),
    "many undeclared shapes": display(" ".join(f"{k}^T {k.lower()}" for k in "ABCDFGHJKLMQRSUVW") + " = 1"),
    "many signs to choose": display(r" \pm ".join("x" * 60) + " = x"),
    "long sentence": "Let " + "$z$ and " * 1000 + "$t$ be real.",
    "long word": "a" * 500_000,
    "unclosed environment": r"\begin{align} x &= x + ",
}

# Documents of `count` right steps.
CROWDED = {
    "one display": lambda count: (
        r"\begin{align} x + x " + r" \\ ".join(f"&= 2x + {k} - {k}" for k in range(count)) + r"\end{align}"
    ),
    "one row": lambda count: display("x + x " + " ".join(f"= 2x + {k} - {k}" for k in range(count))),
    "one sentence": lambda count: "We have " + " and ".join(f"$x + {k} = {k} + x$" for k in range(count)) + ".",
    "many displays": lambda count: "\n\n".join(display(f"x + {k} = {k} + x") for k in range(count)),
    "many equations": lambda count: (
        r"Suppose that \begin{align}" + r" \\ ".join(f"2x + {k} &= {k + 6}" for k in range(count + 1)) + r"\end{align}"
    ),
    "many definitions": lambda count: "\n\n".join(
        display(f"a_{{{k}}} := x + {k} = {k} + x", f"Let $b_{{{k}}} > 0$.") for k in range(count)
    ),
}

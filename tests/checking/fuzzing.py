"""Random documents, from a grammar and by mutating the labelled cases. Each is fixed by its seed.

For a long run, which prints each distinct crash or hang at its shortest:

    python tests/checking/fuzzing.py --seconds 900 --start 1000
"""

import argparse
import itertools
import os
import random
import re
import resource
import signal
import time
import traceback
from pathlib import Path

from labelled import CASES

import derive

# Each `#` is another expression.
FORMS = r"""
# + # ; # - # ; # # ; # # ; (#) ; -# ; # / # ; # \cdot # ; \frac{#}{#} ; (#)^{#} ; #^2 ; #_{#} ; (#)^T ; (#)^{-1} ; #'
#! ; \sqrt{#} ; \sqrt[#]{#} ; \log(#) ; \log_{#} # ; e^{#} ; \sin # ; \tanh(#) ; \sigma(#) ; \Gamma(#) ; \Phi(#) ; |#|
\|#\| ; \|#\|_{#} ; \lfloor # \rfloor ; \binom{#}{#} ; \max(#, #) ; \min_i # ; \max_{x} # ; \arg\min_{w} #
\arg\max_{\theta} # ; \sum_{i=1}^n # ; \sum_{j=#}^{#} # ; \sum_i # ; \sum_{i \ne j} # ; \sum_{k=0}^\infty #
\prod_{i=1}^n # ; # + \dots + # ; \int # \, dx ; \int_{#}^{#} # \, dx ; \lim_{x \to #} # ; \frac{d}{dx} #
\frac{\partial #}{\partial #} ; \nabla_w # ; \nabla^2_w # ; \left. # \right|_{x=#} ; [#]_{#}^{#} ; f(#) ; g(#, #)
f'(#) ; \operatorname{tr}(#) ; \det(#) ; # \odot # ; \operatorname{diag}(#) ; \operatorname{softmax}(#)
\operatorname{rank}(#) ; \langle #, # \rangle ; (#, #) ; (#)_{ij} ; \begin{pmatrix} # & # \\ # & # \end{pmatrix}
\begin{bmatrix} # \\ # \end{bmatrix} ; \mathbb{1}[# > #] ; \hat{#} ; \bar{#}
\begin{cases} # & # > # \\ # & \text{otherwise} \end{cases} ; E[#] ; E[# \mid #] ; \operatorname{Var}(#) ; P(# \le #)
\operatorname{Cov}(#, #) ; P(# \mid #) ; p(#) ; \mathcal{N}(#, #) ; \mathcal{N}(# \mid #, #) ; KL(# \| #) ; # \pm #
"""
ATOMS = r"""
x x y w a b n i j k A B X Y Z I 0 1 2 3 -1 0.5 10^{30} 50\% \pi e \infty \theta \mu \sigma^2 x_i y_i x^{(i)} A_{ij} x_1
\bar{x} \mathbf{1} \delta_{ij} \text{const} f p
"""
SIGNS = r"= = = = = = \le \ge < \ne \approx \propto := \sim \implies \iff \in"
PROSE = r"""
Let $A, B \in \mathbb{R}^{n \times n}$ and $x, y, w \in \mathbb{R}^n$.
Let $X \in \mathbb{R}^{n \times d}$, $w \in \mathbb{R}^d$. ; $A$ is symmetric positive definite. ; $B$ is orthogonal.
Let $x, y, a, b$ be real. ; Let $0 < \theta < 1$ and $x > 0$. ; $X$ and $Y$ are independent random variables.
Let $Z \sim \mathcal{N}(#, #)$. ; Let $X \sim \text{Binomial}(#, #)$. ; Let $x_1, \dots, x_n$ be i.i.d. Poisson($#$).
Let $f(x) = #$. ; Define $a = #$. ; Suppose $# = #$. ; Assume $# > #$. ; Setting this to zero, ; Solving for $x$,
Therefore ; $A$ and $B$ are events. ; Let $A \in \mathbb{R}^{# \times #}$.
"""
FORMS, PROSE = (re.split(r" ; |\n", table.strip()) for table in (FORMS, PROSE))
ATOMS, SIGNS = ATOMS.split(), SIGNS.split()
STRAYS = [*"{}()[]|^_&$%,.'\n\0\x1b²−∑", "\\\\", "$$", r"\left(", r"\right.", r"\end{align}", r"\begin{cases}", r"\def"]
TOKEN = re.compile(r"\\[A-Za-z]+|\\.|[A-Za-z]{3,}|\d+|\s+|.", re.DOTALL)


def fill(form, rng, depth):
    return re.sub("#", lambda _: expression(rng, depth), form)


def expression(rng, depth):
    return rng.choice(ATOMS) if depth == 0 or rng.random() < 0.25 else fill(rng.choice(FORMS), rng, depth - 1)


def generated(rng):
    parts = []
    for _ in range(rng.randint(1, 2)):
        parts += [fill(sentence, rng, 1) for sentence in rng.sample(PROSE, rng.randint(0, 2))]
        sides = [expression(rng, rng.randint(1, 3)) for _ in range(3)]
        rows = [f"{rng.choice(['', *sides]) if row else sides[2]} &{rng.choice(SIGNS)} {sides[row]}" for row in (0, 1)]
        parts += [r"\begin{align}", " \\\\\n".join(rows[: rng.randint(1, 2)]), r"\end{align}"]
    return "\n".join(parts), "tex"


def mutated(rng):
    case = rng.choice(CASES)
    tokens = TOKEN.findall(case.text)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(tokens) + 1)
        donor = TOKEN.findall(rng.choice(CASES).text)
        cut = rng.randrange(len(donor))
        insertions = [[], [rng.choice(STRAYS)], [rng.choice(SIGNS), " "], donor[cut : cut + 12], tokens[at : at + 6]]
        leaves = [n for n, token in enumerate(tokens) if token.isdigit() or (len(token) == 1 and token.isalpha())]
        if leaves and rng.random() < 0.6:  # well formed, so that it reaches the evaluator
            tokens[rng.choice(leaves)] = expression(rng, rng.randint(0, 1)) + " "
        else:
            tokens[at : at + rng.randint(0, 2)] = rng.choice(insertions)
    return "".join(tokens), case.format


def document(seed):
    """The text and its format."""
    return (mutated if seed % 3 == 0 else generated)(random.Random(seed))


class Hang(BaseException):
    """Not an `Exception`, so that nothing in the checker can catch it."""


def failure(text, format, seconds):
    """The error that checking and reporting the text raises, if any."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        str(derive.check(text, format=format))
    except (Exception, Hang) as error:
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def kind(error):
    last = traceback.extract_tb(error.__traceback__)[-1] if error else None
    return last and (type(error), Path(last.filename).name, last.name)


def shrunk(text, format, error, seconds):
    tokens = TOKEN.findall(text)
    deadline = time.monotonic() + seconds
    for size in (64, 16, 4, 2, 1):
        for at in reversed(range(0, len(tokens), size)):
            shorter = tokens[:at] + tokens[at + size :]
            if time.monotonic() < deadline and kind(failure("".join(shorter), format, seconds)) == kind(error):
                tokens = shorter
    return "".join(tokens)


def hang(*_):
    raise Hang


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--limit", type=float, default=4, help="seconds of processor time for one document")
    args = parser.parse_args()
    os.environ["DERIVE_RAISE"] = "1"
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    signal.signal(signal.SIGPROF, hang)
    deadline, seen = time.monotonic() + args.seconds, set()
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(args.start)):
        text, format = document(seed)
        error = failure(text, format, args.limit)
        if error and (isinstance(error, Hang) or kind(error) not in seen):
            seen.add(kind(error))
            shortest = text if isinstance(error, Hang) else shrunk(text, format, error, args.limit)
            frames = "".join(traceback.format_tb(error.__traceback__)[-4:])
            print(f"seed {seed} ({format}): {error!r}\n{shortest}\n{frames}", flush=True)
    print(f"{seed - args.start + 1} documents, {len(seen)} distinct failures")
    return 1 if seen else 0


if __name__ == "__main__":
    raise SystemExit(main())

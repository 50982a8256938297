"""Documents that grow in one direction each.

`python -m benchmarks.growth NAME FOLDER` checks one at a tenth of its size and at its full size, and prints the CPU
seconds of each. The start of the process is left out, since it would flatter the ratio.
"""

import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from benchmarks import homework
from derive.cli import main

_SENTENCE = "The estimate is close to the truth when the sample is large, and we return to this point later on. "


class Growth(NamedTuple):
    what: str
    size: int  # of the larger document; the smaller has a tenth of it
    text: Callable[[int], str]
    suffix: str = ".tex"


def _step(k: int) -> str:
    """A true step that differs for each `k`, so that no cache can answer."""
    return rf"(x + {k})^2 = x^2 + {2 * k} x + {k * k}"


def _word(k: int) -> str:
    return "".join(ascii_lowercase[int(digit)] for digit in str(k))


def _definitions(count: int) -> str:
    chain = [rf"Define \[ a_{{{k}}} := a_{{{k - 1}}} + x. \]" for k in range(1, count + 1)]
    return "\n".join([r"Let $a_{0} := x$.", *chain, rf"Then \[ a_{{{count}}} = {count + 1} x. \]"])


def _used_definitions(count: int) -> str:
    return "\n".join(
        rf"Let $c_{{{k}}} = x + {k}$. Then \[ c_{{{k}}}^2 = x^2 + {2 * k} x + {k * k}. \]" for k in range(1, count + 1)
    )


def _declarations(count: int) -> str:
    return "\n".join(
        rf"Let $c_{{{k}}} > 0$. Then \[ \log(c_{{{k}}}^2) = 2 \log c_{{{k}}}. \]" for k in range(1, count + 1)
    )


def _inline(count: int) -> str:
    return "\n".join(f"Consider $x + {k}$ here." for k in range(count))


def _prose(size: int) -> str:
    paragraph = _SENTENCE * 5 + "\n\n"
    return paragraph * (size // len(paragraph) - 1) + f"$${_step(1)}$$"


def _chain(rows: int) -> str:
    sides = (rf"(x + {k})^2 - {2 * k} x - {k * k}" for k in range(1, rows + 2))
    return "\\begin{align*}\n& " + " \\\\\n&= ".join(sides) + "\n\\end{align*}"


def _sums(terms: int) -> str:
    total = terms * (terms + 1) // 2
    sides = (" + ".join(f"{k} (x + {shift})" for k in range(1, terms + 1)) for shift in range(1, 21))
    return "\n\n".join(rf"\[ {side} = {total} x + {total * shift} \]" for shift, side in enumerate(sides, 1))


def _words(count: int) -> str:
    return "".join(f"Let $c_{{{k}}}$ be a symmetric matrix with ${k + 1}$ rows. " for k in range(count))


def _sentence(count: int) -> str:
    return "We have " + ", ".join(f"${_step(k)}$" for k in range(1, count + 1)) + "."


def _problems(count: int) -> str:
    shared = "".join(f"Let $c_{{{k}}} > 0$. " for k in range(count))
    return shared + "\n".join(f"\\section{{Problem {k}}}\n\\[ {_step(k)} \\]" for k in range(1, count + 1))


def _items(count: int) -> str:
    return "\n".join(f"{k}. We have ${_step(k)}$." for k in range(1, count + 1))


def _topics(count: int) -> str:
    return "\n".join(
        rf"\section{{Topic}} Let $c_{{{k}}} = x_i + {k}$. \[ c_{{{k}}} - {k} = x_i \]" for k in range(1, count + 1)
    )


def _unrelated(count: int) -> str:
    return "\n".join(rf"Hence \[ f(a_{{{k}}} + b) = g(b) + {k}. \]" for k in range(1, count + 1))


def _macros(count: int) -> str:
    definitions = "\n".join(rf"\newcommand{{\mac{_word(k)}}}[1]{{(#1 + {k})}}" for k in range(count))
    uses = "\n\n".join(rf"Consider $\mac{_word(k)}{{x}}$." for k in range(count))
    return f"{definitions}\n{uses}\n\\[ {_step(1)} \\]"


def _sections(count: int) -> str:
    return "\n".join(f"\\section{{Topic {k}}}\nWe have \\[ {_step(k)} \\]" for k in range(1, count + 1))


def _cited(count: int) -> str:
    return "\n".join(
        rf"By \eqref{{e{k - 1}}}, \begin{{equation}} {_step(k)} \label{{e{k}}} \end{{equation}}"
        for k in range(1, count + 1)
    )


GROWTHS = {
    "steps": Growth("steps of homework", 1600, lambda steps: homework.document(steps // 40, first=1)),
    "definitions": Growth("chained definitions", 400, _definitions),
    "used": Growth("definitions, each used", 1000, _used_definitions),
    "declarations": Growth("declarations, each used", 1000, _declarations),
    "inline": Growth("inline formulas", 99_000, _inline),
    "prose": Growth("bytes of prose in LaTeX", 4_000_000, _prose),
    "markdown": Growth("bytes of prose in Markdown", 4_000_000, _prose, ".md"),
    "plain": Growth("bytes of prose in plain text", 4_000_000, lambda size: _prose(size).replace("$", ""), ".txt"),
    "chain": Growth("rows of one chain", 1000, _chain),
    "sum": Growth("terms in each of 20 sums", 100, _sums),
    "macros": Growth("macros, each used", 10_000, _macros),
    "sections": Growth("sections", 2000, _sections),
    "words": Growth("declarations in words", 5000, _words),
    "sentence": Growth("steps in one sentence", 1000, _sentence),
    "problems": Growth("problems, under as many declarations", 2000, _problems),
    "items": Growth("items of a Markdown list", 2000, _items, ".md"),
    "topics": Growth("sections, each with a definition", 2000, _topics),
    "unrelated": Growth("steps that cannot be decided", 500, _unrelated),
    "cited": Growth("equations, each cited", 1000, _cited),
}


def _seconds_to_check(path: Path, text: str) -> float:
    path.write_text(text)
    start = time.process_time()
    with redirect_stdout(io.StringIO()):
        status = main(["check", str(path)])
    if status > 1:
        raise SystemExit(f"{path.name} could not be checked")
    return time.process_time() - start


if __name__ == "__main__":
    growth = GROWTHS[sys.argv[1]]
    path = Path(sys.argv[2], sys.argv[1] + growth.suffix)
    _seconds_to_check(path, growth.text(growth.size // 40))  # loads and compiles what is needed
    print(*(_seconds_to_check(path, growth.text(size)) for size in (growth.size // 10, growth.size)))

"""The homework judged by SymPy's `parse_latex`, `simplify` and `equals`. Prints how many verdicts are right."""

import signal

import sympy as sp
from sympy.parsing.latex import parse_latex

from benchmarks.homework import STEPS

SECONDS_A_STEP = 5  # `equals` can run for minutes; stopping it flatters the peer's time


class OutOfTime(BaseException):
    pass


def stop(*_: object) -> None:
    raise OutOfTime


def judge(before: str, after: str) -> bool | None:
    signal.alarm(SECONDS_A_STEP)
    try:
        difference = sp.simplify(parse_latex(before) - parse_latex(after))
        return difference == 0 or difference.equals(0)
    except ImportError:
        raise
    except (Exception, OutOfTime):
        return None
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, stop)
    print(sum(judge(before, after) == holds for before, after, holds in STEPS))

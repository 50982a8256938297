"""Random expressions that can be written as LaTeX, evaluated by NumPy, rewritten and spoiled.

A tree is `(form, *parts)`. A form is its LaTeX, with `#1` and `#2` for the parts. The kinds are "s" for a scalar, "t"
for a term of a sum over i (an array along i), "v" for a vector and "m" for a square matrix.
"""

import re
from functools import cache

import numpy as np
from hypothesis import strategies as st

SETTING = (
    r"Let $a$ and $b$ be real numbers, and $x_1, \dots, x_n$ and $y_1, \dots, y_n$ be real numbers. "
    r"Let $u, v \in \mathbb{R}^d$ and $A, B \in \mathbb{R}^{d \times d}$."
)
NAMES = {"s": ["a", "b", "2", "3"], "t": ["x_i", "y_i", "a"], "v": ["u", "v"], "m": ["A", "B"]}

ADD, SUBTRACT, NEGATE, TIMES, SQUARE = "#1 + #2", "#1 - (#2)", "(-(#1))", r"(#1) \cdot (#2)", "(#1)^2"
DAMP, LOG, EXP, SIN = r"\frac{#1}{1 + (#2)^2}", r"\ln(1 + (#1)^2)", r"e^{\sin(#1)}", r"\sin(#1)"
SUM, DOT, TRACE, NORM = r"\left(\sum_{i=1}^n (#1)\right)", r"((#1)^\top (#2))", r"\operatorname{tr}(#1)", r"\|#1\|^2"
DET, PRODUCT, TRANSPOSE, OUTER = r"\det(#1)", "(#1) (#2)", r"(#1)^\top", r"(#1) (#2)^\top"

# Each form's value, and its signatures: the kind of the result, then those of the parts.
FORMS = {
    ADD: (np.add, "sss ttt vvv mmm"),
    SUBTRACT: (np.subtract, "sss ttt vvv mmm"),
    NEGATE: (np.negative, "ss tt vv mm"),
    TIMES: (np.multiply, "sss ttt vsv msm"),
    SQUARE: (np.square, "ss tt"),
    DAMP: (lambda p, q: p / (1 + q**2), "sss ttt"),
    LOG: (lambda p: np.log1p(p**2), "ss tt"),
    EXP: (lambda p: np.exp(np.sin(p)), "ss"),
    SIN: (np.sin, "ss"),
    SUM: (None, "st"),
    DOT: (np.dot, "svv"),
    TRACE: (np.trace, "sm"),
    NORM: (lambda p: p @ p, "sv"),
    DET: (np.linalg.det, "sm"),
    PRODUCT: (np.matmul, "mmm vmv"),
    TRANSPOSE: (np.transpose, "mm"),
    OUTER: (np.outer, "mvv"),
}
TWO = ("2",)

# Other ways to write a form, from its parts.
REWRITES = {
    ADD: [lambda p, q: (ADD, q, p), lambda p, q: (SUBTRACT, p, (NEGATE, q))],
    SUBTRACT: [lambda p, q: (NEGATE, (SUBTRACT, q, p))],
    NEGATE: [lambda p: (SUBTRACT, p, (TIMES, TWO, p))],
    TIMES: [lambda p, q: (SUBTRACT, (TIMES, (ADD, p, TWO), q), (ADD, q, q))],
    SQUARE: [lambda p: (TIMES, p, p), lambda p: (SQUARE, (NEGATE, p))],
    DAMP: [lambda p, q: (TIMES, p, (DAMP, ("1",), q))],
    LOG: [lambda p: (LOG, (NEGATE, p))],
    SIN: [lambda p: (NEGATE, (SIN, (NEGATE, p)))],
    SUM: [lambda p: (SUBTRACT, (SUM, (ADD, p, ("b",))), (TIMES, ("n",), ("b",)))],
    DOT: [lambda p, q: (DOT, q, p), lambda p, q: (TRACE, (OUTER, p, q))],
    TRACE: [lambda p: (TRACE, (TRANSPOSE, p))],
    NORM: [lambda p: (DOT, p, p)],
    DET: [lambda p: (DET, (TRANSPOSE, p))],
    PRODUCT: [lambda p, q: (SUBTRACT, (PRODUCT, (ADD, p, ("A",)), q), (PRODUCT, ("A",), q))],
    OUTER: [lambda p, q: (TRANSPOSE, (OUTER, q, p))],
}
TWINS = {"a": "b", "2": "3", "x_i": "y_i", "u": "v", "A": "B", ADD: SUBTRACT, SQUARE: LOG, EXP: SIN, TRACE: DET}


@cache
def trees(kind, depth=3):
    leaves = st.sampled_from([(name,) for name in NAMES[kind]])
    if depth == 0:
        return leaves
    branches = [
        st.tuples(st.just(form), *(trees(part, depth - 1) for part in parts))
        for form, (_, signatures) in FORMS.items()
        for result, *parts in signatures.split()
        if result == kind
    ]
    return st.one_of(*branches) if depth == 3 else st.one_of(leaves, *branches)


def latex(tree):
    form, *parts = tree
    return re.sub(r"#(\d)", lambda found: latex(parts[int(found[1]) - 1]), form)


def world(seed):
    rng = np.random.default_rng(seed)
    shapes = {"a": (), "b": (), "x_i": 4, "y_i": 4, "u": 3, "v": 3, "A": (3, 3), "B": (3, 3)}
    return {name: rng.normal(size=shape) for name, shape in shapes.items()} | {"n": 4}


def value(tree, values):
    form, *parts = tree
    if not parts:
        return np.asarray(form if form.isdigit() else values[form], dtype=float)
    found = [value(part, values) for part in parts]
    return np.broadcast_to(found[0], values["n"]).sum() if form == SUM else FORMS[form][0](*found)


def agree(first, second):
    return all(np.allclose(value(first, values), value(second, values)) for values in map(world, range(3)))


def rewritten(tree, rng):
    form, *parts = tree
    parts = [rewritten(part, rng) for part in parts]
    return rng.choice(REWRITES[form])(*parts) if form in REWRITES and rng.random() < 0.6 else (form, *parts)


def edited(tree, rng):
    """With one slip, which may happen to keep the value."""
    form, *parts = tree
    if parts and rng.random() < 0.7:
        at = rng.randrange(len(parts))
        return (form, *parts[:at], edited(parts[at], rng), *parts[at + 1 :])
    slips = [(NEGATE, tree), (TIMES, TWO, tree)]
    if form in TWINS:
        slips.append((TWINS[form], *parts))
    if form in (SUBTRACT, DAMP, OUTER) or (form == PRODUCT and value(tree, world(0)).ndim == 2):
        slips.append((form, *parts[::-1]))
    if form in (TRANSPOSE, SQUARE):
        slips.append(parts[0])
    return rng.choice(slips)

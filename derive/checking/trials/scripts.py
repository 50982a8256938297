"""Scripts and conditions that a world may ignore, such as the t of E_t, or the domain under an integral sign.

Where two of them differ only by an offset, a power or a mark, the step may turn on just that, and is not confirmed.
"""

from collections.abc import Iterator

from derive.reading.names import light, stem
from derive.reading.tree import INEQUALITIES, OPTIMA, Node, sym

_MOMENTS = ("E", "Var", "Cov")
_MARKS = ("neg", "prime", "dots")


def loose_scripts(written: Node | None) -> frozenset[Node]:
    """Those of a parsed side: scripts of moments, domains of integrals and optima, and parameters after `;`."""
    return frozenset(_scripts(written)) if written and written.has("fn", "integral", "given", *OPTIMA) else frozenset()


def _scripts(written: Node) -> Iterator[Node]:
    for node in written.walk():
        if node.op == "fn" and node.name in _MOMENTS:
            yield node.args[0]
            yield from (part for arg in node.args if arg.op == "given" for part in _conditions(arg))
        elif node.op == "integral" and node.args[3].op == "nothing" and node.args[2].op == "sup":
            yield node.args[2]
        elif node.op in OPTIMA and node.args[1].name in INEQUALITIES:
            yield node.args[1]
        elif node.op in OPTIMA and node.args[1].op == "sym":  # it differs only from a range
            yield sym(stem(node.args[1].name))
        elif node.op == "given" and node.name.startswith(";"):
            yield node.args[-1]


def _conditions(given: Node) -> Iterator[Node]:
    """What is conditioned on, without the values that it is set to."""
    yield (
        given
        if given.has("dots")
        else given.with_args(*(arg.args[0] if arg.op == "rel" else arg for arg in given.args))
    )


def near_twins(left: frozenset[Node], right: frozenset[Node]) -> tuple[Node, Node] | None:
    """A script that only one side has, with another in the same letters but with other numbers, signs or marks."""
    scripts = sorted((script for script in left | right if script.free), key=repr)
    pairs = ((a, b) for a in scripts if a not in left & right for b in scripts if _letters(a) == _letters(b))
    return next(((a, b) for a, b in pairs if _marks(a) != _marks(b)), None)


def _letters(script: Node) -> set[str]:
    return {stem(name) for name in script.free}


def _marks(script: Node) -> set[str]:
    nodes = list(script.walk())
    accents = {light(node.name) for node in nodes if node.op == "sym" and "{" in light(node.name)}
    return accents | {node.name or node.op for node in nodes if node.op in ("num", "label", "rel", *_MARKS)}

"""A tree as unambiguous plain text, for hovers: each product has its dot, and each sum its brackets."""

from collections.abc import Callable

from derive.reading.facts import ANY
from derive.reading.names import readable
from derive.reading.tree import Node

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_LEVELS = {"rel": -1, "and": -2, "or": -2, "add": _SUM, "neg": _SUM, "pow": _POWER, "transpose": _POWER}
_INFIX = {"mul": "·", "dot": "·", "matmul": "·", "hadamard": " ⊙ ", "kron": " ⊗ ", "and": " and ", "or": " or "}
_LEVELS |= dict.fromkeys(("mul", "dot", "matmul", "hadamard", "kron", "div"), _PRODUCT)
_SYMBOLS = {
    "pi": "π",
    "inf": "∞",
    "sum": "Σ",
    "prod": "Π",
    "integral": "∫",
    "over": "Σ",
    "eye": "I",
    "<=": "≤",
    ">=": "≥",
}


def shown(node: Node, least: int = -2) -> str:
    """The tree as text, in brackets if it binds more loosely than `least`."""
    text = _RULES.get(node.op, _call)(node)
    return f"({text})" if _LEVELS.get(node.op, _ATOM) < least else text


def _name(node: Node) -> str:
    name = node.name or node.op
    return _SYMBOLS.get(name) or readable(name.removesuffix(r"_{\cdot}"))


def _listed(nodes: tuple[Node, ...]) -> str:
    given = [node for node in nodes if node.op == "given"]
    return ", ".join(shown(node) for node in nodes if node not in given) + "".join(
        f" | {_listed(g.args)}" for g in given
    )


def _call(node: Node) -> str:
    args = tuple(arg for arg in node.args if arg != ANY)
    return f"{_name(node)}({_listed(args)})" if args else _name(node)


def _added(node: Node) -> str:
    first, *rest = node.args
    terms = (
        f" − {shown(term.args[0], _PRODUCT)}" if term.op == "neg" else f" + {shown(term, _PRODUCT)}" for term in rest
    )
    return shown(first, _SUM) + "".join(terms)


def _infix(node: Node) -> str:
    level = _LEVELS[node.op]
    return _INFIX[node.op].join(shown(arg, level + (arg.op == "div" or level < 0)) for arg in node.args)


def _ranged(node: Node) -> str:
    body, index, *limits = node.args
    ends = "..".join("" if end == ANY else shown(end, _PRODUCT) for end in limits[:2])
    where = [shown(index) + (f" = {ends}" if ends else ""), *map(shown, limits[2:])]
    return f"{_SYMBOLS['integral' if node.name == 'integral' else node.op]}[{', '.join(where)}]({shown(body)})"


def _optimum(node: Node) -> str:
    return f"{node.op}[{_listed(node.args[1:])}]({shown(node.args[0])})"


_RULES: dict[str, Callable[[Node], str]] = {
    "num": lambda node: node.name,
    "add": _added,
    "neg": lambda node: f"−{shown(node.args[0], _PRODUCT)}",
    **dict.fromkeys(_INFIX, _infix),
    "div": lambda node: f"{shown(node.args[0], _POWER)}/{shown(node.args[1], _POWER)}",
    "pow": lambda node: f"{shown(node.args[0], _ATOM)}^{shown(node.args[1], _ATOM)}",
    "transpose": lambda node: f"{shown(node.args[0], _ATOM)}ᵀ",
    "member": lambda node: f"{_name(node)}[{_listed(node.args)}]",
    "entry": lambda node: f"{shown(node.args[0], _ATOM)}[{_listed(node.args[1:])}]",
    **dict.fromkeys(("matrix", "row"), lambda node: f"[{_listed(node.args)}]"),
    "rel": lambda node: f"{shown(node.args[0], _SUM)} {_SYMBOLS.get(node.name, node.name)} {shown(node.args[1], _SUM)}",
    **dict.fromkeys(("sum", "prod", "integral", "over"), _ranged),
    **dict.fromkeys(("max", "min", "argmax", "argmin"), _optimum),
    "diff": lambda node: f"∂/∂{shown(node.args[1], _ATOM)}({shown(node.args[0])})",
    "limit": lambda node: f"lim[{shown(node.args[1])} → {shown(node.args[2])}{node.name}]({shown(node.args[0])})",
    "at": lambda node: f"({shown(node.args[0])} at {shown(node.args[1])} = {shown(node.args[2])})",
    "opaque": lambda node: f"⟨not understood: {' '.join(node.span.text.split()) if node.span else '…'}⟩",
}

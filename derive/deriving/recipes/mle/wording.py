"""The words of `--param`, `--support` and `--assume` as domains. Here every symbol is a plain real one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from derive.algebra.bridge import Bridge
from derive.algebra.rules.parts import letter_of
from derive.deriving.recipes.mle.model import Domain, Parameter
from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR, Facts
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.tree import Node

_NAME = r"\\?[^\W\d_]+\d*(?:_(?:\w+|\{(?:[^{}]|\{[^{}]*\})*\}))?"
_SQUARE = r"(?:(?:\^|\*\*)(?:2|\{2\})|²)"
_WORDS = set("in is a an the and or for all any with where real reals number numbers integer integers int".split())
_WORDS |= set("positive negative non nonnegative nonzero known unknown whole natural inf infty infinity oo".split())
_CLAUSES = re.compile(r"(?:[,;]| and )(?![^{(\[]*[})\]])(?=[^,;]*(?:[<>=≤≥∈]|\\[lg]e|\\in|\w \w))")
_FUNCTION_LETTERS = {"f", "g", "h", "F", "I", "K", "Z", r"\zeta", r"\phi"}
_SPARE = ("upsilon", "iota", "chi", "zeta", "xi")
_DOTS = r"(?:\.{2,3}|…|\\[lc]?dots)"

# How people write a range beside a density, and the same as a declaration.
_SHORT_FORMS = (
    (r"\$", ""),
    (r"\bx_\{?([A-Za-z0-9])\b\}?", r"x_{\\mathrm{\1}}"),  # a threshold, and no member of the sample
    (rf"= *([^,=]*\w) *{_DOTS} *([^,]+)$", r"= \1, ..., \2"),
    (r"= *(-?\d+) or (-?\d+)", r"= \1, \2"),
    (rf"(?<![<>!])= *((?:(?:[^,=<>]+,)+ *{_DOTS}(?: *, *[^,=<>]+$)?)|(?:-?\d+ *, *)+-?\d+ *$)", r" in {\1}"),
    (r"(?:\|(\w)\||abs\((\w)\)) *(<=?|≤|\\leq?) *([^,]+)", r"-(\4) \3 \1\2 \3 \4"),
    (r"\b(\w) (?:is an? )?int(?:eger)? *(?=[<>≤≥\\]|in )", r"\1 integer, \1 "),
)


def tidied(text: str, forms: Iterable[tuple[str, str]] = _SHORT_FORMS) -> str:
    for pattern, replacement in forms:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def read_tree(text: str, names: Iterable[str] = ()) -> Node:
    """A density calls no unknown function: with its names declared, `sigma (1 + x)` is a product."""
    text, names = tidied(text, _SHORT_FORMS[:2]), set(names)

    def read() -> Node:
        return read_formula(text, ", ".join(rf"${name} \in \mathbb{{R}}$" for name in sorted(names))).tree

    tree = read()
    called = {node.name for node in (tree.args[1] if tree.op == "rel" else tree).walk() if node.op == "call"}
    names |= {name for name in called if name not in _FUNCTION_LETTERS}
    return read() if called & names else tree


def expression(text: str, names: Iterable[str] = ()) -> sp.Expr:
    return Bridge({}).convert(read_tree(text, names))


def domain_of(facts: Facts) -> Domain:
    if facts.shape not in (None, SCALAR) or facts.member_shape not in (None, SCALAR):
        raise ValueError("the parameters of a density must be numbers")
    bridge = Bridge({})
    choices = tuple(sorted(map(bridge.convert, facts.choices), key=sp.default_sort_key))
    bounds = [(sign, bridge.convert(end)) for sign, end in facts.bounds]
    if choices and all(choice.is_number for choice in choices):
        choices, bounds = tuple(sorted(choices)), [(">=", min(choices)), ("<=", max(choices))]
    finite = tuple(dict.fromkeys((sign, end) for sign, end in bounds if not end.is_infinite))
    integer = "integer" in facts.traits or bool(choices) and all(choice.is_Integer for choice in choices)
    return Domain(finite, integer, choices, signed=not finite and bool(facts.traits & {"real", "nonzero"}))


def _mentions(text: str) -> list[tuple[re.Match[str], sp.Symbol]]:
    """Each name in a text, as typed and as a symbol."""
    found = []
    for match in re.finditer(rf"({_NAME})({_SQUARE})?", text):
        if match[1].lower() in _WORDS and not (match[1] == "a" and not re.search(r"\bis $", text[: match.start()])):
            continue
        if re.search(r"(?:\bin|∈) *(?:\\mathbb *\{?)?$", text[: match.start()]) or match[1].startswith(r"\mathbb"):
            continue  # a set, such as N_0
        with suppress(ReadError):
            tree = read_tree(match[1])
            if tree.op == "sym" or tree.name == "pi":
                found.append((match, sp.Symbol(tree.name if tree.op == "sym" else r"\pi", real=True)))
    return found


def declared(text: str) -> list[Parameter]:
    """What a text such as `0 < p < 1` or `mu real, sigma^2 > 0` is about. A bare name has no bounds."""
    text = tidied(text)
    mentions = _mentions(text)
    # In prose, `rate` would be a word and `x_0` an observation, so such names are read under letters of their own.
    unusual = dict.fromkeys(symbol for _, symbol in mentions if re.search(r"_|mathrm", symbol.name))
    aliases = {symbol: sp.Symbol(rf"\{letter}", real=True) for symbol, letter in zip(unusual, _SPARE, strict=False)}
    spelt = text
    for match, symbol in reversed(mentions):
        if symbol in aliases:
            spelt = f"{spelt[: match.start()]}{aliases[symbol].name}{spelt[match.end(1) :]}"
    bare = [match[0] for match, _ in mentions] == [name.strip() for name in text.split(",")]
    try:
        facts = {} if bare else read_declarations(spelt)
    except ReadError:
        raise ValueError(f"'{text}' was not understood: write it as in '0 < p < 1' or 'x integer >= 0'") from None
    found: dict[sp.Symbol, Parameter] = {}
    for match, symbol in mentions:
        name = aliases.get(symbol, symbol).name
        if (bare or name in facts) and symbol not in found:
            domain = domain_of(facts.get(name, Facts())).replaced({alias: own for own, alias in aliases.items()})
            typed = re.sub(r"\\(?:mathrm)?|[{}]", "", match[0])
            found[symbol] = Parameter(typed, symbol**2 if match[2] else symbol, domain)
    return list(found.values())


def subjects(text: str) -> list[Parameter]:
    """As `declared`, without the names that only serve as bounds: the c of `0 < theta < c`."""
    found = declared(text)
    ends = {symbol for each in found for symbol in each.domain.symbols}
    return [each for each in found if each.symbol not in ends or each.domain.symbols or _leads(each, text)]


def _leads(parameter: Parameter, text: str) -> bool:
    return any(_mentions(clause)[0][1] == parameter.symbol for clause in _CLAUSES.split(text) if _mentions(clause))


def assigned(text: str) -> tuple[dict[sp.Expr, sp.Expr], str]:
    """The values that clauses such as `m = 10` give, and the other clauses."""
    values, rest = {}, []
    for clause in filter(str.strip, _CLAUSES.split(text)):
        found = re.fullmatch(rf"\s*({_NAME}{_SQUARE}?)\s*=([^,=<>]+)", clause)
        if found and ".." not in found[2] and " or " not in found[2] and (value := expression(found[2])).is_number:
            variable = expression(found[1])
            values[letter_of(variable)] = sp.sqrt(value) if variable.is_Pow else value
        else:
            rest.append(clause)
    return values, ", ".join(rest)


def merged(first: Domain, second: Domain) -> Domain:
    """The second, with the first's bound on any side that it leaves open."""
    sides = {sign[0] for sign, _ in second.bounds}
    bounds = (*second.bounds, *[bound for bound in first.bounds if bound[0][0] not in sides])
    return replace(second, bounds=bounds, integer=first.integer or second.integer, signed=first.signed or second.signed)

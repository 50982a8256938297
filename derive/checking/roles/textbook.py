"""A step that uses a name as every textbook does, in a text that does not define it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from derive.checking.doubts.case import Doubt
from derive.checking.roles.citing import ask_citing
from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.reading import Claim, Reading
from derive.checking.trials.difference import difference
from derive.checking.trials.presumptions import listed
from derive.reading.definitions import Definition, is_name
from derive.reading.formulas import chain_of, meaning, scope_of
from derive.reading.names import estimated, light
from derive.reading.tree import NAMED, Node, free_in

# For each name, its usual formulas.
_FORMULAS = {
    r"\hat{\beta}": (
        r"\hat\beta = (X^T X)^{-1} X^T y",
        r"\hat\beta = (X^T X + \lambda I)^{-1} X^T y",
        r"\hat\beta_0 = \bar y - \hat\beta_1 \bar x",
    ),
    "y": (r"y = X \beta + \epsilon", r"y_i = x_i^T \beta + \epsilon_i", r"y_i = \beta_0 + \beta_1 x_i + \epsilon_i"),
    r"\hat{y}": (
        r"\hat y = X \hat\beta",
        r"\hat y = H y",
        r"\hat y = X (X^T X)^{-1} X^T y",
        r"\hat y_i = \hat\beta_0 + \hat\beta_1 x_i",
    ),
    r"\epsilon": (r"\epsilon = y - X \hat\beta", r"\epsilon = y - \hat y", r"\epsilon_i = y_i - \hat y_i"),
    r"\hat{\epsilon}": (
        r"\hat\epsilon = y - X \hat\beta",
        r"\hat\epsilon = y - \hat y",
        r"\hat\epsilon_i = y_i - \hat y_i",
    ),
    "H": (r"H = X (X^T X)^{-1} X^T",),
    "M": (r"M = I - X (X^T X)^{-1} X^T", r"M = I - H"),
    "S_{xx}": (r"S_{xx} = \sum_i (x_i - \bar x)^2",),
    "S_{yy}": (r"S_{yy} = \sum_i (y_i - \bar y)^2",),
    "S_{xy}": (r"S_{xy} = \sum_i (x_i - \bar x) (y_i - \bar y)",),
    "S": (r"S = \frac1N \sum_{n=1}^N (x_n - \bar x) (x_n - \bar x)^T",),
    "N": (r"N_k = \sum_n z_{nk}", r"N_k = \sum_i \mathbb{1}(y_i = k)"),
    "q": (r"q = 1 - p", r"q_i = 1 - p_i"),
    r"\Lambda": (r"\Lambda = \Sigma^{-1}",),
    r"\tau": (r"\tau = 1 / \sigma^2",),
    r"\alpha": (r"\alpha_t = 1 - \beta_t",),
    r"\bar{\alpha}": (r"\bar\alpha_t = \alpha_t \bar\alpha_{t-1}",),
    r"\bar{\beta}": (r"\bar\beta_t = 1 - \bar\alpha_t",),
}
# Other letters for the same thing.
_ALIASES = {
    **dict.fromkeys((r"\theta", "w"), r"\beta"),
    **dict.fromkeys((r"\varepsilon", "e", "u", "r"), r"\epsilon"),
    **dict.fromkeys(("P", "P_{X}"), "H"),
    r"\Phi": "X",
    r"\gamma": "z",
    "Y": "y",
    "M_{X}": "M",
    **{f"S_{{{pair.upper()}}}": f"S_{{{pair}}}" for pair in ("xx", "xy", "yy")},
}


def by_the_textbook(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds with the usual formulas for its undefined names. Of a settled name, that may not be presumed."""
    if link.sign not in EQUALS or link.first and (not link.statement.display or is_name(link.left.tree)):
        return
    written = sorted(free_in(link.sides), key=lambda name: (_usual(name) == name, name))  # the very letter wins
    spellings = {_usual(name): name for name in written}
    if _FORMULAS.keys().isdisjoint(spellings):
        return
    near = (
        name for name in sorted({*link.scope.usage.introduced, *link.scope.facts}) if not link.scope.is_distant(name)
    )
    spellings = {_usual(name): name for name in near} | spellings
    names = dict.fromkeys(node for side in link.sides for node in side.walk() if node.op in ("sym", "member"))
    usual = (each for node in names if not link.scope.definitions.find(node) for each in _definitions(node, spellings))
    usual = (each for each in usual if _own_members(each[0]) <= names.keys())  # a recurrence takes one step
    changed = free_in(difference(*link.sides))
    found = _consistent([(rule, text) for rule, text in usual if changed & free_in((rule.name, rule.body))])
    if not found:
        return
    rules, said = tuple(rule for rule, _ in found), listed([text for _, text in found])
    is_settled = any(link.scope.is_settled(rule.name.name) for rule in rules)
    yield Claim(
        costs.identity + 2 * is_settled,
        ask_citing(link, rules),
        link.left.span,
        link.right.span,
        doubts=(Doubt("needs-definition", f"this fails even if {said}", "say what the names stand for"),),
        presumed=(f"{said}, as is usual",),
        unstated=said if is_settled else "",
    )


def _own_members(rule: Definition) -> set[Node]:
    return {node for node in rule.body.walk() if node.op == "member" and node.name == rule.name.name}


def _usual(name: str) -> str:
    """The name in the table's letters."""
    letter = light(estimated(name))
    letter = _ALIASES.get(letter, letter)
    return letter if estimated(name) == name else rf"\hat{{{letter}}}"


def _definitions(node: Node, spellings: Mapping[str, str]) -> Iterator[tuple[Definition, str]]:
    """The usual definitions of a name that need only what the step has, in its letters, each with its wording."""
    for text in _FORMULAS.get(_usual(node.name), ()):
        name, body = _parsed(text)
        if body.free - name.free <= spellings.keys():
            name, body = (_respelt(tree, {**spellings, name.name: node.name}) for tree in (name, body))
            if value := Definition(name, body, body).apply(node):
                yield Definition(node, value, value), text


def _consistent(found: Sequence[tuple[Definition, str]]) -> list[tuple[Definition, str]]:
    """One definition for each name, the fullest first, with none that leads back to another."""
    chosen: list[tuple[Definition, str]] = []
    for rule, text in sorted(found, key=lambda each: -len(each[0].body.free)):
        if not any(
            other.name == rule.name or other.name.name in rule.body.free and rule.name.name in other.body.free
            for other, _ in chosen
        ):
            chosen.append((rule, text))
    return sorted(chosen, key=lambda each: -sum(other.name.name in each[0].body.free for other, _ in chosen))


@cache
def _parsed(text: str) -> tuple[Node, Node]:
    left, right = sides = chain_of(text)[0]
    scope = scope_of((), sides)
    return _unplaced(meaning(left, scope)), _unplaced(meaning(right, scope))


def _unplaced(node: Node) -> Node:
    return Node(node.op, tuple(map(_unplaced, node.args)), node.name)


def _respelt(node: Node, spellings: Mapping[str, str]) -> Node:
    name = spellings.get(node.name, node.name) if node.op in NAMED else node.name
    return Node(node.op, tuple(_respelt(arg, spellings) for arg in node.args), name)

"""The text of `--assume`, `--param` and `assume=`, cut into clauses of which every word is accounted for.

The prose reader takes what it knows from a sentence and passes over the rest, which suits a document. In a request,
what was passed over would be a dropped constraint. So each clause is read again without each of its words and names in
turn, and is refused if one of them made no difference.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from derive.reading.blocks import Block, Break, Maths, Prose, ReadError
from derive.reading.documents import read_prose
from derive.reading.facts import ANY, Facts
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.statements import Reader, Statement
from derive.reading.prose.subjects import Subject, subjects
from derive.reading.syntax.sentences import Side
from derive.reading.tree import ONE, ZERO, Node

SIGNS = {"=": "=", ":=": "=", r"\equiv": "=", r"\ne": "!=", **BOUND_SIGNS}

MAX_LENGTH = 2000  # characters
_MAX_PARTS = 12  # of one clause, between its commas
_FILLER = frozenset(
    "a an the is are be has have with and where let assume suppose that of all each every both also its their "
    "strictly linearly mutually distributed valued entries elements components values number numbers column "
    "variable variables parameter parameters unknown data design weight weights label labels feature input".split()
)
_DOTS = r"(?:\.{2,3}|…|\\[lc]?dots)"
_NAME = r"\\?[^\W\d_]+(?:_\w+|_\{[^{}]*\})?"

# How people shorten a declaration, and the same in the words that the prose reader knows.
_SHORT_FORMS = (
    (r"^(?:and|with|where) |\.$(?<!\.\.)(?<!\.d\.)", ""),
    (rf",? *(?:for (?:all |each |every )?|\\forall |∀ ?)\$?[ijkl](?:, ?[ijkl])?(?: ?= ?1, ?{_DOTS}, ?\w)?\$?$", ""),
    (r"^(?!all |are |is )([a-z]{3,})(?= *[<>≤≥=]| real$| in [R(\[{])", r"$\1$"),
    (rf"= *([^,=]*\w) *{_DOTS} *([^,]+)$", r"= \1, ..., \2"),
    (r"= *(-?\d+) or (-?\d+)$", r"= \1, \2"),
    (rf"^({_NAME}) *= *((?:[^,=<>]+,)+ *{_DOTS}(?: *, *[^,=<>]+)?|(?:-?\d+ *, *)+-?\d+)$", r"\1 in {\2}"),
    (rf"^({_NAME}) (?:is an? )?int(?:eger)? *(?=[<>≤≥\\]|in )", r"\1 integer, \1 "),
    (r"\b(sums?|adds?(?: up)?) to 1\b(?![.\d/])", r"\1 to one"),
    (r"\b(?:either )?0 or 1$", "binary"),
    (rf"^({_NAME})\^(?:T|\\top) ?\1 is (?:invertible|non-?singular|positive definite)$", r"\1 has full column rank"),
    (rf"^({_NAME}) \1\^(?:T|\\top) is (?:invertible|non-?singular|positive definite)$", r"\1 has full row rank"),
)
_ONE_HOT = re.compile(r"(?:(?:is|are) )?(?:an? )?one[- ]hot(?: vectors?)?")  # of which the prose reader takes the shape


class WrittenRelation(NamedTuple):
    """An equation or inequality, as written, that is no fact about one name."""

    left: Side
    sign: str  # one of = != < <= > >=
    right: Side


@dataclass(frozen=True)
class Clause:
    """One declaration or relation in a request. A caller that cannot honour all of it raises `refused`."""

    text: str  # as it was typed
    spelt: str  # in the words that the prose reader knows
    names: tuple[Subject, ...]  # those that it declares, in the order written
    facts: Mapping[str, Facts]  # by name. A one-hot vector has the trait "one-hot" and the choices 0 and 1
    relations: tuple[WrittenRelation, ...] = ()

    @property
    def subjects(self) -> tuple[Subject, ...]:
        """The names that it is about: those that it declares, or else the one that stands alone beside a sign."""
        alone = [name for left, _, right in self.relations for side in (left, right) for name in subjects(side.written)]
        return self.names or tuple(alone[:1])

    def refused(self, why: str) -> ReadError:
        return ReadError(f"'{self.text}' cannot be used: {why}")


def read_clauses(text: str, *, bare: bool = False) -> list[Clause]:
    """Each clause of a text such as `X in R^(n x d), 0 < p < 1, x + y = 1`. With `bare`, a name alone is a clause.

    Raises `ReadError`, quoting the clause, if any word is not understood or two clauses give a name different shapes.
    """
    if len(text) > MAX_LENGTH:
        raise ReadError(f"the declarations are longer than the limit of {MAX_LENGTH} characters")
    parts = _parts(text)
    best: dict[int, list[Clause]] = {0: []}  # by how many parts they cover
    for names_alone in (False, True)[: 1 + bare]:  # `a, b > 0` bounds both
        for end in range(1, len(parts) + 1):
            for start in range(end - 1, max(end - _MAX_PARTS, 0) - 1, -1):
                if start in best and end not in best:
                    typed = text[parts[start][0] : parts[end - 1][1]]
                    if clause := _clause(typed) or (_names(typed) if names_alone else None):
                        best[end] = [*best[start], clause]
        if len(parts) in best:
            _require_one_shape(best[len(parts)])
            return best[len(parts)]
    rest = parts[max(best) :]
    end = next((end for start, end in rest if not _names(text[start:end])), rest[-1][1])
    raise ReadError(
        f"'{text[rest[0][0] : end]}' was not understood: write declarations as in 'X in R^(n x d), sigma > 0'"
    )


def spelt_out(text: str) -> str:
    """The declarations, reworded so that the prose reader understands every word. Raises as `read_clauses` does."""
    return "; ".join(clause.spelt for clause in read_clauses(text))


def blocks_of(clauses: Iterable[Clause]) -> list[Block]:
    """The clauses as blocks for a `Reader`, each in a sentence of its own."""
    return [block for clause in clauses for block in (Break("item"), *_blocks(clause.spelt))]


def _blocks(spelt: str) -> tuple[Block, ...]:
    return read_prose(_ONE_HOT.sub("is a vector", spelt))


def _parts(text: str) -> list[tuple[int, int]]:
    """The bounds of the pieces between commas, semicolons, full stops and "and"s, outside brackets and dollars."""
    cuts, depth, quoted = [(0, 0)], 0, False
    for found in re.finditer(r"\\[,;]|[][(){}$,;\n]|\band\b|(?<!\.\w)(?<!\.)\.(?= )", text):
        if found[0] == "$":
            quoted = not quoted
        elif found[0] in "([{)]}":
            depth += 1 if found[0] in "([{" else -1
        elif depth <= 0 and not quoted and found[0][0] != "\\":
            cuts.append(found.span())
    stretches = [(start, text[start:end]) for (_, start), (end, _) in pairwise([*cuts, (len(text), 0)])]
    return [(at + len(part) - len(part.lstrip()), at + len(part.rstrip())) for at, part in stretches if part.strip()]


class _Declared(NamedTuple):
    """The facts and definitions that the prose reader takes from some blocks."""

    facts: dict[str, Facts]
    defined: list[tuple[Node, Node]]


def _read(blocks: Sequence[Block]) -> tuple[_Declared, list[Statement]]:
    reader = Reader(blocks)
    statements = list(reader.assumptions())
    return _Declared(reader.scope.facts, [(each.name, each.body) for each in reader.scope.definitions]), statements


@lru_cache(1024)
def _clause(text: str) -> Clause | None:
    """The clause that a text makes; None unless every word and name in it affects what is declared."""
    spelt = _spelt(text)
    blocks = _blocks(spelt)
    said, statements = _read(blocks)
    stated = [statement for statement in statements if statement.signs and not statement.continues]
    if not all(map(_is_plain, stated)) or not (said.facts or said.defined or stated):
        return None
    if any(facts.traits & {"special", "unknown law"} for facts in said.facts.values()):
        return None
    if any(_read(changed)[0] == said for changed in _variations(blocks, said, stated)):
        return None
    listed = [name for statement in statements for side in statement.sides for name in subjects(side.written)]
    names = tuple(dict.fromkeys(name for name in listed if name.name in said.facts))
    if any(name.squared and not _is_only_positive(said.facts[name.name], stated) for name in names):
        return None
    facts = {name: _one_hot(found) for name, found in said.facts.items()} if _ONE_HOT.search(spelt) else said.facts
    relations = [
        WrittenRelation(left, SIGNS[sign.text], right)
        for statement in stated
        if not statement.declares
        for (left, right), sign in zip(pairwise(statement.sides), statement.signs, strict=True)
    ]
    return Clause(text, spelt, names, facts, tuple(relations))


@lru_cache(1024)
def _names(text: str) -> Clause | None:
    """A clause that only lists names."""
    statements = _read(read_prose(f"${text.replace('$', '')}$"))[1]
    if len(statements) != 1 or statements[0].signs or not (names := subjects(statements[0].sides[0].written)):
        return None
    return Clause(text, "", tuple(names), {})


def _spelt(text: str) -> str:
    text = " ".join(text.split())
    for pattern, replacement in _SHORT_FORMS:
        text = re.sub(pattern, replacement, text)
    return text


def _is_plain(statement: Statement) -> bool:
    """Whether a chain has only sides and known signs, with no remark or connective that would be lost."""
    signs = [sign.text for sign in statement.signs]
    words = " ".join(statement.remarks.values()).lower().split()
    if statement.link not in ("", "comma") or not _FILLER.issuperset(words):
        return False
    if statement.declares:
        return len(signs) == 1 or all(sign in BOUND_SIGNS for sign in signs)
    sides = [side.written for side in statement.sides]
    listed = any(side is None or side.op == "tuple" and not side.name for side in sides)
    return not listed and all(sign in SIGNS for sign in signs)


def _is_only_positive(facts: Facts, stated: Sequence[Statement]) -> bool:
    """Whether the bounds on a square only give its sign. They are recorded for the base, so others would be wrong."""
    ends = {node.name for each in stated for side in each.sides[1:] if side.written for node in side.written.walk()}
    return all(end == ZERO for _, end in facts.bounds) and not any(end[:1].isdigit() for end in ends - {"0", "2"})


def _variations(blocks: Sequence[Block], said: _Declared, stated: Sequence[Statement]) -> Iterator[list[Block]]:
    """Each copy of the blocks that has one word left out, or one name changed."""
    idle = _FILLER.union(*[facts.traits for facts in said.facts.values()])  # "symmetric positive definite" repeats one
    if any(facts.shape or facts.member_shape for facts in said.facts.values()):
        idle |= {"matrix", "matrices", "vector", "vectors"}
    for at, block in enumerate(blocks):
        others: list[Block] = []
        if isinstance(block, Prose):
            words = [word for word in re.finditer(r"[^\s,;()]+", block.text) if word[0].lower() not in idle]
            others = [Prose(block.text[: word.start()] + block.text[word.end() :]) for word in words]
        elif isinstance(block, Maths) and not any(statement.formula.maths is block for statement in stated):
            letter = r"\xi" if block.tokens[0].text == r"\zeta" else r"\zeta"
            others = [replace(block, tokens=(block.tokens[0]._replace(text=letter, word=False),))]
        yield from ([*blocks[:at], other, *blocks[at + 1 :]] for other in others)


def _one_hot(facts: Facts) -> Facts:
    return replace(facts, traits=facts.traits | {"one-hot"}, choices=(ZERO, ONE))


def _require_one_shape(clauses: Sequence[Clause]) -> None:
    seen: dict[tuple[str, int, int], tuple[Node, Clause]] = {}
    for clause in clauses:
        for name, facts in clause.facts.items():
            for of_member, shape in enumerate((facts.shape, facts.member_shape)):
                for axis, size in enumerate(shape or ()):
                    place = name, of_member, axis
                    if size != ANY and seen.setdefault(place, (size, clause))[0] != size:
                        raise clause.refused(f"it gives another shape than '{seen[place][1].text}'")

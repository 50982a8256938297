"""The equations that a sentence states by calling something an eigenvector, or centred."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import Condition, is_name
from derive.reading.facts import ANY, Facts
from derive.reading.prose.cues import DENIAL, is_goal
from derive.reading.prose.subjects import value_of
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence
from derive.reading.tree import ONE, ZERO, Node, make, relation, sym

_FORMS = [
    re.compile(pattern)
    for pattern in (
        r"§(?P<vector>\d+) (?:is|be) an? (?:[\w-]+ )?eigenvector of (?:the )?(?:\w+ ){0,2}§(?P<matrix>\d+) ?,? "
        r"(?:with|for|corresponding to|associated with) (?:the )?(?:\w+ )?eigenvalue §(?P<value>\d+)",
        r"§(?P<value>\d+) (?:is|be) an eigenvalue of (?:the )?(?:\w+ ){0,2}§(?P<matrix>\d+) ?,? "
        r"with (?:an? |the )?(?:[\w-]+ )?eigenvector §(?P<vector>\d+)",
    )
]


def eigenvector_equations(sentence: Sentence, scope: Scope) -> Iterator[Condition]:
    """A v = λ v, for each triple that the sentence asserts."""
    text = " ".join(sentence.text.lower().split()) if "eigenv" in sentence.text else ""
    for found in (found for form in _FORMS for found in form.finditer(text)):
        before = text[: found.end()]
        formulas = [sentence.formulas[int(found[part])] for part in ("matrix", "vector", "value")]
        written = [side.written for formula in formulas for line in formula.lines[:1] for side in line.sides[:1]]
        with suppress(ReadError):
            parts = [value_of(part, scope) for part in written if part]
            if len(parts) == 3 and is_name(parts[1]) and not (is_goal(before) or DENIAL.search(before)):
                matrix, vector, value = parts
                equation = relation(make("mul", matrix, vector), "=", make("mul", value, vector))
                yield Condition(equation, formulas[1].maths.span)


def centring_equations(declared: Mapping[str, Facts], scope: Scope, places: Mapping[str, Span]) -> Iterator[Condition]:
    """The sum of the x_i is zero, for each family of data that is declared centred."""
    index = sym("i")
    for name in (name for name, facts in declared.items() if "centred" in facts.traits):
        facts = scope.about(name)
        if "random" not in facts.traits and name in scope.usage.indexed:
            total = make("sum", Node("member", (index,), name), index, ONE, facts.length or ANY)
            yield Condition(relation(total, "=", ZERO), places.get(name))

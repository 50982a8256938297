"""Read what a sentence declares, and attach each phrase to the names that it describes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition
from derive.reading.facts import SCALAR, Facts
from derive.reading.names import stem
from derive.reading.prose.forms import (
    BOUND_SIGNS,
    COUNT,
    Declaration,
    Subject,
    domain,
    implied,
    law_in,
    merged,
    subjects,
    traits,
)
from derive.reading.prose.vocabulary import PHRASES, Found, Phrase, as_law
from derive.reading.scope import Scope
from derive.reading.shapes.kinds import MATRIX_TRAITS
from derive.reading.syntax.sentences import SLOT, Formula, Sentence
from derive.reading.tree import ONE, Node, make, sym
from derive.reading.usage import bare, is_transpose_mark

MAX_SENTENCE = 2000  # characters of prose; what lies beyond declares nothing

_COMPILED = [
    (
        re.compile(
            rf"(?<![\w«-])(?:{re.sub(r'§(?!.d)', lambda _: '§[0-9]+', phrase.pattern)})(?![\w»])", re.IGNORECASE
        ),
        phrase,
    )
    for phrase in PHRASES
]
_GROUP = re.compile(r"§\d+(?:(?: ?,(?: and)?| and) (?:the )?§\d+)*")
_MARK = re.compile(r"«(\d+)»")
_VERB = re.compile(
    r"(?i)\b(is|are|be|being|denotes?|has|have|having|with|as|lies?|lives?|ranges?|takes?|comes?|follows?|satisf\w+"
    r"|holds?|contains?|collects?|stacks?|each|drawn)\b|^\W*(,|\(|an? |the |«)"
)
_BEFORE_NAME = re.compile(
    r"(?i)[,;:.()]|\b(is|are|be|of|and|or|with|for|where|if|then|let|in|on|to|by|that|which|so|has|have|as|from|at"
    r"|when|than|we|since|under|whose|over|between|about|on|into)\b"
)
_NEW_CLAUSE = re.compile(
    r"(?i)[;:]|\b(then|so|hence|thus|we|if|when|because|since|but|while|that(?! is)|let)\b"
    r"|\b(?:and|where) (?:the|all|every|each|its)\b.*\b(?:is|are|has|have)\b"
)
_NEGATED = re.compile(r"(?i)(\b(not|no|never|nor|neither|without|whether)\b|n't)((?!\b(and|but|with)\b)[^,;])*$")
_OF = re.compile(
    r"(?i)(?<!set)(?<!sequence)(?<!collection)(?<!sample)(?<!pair)(?<!roll)(?<!family)(?<!,) (of|for|between|on"
    r"|over|about|from|to|by|at) (?!$)"
)
_PARTS = re.compile(
    r"(?i)(rows?|columns?|diagonal entries|entries)(?: (?:is|are|given by|equal to|the|vectors?|«\d+»))* §(\d+)"
)
_PRONOUN = re.compile(
    r"(?i)\W*((?:(?:assume|suppose)(?: that)? )?(?:both|they|each|all|it)(?= (?:of them )?(?:is|are|has|have)\b)"
    r"|its|their)\b"
)
_AND_THE = re.compile(
    r" ?(?:,|,? ?and) (?:the|each|every|an?|all|its)(?: [\w«»-]+){0,3} "
)  # "the weight W and the input X are"
_DESCRIBED = re.compile(r"(?i) ?(?:is|are|be|denotes?|for|represents?) (?:the|its|their) ")


@dataclass
class Reading:
    declarations: list[Declaration]
    definitions: list[Definition]
    named: list[Subject]  # the first names that the sentence lists


def _lone(formula: Formula) -> Node | None:
    """The tree of an inline formula that has no relation; of `m = 3`, the name on its left."""
    if not formula.lines or any(not line.chain.aside and line.chain.link != "comma" for line in formula.lines[1:]):
        return None
    line = formula.lines[0]
    return line.sides[0].written if line.sides[0].tokens else line.sides[1].written if len(line.signs) == 1 else None


def _fits(kind: str, formula: Formula, scope: Scope) -> bool:
    written = _lone(formula)
    if kind == "any":
        return written is not None
    if formula.maths.display or len(formula.lines) != 1:
        return False
    if kind == "bound":
        return written is not None and not formula.lines[0].sides[0].tokens and formula.lines[0].signs[0] in BOUND_SIGNS
    if written is None or kind and formula.lines[0].signs not in ([], [r"\in"] * (kind == "set")):
        return False
    with suppress(ReadError):
        if kind == "shape":
            crosses = [token.text for token in formula.maths.tokens if token.text in (r"\times", r"\cdot", "*")]
            return (
                bare(written).op == "dot" and crosses == [r"\times"] and not written.has("sup", "div", "apply", "sub")
            )
        if kind == "set":
            return domain(written, scope) is not None and (
                written.op != "sym" or written.name == "R" or "bb" in written.name
            )
        if kind == "law":
            return written.op != "tuple" and law_in(written, scope) is not None
    if kind == "plain":
        return True
    if kind == "size":
        return written.op in ("sym", "num", "add", "paren", "dot")
    return (
        written.op in ("paren", "tuple")
        if kind == "bracket"
        else not kind and not any(side.written and side.written.has("fn") for side in formula.lines[0].sides[1:])
    )


def _mark_phrases(sentence: Sentence, scope: Scope) -> tuple[str, list[tuple[Phrase, Facts]]]:
    """The sentence with each known phrase replaced by a numbered mark, and what the marks mean."""
    marks: list[tuple[Phrase, Facts]] = []

    def mark(phrase: Phrase, found: re.Match[str]) -> str:
        slots = [sentence.formulas[int(slot[1:])] for slot in found.groups() if slot and slot[0] == "§"]
        if not all(_fits(phrase.takes, formula, scope) for formula in slots):
            return found[0]
        facts = None
        with suppress(ReadError):
            trees = [tree for formula in slots if (tree := _lone(formula))]
            words = BOUND_SIGNS[slots[0].lines[0].signs[0]] if phrase.takes == "bound" else SLOT.sub("", found[0])
            facts = phrase.meaning(Found(trees, words, scope)) if callable(phrase.meaning) else phrase.meaning
        marks.append((phrase, facts or Facts()))
        return f"«{len(marks) - 1}»"

    text = " ".join(sentence.text[:MAX_SENTENCE].replace("«", " ").replace("»", " ").split())
    # A keyboard's "x and y are vectors in R^n" may bring its "in" as part of the formula.
    text = SLOT.sub(lambda slot: "in " * _starts_with_in(sentence.formulas[int(slot[1])]) + slot[0], text)
    for pattern, phrase in _COMPILED:
        text = pattern.sub(partial(mark, phrase), text)
    return text, marks


def _starts_with_in(formula: Formula) -> bool:
    return bool(formula.lines) and not formula.lines[0].sides[0].tokens and formula.lines[0].signs == [r"\in"]


def _subjects_of(formula: Formula) -> list[Subject]:
    lines = formula.lines[:1] if formula.maths.display else formula.lines
    found: list[Subject] = []
    for line in lines:
        named = [subjects(side.written) for side in line.sides]
        found += named[0] or (named[1] if len(named) == 3 and line.signs[0] != "=" else [])
        if line.signs[:1] == ["="] and named[0] and line.sides[1].written and line.sides[1].written.has("dots"):
            found += [
                subject
                for subject in named[1]
                if subject.indices and not found[0].indices and line.sides[1].written.op == "set"
            ]
        head = line.sides[0].written
        if not named[0] and head and head.op == "apply" and head.args[0].op == "sym":
            found.append(Subject(head.args[0].name + "()"))
    return found


def read_prose(sentence: Sentence, scope: Scope, antecedent: list[Subject]) -> Reading:
    """The declarations made in words."""
    reading = Reading([], [], [])
    pronoun = _PRONOUN.match(sentence.text) if antecedent else None
    if not sentence.formulas and not pronoun:
        return reading
    reading.declarations += [
        (subject, Facts()) for formula in sentence.formulas for subject in _subjects_of(formula) if subject.length
    ]
    if not re.search(r"[A-Za-z]{2}", sentence.text):
        return reading
    text, marks = _mark_phrases(sentence, scope)
    groups = [
        (start, end, [s for slot in SLOT.findall(text[start:end]) for s in _subjects_of(sentence.formulas[int(slot)])])
        for start, end in _groups(text, sentence)
    ]
    reading.named = [
        subject
        for _, end, named in groups
        for subject in named
        if end == groups[0][1] or re.match(r" (the|an?) «", text[end:])
    ]
    if pronoun and not (groups and groups[0][0] < len(pronoun[0]) + 12):
        groups.insert(0, (0, len(pronoun[0].strip()), antecedent))
        reading.named = antecedent
    for found in _MARK.finditer(text):
        phrase, facts = marks[int(found[1])]
        before = [group for group in groups if group[1] <= found.start()]
        after = next((group for group in groups if group[0] >= found.end()), None)
        ahead = _MARK.findall(text, found.end(), after[0] if after else len(text))
        named = _described(
            text,
            found,
            phrase,
            facts,
            before,
            None if before and any(marks[int(at)][0].follows for at in ahead) else after,
        )
        if facts.shape not in (None, SCALAR) or facts.traits & (MATRIX_TRAITS | {"independent", "identical"}):
            named = [
                subject
                for subject in named
                if subject.name not in scope.usage.counts
                or subject.indices
                or scope.usage.is_transposed(subject.name)
                or scope.about(subject.name).shape
            ]
        if "independent" in facts.traits:
            facts = replace(facts, independent_of=frozenset(subject.name for subject in named))
        if facts.mean and facts.mean.op == "each" or facts.variance and facts.variance.op == "each":
            pairs = zip(named, (facts.mean or facts.variance or ONE).args, strict=False)
            reading.declarations += [
                (subject, replace(facts, mean=facts.mean and value, variance=facts.variance and value))
                for subject, value in pairs
            ]
        else:
            reading.declarations += [(subject, facts) for subject in named]
    for _, end, named in groups:
        if _DESCRIBED.match(text, end):
            reading.declarations += [(subject, traits("described")) for subject in named]
    reading.definitions += _parts(sentence, groups, text)
    return reading


Group = tuple[int, int, list[Subject]]


def _groups(text: str, sentence: Sentence) -> Iterator[tuple[int, int]]:
    """Formulas listed together, as in "A, B and C"; but in "n > 1 and A is square" the verb is A's alone."""
    for found in _GROUP.finditer(text):
        slots = list(SLOT.finditer(text, *found.span()))
        singular = re.match(r" (is|has|be (a|an|the)|denotes|a|an|the)\b", text[found.end() :])
        apposed = re.match(r" «", text[found.end() :]) and len(slots) > 1
        related = [any(line.signs for line in sentence.formulas[int(slot[1])].lines) for slot in slots]
        cut = (
            len(slots) - 1
            if singular or apposed and related[-2]
            else next((at + 1 for at in reversed(range(len(slots) - 1)) if related[at] and not related[-1]), 0)
        )
        if cut:
            yield found.start(), slots[cut - 1].end()
        yield slots[cut].start(), found.end()


def _described(
    text: str, mark: re.Match[str], phrase: Phrase, facts: Facts, before: list[Group], after: Group | None
) -> list[Subject]:
    """The names that a phrase is about: those it stands in front of, or else those whose predicate it is in."""
    lead = text[before[-1][1] if before else 0 : mark.start()]
    if _NEGATED.search(lead):
        return []
    if after and (not phrase.follows or not before):
        gap = text[mark.end() : after[0]]
        between = re.sub(r"(?:,| and|, and) «", " «", gap) if not (before and _VERB.search(lead)) else gap
        if (
            not _BEFORE_NAME.search(between)
            and len(between.split()) <= 5
            or "*" in facts.independent_of
            and len(gap) < 4
        ):
            return after[2]
    # In "X has rows x_i and full rank" the subject is the one before the nearest.
    while len(before) > 1 and (
        _PARTS.search(text, before[-2][1], before[-1][1])
        and not re.match(r" (is|are)\b", lead)
        or re.search(r"\b(of|to|at) $", text[: before[-1][0]])
        and re.match(r" ?,? ?(and|with) ", lead)
        or re.search(r"[,(] ?(with|where|for) $", text[: before[-1][0]])
        and re.match(r" ?[,)] ", lead)
    ):
        before = before[:-1]
    lead = re.sub(r"(?i)[;,]? (?:and )?(?:their|its|they|both)\b", " with", lead)
    if not before or not _VERB.search(lead + "«") or _NEW_CLAUSE.search(lead) or len(lead.split()) > 14:
        return []
    if not lead.strip() and re.match(
        r"( «\d+»)* (?!and|with|for|in|if|so|the|throughout|here|only)[a-z]{3,}", text[mark.end() :]
    ):
        return []  # "N real pairs" counts the pairs
    if "special" in facts.traits and not re.fullmatch(
        r"\W*(\w+ )?(is|are|be|denotes?)( \S+){0,3} ?|\W*((an?|the) )?(«\d+» )*", lead
    ):
        return []
    changes_kind = facts.shape or facts.traits & {"random", "function", "event", "integer"} or facts.bounds
    last = re.split(r"(?:,| and| with) ", lead)[-1]
    if (
        changes_kind
        and (not phrase.follows or phrase.takes == "size" and facts.bounds)
        and _OF.search(last + " ")
        and not (facts.bounds and "«" in last)
    ):
        return []
    if re.search(r"\b(of|in) $", text[: before[-1][0]]) and re.search(
        r"(?i)\b(columns|rows|eigenvalues|diagonal|determinant|trace|norm|sum|mean|variance|gradient|derivative"
        r"|function|value|terms)\W+(of|in) $",
        text[: before[-1][0]],
    ):
        return before[-1][2] if facts.traits & {"full_rank", "orthonormal"} else []
    named = list(before[-1][2])
    while (
        len(before) > 1
        and re.match(r" (are|have|lie|live|take|both|is|be)\b", lead)
        and _AND_THE.fullmatch(text, before[-2][1], before[-1][0])
    ):
        if re.match(r" (is|be)", lead) and not re.search("each|every", text[before[-2][1] : before[-1][0]]):
            break
        before = before[:-1]
        named += before[-1][2]
    return named


def _parts(sentence: Sentence, groups: list[Group], text: str) -> Iterator[Definition]:
    """'X has rows x_i' defines the x_i."""
    for found in _PARTS.finditer(text):
        written = _lone(sentence.formulas[int(found[2])])
        turned = (
            written is not None
            and written.op == "sup"
            and is_transpose_mark(written.args[1])
            or written is not None
            and written.op == "prime"
        )
        named = subjects(written.args[0] if written and turned else written)
        owners = [
            subject
            for group in groups
            if group[1] <= found.start()
            for subject in group[2]
            if stem(subject.name)[0].isupper() and not subject.indices
        ]
        if len(named) != 1 or len(named[0].indices) != 1 or not owners:
            continue
        index, owner, part = named[0].indices[0], sym(owners[-1].name), found[1].lower()
        if "entries" in part and not re.search("diagonal", sentence.text):
            continue
        body = (
            make("entry", owner, index, index)
            if "entries" in part
            else make("entry", make("transpose", owner) if "col" in part else owner, index)
        )
        yield Definition(Node("member", (index,), named[0].name), body, body)


def combine(declared: list[Declaration]) -> dict[str, Facts]:
    """All that one sentence says about each name, with what follows from it."""
    by_subject: dict[tuple[str, bool], tuple[Subject, Facts]] = {}
    for subject, facts in declared:
        entry = subject.name, bool(subject.indices)
        known, old = by_subject.get(entry, (subject, Facts()))
        if old.shape and facts.shape and (old.shape == SCALAR or (ONE in old.shape) != (ONE in facts.shape)):
            facts = replace(facts, shape=facts.shape if old.shape == SCALAR and "real" not in old.traits else None)
        elif old.shape and facts.shape == SCALAR:
            facts = replace(facts, shape=None)
        by_subject[entry] = known._replace(length=known.length or subject.length), merged(old, facts)
    combined: dict[str, Facts] = {}
    for subject, facts in by_subject.values():
        facts, name = as_law(facts), subject.name
        if name.endswith("()"):
            name, facts = name[:-2], Facts(traits=facts.traits & {"convex", "concave", "activation"})
        if "orthogonal" in facts.traits:
            vector = subject.indices or facts.shape and ONE in facts.shape or stem(name).islower()
            facts = replace(
                facts,
                traits=facts.traits - {"orthonormal"} | {"special"}
                if vector
                else facts.traits | ({"square"} if not facts.shape or facts.shape[0] == facts.shape[1] else set()),
            )
        if subject.indices:
            stated = facts.law or facts.mean or facts.variance or facts.traits & {"independent", "identical"}
            facts = replace(
                facts,
                shape=None,
                member_shape=facts.shape,
                length=subject.length,
                indices=subject.indices if stated else (),
            )
        if subject.squared:
            facts = Facts(bounds=facts.bounds[:1], traits=facts.traits & {"described", "sample", "constant"})
        if facts != Facts():
            combined[name] = merged(combined.get(name, Facts()), facts)
    return combined


def consequences(declared: dict[str, Facts]) -> dict[str, Facts]:
    """What laws and variances say of their parameters."""
    lengths = {found.length.name: COUNT for found in declared.values() if found.length and found.length.op == "sym"}
    return lengths | {subject.name: facts for found in declared.values() for subject, facts in implied(found)}

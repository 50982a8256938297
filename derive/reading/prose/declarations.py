"""Read what a sentence declares, and attach each phrase to the names that it describes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import get_args

from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import Definition
from derive.reading.facts import SCALAR, Facts, FunctionTrait, Trait, merged
from derive.reading.keywords import PatternTable
from derive.reading.names import stem
from derive.reading.patterns import Lazy
from derive.reading.prose.domains import COUNT, POSITIVE, domain
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.grammar import PARTS, NameList, described, group_spans, is_denied, is_hedged
from derive.reading.prose.laws import implied, law_in
from derive.reading.prose.referents import MAY_REFER, referents
from derive.reading.prose.shorthand import shorthands
from derive.reading.prose.statistics import moments_in_words, named_moments, statistics
from derive.reading.prose.subjects import Declaration, Subject, subjects, traits
from derive.reading.prose.vocabulary import PHRASES, Found, Phrase, SlotKind, as_law
from derive.reading.scope import NO_FACTS, Scope
from derive.reading.shapes.kinds import MATRIX_TRAITS
from derive.reading.syntax.sentences import SLOT, Sentence, WrittenFormula
from derive.reading.tree import ONE, ZERO, Node, literal, make, sym
from derive.reading.usage import INDEX_LETTERS, bare, is_transpose_mark

MAX_SENTENCE = 2000  # characters of prose; what lies beyond declares nothing

_PATTERNS = PatternTable(
    (re.sub(r"§(?!.d)", "§[0-9]+", phrase.pattern) for phrase in PHRASES), r"(?<![\w«-])", r"(?![\w»])", re.IGNORECASE
)
_STRUCTURE: frozenset[Trait] = frozenset(
    {"independent", "orthonormal", "symmetric", "diagonal", "simplex", "unit", "idempotent"}
)
_PROPERTIES: frozenset[Trait] = _STRUCTURE | {"convex", "concave", "normal", "invertible", "one-hot"}
_OF_CALLS = frozenset(get_args(FunctionTrait)) - {"function"}
_MARK = Lazy(r"«(\d+)»")
_PRONOUN = Lazy(
    r"(?i)\W*((?:(?:[\w']+ ){0,5}?(?:assum|suppos)\w*(?: \w+)?(?: that)? )?(?:both|they|each|all|it)"
    r"(?= (?:of them )?(?:is|are|has|have)\b)"
    r"|its|their)\b"
)
_GLOSS = Lazy(
    r"(?i)\W*?(?P<names>§0(?: ?, §\d+)*) (?:(?P<mark>[-–—:=]+) ?"
    r"|(?!.*\b(?:is|are|be|has|have|denotes?|if|when|then|we)\b)(?!and )(?=[\w§]))"
)
_QUANTITATIVE = Lazy(
    r"(?i)(?: (?:of|in|from|with) [^,.;:§]{0,50}?)? (?:\w+ly |all |also |each )?"
    r"(?:(?:sums?|adds?|integrates?) (?:up )?to\b(?! §)"
    r"|(?:is|are|be|has|have|equals?|takes?)\b(?:(?!\b(?:then|so|we|and the|where|by|as)\b)[^,.;:]){0,60}?"
    r"\b(?:zero|with probability|equal(?:ly)?|half|fraction|proportion|percent|bounded|balanced|scaled|twice (?:as|the)"
    r"|same(?: (?:mean|variance|distribution|value|sign|norm|length|probability|for|as|in|across)|(?! \w)))\b)"
)
_DESCRIPTION = Lazy(r"§(\d+)\s+(?:is|be|denotes?)\s+(?:now\s+)?the((?:\s+[A-Za-z-]+){1,6})")
_MODULUS = Lazy(r"(?i)§(\d+) ?- ?(?:strongly|lipschitz|smooth|sub-?gaussian)")
_ARTICLE = Lazy(r"(?i)(?:the|an?|in)\b")
_DESCRIBED = Lazy(r"(?i) ?(?:is|are|be|denotes?|for|represents?) (?:the|its|their) ")


@dataclass
class ProseFacts:
    """What the words of one sentence declare and define."""

    declarations: list[Declaration]
    definitions: list[Definition]
    named: list[Subject]  # the first names that the sentence lists
    unclear: set[str] = field(default_factory=set)  # names of which a property may have been stated


def _sole_tree(formula: WrittenFormula) -> Node | None:
    """The tree of a formula that holds one expression; for `m = 3` the left side, and for `> 0` the right."""
    if not formula.lines or any(not line.chain.aside and line.chain.link != "comma" for line in formula.lines[1:]):
        return None
    line = formula.lines[0]
    if line.sides[0].tokens:
        return line.sides[0].written
    return line.sides[1].written if len(line.signs) == 1 else None


def _fits(kind: SlotKind, formula: WrittenFormula, scope: Scope) -> bool:
    """Whether a formula is of the kind that a phrase's slot takes."""
    written = _sole_tree(formula)
    if kind == "any":
        return written is not None
    if formula.maths.display or len(formula.lines) != 1:
        return False
    line = formula.lines[0]
    if written is None:
        return False
    if not kind:
        return not any(side.written and side.written.has("fn") for side in line.sides[1:])
    if kind == "bound":
        return not line.sides[0].tokens and line.signs[0] in BOUND_SIGNS
    if line.signs and (kind, line.signs) != ("set", [r"\in"]):
        return False
    with suppress(ReadError):
        return _KINDS[kind](written, formula, scope)
    return False


def _is_shape(written: Node, formula: WrittenFormula, scope: Scope) -> bool:
    crosses = [token.text for token in formula.maths.tokens if token.text in (r"\times", r"\cdot", "*")]
    return bare(written).op == "dot" and crosses == [r"\times"] and not written.has("sup", "div", "apply", "sub")


def _is_set(written: Node, formula: WrittenFormula, scope: Scope) -> bool:
    plain_letter = written.op == "sym" and written.name != "R" and "bb" not in written.name
    return domain(written, scope) is not None and not plain_letter


_KINDS: dict[SlotKind, Callable[[Node, WrittenFormula, Scope], bool]] = {
    "shape": _is_shape,
    "set": _is_set,
    "law": lambda written, formula, scope: written.op != "tuple" and law_in(written, scope) is not None,
    "size": lambda written, formula, scope: written.op in ("sym", "num", "add", "paren", "dot"),
    "bracket": lambda written, formula, scope: written.op in ("paren", "tuple"),
    "number": lambda written, formula, scope: literal(written) is not None,
    "plain": lambda written, formula, scope: True,
}


def _mark_phrases(sentence: Sentence, scope: Scope) -> tuple[str, list[tuple[Phrase, Facts]]]:
    """The sentence with each known phrase replaced by a numbered mark, and what the marks mean."""
    marks: list[tuple[Phrase, Facts]] = []

    def mark(phrase: Phrase, found: re.Match[str]) -> str:
        slots = [sentence.formulas[int(slot[1:])] for slot in found.groups() if slot and slot[0] == "§"]
        if not all(_fits(phrase.takes, formula, scope) for formula in slots):
            return found[0]
        facts = None
        with suppress(ReadError):
            trees = [tree for formula in slots if (tree := _sole_tree(formula))]
            words = BOUND_SIGNS[slots[0].lines[0].signs[0]] if phrase.takes == "bound" else SLOT.sub("", found[0])
            facts = (
                phrase.meaning(Found(trees, words, scope, SLOT.sub("§", found[0])))
                if callable(phrase.meaning)
                else phrase.meaning
            )
        marks.append((phrase, facts or NO_FACTS))
        return f"«{len(marks) - 1}»"

    text = " ".join(sentence.text[:MAX_SENTENCE].replace("«", " ").replace("»", " ").split())
    text = _as_clause(text, sentence, scope)
    # A keyboard's "x and y are vectors in R^n" may bring its "in" as part of the formula.
    text = SLOT.sub(lambda slot: f"in {slot[0]}" if _starts_with_in(sentence.formulas[int(slot[1])]) else slot[0], text)
    for row, pattern in _PATTERNS.candidates(text):
        text = pattern.sub(partial(mark, PHRASES[row]), text)
    return text, marks


def _as_clause(text: str, sentence: Sentence, scope: Scope) -> str:
    """Reword a row of a table or list of notation, "W | weight matrix | m × n", as a clause about its name."""
    entry = _GLOSS.match(text) if sentence.breaks else None
    if not entry or not (entry["mark"] or sentence.starts_item) or not _subjects_of(sentence.formulas[0]):
        return text
    if sentence.formulas[0].lines[0].signs and not entry["mark"]:
        return text

    def placed(slot: re.Match[str]) -> str:
        is_set = not slot[1] and _fits("set", sentence.formulas[int(slot[2])], scope)
        return f"in {slot[0]}" if is_set else slot[0]

    meaning = re.sub(r"(\b(?:in|of|to|on|from|over) )?§(\d+)", placed, text[entry.end() :])
    return f"{entry['names']} is {'' if _ARTICLE.match(meaning) else 'the '}{meaning}"


def _starts_with_in(formula: WrittenFormula) -> bool:
    return bool(formula.lines) and not formula.lines[0].sides[0].tokens and formula.lines[0].signs == [r"\in"]


def _subjects_of(formula: WrittenFormula) -> list[Subject]:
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


def places_of_names(sentence: Sentence) -> dict[str, Span]:
    """For each name, the span of the first formula in the sentence that has it as a subject."""
    named = [(subject, formula) for formula in sentence.formulas for subject in _subjects_of(formula)]
    return {subject.name.removesuffix("()"): formula.maths.span for subject, formula in reversed(named)}


def descriptions(sentence: Sentence) -> Iterator[tuple[str, frozenset[str]]]:
    """Each name of which a sentence says in words what it is, with those words."""
    for found in _DESCRIPTION.finditer(sentence.text[:MAX_SENTENCE]) if sentence.formulas else ():
        for subject in _subjects_of(sentence.formulas[int(found[1])]):
            yield subject.name, frozenset(re.findall(r"[a-z]{4,}", found[2].lower()))


def _listed(sentence: Sentence, text: str) -> list[Subject]:
    return [subject for slot in SLOT.findall(text) for subject in _subjects_of(sentence.formulas[int(slot)])]


def read_prose(sentence: Sentence, scope: Scope, antecedent: list[Subject]) -> ProseFacts:
    """What the words of a sentence declare and define. `antecedent` is what a pronoun would refer to."""
    reading = ProseFacts([], [], [])
    pronoun = _PRONOUN.match(sentence.text) if antecedent else None
    may_refer = MAY_REFER.search(sentence.text) is not None
    if not (sentence.formulas or pronoun or may_refer):
        return reading
    reading.declarations += [
        (subject, NO_FACTS) for formula in sentence.formulas for subject in _subjects_of(formula) if subject.length
    ]
    if not re.search(r"[A-Za-z]{2}", sentence.text):
        return reading
    text, marks = _mark_phrases(sentence, scope)
    groups = [NameList(start, end, _listed(sentence, text[start:end])) for start, end in group_spans(text, sentence)]
    reading.named = [
        subject
        for _, end, named in groups
        for subject in named
        if end == groups[0].end or re.match(r" (the|an?) «", text[end:])
    ]
    if pronoun and not (groups and groups[0].start < len(pronoun[0]) + 12):
        groups.insert(0, NameList(0, len(pronoun[0].strip()), antecedent))
        reading.named = antecedent
    if may_refer:
        listed = [subject for group in groups for subject in group.named if subject.indices]
        groups = sorted([*groups, *referents(text, scope, listed or antecedent)], key=lambda group: group.start)
    _attach_phrases(reading, text, marks, groups, scope)
    for _, end, named in groups:
        if _DESCRIBED.match(text, end):
            reading.declarations += [(subject, traits("described")) for subject in named]
    reading.declarations += [*moments_in_words(sentence, scope), *_moduli(sentence)]
    reading.definitions += shorthands(sentence, scope)
    reading.definitions += _row_definitions(sentence, groups, text)
    reading.definitions += [*statistics(sentence, scope, antecedent), *named_moments(sentence, reading.declarations)]
    reading.unclear |= _left_unread(text, groups) - {found.name.name for found in reading.definitions}
    return reading


def _moduli(sentence: Sentence) -> Iterator[Declaration]:
    """The constant of a property is positive, as the L of "L-smooth" is."""
    for found in _MODULUS.finditer(sentence.text[:MAX_SENTENCE]):
        facts = merged(POSITIVE, traits("special"))  # and such constants bound each other
        yield from ((subject, facts) for subject in _subjects_of(sentence.formulas[int(found[1])]))


def _attach_phrases(
    reading: ProseFacts, text: str, marks: list[tuple[Phrase, Facts]], groups: list[NameList], scope: Scope
) -> None:
    """Add to `reading` what each marked phrase says about the names that it describes."""
    for found in _MARK.finditer(text):
        phrase, facts = marks[int(found[1])]
        before = [group for group in groups if group.end <= found.start()]
        after = next((group for group in groups if group.start >= found.end()), None)
        ahead = _MARK.findall(text, found.end(), after.start if after else len(text))
        if before and any(marks[int(at)][0].follows for at in ahead):
            after = None
        named = described(text, found, phrase, facts, before, after)
        if is_denied(text, found, before):
            is_weakened = any(other.traits & {"pairwise", "uncorrelated"} for _, other in marks)
            is_moot = is_weakened and facts.traits == {"independent"}  # "uncorrelated" already denies it
            reading.declarations += [(subject, _denial(facts)) for subject in named if not is_moot]
        elif (facts.traits & _PROPERTIES or facts.law or facts.independent_of) and is_hedged(text, found):
            reading.unclear |= {subject.name for subject in named or (before[-1].named if before else ())}
        elif named:
            reading.declarations += _attached(facts, named, scope)
        elif facts.traits & _STRUCTURE or facts.choices or facts.mean == ZERO:
            reading.unclear |= {subject.name for group in groups for subject in group.named}


def _left_unread(text: str, groups: list[NameList]) -> set[str]:
    """The subjects of a clause that says something about their values in words that no phrase took."""
    return {subject.name for _, end, named in groups if _QUANTITATIVE.match(text, end) for subject in named}


def _denial(facts: Facts) -> Facts:
    """The facts that a negated phrase gives. "Not positive definite" does not deny symmetry."""
    lacking = set(facts.traits) - {"random", "special"}
    if facts.independent_of:
        lacking.add("independent")
    if lacking & {"definite", "semidefinite"}:
        lacking.discard("symmetric")
    if facts.bounds:
        lacking.add("signed")
    return Facts(denied=frozenset(lacking))


def _attached(facts: Facts, named: list[Subject], scope: Scope) -> list[Declaration]:
    """Pair a phrase's facts with each of the names that they can apply to."""
    if facts.shape not in (None, SCALAR) or facts.traits & (MATRIX_TRAITS | {"independent", "identical"}):
        named = [subject for subject in named if not _is_count(subject, scope)]  # the n of "n independent draws"
    if "arbitrary" in facts.traits:
        named = [
            subject for subject in named if subject.name not in INDEX_LETTERS - {"t"} and not _is_count(subject, scope)
        ]
    if "independent" in facts.traits:
        facts = replace(facts, independent_of=frozenset(subject.name for subject in named))
    if "centred" in facts.traits:  # only the sum of a family is modelled
        facts = merged(facts, traits("special"))
    moment = facts.mean or facts.variance
    if moment is None or moment.op != "each":
        return [(subject, facts) for subject in named]
    return [
        (subject, replace(facts, mean=facts.mean and value, variance=facts.variance and value))
        for subject, value in zip(named, moment.args, strict=False)
    ]


def _is_count(subject: Subject, scope: Scope) -> bool:
    if subject.indices or scope.usage.is_transposed(subject.name) or scope.about(subject.name).shape:
        return False
    return subject.name in scope.usage.counts


def _row_definitions(sentence: Sentence, groups: list[NameList], text: str) -> Iterator[Definition]:
    """The definitions that a phrase such as "X has rows x_i" makes."""
    for found in PARTS.finditer(text):
        written = _sole_tree(sentence.formulas[int(found[2])])
        named = subjects(written and _untransposed(written))
        owners = [
            subject
            for group in groups
            if group.end <= found.start()
            for subject in group.named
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


def _untransposed(written: Node) -> Node:
    turned = written.op == "prime" or (written.op == "sup" and is_transpose_mark(written.args[1]))
    return written.args[0] if turned else written


def combine(declared: list[Declaration]) -> dict[str, Facts]:
    """Merge the declarations of one sentence into one set of facts for each name."""
    by_subject: dict[tuple[str, bool], tuple[Subject, Facts]] = {}
    for subject, facts in declared:
        entry = subject.name, bool(subject.indices)
        known, old = by_subject.get(entry, (subject, NO_FACTS))
        if old.shape and facts.shape and (old.shape == SCALAR or (ONE in old.shape) != (ONE in facts.shape)):
            facts = replace(facts, shape=facts.shape if old.shape == SCALAR and "real" not in old.traits else None)
        elif old.shape and facts.shape == SCALAR:
            facts = replace(facts, shape=None)
        by_subject[entry] = known._replace(length=known.length or subject.length), merged(old, facts)
    combined: dict[str, Facts] = {}
    for subject, facts in by_subject.values():
        facts, name = as_law(facts), subject.name
        if name.endswith("()"):
            name, facts = (
                name[:-2],
                Facts(traits=facts.traits & _OF_CALLS),
            )
        if "orthogonal" in facts.traits:
            facts = _orthogonal(subject, facts)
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
        if facts != NO_FACTS:
            combined[name] = merged(combined.get(name, NO_FACTS), facts)
    return combined


def _orthogonal(subject: Subject, facts: Facts) -> Facts:
    """Resolve the word "orthogonal": a matrix is orthonormal, and a vector has a property that is not modelled."""
    if subject.indices or (facts.shape and ONE in facts.shape) or stem(subject.name).islower():
        return replace(facts, traits=(facts.traits - {"orthonormal"}) | {"special"})
    square = not facts.shape or facts.shape[0] == facts.shape[1]
    return merged(facts, traits("square")) if square else facts


def consequences(declared: dict[str, Facts]) -> dict[str, Facts]:
    """The facts that declared laws, variances and lengths imply about their parameters."""
    lengths = {found.length.name: COUNT for found in declared.values() if found.length and found.length.op == "sym"}
    return lengths | {subject.name: facts for found in declared.values() for subject, facts in implied(found)}

"""Names that are defined in words: "T is the sum of the x_i", "their sample mean m", "Y = AX has mean ν"."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition
from derive.reading.facts import ANY, SCALAR, Facts
from derive.reading.meaning.conventions import mean_of, sample_covariance
from derive.reading.names import light, stem
from derive.reading.patterns import Lazy
from derive.reading.prose.cues import DENIAL
from derive.reading.prose.laws import as_variance
from derive.reading.prose.subjects import Declaration, Subject, subjects, traits, value_of
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence, WrittenFormula
from derive.reading.tree import ONE, TWO, Node, Op, make, minus, sym

_INDEX = sym("i'")


def _total(member: Node) -> Node:
    return make("sum", member, _INDEX, ONE, ANY)


_STATISTICS: dict[str, Callable[[Node], Node]] = {
    r"(?:sample|empirical|arithmetic) (?:mean|average)|average|(?<=their )mean|mean(?= of (?:all )?the §)": lambda x: (
        mean_of(x, _INDEX)
    ),
    r"sum|total": _total,
    r"(?:number|count) of (?:ones|1s|successes|heads)": _total,
    r"(?:number|count) of (?:zeros|0s|failures|tails)": lambda x: _total(minus(ONE, x)),
    r"sum of (?:the )?squares": lambda x: _total(make("pow", x, TWO)),
    r"unbiased sample variance": lambda x: sample_covariance(x, x, _INDEX),
    r"biased sample variance": lambda x: sample_covariance(x, x, _INDEX, is_unbiased=False),
}
_ANY_STATISTIC = "|".join(reversed(_STATISTICS))
_DATA = r"(?: (?:of|among|in) (?:all )?(?:the )?(?:\w+ )?(?:§(?P<data>\d+)|entries|observations|data|samples?|values))?"
END = r"(?= ?(?:[,.;:(]|$|and\b|so\b|then\b))"
_FORMS = [
    re.compile(pattern)
    for pattern in (
        rf"§(?P<name>\d+) (?:(?:is|be|denotes?|for|stands? for) |(?=the number))(?:the|their) (?:total )?"
        rf"(?P<what>{_ANY_STATISTIC})(?: observed)?{_DATA}{END}",
        rf"\b(?:with|the|their) (?P<what>{'|'.join(list(_STATISTICS)[:1])})(?: by| is)? §(?P<name>\d+){_DATA}{END}",
    )
]
_MOMENT = r"mean(?: vector)?|expected value|expectation|(?:co)?variance(?: matrix)?|standard deviation"
_ONE_OR_TWO = rf"(?P<first>{_MOMENT})(?: and (?:the )?(?P<second>{_MOMENT}))?"
_SLOTS = r"§(?P<a>\d+)(?: ?(?:and|,) §(?P<b>\d+))?"
_OF = r"of (?:the random \w+ )?§(?P<of>\d+)"
_VERB = r"(?:is|are|be|denotes?) (?:the )?(?:true |population )?"
_MOMENT_FORMS = [
    Lazy(rf"{_SLOTS} {_VERB}(?P<first>{_MOMENT}) and (?:the )?(?P<second>{_MOMENT}) {_OF}{END}"),
    Lazy(
        rf"§(?P<a>\d+) (?:is|be|denotes?) the (?P<first>{_MOMENT}) {_OF}{END}"
        rf"(?: ?,? (?:and )?§(?P<b>\d+) (?:is |be )?its (?P<second>{_MOMENT}))?"
    ),
    Lazy(rf"\bthe {_ONE_OR_TWO} {_OF} (?:is|are|be|by) {_SLOTS}{END}"),
]
_TALLY = Lazy(r"(?<=[a-z] )(?<!\bof )(?<!\bby )(§\d+) (ones|successes|heads|zeros|failures|tails)\b(?! in a row)")
_DIVISOR = Lazy(r"(?:divisor|denominator|dividing by|divided by) §(\d+)")


def statistics(sentence: Sentence, scope: Scope, antecedent: Sequence[Subject]) -> Iterator[Definition]:
    """The definitions by which a sentence names a statistic of one family of values."""
    text = " ".join(sentence.text.lower().split())
    if divisor := _DIVISOR.search(text):
        written = alone(sentence.formulas[int(divisor[1])])
        kind = {"sym": "biased ", "add": "unbiased "}.get(written.op if written else "", "")
        text = re.sub(r"(?<!biased )(?=sample variance)", kind, text)
    text = _TALLY.sub(r"\1 is the number of \2 ,", text)
    for found in (found for form in _FORMS for found in form.finditer(text)):
        formula = sentence.formulas[int(found["name"])]
        with suppress(ReadError):
            name = value_of(written, scope) if (written := alone(formula)) else None
            family = name and _family(name, found["data"], sentence, antecedent, scope)
            if found["what"] == "mean" and found["data"] and _may_be_expected(family or "", scope):
                continue
            if name and family and family not in name.free - {arg.name for arg in name.args}:
                statistic = next(make for words, make in _STATISTICS.items() if _is_named(words, found))
                body = statistic(Node("member", (_INDEX,), family))
                yield Definition(name, body, body, source=formula.maths.span)


def _may_be_expected(family: str, scope: Scope) -> bool:
    """Whether "the mean of the x_i" could be that of their law, and not their average."""
    is_modelled = not scope.usage.topics.isdisjoint({"densities", "independent sample"}) or bool(scope.usage.averaged)
    return is_modelled or family.isupper() or "random" in scope.about(family).traits


def _is_named(words: str, found: re.Match[str]) -> bool:
    named = re.compile(words).match(found.string, found.start("what"))
    return named is not None and named.end() == found.end("what")


def alone(formula: WrittenFormula) -> Node | None:
    """The tree of a formula that is one expression; None for any other."""
    is_alone = len(formula.lines) == 1 and not formula.lines[0].signs
    return formula.lines[0].sides[0].written if is_alone else None


def _family(name: Node, slot: str | None, sentence: Sentence, antecedent: Sequence[Subject], scope: Scope) -> str:
    """The name of the values that a statistic is of: after "of", as its argument, or the only family just mentioned."""
    if name.op == "call":
        return light(name.args[0].name) if len(name.args) == 1 and name.args[0].op == "sym" else ""
    formulas = [sentence.formulas[int(slot)]] if slot else sentence.formulas
    named = [subject for formula in formulas for line in formula.lines for subject in subjects(line.sides[0].written)]
    families = {each.name for each in named if len(each.indices) == 1 and each.name != name.name and not each.squared}
    families = families or {each.name for each in antecedent if len(each.indices) == 1 and not slot}
    families = families or {each for each in scope.usage.indexed if not slot and stem(each) in ("x", "X", "y", "Y")}
    return families.pop() if len(families) == 1 else ""


def moments_in_words(sentence: Sentence, scope: Scope) -> Iterator[Declaration]:
    """The moments that a sentence names from their side, as in "μ and σ² are the mean and variance of X"."""
    text = " ".join(sentence.text.lower().split())
    for found in (found for form in _MOMENT_FORMS for found in form.finditer(text)) if " of §" in text else ():
        owners = subjects(alone(sentence.formulas[int(found["of"])]))
        if len(owners) != 1 or DENIAL.search(text, 0, found.end()) or not _may_be_random(owners[0], scope):
            continue
        for slot, words in zip(found.group("a", "b"), found.group("first", "second"), strict=True):
            written = alone(sentence.formulas[int(slot)]) if slot and words else None
            if written and subjects(written):
                with suppress(ReadError):
                    yield owners[0], moment_in_words(words, value_of(written, scope))


def _may_be_random(subject: Subject, scope: Scope) -> bool:
    """Whether the mean of a name would be an expectation that is still open, and not an average of data."""
    facts = scope.about(subject.name)
    is_data = subject.indices or facts.length or ONE not in (facts.shape or SCALAR)
    is_settled = facts.law or "constant" in facts.traits or scope.definitions.has_value(subject.name)
    return not (is_data or is_settled or subject.squared)


def moment_in_words(words: str, value: Node) -> Facts:
    """The facts of a variable whose mean, variance or standard deviation, as `words` say, has this value."""
    if "mean" in words or "expect" in words:
        return replace(traits("random"), mean=value)
    return replace(traits("random"), variance=as_variance(words, value))


def named_moments(sentence: Sentence, declared: Sequence[Declaration]) -> Iterator[Definition]:
    """Define the letter that a sentence gives to the mean or variance of a variable that it also defines."""
    heads = {line.sides[0].written: line for line in sentence.lines if line.equates}
    for subject, facts in declared:
        line = heads.get(sym(subject.name))
        moments: dict[Op, Node | None] = {"E": facts.mean, "Var": facts.variance}
        for op, name in moments.items():
            if line and name and name.op == "sym" and all(name.name != token.text for token in line.sides[1].tokens):
                moment = make(op, sym(subject.name))
                yield Definition(name, moment, moment, name.span, source=name.span)

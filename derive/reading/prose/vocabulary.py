"""Phrases that declare something, one row each. `§` stands for a formula that the phrase takes as its argument."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from derive.reading.facts import ANY, SCALAR, Facts, merged
from derive.reading.families import FAMILIES, SPELLINGS, family_named
from derive.reading.names import stem
from derive.reading.prose.domains import COUNT, POSITIVE, PROBABILITY, domain, shape_in
from derive.reading.prose.laws import as_variance, law_facts, law_in, restated
from derive.reading.prose.subjects import subjects, traits, value_of
from derive.reading.scope import Scope
from derive.reading.tree import ONE, TWO, ZERO, Node, arguments, make, minus, num

SlotKind = Literal["", "any", "plain", "bound", "shape", "set", "law", "size", "bracket", "number"]


class Found(NamedTuple):
    """A match of a phrase: the parsed formulas in its slots, and its words."""

    formulas: Sequence[Node]
    words: str
    scope: Scope
    text: str = ""  # the words, with § for each formula

    def value(self, at: int = 0) -> Node:
        if self.formulas:
            return value_of(self.formulas[at], self.scope)
        return ONE if re.search(r"one|1|unit", self.words) else ZERO


class Phrase(NamedTuple):
    """A regular expression, and the facts that it declares of the names that it describes."""

    pattern: str
    meaning: Facts | Callable[[Found], Facts | None]
    takes: SlotKind = ""  # the kind of formula that its slots must hold
    follows: bool = False  # it describes what came before it, never the name after it
    of_whole: bool = False  # said of a matrix's columns it would mean something weaker


def _vector(size: Node = ANY) -> Facts:
    return Facts((size, ONE))


def _law(found: Found) -> Facts | None:
    family = next(filter(None, map(family_named, re.findall(r"([A-Za-z]{4,}?)(?:ly)?\b", found.words))), None)
    if family is None or not found.formulas:
        return traits("random", "unknown law") if family != "normal" else traits("random", "normal")
    written = found.formulas[0]
    items = arguments(written) if written.op in ("tuple", "paren") else found.formulas
    parameters = [value_of(item, found.scope) for item in items]
    if ("mean" in found.words and family == "exponential") or "scale" in found.words and _has_a_rate(family):
        parameters[-1] = make("div", ONE, parameters[-1])
    return merged(law_facts(family, parameters) or traits("unknown law"), traits("random"))


def _has_a_rate(family: str) -> bool:
    return FAMILIES[family].parameters[-1].role == "rate"


def _law_in_slot(found: Found) -> Facts | None:
    law = law_in(found.formulas[0], found.scope)
    return law and merged(law, traits("random"))


def _moment(which: Literal["mean", "variance"]) -> Callable[[Found], Facts | None]:
    def meaning(found: Found) -> Facts | None:
        values = [found.value(at) for at in range(len(found.formulas) or 1)]
        values = [as_variance(found.words, value) for value in values]
        value = make("each", *values) if values[1:] else values[0]  # "means a and b": one for each subject
        return merged(traits("random"), Facts(mean=value) if which == "mean" else Facts(variance=value))

    return meaning


def _ends(found: Found) -> tuple[Node, Node]:
    """The a and b of "between a and b", where words may stand for 0 and 1."""
    return found.value(0) if found.formulas[1:] else ZERO, found.value(-1) if found.formulas else ONE


def _precision(found: Found) -> Facts:
    return replace(traits("precision"), variance=make("pow", found.value(), num(-1)))


def _correlation(found: Found) -> Facts:
    """The covariance of two members. `as_law` fills in their variance."""
    return replace(traits("random"), covariance=make("mul", found.value(), ANY))


def _shared_or_between(found: Found) -> Facts:
    """A capital is the covariance matrix of each variable. A small letter is their covariance with each other."""
    is_matrix = any(stem(name)[0].isupper() for name in found.value().free) or found.value().has("eye")
    return replace(traits("random"), variance=found.value() if is_matrix else None)


def _two_values(found: Found) -> Facts:
    """The law of "a with probability p, and b otherwise". Unless it is Bernoulli's, only two moments are kept."""
    formulas = map(found.value, range(len(found.formulas)))
    parts = re.findall(r"§|\b(?:[01]|zero|one)\b", found.text)[:3]
    a, p, b = (next(formulas) if part == "§" else ONE if part in ("1", "one") else ZERO for part in parts)
    if {a, b} == {ZERO, ONE}:
        return merged(law_facts("bernoulli", [p if a == ONE else minus(ONE, p)]) or Facts(), traits("random"))
    gap = minus(a, b)
    spread = make("mul", make("pow", gap, TWO), p, minus(ONE, p))
    return replace(traits("random", "unknown law"), mean=make("add", b, make("mul", gap, p)), variance=spread)


def _density(found: Found) -> Facts | None:
    call = found.value()
    support = domain(found.formulas[1], found.scope) if found.formulas[1:] else None
    return (
        Facts(traits=frozenset({"random"}), density=call, bounds=support.bounds if support else ())
        if call.op == "call"
        else None
    )


def _counted_shape(found: Found) -> Facts:
    rows, columns = (num(int(count)) for count in re.findall(r"\d+", found.words))
    return Facts((rows, columns))


def _independent_of(found: Found) -> Facts:
    return Facts(independent_of=frozenset(subject.name for written in found.formulas for subject in subjects(written)))


_LAWS = "|".join(spelling for spelling in SPELLINGS if len(spelling) > 3)
# Before the name of a law, these make it another law.
_OTHER_LAW = "inverse|inverted|inv|negative|log|logit|half|truncated|folded|skew|shifted|double|compound|zero-inflated"
_DEFINITE = traits("symmetric", "definite")
_VALUE = r"§|(?<![\d.])[01]\b(?!\.\d)|zero|one"
_NUMBER = r"(?:§|zero|one|0|1)"
_BEFORE_MOMENT = (
    "with and has have having of finite common known unknown same equal true constant » , with.a has.a and.a have.a"
)
_HAVING = "(?:" + "|".join(f"(?<={word} )" for word in _BEFORE_MOMENT.split()) + r"|(?<=\())"
_STANDARD = r"standard (?:normal|gaussian)(?: distribution)?"
_DENSITY = r"(?:(?:probability )?density(?: function)?|p\.?d\.?f\.?)"
_CDF = r"(?:(?:cumulative )?distribution function|cumulative distribution|c\.?d\.?f\.?)"
_IS_THE = r"(?:(?<=is the )|(?<=be the )|(?<=denote the )|(?<=denotes the ))"
_FUNCTION = r"(?:(?: activation)? function| activation|(?= ?(?:[,.;:]|$|and\b)))(?! of)"
_SPECIAL = (
    r"eigen\w+|singular (?:value|vector)s?|projecti\w+|stochastic|optim(?:al|um|a)"
    r"|(?:min|max)imi[sz]ers?|solutions?|residuals?"
    r"|gradient|hessian|jacobian|normali[sz]\w+|cent(?:er|r)(?:ed|ing)|standardi[sz]\w+|whiten\w+|inverse|basis"
    r"|rotation|permutation"
    r"|one-hot|indicator|root|unit (?:ball|sphere)|martingale|perpendicular|parallel"
    r"|commut\w+|nilpotent|skew\S*|sparse|triangular"
    r"|cholesky|fitted|unbiased|operator|quantile|percentile|critical value"
    r"|disjoint|exclusive|exhaustive|partition|order statistics?"
)

# Earlier rows take their words first.
PHRASES = (
    Phrase(r"(?:step[- ]?sizes?|learning rates?|lipschitz constants?)(?![^.;]*negative)", POSITIVE),
    Phrase(r"(?<!not )(?<!n't )(?:also )?depends? on(?= §)", traits("dependent"), follows=True),
    Phrase(
        r"(?:(?<=to be )|(?<=may be )|(?<=can be ))negative",
        Facts(traits=frozenset({"real"}), denied=frozenset({"signed"})),
        follows=True,
    ),
    Phrase(
        r"(?:all[- ])?ones[- ]matrix|(?<=matrix )of (?:all )?(?:ones|1s|1's)",
        Facts((ANY, ANY), traits=frozenset({"ones"})),
    ),
    Phrase(
        r"(?:all[- ])?ones?[- ]vector|vector of (?:all )?(?:(§) )?(?:ones|1s|1's)|(?<=vector )of ones"
        r"|(?:whose (§) )?entries (?:are )?(?:all )?(?:equal to )?(?:one|1)\b|all[- ]ones",
        lambda f: merged(traits("ones"), _vector(f.value() if f.formulas else ANY)),
    ),
    Phrase(r"(§) ?-?(?:dimensional|dim\b\.?|vector)", lambda f: _vector(f.value()), "size"),
    Phrase(
        r"(?:(?:has|have|of|with) )?(?:length|dimension|(?<!step )size)[- ](§)"
        r"|(?:have|has|with|of|whose) (§) (?:entries|components|elements|coordinates)",
        lambda f: Facts(shape_in(f.formulas[0], f.scope)),
        "size",
        True,
    ),
    Phrase(r"(§) rows and (§) columns|(§) ?-?by-? ?(§)", lambda f: Facts((f.value(0), f.value(1))), "size"),
    Phrase(r"\d{1,4} rows and \d{1,4} columns", _counted_shape, follows=True),
    Phrase(r"(§)", lambda f: Facts(shape_in(f.formulas[0], f.scope)), "shape"),
    Phrase(r"(?:in|over|from|of|to) (§)", lambda f: domain(f.formulas[0], f.scope), "set", True),
    Phrase(r"(§) prior(?: distribution)? (?:on|for|over)", _law_in_slot, "law"),
    Phrase(r"(§)", _law_in_slot, "law", True),
    Phrase(r"(§)", lambda f: Facts(bounds=((f.words, f.value()),)), "bound", True),
    Phrase(
        r"(?:greater|larger|bigger) than (§|zero|one)|at least (§|zero|one)",
        lambda f: Facts(bounds=((">=" if "least" in f.words else ">", f.value()),)),
        "size",
        True,
    ),
    Phrase(
        r"(?:less|smaller) than (§|zero|one)|at most (§|zero|one)",
        lambda f: Facts(bounds=(("<=" if "most" in f.words else "<", f.value()),)),
        "size",
        True,
    ),
    Phrase(
        r"gamma(?: \w+){0,2} with shape (?:parameter )?(§) ?,? (?:and )?(?:rate|scale) (?:parameter )?(§)",
        _law,
        follows=True,
    ),
    Phrase(
        r"(?:with |has )?(?:shape (?:parameter )?§ ?,? (?:and )?)?scale(?: parameter)?(?: §)?",
        traits("scale"),
        follows=True,
    ),
    Phrase(r"(?:with |has |and )precision (§)", _precision, follows=True),
    Phrase(r"(?:pairwise|common|mutual) correlation (§)", _correlation, "plain", True),
    Phrase(r"(?<=have )covariance (§)(?= ?[.,;])", _shared_or_between, "plain", True),
    Phrase(
        r"uniform(?:ly)?(?: distribut\w+)? between (§|zero|0) and (§|one|1)",
        lambda f: merged(law_facts("uniform", _ends(f)) or Facts(), traits("random")),
        follows=True,
    ),
    Phrase(r"(?:counts?|counting|is|be) (?:the )?(?:number of )?failures", traits("failures"), follows=True),
    Phrase(r"means (?:are )?(§)(?: ?, (§))? ?,? and (§)", _moment("mean"), "plain", True),
    Phrase(
        r"(?:variances|standard deviations) (?:are )?(§)(?: ?, (§))? ?,? and (§)", _moment("variance"), "plain", True
    ),
    Phrase(r"(?<=its )(?:mean|expectation) is (§|zero)", _moment("mean"), follows=True),
    Phrase(r"(?<=its )(?:(?:co)?variance(?: matrix)?|standard deviation) is (§)", _moment("variance"), follows=True),
    Phrase(
        r"(?:conditionally )?independent(?: of (?:each other|one another))?"
        r",? (?:given|conditional(?:ly)? on|conditioned on)"
        r" (?:the (?:[\w-]+ ){1,2})?(§)(?: and (§))?",
        lambda f: replace(traits("random", "conditionally independent"), given=_independent_of(f).independent_of),
        follows=True,
    ),
    Phrase(
        r"conditionally independent|independent (?:given|conditional)",
        traits("random", "conditionally independent"),
        follows=True,
    ),
    Phrase(r"pairwise independent", traits("independent", "pairwise")),
    Phrase(
        r"(?<!linearly )(?:correlated|dependent(?! variable))"
        r"|(?:may|might|can) (?:well )?depend on (?:each other|one another)",
        Facts(denied=frozenset({"independent", "uncorrelated"})),
    ),
    Phrase(
        r"(?:strictly )?between (§|zero|0) and (§|one|1)",
        lambda f: Facts(bounds=tuple(zip("><", _ends(f), strict=True))),
        follows=True,
    ),
    Phrase(
        rf"({_VALUE}) with probability ({_VALUE}) ?,? (?:and|or) (?:is |equals )?({_VALUE}) "
        rf"(?:otherwise|with probability (?:{_VALUE}))",
        _two_values,
        "plain",
        True,
    ),
    Phrase(r"unbiased (?:estimat(?:or|e) )?(?:of|for) (§)", _moment("mean"), "plain", True),
    Phrase(r"(?:sums?|adds?)(?: up)? to (?:zero|0)\b|(?:mean-)?cent(?:er|r)ed(?! (?:at|on|around))", traits("centred")),
    Phrase(r"integrat(?:es|ing) to (?:one|1)\b", traits("density"), follows=True),
    Phrase(r"either (§) or (§)", lambda f: Facts(choices=(f.value(0), f.value(1))), "number", True),
    Phrase(r"(?:either )?(?:zero|0) or (?:one|1|§\d+)|binary", Facts(choices=(ZERO, ONE))),
    Phrase(
        r"(?:has|have|with) (?:the )?(?:probability )?(?:density|pdf|pmf|mass)(?: function)? (§) ?,? (?:on"
        r"|over) (?:the interval )?(§)",
        _density,
        "any",
        True,
    ),
    Phrase(
        r"(?:has|have|with) (?:the )?(?:probability )?(?:density|pdf|pmf|mass)(?: function)? (§)", _density, "any", True
    ),
    Phrase(
        r"fair (?:six-sided |6-sided )?die",
        merged(law_facts("die", [num(6)]) or Facts(), traits("random")),
        follows=True,
    ),
    Phrase(rf"{_STANDARD} (?:{_DENSITY} and {_CDF}|{_CDF} and {_DENSITY})", traits("function", "phi", "Phi")),
    Phrase(rf"standard (?:normal|gaussian) {_CDF}|{_CDF} of (?:the|a) {_STANDARD}", traits("function", "Phi")),
    Phrase(rf"standard (?:normal|gaussian) {_DENSITY}|{_DENSITY} of (?:the|a) {_STANDARD}", traits("function", "phi")),
    Phrase(rf"{_IS_THE}(?:logistic sigmoid|sigmoid|logistic){_FUNCTION}", traits("function", "sigmoid")),
    Phrase(rf"{_IS_THE}softmax{_FUNCTION}", traits("function", "softmax")),
    Phrase(rf"{_IS_THE}(?:tanh|hyperbolic tangent){_FUNCTION}", traits("function", "tanh")),
    Phrase(rf"{_IS_THE}relu{_FUNCTION}", traits("function", "relu")),
    Phrase(rf"(?:{_OTHER_LAW})[- ]?(?:{_LAWS})(?:ly)?", traits("random", "unknown law"), follows=True),
    Phrase(r"standard (?:normal|gaussian)s?", merged(law_facts("normal", [ZERO, ONE]) or Facts(), traits("random"))),
    Phrase(
        rf"(?:{_LAWS})(?:ly)?(?: distribut\w+| random variables?)? ?(?:(?:on|over|in) (?:the interval )?)?(§)",
        _law,
        "bracket",
        True,
    ),
    Phrase(
        rf"(?!normal|gauss)(?:{_LAWS})(?:ly)?(?: \w+){{0,2}} with (?:the )?(?:\w+ )?(?:rate|parameters?|mean"
        r"|probability) (§)(?: and (§))?",
        _law,
        follows=True,
    ),
    Phrase(rf"(?:{_LAWS}) ?\( (§)(?: , (§))? \)", _law, "plain", True),
    Phrase(rf"(?!normal|gauss)(?:{_LAWS})(?:ly)? distribut\w+", traits("random", "unknown law"), follows=True),
    Phrase(r"(?:normal|gaussian)(?:ly)?(?! (?:equation|vector to|form))", traits("random", "normal")),
    Phrase(
        rf"{_HAVING}(?:mean|expectation|expected value)(?: vector)? (?:of |equal to )?({_NUMBER})"
        r"|zero[- ]means?|mean[- ]zero",
        _moment("mean"),
        follows=True,
    ),
    Phrase(
        rf"{_HAVING}(?:(?:co)?variance(?: matrix)?|standard deviation|std(?:\.? dev)?\.?)"
        rf" (?:of |equal to )?({_NUMBER})|unit variances?",
        _moment("variance"),
        follows=True,
    ),
    Phrase(
        r"(?:linearly )?independent rows|rows are (?:linearly )?independent|full[- ]row[- ]rank",
        traits("full_row_rank"),
        follows=True,
    ),
    Phrase(
        r"(?:linearly )?independent columns|columns are (?:linearly )?independent|full[- ](?:column[- ])?rank|rank (§)",
        traits("full_rank"),
        follows=True,
    ),
    Phrase(r"linearly (?:in)?dependent|orthogonal to|orthogonal (?:vectors|basis|columns|rows)", traits("special")),
    Phrase(
        r"orthogonal project(?:or|ion)s?(?! of)|(?:hat|cent(?:e?r)ing)(?= matrix)",
        traits("idempotent", "symmetric", "square"),
    ),
    Phrase(r"(?:rotation|permutation|reflection)(?= matri)", traits("orthonormal", "orthogonal", "special")),
    Phrase(r"idempotent|projection matri(?:x|ces)", traits("idempotent", "square")),
    Phrase(r"lower[- ]triangular", traits("lower", "square")),
    Phrase(r"upper[- ]triangular", traits("upper", "square")),
    Phrase(r"one-hot(?! (?:matri|encod(?!ed (?:vector|label|target))))", Facts(traits=frozenset({"one-hot"}))),
    Phrase(
        r"independent(?:ly)? from (?:the same|one|a common) distribution", traits("random", "independent", "identical")
    ),
    Phrase(
        r"uncorrelated with (?:both )?(?:the \w+ )?(§)(?: and (§))?",
        lambda f: merged(_independent_of(f), traits("random", "uncorrelated")),
        follows=True,
    ),
    Phrase(r"independent(?:ly)? (?:of|from) (?:the \w+ )?(§)(?: and (§))?", _independent_of, follows=True),
    Phrase(
        r"independent(?:ly)? (?:of|from) (?:it|them|everything|the|each other)\b", Facts(independent_of=frozenset("*"))
    ),
    Phrase(
        r"i\.? ?i\.? ?d\.?|independent,? (?:and )?identically distributed|random sample"
        r"|independent (?:copies|draws|samples|observations)"
        r"|(?<=a )sample(?= (?:of size § )?(?:drawn )?from)",
        traits("random", "independent", "identical"),
    ),
    Phrase(r"independent(?:ly)?(?! variables?\b)", traits("independent")),
    Phrase(r"uncorrelated", traits("independent", "uncorrelated")),
    Phrase(r"un-?normali[sz]ed|improper", traits("unnormalised")),
    Phrase(r"identically distributed", traits("random", "identical")),
    Phrase(
        r"(?:(?:constants?|factors?|terms?|anything|everything) (?:that|which) )?"
        r"(?:do|does) not (?:depend on|involve) §"
        r"|(?:constants?|factors?|terms?) (?:free|independent) of §|(?:change|differ|var[yi])\w* from line to line",
        traits("absorbs"),
        follows=True,
    ),
    Phrase(r"non-?random|deterministic|not random|fixed|constants?|known", traits("constant")),
    Phrase(r"random (?:variables?|numbers?|quantit\w+)|r\.v\.s?", Facts(SCALAR, traits=frozenset({"random"}))),
    Phrase(r"random", traits("random")),
    Phrase(r"events?", traits("event")),
    Phrase(r"positive[- ]semi-? ?definite|PSD|p\.s\.d\.?", traits("symmetric", "semidefinite")),
    Phrase(r"positive[- ]definite|SPD|(?<!cross-)(?:covariance|precision) matri(?:x|ces)", _DEFINITE),
    Phrase(r"(?<![a-z]-)symmetric|hermitian", traits("symmetric")),
    Phrase(r"(?<!cross-)(?:correlation|fisher information)(?= matri)", traits("symmetric", "special")),
    Phrase(r"orthonormal columns|columns are orthonormal", traits("orthonormal"), follows=True),
    Phrase(r"orthonormal (?:vectors|basis|eigenvectors|set)", traits("orthonormal members")),
    Phrase(r"orthonormal|unitary", traits("orthonormal", "orthogonal")),
    Phrase(r"orthogonal", traits("orthonormal", "orthogonal"), of_whole=True),
    Phrase(r"diagonal(?! (?:entr|element|term))", traits("diagonal")),
    Phrase(r"invertible|non-?singular", traits("invertible")),
    Phrase(r"singular(?! (?:value|vector))|rank[- ]deficient", traits("singular")),
    Phrase(r"(?:design|data|feature) matrix", Facts((ANY, ANY), traits=frozenset({"oblong"}))),
    Phrase(r"discrete(?! time)", traits("discrete")),
    Phrase(r"continuous(?= (?:«|random))", traits("continuous")),
    Phrase(r"square(?= (?:matri|and|§|«|real))|(?<=is )square\b(?! root)", traits("square")),
    Phrase(
        r"(?:sums?|adds?|summing|adding)(?: up)? to (?:one|1|§\d+)"
        r"|probability (?:vectors?|distributions? (?:on|over))|simplex",
        traits("simplex"),
    ),
    Phrase(
        r"unit[- ](?:vectors?|norm|length)|(?:unit|normali[sz]ed)(?= eigenvector)|(?:norm|length) (?:one|1)",
        traits("unit"),
    ),
    Phrase(r"row vectors?", Facts((ONE, ANY))),
    Phrase(r"(?:column )?vectors?", _vector()),
    Phrase(r"matri(?:x|ces)", Facts((ANY, ANY))),
    Phrase(r"(?:positive|natural) (?:integers?|whole numbers?|counts?)|natural numbers?", COUNT),
    Phrase(r"(?:(?<=is )|(?<=be )|(?<=denote )|(?<=denotes ))the (?:total )?number(?= of)", COUNT, follows=True),
    Phrase(r"integers?|whole numbers?", traits("integer")),
    Phrase(r"counts?", Facts(traits=frozenset({"integer"}), bounds=((">=", ZERO),))),
    Phrase(r"(?:with |has |have )positive(?= (?:diagonal )?(?:entries|elements))", POSITIVE, follows=True),
    Phrase(r"(?<!true )(?<!false )positive(?! (?:class|label|example|test|prob|square|part|rate\b(?! §)))", POSITIVE),
    Phrase(r"non-?negative", Facts(bounds=((">=", ZERO),))),
    Phrase(
        r"(?<!true )(?<!false )negative(?! (?:class|label|example|test|log|grad|of|semi|def))",
        Facts(bounds=(("<", ZERO),)),
    ),
    Phrase(r"non-?zero|not (?:all )?zero", traits("nonzero")),
    Phrase(
        r"(?:success |unknown |with |the )probability(?= §)|is a probability\b(?! (?:dens|mass|dist|meas))", PROBABILITY
    ),
    Phrase(r"scalars?|(?<=real )numbers?|(?<=a )number\b(?! of)", Facts(SCALAR)),
    Phrase(r"reals?(?:-valued)?", traits("real")),
    Phrase(r"(§)[- ]+strongly[- ]convex", traits("convex"), "plain"),
    Phrase(r"(?:strongly-|strictly-)?convex", traits("convex")),
    Phrase(r"concave", traits("concave")),
    Phrase(
        r"(?:differentiable|smooth|arbitrary|any|some),?(?= (?:[\w«»-]+,? ){0,3}functions?)"
        r"|(?:(?<=is )|(?<=are )|(?<=be ))(?:twice |continuously )?(?:differentiable|smooth)",
        traits("function", "arbitrary"),
    ),
    Phrase(r"(?<=for )(?:all|every|each)|any|arbitrary|general", traits("arbitrary")),
    Phrase(r"(?:(?<=is a )|(?<=be a ))(?:probability )?(?:density|pdf|pmf)", traits("density")),
    Phrase(
        r"(?:(?<=be a )|(?<=is a )|(?<=be the )|(?<=is the ))(?:kernel(?! (?:matri|\w+ matri))|cdf|sigmoid|\w+ loss)",
        traits("function"),
    ),
    Phrase(r"white noise", merged(traits("random", "independent", "uncorrelated"), Facts(mean=ZERO))),
    Phrase(r"(?:(?<=be the )|(?<=is the )|(?<=be a )|(?<=is a ))covariance(?=[.,;]| ?$)", traits("symmetric")),
    Phrase(r"activation|nonlinearity", traits("function", "activation")),
    Phrase(r"(?<!likelihood )(?<!loss )(?<!density )(?<!mass )(?<!as a )functions?", traits("function")),
    Phrase(r"sample (?:(?:co)?variances?|standard deviations?|correlation)", traits("sample", "described")),
    Phrase(_SPECIAL, traits("special")),
)


def as_law(facts: Facts) -> Facts:
    """Combine the phrases about a law into one: "normal with mean m and variance v", "Gamma(k, s) with scale s"."""
    law, said = facts.law, facts.traits & {"scale", "precision", "failures"}
    facts = replace(facts, traits=facts.traits - said)
    if facts.covariance and ANY in facts.covariance.args:
        facts = replace(facts, covariance=facts.variance and make("mul", facts.covariance.args[0], facts.variance))
    if law is None:
        is_normal = "normal" in facts.traits and facts.mean and facts.variance
        parameters = tuple(filter(None, (facts.mean, facts.variance)))
        return replace(facts, law=Node("law", parameters, "normal"), mean=None, variance=None) if is_normal else facts
    *first, last = law.args
    meaning: str = "deviation" if facts.variance == make("pow", last, TWO) else min(said, default="")
    if meaning == "precision":  # N(0, 1/β) has been converted already
        meaning, facts = meaning * (facts.variance == make("pow", last, num(-1))), replace(facts, variance=None)
    if facts.mean == last:
        meaning = "mean"
    family = "failures" if law.name == "geometric" and "failures" in said else law.name
    stated = law_facts(family, [*first, restated(family, meaning, last)]) or facts
    is_changed = stated.law != law
    return replace(facts, law=stated.law, bounds=stated.bounds, mean=None, variance=None) if is_changed else facts

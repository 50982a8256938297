"""Cues: what the words round a formula suggest about its role. They set the costs of readings, never verdicts."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from derive.reading.facts import Trait
from derive.reading.patterns import Lazy
from derive.reading.syntax.sentences import SLOT

# assume: "let", "suppose". case: "if", "when". solve: "we need". conclude: "hence". reason: "since", "we know".
Role = Literal["", "assume", "case", "solve", "conclude", "reason"]

# These are nouns as often as verbs, so they count only at the start of a clause, or just before the formula.
_COMMANDS = r"set|setting|put|putting|take|taking|fix|choose|chose|pick|consider|test|testing|call|write"
# The last of these before a formula gives its role.
_ROLES: dict[Role, str] = {
    "assume": r"let|suppos\w+|assum\w+|where|with|given(?! (?:by|as|in))|such that|subject to|s\.t\.?|satisf\w+"
    r"|provided|defin\w+|denot\w+|called|hypothes[ie]s|against|introduc\w+|use the notation|parametri[sz]\w+"
    r"|throughout|by (?:assumption|construction|convention)"
    rf"|(?:{_COMMANDS})(?=(?: (?!is\b|are\b)[\w-]+){{0,3}}[ :]*(?:$|§))",
    "case": r"if|when(?:ever)?|unless|until|once",
    "solve": r"solv\w+|find|need|requir\w+|want|for which|conditions?|constraints?|equations?|must|impos\w+|demand\w*"
    r"|equat\w+|seek|model|update\w*|iterat\w+",
    "conclude": r"then|so(?! that)|hence|thus|therefore|given (?:by|as)|gives?|giving|gets?|obtain\w*|yields?"
    r"|implies|follows|we have|becomes?|leads? to|we find|see that|we see|arrive at|shows?|simplif\w+|reduces to"
    r"|i\.e\.|that is|has the solution|rearrang\w+|expand\w*",
    "reason": r"since|because|using|use[ds]?|recall\w*|fact|identity|so that|know|known",
}
_ROLE = Lazy(r"\b(?:" + "|".join(rf"(?P<{role}>{words})" for role, words in _ROLES.items()) + r")(?!\w)")
_SUPPOSES = Lazy(r"let|suppos|assum|such that|subject|s\.t|satisf|defin|denot|put|consider|introduc|throughout|by ")
_FALSE = Lazy(
    r"\b(tempting|ideally|false(?! (pos|neg|alarm|disc))"
    r"|(this|that|it|following|claim|statement|step|identity|formula|which|§\d+) (is|was|would be) (\w+ )?(wrong"
    r"|incorrect)|incorrectly (writ|claim|conclud|assum)\w+"
    r"|(common|classic|typical|frequent|popular) (mistake|slip)s?|(common|classic) error"
    r"|mistake (is )?to|not true|untrue|fallacy"
    r"|(does|do|need|will) ?n[o']t (\w+ )?hold|absurd|would (have|get|obtain)(?= §)|§0[ ,.]*(which is )?a contradiction"
    r"|erroneous\w*|na[iï]vely|misprint\w*|cannot be (right|correct)"
    r"|(one|you|we) might (think|guess|expect|hope))\b"
)
_QUESTIONED = Lazy(r"prove or disprove|§0 fails|(?:^|: )(?:is|does|is it (?:the case|true) that) §0[^.]*\?")
_RETRACTED = Lazy(
    r"(?i)\W*(false\b|wrong\b|no\b[,.]|(but |however,? )?(this|that|it) (is|was) (\w+ )?(false|wrong|incorrect"
    r"|not (true|right|correct)))"
)
# What follows these, up to the end of the clause, is not asserted.
DENIAL = Lazy(
    r"(?i)(?:(?:\b(?:not|never|cannot|without|no longer|nor)|n't) (?:[\w-]+ ){0,3}?"
    r"(?:assum|suppos|requir|need|know|claim|guarantee|say|impl[yi]|follow|mean\b|the case)\w*"
    r"|\b(?:drop|remov|relax|lift|withdraw|abandon|giv)\w* (?:up )?(?:the|this|our) (?:\w+ )?"
    r"(?:assumption|hypothesis|requirement|condition|restriction) (?:that|of)|\bno assumption|\bwhether)"
    r"(?=(?: \S+){0,12}? ?(?:§|«|$))(?:(?!\b(?:but|then|so|only|instead|we have|we get)\b)[^,;:])*$"
)
_GOAL = Lazy(r"\b(?:show|prove|verify|check|demonstrate|establish|claim|deduce)\b(?! (?:this|it)\b)")
_CONSTRAINT = Lazy(r"(subject to|s\.t\.|such that|satisf\w+|constraints?|system|solv\w+)( §\d+ ?| and|[,:])*$")
_CITED = Lazy(
    r"central limit|\bclt\b|law of large numbers|asymptotic|consisten|cram[eé]r|slutsky|delta method"
    r"|approximately|hoeffding|for large"
)
_ZERO = Lazy(
    r"(?i)\b(?:(set|put|equat|forc|mak)\w*\b[^.;]{0,90}?\b(to|equal|with|=) (the )?(zero|0)\b"
    r"|(is|are|be|equals?) (\w+ )?(equal to )?(zero|0) (at|when|for|if|iff|exactly|only)\b"
    r"|(must|should|to) (\w+ )?(be|equal) (equal to )?(zero|0)\b"
    r"|(derivative|gradient|slope|score|partials?|this|it|\))s? (is|are|equals?) (equal to )?(zero"
    r"|0)\b( (exactly|only))?( when| if)?"
    r"|(derivative|gradient|slope|score|partials?|this|it|both|which"
    r"|they)s? (\w+ )?vanish\w*( (exactly|only))?( when| if)?"
    r"|zero(ing)? (of )?(the|this|it|both)\b|zero (gradient|derivative)|stationar(y|ity) (point|condition|in)"
    r"|stationarity(?= gives| requires|,|:)|critical points?\b|score equations?"
    r"|first[- ]order (optimality )?condition|FOCs?\b"
    r"|at (the|a|an) (optimum|minimum|maximum|mode|minimi[sz]er|maximi[sz]er))"
)
_NEGATED = Lazy(r"(?i)\b(no|not|never|cannot|without)( an?| any| the)? $")
_MAY_SAY_ZERO = Lazy(r"zero|\b0|vanish|stationar|critical|score|first[- ]order|foc|optimum|imum|mode|imi[sz]er")
_LIKELIHOOD_OF = r"likelihood (?:of|for) the (?:rate|parameter|mean|variance|scale)"
_ONLY_VARIABLE = Lazy(rf"(?:as a function of|\bterms (?:\w+ ){{0,3}}depend\w* on|{_LIKELIHOOD_OF})\W+§\d+[^§]*$")
_VARIES = Lazy(
    r"(?i)(?:function of|solv\w+ for|free of|independent of|depend\w* on|not involv\w+|constant in|respect to"
    rf"|{_LIKELIHOOD_OF}|find (?:every|all)(?: \w+)?)\W+§(\d+)"
)
_OPTIMISED = Lazy(
    r"(?i)(?:(?:max|min|opt)imi[sz]\w+)[^.;§]{0,40}? (?:over|with respect to|in)(?: both)?((?:(?:[ ,]|and)+§\d+)+)"
)

_INEXACT = Lazy(
    r"\b(?:(?:dropp?|ignor|omitt?|discard|neglect|disregard|absorb|remov|fold)(?:e|s|es|ing|ed)? (?:\w+ ){0,4}?"
    r"(?:constants?|terms?|factors?)|up to (?:\w+ ){0,2}(?:constant|factor)|redefin|rescal"
    r"|suffices|(?:constant|factor)s? (?:does|do) not matter"
    r"|(?:absorb|fold)\w* in|for convenience|(?:single|one) (?:\w+ )?(?:example|observation|sample|data ?point)\b"
    r"|(?:first|second|leading)[- ]order"
    r"(?! (?:optimality )?condition)|round(?:s|ing|ed) (?:up|down)|roughly|simulat|monte carlo|trapezoid|plug-in"
    r"|unnormali[sz]ed|plays? no role|irrelevant|thr[oe]w\w* away)"
)
_PROPERTY = Lazy(
    r"\b(?:normali[sz]ed|idempotent|ortho(?:gonal|normal)|symmetr|binary|one-hot|cent(?:er|r)ed|off-diagonal|vanish"
    r"|(?:is|are) (?:non-?)?(?:positive|negative)|commute"
    r"|eigendecomposition|normal equations|unit (?:norm|length|vector))"
)
_ILLUSTRATION = Lazy(
    r"\b(?:initiali[sz]|start(?:s|ing)? (?:from|at|with)|typical|usual|often|default|e\.g\.|for (?:example|instance)"
    r"|common choice|experiment|in practice)"
)
_CIRCUMSTANCE = Lazy(r"(?:with|for|in|on|at|under|as|if|when) (?!(?:all|any|every|each|this|these|§))")
_OPENING = Lazy(r"\W*(?:now,? )?((?:with|for|in|on|off|at|under|after|from) [^§,:]{3,60}?)(?:[,:]|$| we )")
_NEUTRAL = Lazy(  # such a phrase is about the calculation, and not about a case
    r"\b(?:all|any|every|each|this|these|that|it|we|words|particular|general|fact|for example|summary|total"
    r"|form|notation|terms?|step|above|before|definition|rule|(?:simplif|expand|substitut|differentiat|integrat|rearrang)\w+)\b"
)
_PROPERTIES: dict[str, Trait] = {
    "independence": "independent",
    "symmetry": "symmetric",
    "invertibility": "invertible",
    "orthogonality": "orthonormal",
    "orthonormality": "orthonormal",
    "definiteness": "definite",
    "convexity": "convex",
}
_WITHDRAWAL = Lazy(
    r"(?i)\b(?:(?:drop|remov|relax|lift|withdraw|abandon)\w*|giv\w+ up|without"
    r"|(?:not|no longer|n't) (?:assum|requir)\w*)"
    rf"(?: (?:the|this|our|assuming|assumption|of|positive))* ({'|'.join(_PROPERTIES)})\b"
)


class Turn(IntEnum):
    """How strongly a sentence sets aside what was supposed before it."""

    NONE = 0
    ANOTHER_CASE = 1  # "For the remaining points, ..."
    CONTRAST = 2  # "In general, ..."
    WITHDRAWAL = 3  # "We now drop this assumption."


_TURNS = {
    Turn.WITHDRAWAL: re.compile(
        r"\b(?:no longer|no such assumption|(?:drop|relax|lift|remov|abandon)\w* (?:this|that|the \w*\s?assumption)"
        r"|without (?:this|that) assumption|(?:this|which|that) is (?:impossible|absurd|a contradiction))\b"
    ),
    Turn.CONTRAST: re.compile(
        r"^otherwise|\b(?:general(?!i|ly)|any other|away from|(?:by|in) contrast|however|(?:is|are) not)\b"
    ),
    Turn.ANOTHER_CASE: re.compile(
        r"^(?:for|under|when|if|at|after|before|during|case|off-|our|in (?:the )?(?:\S+ ){0,2}(?:case|regime))\b"
    ),
}
_IN_ONE_CASE = Lazy(
    rf"{_TURNS[Turn.ANOTHER_CASE].pattern}|^(?:on-|so far)|\bfor (?:now|the moment)|special case|only if"
)
_FOR_ALL = Lazy(r"for (?:all|any|every|each)\b")


def turn_in(sentence: str) -> Turn:
    words = " ".join(sentence[:300].lower().split())
    return next((turn for turn, pattern in _TURNS.items() if pattern.search(words)), Turn.NONE)


@dataclass(frozen=True)
class Cue:
    """What the words round one formula suggest about it."""

    role: Role = ""
    denied: bool = False  # the text calls it false, or declines to assume it
    goal: bool = False  # it is yet to be shown
    consequent: bool = False  # it is the "then" of an "if"
    constrains: bool = False  # it is a constraint, and so defines nothing
    cited: bool = False  # it rests on a limit theorem that is named
    inexact: bool = False  # the text says that something is dropped, absorbed or rounded
    cites_property: bool = False  # the text names a property, and no symbol that has it
    described: bool = False  # the words before say what it is, and not how it was got
    qualified: bool = False  # they say when it holds: "for small steps", "on average"
    circumstance: str = ""  # the phrase with no formula that opens its sentence: "off the diagonal"
    circumstantial: bool = False  # its sentence is about one case: "under the null", "at convergence"
    names_variable: bool = False  # its sentence says what varies: "as a function of σ"
    illustrates: bool = False  # its sentence gives an example, a start or a usual choice
    supposes: bool = False  # its sentence says "suppose" or "assume", as opposed to defining

    @property
    def stipulates(self) -> bool:
        return self.role in ("assume", "case")


def cue_for(before: str, after: str, following: str, display: bool) -> Cue:
    """The cue for a formula, from the words `before` and `after` it in its sentence, and the `following` sentence."""
    before = " ".join(before[-400:].lower().split())
    role = _role(_ZERO.sub(" so ", before) if _MAY_SAY_ZERO.search(before) else before, display)
    if not display and (re.search(r"\b(for|at|case)$", before) or re.match(r"\s*(otherwise|elsewhere)\b", after)):
        role = "case"
    sentence = " ".join(f"{before} §0 {after[:200].lower()}".split())
    retracted = not SLOT.search(after) and not SLOT.search(following[:40]) and _RETRACTED.match(following)
    is_doubted = _FALSE.search(sentence) or _QUESTIONED.search(sentence) or retracted
    denied = bool(is_doubted or not display and DENIAL.search(before))
    goal = role not in ("assume", "case") and is_goal(before)
    consequent = re.search(r"\bif §\d+ ?,? then$", before) is not None
    constrains, cited = bool(_CONSTRAINT.search(before)), bool(_CITED.search(sentence))
    cites_property = display and "§" not in before and bool(_PROPERTY.search(before))
    words = re.findall(r"[^\W\d]{2,}", before) if display else []
    is_plain = bool(words) and not words[0].endswith("ing") and role not in ("conclude", "reason")
    described = is_plain and (len(words) > 3 or before.endswith(":"))
    qualified = display and _CIRCUMSTANCE.match(before) is not None
    in_one_case = _IN_ONE_CASE.search(before) is not None and not _FOR_ALL.match(before)
    return Cue(
        role,
        denied,
        goal,
        consequent,
        constrains,
        cited,
        is_inexact(sentence),
        cites_property,
        described,
        qualified,
        opening[1] if (opening := _OPENING.match(before)) and not _NEUTRAL.search(opening[1]) else "",
        in_one_case,
        _ONLY_VARIABLE.search(before) is not None,
        _ILLUSTRATION.search(sentence) is not None,
        role == "assume" and ("suppos" in before or "assum" in before),
    )


def is_inexact(words: str) -> bool:
    """Whether the words say that something is dropped, absorbed or rounded."""
    return _INEXACT.search(words) is not None


def withdrawn(text: str) -> list[Trait]:
    """The traits that a sentence withdraws from all names, as in "drop the independence assumption"."""
    return [_PROPERTIES[found[1].lower()] for found in _WITHDRAWAL.finditer(text)]


def is_goal(words: str) -> bool:
    """Whether a sentence asks for something to be shown."""
    return _GOAL.search(words.lower()) is not None


def _role(before: str, display: bool) -> Role:
    role: Role = ""
    for found in _ROLE.finditer(before):
        if not display and role == "assume" and found[0] in ("so", "i.e.", "that is"):
            continue  # "Suppose that the data are centred, so X^T 1 = 0" is still an assumption
        if role == "assume" and found[0] == "model" and _SUPPOSES.search(before, 0, found.start()):
            continue  # it only says what is assumed
        role = next(name for name in _ROLES if found[name])
        if _clause_has_ended(role, found[0], before[found.end() :], display):
            role = ""
    belongs_to_last_formula = display and role in ("assume", "case") and re.search(r"§\d+\s*$", before)
    return "" if belongs_to_last_formula else role


def _clause_has_ended(role: Role, word: str, since: str, display: bool) -> bool:
    """Whether a cue word's clause ends before the formula, as the "if" of "If A is symmetric, [display]" does."""
    if display and role in ("assume", "case", "reason") and SLOT.search(since) and re.search(r"[,:]\s*$", since):
        return True
    if role not in ("assume", "case") or _SUPPOSES.match(word):
        return False
    if display and word in ("with", "where", "given"):
        return re.search(r"\w", since.removeprefix(" that")) is not None
    if display:
        return bool(re.search(r",|\w.*:\s*$|\b(is|are)\s*$", since))
    return bool(re.search(r",\s*$", since)) and (role == "case" or not SLOT.search(since))


def role_of(words: str) -> Role:
    """The role that upright text inside a display gives to what follows it."""
    return "assume" if re.search(r"(?i)\b(for|all)\W*$", words) else cue_for(words, "", "", False).role


def zero_phrases(text: str) -> list[re.Match[str]]:
    """The places where a sentence sets a derivative to zero."""
    found = _ZERO.finditer(text) if _MAY_SAY_ZERO.search(text.lower()) else ()
    return [phrase for phrase in found if not _NEGATED.search(text, max(0, phrase.start() - 20), phrase.start())]


def varying(text: str) -> list[int]:
    """The slots of the formulas that a sentence names as the variable or the unknown."""
    return [int(found[1]) for found in _VARIES.finditer(text)]


def optimised(text: str) -> list[int]:
    """The slots of the formulas that a sentence maximises or minimises over."""
    return [int(slot[1]) for found in _OPTIMISED.finditer(text) for slot in SLOT.finditer(found[1])]
